package operations

import (
	"strconv"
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
	if e.Sbatch == nil {
		script += "unset BERTH_SBATCH\n"
	} else {
		script += export("BERTH_SBATCH", strings.Join(e.Sbatch, " "))
	}
	devices := e.Devices
	if devices == nil {
		devices = e.GPUIDs
	}
	list := strings.Join(devices, ",")
	switch {
	case e.GPUCount > 0 && e.Sbatch != nil:
		// Slurm assigns its own devices.
	case list == "":
		script += noDevices
	case e.Vendor == string(capture.AMD):
		// HIP counts anew within ROCr's list. Ray refuses that list unless it has HIP's too.
		script += export("ROCR_VISIBLE_DEVICES", list) + export("HIP_VISIBLE_DEVICES", countFromZero(len(devices)))
		if e.Mixed {
			script += export("CUDA_VISIBLE_DEVICES", "")
		} else {
			script += "unset CUDA_VISIBLE_DEVICES\n"
		}
	default:
		script += export("CUDA_VISIBLE_DEVICES", list) + export("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
		if e.Mixed {
			// HIP's list selects nothing once ROCr's is empty. Ray wants it to be the same as CUDA's.
			script += export("ROCR_VISIBLE_DEVICES", "") + export("HIP_VISIBLE_DEVICES", list)
		} else {
			script += "unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES\n"
		}
	}
	return Environment{script}
}

func countFromZero(n int) string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	return strings.Join(numbers, ",")
}
