// Package capture reads what GPU and Slurm tools print.
package capture

import "github.com/berth/berth/core/reason"

// MaxBytes is the size of the largest capture that is read.
const MaxBytes = 32 << 20

// Why a capture is refused, or read with a warning.
const (
	// Unreadable is a capture in no known format, or one that cannot be read without guessing.
	Unreadable reason.Code = "capture_unreadable"
	// NoGPU is a capture that lists no GPU.
	NoGPU reason.Code = "capture_no_gpu"
	// ToolError is a capture in which the tool reports its own failure.
	ToolError reason.Code = "capture_tool_error"
)

// Vendor is who made a GPU.
type Vendor string

// The vendors whose tools are read.
const (
	NVIDIA Vendor = "nvidia"
	AMD    Vendor = "amd"
)

// Capture is what one run of a tool showed: GPUs of one machine, or nodes of a Slurm cluster.
type Capture struct {
	Format   string          `json:"format"`
	Vendor   Vendor          `json:"vendor,omitempty"`
	GPUs     []GPU           `json:"gpus,omitempty"`
	Nodes    []Node          `json:"nodes,omitempty"`
	Warnings []reason.Reason `json:"warnings,omitempty"`
}

// GPU is one card. A figure that the capture does not give is nil.
type GPU struct {
	Index    int      `json:"index"`
	Name     string   `json:"name,omitempty"`
	UsedMiB  *float64 `json:"used_mib"`
	TotalMiB *float64 `json:"total_mib"`
	Util     *float64 `json:"util"`
	MIG      bool     `json:"mig,omitempty"`
}

// Node is one Slurm node that has GPUs. It is listed once, however many partitions it is in.
type Node struct {
	Name string `json:"name"`
	// Partitions is empty when the capture does not show them.
	Partitions []string `json:"partitions,omitempty"`
	// TakesJobs is false for a node that is down, drained, in maintenance or not responding.
	TakesJobs bool   `json:"takes_jobs"`
	GPUs      []Gres `json:"gpus"`
}

// Gres is a node's GPUs of one type, which is "" when they have none.
type Gres struct {
	Type  string `json:"type"`
	Total int    `json:"total"`
	// Used is nil when the capture does not show use.
	Used *int `json:"used"`
}

// Job is what sacct says of one job, or of all the tasks of an array together.
type Job struct {
	// State is Slurm's word, in full and without "by UID".
	State string `json:"state"`
	// Final reports that the job is over and will not run again.
	Final bool `json:"final"`
	// StartedAt and EndedAt are Unix seconds, or 0 when the capture does not give them.
	StartedAt float64 `json:"started_at,omitempty"`
	EndedAt   float64 `json:"ended_at,omitempty"`
}
