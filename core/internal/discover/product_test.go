package discover

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProductsGetTheNamesAndSizesThatPeopleUse(t *testing.T) {
	for _, p := range []struct {
		product, gpuType string
		mib, gb          float64
	}{
		{"NVIDIA H100 80GB HBM3", "h100", 81559, 80},
		{"NVIDIA H100 NVL", "h100", 95830, 94},
		{"NVIDIA GH200 480GB", "gh200", 97871, 96},
		{"NVIDIA A100-SXM4-40GB", "a100", 40960, 40},
		{"NVIDIA L40S", "l40s", 46068, 48},
		{"NVIDIA L4", "l4", 23034, 24},
		{"Tesla T4", "t4", 15360, 16},
		{"NVIDIA RTX A5000", "a5000", 24564, 24},
		{"NVIDIA RTX 6000 Ada Generation", "rtx6000ada", 49140, 48},
		{"NVIDIA GeForce RTX 4070 Ti SUPER", "rtx4070tisuper", 16376, 16},
		{"NVIDIA TITAN Xp", "titanxp", 12288, 12},
		{"GeForce GTX 108...", "gpu", 11178, 11},
		{"AMD Instinct MI300X OAM", "mi300x", 196592, 192},
		{"Radeon RX 7900 XTX", "rx7900xtx", 24560, 24},
		{"AMD Radeon Graphics", "gpu", 120000, 117},
	} {
		assert.Equal(t, []any{p.gpuType, p.gb}, []any{typeOf(p.product), nominalGB(&p.mib)}, p.product)
	}
}
