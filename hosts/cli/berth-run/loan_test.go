//go:build linux

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/testkit"
)

func TestAWrapperInsideAnotherRunsOnItsParentsGPUs(t *testing.T) {
	testkit.Need(t, "flock")
	b := newBox(t, 3)
	b.Shows("Abc")
	for script, want := range map[string]string{
		`berth-run --gpus 2 printenv CUDA_VISIBLE_DEVICES`:             "1,2\n",
		`berth-run berth-run printenv CUDA_VISIBLE_DEVICES`:            "1\n",
		`berth-run --gpu-ids 2 printenv CUDA_VISIBLE_DEVICES`:          "2\n",
		`berth-run --alloc $BERTH_ALLOC printenv CUDA_VISIBLE_DEVICES`: "1,2\n",
		`berth-run --gpus 3 true; echo $?`:                             "125\n",
		`berth-run --gpu-type t4 true; echo $?`:                        "125\n",
		`berth-run --each sweep && sort -u used`:                       "1\n2\n",
	} {
		const line = `flock -n gpu$CUDA_VISIBLE_DEVICES sleep 0.3 && echo $CUDA_VISIBLE_DEVICES >>used` + "\n"
		testkit.Write(t, b.path("sweep"), strings.Repeat(line, 4))
		before := len(b.history())
		got := b.Shell("sh", `berth-run --gpus 2 sh -c '`+script+`'`)
		assert.Equal(t, want, got.Stdout, "%s: %s", script, got.Stderr)
		assert.Len(t, b.history(), before+1, "only the parent is booked")
	}
}

func TestAWrapperInsideOneWithNoGPUBooksItsOwn(t *testing.T) {
	b := newBox(t, 1)
	got := b.Shell("sh", `berth-run --gpus 0 sh -c 'env | grep -c ^ROCR_; berth-run printenv CUDA_VISIBLE_DEVICES'`)
	assert.Equal(t, "0\n0\n", got.Stdout, got.Stderr)
	assert.Len(t, b.history(), 2)
}
