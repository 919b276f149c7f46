package operations

import (
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/ledger"
)

const noDevices = "export CUDA_VISIBLE_DEVICES=''\nexport ROCR_VISIBLE_DEVICES=''\nunset CUDA_DEVICE_ORDER " +
	"HIP_VISIBLE_DEVICES\n"

// RefusedScript is what a shell must run when no allocation was made: no job can then see a GPU, and eval fails.
const RefusedScript = noDevices + "unset BERTH_ALLOC BERTH_SERVER\nfalse\n"

// EnvironmentRequest asks how a shell selects an allocation's GPUs.
type EnvironmentRequest struct {
	Entry ledger.Entry `json:"entry"`
}

// Environment is lines for a POSIX shell.
type Environment struct {
	Script string `json:"script"`
}

// Exports returns the lines that select an allocation's GPUs.
func Exports(req EnvironmentRequest) Environment {
	e := req.Entry
	export := func(name, value string) string { return "export " + name + "=" + shell.Quote(value) + "\n" }
	script := export("BERTH_ALLOC", e.AllocID) + export("BERTH_SERVER", e.Server)
	ids := strings.Join(e.GPUIDs, ",")
	switch {
	case e.GPUCount > 0 && e.Sbatch != nil:
		// Slurm assigns its own devices.
	case ids == "":
		script += noDevices
	case e.Vendor == string(capture.AMD):
		// HIP applies these two on top of ROCR's list, to its renumbered devices.
		script += export("ROCR_VISIBLE_DEVICES", ids) + "unset CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES\n"
	default:
		script += export("CUDA_VISIBLE_DEVICES", ids) + export("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
		script += "unset ROCR_VISIBLE_DEVICES\n"
	}
	return Environment{script}
}
