package capture

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/shell"
)

// Command is a read-only query whose output this package reads.
type Command struct {
	Program string   `json:"program"`
	Args    []string `json:"args"`
	// Env is added to the environment.
	Env []string `json:"env,omitempty"`
}

// String is the command as a line for a shell.
func (c Command) String() string {
	return strings.TrimSpace(shell.Line(c.Env...) + " " + shell.Line(append([]string{c.Program}, c.Args...)...))
}

// IsQuery reports whether the command is exactly one that this package gives.
func (c Command) IsQuery() bool {
	known := []Command{NVIDIASMI(), OldNVIDIASMI(), AMDSMI(), ROCmSMI(), Sinfo()}
	if n := len(c.Args); n > 0 && strings.Trim(c.Args[n-1], "0123456789_+,") == "" {
		known = append(known, Sacct(c.Args[n-1:])[0]...)
	}
	return slices.ContainsFunc(append(known, Sacct(nil)[1]...), func(k Command) bool {
		return k.String() == c.String()
	})
}

// NVIDIASMI lists NVIDIA GPUs.
func NVIDIASMI() Command {
	return Command{
		Program: "nvidia-smi",
		Args: []string{
			"--query-gpu=index,name,memory.used,memory.total,utilization.gpu,mig.mode.current", "--format=csv",
		},
	}
}

// OldNVIDIASMI is for drivers from before MIG, which refuse a field that they do not know.
func OldNVIDIASMI() Command {
	return Command{
		Program: "nvidia-smi",
		Args:    []string{"--query-gpu=index,memory.used,memory.total,utilization.gpu", "--format=csv"},
	}
}

// AMDSMI lists AMD GPUs.
func AMDSMI() Command {
	return Command{Program: "amd-smi", Args: []string{"metric", "--usage", "--mem-usage", "--json"}}
}

// ROCmSMI lists AMD GPUs where amd-smi is not installed.
func ROCmSMI() Command {
	return Command{Program: "rocm-smi", Args: []string{"--showuse", "--showmeminfo", "vram", "--json"}}
}

// Sinfo lists a cluster's nodes. The suffixes keep it from cutting columns at 20 characters.
func Sinfo() Command {
	return Command{Program: "sinfo", Args: []string{"-N", "-O", "NodeList:|,Partition:|,StateLong:|,Gres:|,GresUsed:"}}
}

// Sacct returns the ways to ask how jobs stand, best first. Each is commands whose outputs are joined.
func Sacct(jobs []string) [][]Command {
	env := []string{"SLURM_TIME_FORMAT=%s"}
	return [][]Command{
		{{"sacct", []string{"-X", "-P", "-o", "JobID,State,Start,End", "-j", strings.Join(jobs, ",")}, env}},
		// With no accounting daemon there is only the completion file. It lacks the tasks and the
		// requeued jobs that have yet to end, so the controller is asked for those.
		{
			{"sacct", []string{"-c", "-P", "-o", "JobID,State,Start,End"}, env},
			{"scontrol", []string{"-o", "show", "job"}, env},
		},
	}
}
