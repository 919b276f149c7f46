package placement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/ledger"
)

// RefusedScript is what a shell must run when no allocation was made: no job can then see a GPU, and eval fails.
const RefusedScript = "export CUDA_VISIBLE_DEVICES=''\nexport ROCR_VISIBLE_DEVICES=''\n" +
	"unset CUDA_DEVICE_ORDER HIP_VISIBLE_DEVICES\nunset BERTH_ALLOC BERTH_SERVER\nfalse\n"

// RefusedDockerFlags stop `docker run` and `podman run`, which would go on after a command that printed nothing.
const RefusedDockerFlags = "--berth-booked-no-gpu"

// RefusedCommand takes the place of an ssh command. It fails, whatever arguments follow it.
const RefusedCommand = "false"

// EnvironmentRequest asks how a shell selects an allocation's GPUs.
type EnvironmentRequest struct {
	Entry      ledger.Entry `json:"entry"`
	AfterShare bool         `json:"after_share,omitempty" jsonschema:"The shell has the variables of an earlier share"`
}

// Environment selects an allocation's GPUs.
type Environment struct {
	// Script is lines for a POSIX shell.
	Script string `json:"script"`
	// Docker is flags for `docker run $(…)`. The quotes in it are for Docker, and not for the shell.
	Docker string `json:"docker"`
	// Podman is flags for `podman run $(…)`.
	Podman string `json:"podman"`
	// SSH is the start of a command that runs another on the allocation, if that was booked for it.
	SSH string `json:"ssh,omitempty"`
}

// A Variable is to be set, or with a nil value unset.
type Variable struct {
	Name  string
	Value *string
}

// ShareVariable is set for a share of a card, to its size in GB.
const ShareVariable = "BERTH_SHARE_GB"

// Variables are what a process must change in its environment in order to use an allocation.
// afterShare is for one that has ShareVariable already.
func Variables(e ledger.Entry, afterShare bool) []Variable {
	return slices.Concat(deviceVariables(e), shareVariables(e, afterShare), torchrunVariables(e))
}

// shareVariables keep JAX and TensorFlow from taking most of a card as they start.
func shareVariables(e ledger.Entry, afterShare bool) []Variable {
	all := []Variable{
		{ShareVariable, new(phrase.Number(e.ShareGB))},
		{"XLA_PYTHON_CLIENT_PREALLOCATE", new("false")},
		{"XLA_PYTHON_CLIENT_MEM_FRACTION", new(fmt.Sprintf("%.4f", e.ShareGB/max(e.CardGB, e.ShareGB)))},
		{"XLA_CLIENT_MEM_FRACTION", nil}, // JAX refuses to have both
		{"TF_FORCE_GPU_ALLOW_GROWTH", new("true")},
	}
	switch {
	case e.ShareGB > 0:
		return all
	case !afterShare:
		return nil
	}
	for i := range all {
		all[i].Value = nil
	}
	return all
}

// torchrunVariables tell one part of a group how to meet the others. torchrun reads them in place of its flags.
func torchrunVariables(e ledger.Entry) []Variable {
	if e.NodeRank == nil {
		return nil
	}
	number := func(n int) *string { return new(strconv.Itoa(n)) }
	return []Variable{
		{"PET_NNODES", number(e.Nodes)},
		{"PET_NODE_RANK", number(*e.NodeRank)},
		{"PET_NPROC_PER_NODE", number(max(1, e.GPUCount))},
		{"PET_MASTER_ADDR", &e.MasterAddr},
		{"PET_MASTER_PORT", number(e.MasterPort)},
	}
}

func deviceVariables(e ledger.Entry) []Variable {
	const cuda, order = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"
	const rocr, hip = "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"
	var flags *string
	if e.Sbatch != nil {
		flags = new(strings.Join(e.Sbatch, " "))
	}
	own := []Variable{{"BERTH_ALLOC", &e.AllocID}, {"BERTH_SERVER", &e.Server}, {"BERTH_SBATCH", flags}}

	list, none := new(strings.Join(devicesOf(e), ",")), new("")
	if e.LocalDevices != nil {
		list = new(strings.Join(e.LocalDevices, ","))
	}
	// Where the machine has both vendors, the other's list is empty.
	// Elsewhere it is unset, since Ray refuses an empty one.
	var others *string
	if e.Mixed {
		others = none
	}
	switch {
	case e.GPUCount > 0 && e.Sbatch != nil:
		return own // Slurm assigns its own devices
	case *list == "" && e.Vendor == string(capture.NVIDIA):
		// Where there is no AMD card to hide, its variable would only trip Ray and verl.
		return append(own, Variable{cuda, none}, Variable{rocr, nil}, Variable{order, nil}, Variable{hip, nil})
	case *list == "":
		return append(own, Variable{cuda, none}, Variable{rocr, none}, Variable{order, nil}, Variable{hip, nil})
	case e.Vendor == string(capture.AMD):
		// HIP counts anew within ROCr's list. Ray refuses that list unless it has HIP's too.
		anew := countFromZero(len(devicesOf(e)))
		return append(own, Variable{rocr, list}, Variable{hip, &anew}, Variable{cuda, others})
	}
	own = append(own, Variable{cuda, list}, Variable{order, new("PCI_BUS_ID")}, Variable{rocr, others})
	if e.Mixed {
		// HIP's list selects nothing once ROCr's is empty. Ray wants it to be the same as CUDA's.
		return append(own, Variable{hip, list})
	}
	return append(own, Variable{hip, nil})
}

func devicesOf(e ledger.Entry) []string {
	if e.Devices != nil {
		return e.Devices
	}
	return e.GPUIDs
}

func countFromZero(n int) string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	return strings.Join(numbers, ",")
}

// EnvironmentOf returns the lines that select an allocation's GPUs.
func EnvironmentOf(e ledger.Entry, afterShare bool) Environment {
	var script strings.Builder
	for _, v := range Variables(e, afterShare) {
		if v.Value == nil {
			script.WriteString("unset " + v.Name + "\n")
		} else {
			script.WriteString("export " + v.Name + "=" + shell.Quote(*v.Value) + "\n")
		}
	}
	return Environment{script.String(), containerFlags(e, dockerGPUs), containerFlags(e, podmanGPUs), sshCommand(e)}
}

// sshCommand has no word that a shell would split or expand, or that ssh would take for an option.
func sshCommand(e ledger.Entry) string {
	destination, isValid := shape.SSHDestination(e.SSH)
	if !isValid || !shape.IsGPUID(e.AllocID) {
		return ""
	}
	return "ssh -- " + destination + " berth-run --alloc " + e.AllocID + " --"
}

// containerFlags has no word with a space, since a shell splits it and does not unquote it.
func containerFlags(e ledger.Entry, nvidiaFlags func(devices []string) string) string {
	devices := devicesOf(e)
	isOdd := func(id string) bool { return !shape.IsGPUID(id) }
	if isOdd(e.AllocID) || slices.ContainsFunc(devices, isOdd) {
		return RefusedDockerFlags
	}
	flags := "--env BERTH_ALLOC=" + e.AllocID
	for _, v := range shareVariables(e, false) {
		if v.Value != nil {
			flags += " --env " + v.Name + "=" + *v.Value
		}
	}
	switch {
	case len(devices) == 0 || e.Sbatch != nil:
		return flags + " --env NVIDIA_VISIBLE_DEVICES=void"
	case e.Vendor == string(capture.AMD):
		return flags + " --device /dev/kfd --device /dev/dri --env ROCR_VISIBLE_DEVICES=" + strings.Join(devices, ",") +
			" --env HIP_VISIBLE_DEVICES=" + countFromZero(len(devices))
	}
	return flags + " " + nvidiaFlags(devices)
}

// dockerGPUs quotes a list, since Docker reads the value as a line of CSV.
func dockerGPUs(devices []string) string {
	if len(devices) == 1 {
		return "--gpus device=" + devices[0]
	}
	return `--gpus "device=` + strings.Join(devices, ",") + `"`
}

// podmanGPUs names each by the Container Device Interface. Podman does not understand Docker's "device=".
func podmanGPUs(devices []string) string {
	const flag = "--device nvidia.com/gpu="
	return flag + strings.Join(devices, " "+flag)
}
