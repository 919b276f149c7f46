package placement

import (
	"github.com/berth/berth/core/ledger"
)

// AllocateRequest books GPUs.
type AllocateRequest struct {
	Requirement
	Server      string   `json:"server,omitempty" jsonschema:"Without it, the best candidate that is not busy is taken"`
	GPUIDs      []string `json:"gpu_ids,omitempty" jsonschema:"Exactly these GPUs of the server"`
	Reason      string   `json:"reason,omitempty"`
	RequestID   string   `json:"request_id,omitempty" jsonschema:"A repeat with the same id returns the same allocation"`
	SkipQueue   bool     `json:"skip_queue,omitempty" jsonschema:"Go ahead of those who wait, and for a user's stray of every rule; the ledger records it"`
	NeedIDs     bool     `json:"need_ids,omitempty" jsonschema:"Refuse where the grant could only be by count"`
	Reservation string   `json:"reservation_id,omitempty" jsonschema:"Draw on this reservation"`
	ForUser     string   `json:"for_user,omitempty" jsonschema:"Book in another user's name, as for their stray; the ledger records who did"`
	FirstAsked  float64  `json:"first_asked,omitempty" jsonschema:"For preemptible work that has given way: when it first joined the queue"`
	// Inherited comes from CUDA_VISIBLE_DEVICES.
	Inherited []string `json:"inherited,omitempty" jsonschema:"GPUs to which the caller is confined already; others are granted with a warning"`
	// InSlurmJob is set where that variable is Slurm's doing.
	InSlurmJob bool `json:"in_slurm_job,omitempty" jsonschema:"The inherited GPUs are a Slurm job's, so no others are granted"`
	// Visible comes from a probe of the caller's own.
	Visible []string        `json:"visible,omitempty" jsonschema:"UUIDs of the cards in the caller's own order, where that is not the registry's"`
	PID     int             `json:"pid,omitempty" jsonschema:"A process of the caller's machine, to link in the same write"`
	Process *ledger.Process `json:"process,omitempty" jsonschema:"What tells it from a later one with its pid"`
	Job     *JobRef         `json:"job,omitempty"`
	Lines   []Line          `json:"lines,omitempty" jsonschema:"Lines of a sweep, of which the first that is free is granted"`
	OverSSH bool            `json:"over_ssh,omitempty" jsonschema:"Book for a wrapper that ssh is to start; it has five minutes"`
	// Observed lets a refusal say which of the allocations in its way are over.
	Observed
}

// LinkRequest ties an allocation to the work that uses it, so that its end can be proved.
type LinkRequest struct {
	Alloc     string          `json:"alloc"`
	RunID     string          `json:"run_id,omitempty"`
	RunsRoot  string          `json:"runs_root,omitempty" jsonschema:"The outputs folder that the run writes to, if not the store's"`
	JobID     string          `json:"job_id,omitempty" jsonschema:"A Slurm job, as sbatch prints it"`
	PID       int             `json:"pid,omitempty"`
	Process   *ledger.Process `json:"process,omitempty" jsonschema:"What tells the process from a later one with its pid"`
	RequestID string          `json:"request_id,omitempty" jsonschema:"A repeat with the same id, or of the last link, writes nothing"`
	Job       *JobRef         `json:"job,omitempty"`
	Force     bool            `json:"force,omitempty" jsonschema:"Link another user's allocation"`
}

// ExtendRequest moves the end of an allocation, a group or a reservation, either way.
type ExtendRequest struct {
	Alloc string  `json:"alloc"`
	For   float64 `json:"for,omitempty" jsonschema:"Seconds from now, or from the start of a reservation to come"`
	Until string  `json:"until,omitempty" jsonschema:"Or else a time in RFC 3339, with its zone"`
	Force bool    `json:"force,omitempty" jsonschema:"Extend another user's allocation"`
}

// ReleaseRequest closes an allocation, or all the parts of a group.
type ReleaseRequest struct {
	Alloc         string  `json:"alloc"`
	Outcome       string  `json:"outcome,omitempty" jsonschema:"COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED; the default goes by the evidence"`
	Force         bool    `json:"force,omitempty" jsonschema:"Release another user's allocation, or work that may still run; needs a reason"`
	Reason        string  `json:"reason,omitempty"`
	UnlessRunning bool    `json:"unless_running,omitempty" jsonschema:"With force: still refuse work that may run"`
	EndedAt       float64 `json:"ended_at,omitempty" jsonschema:"When the work really ended, in Unix seconds; it affects only usage and cost"`
	RequestID     string  `json:"request_id,omitempty" jsonschema:"A repeat with the same id within a day returns the same entry"`
	Again         bool    `json:"again,omitempty" jsonschema:"For a wrapper: the job, or the line, is to run again"`
	Observed
}

// FindRequest picks open allocations.
type FindRequest struct {
	ID         string   `json:"id,omitempty" jsonschema:"The id of an allocation, a group or a reservation, or the start of only one"`
	Mine       bool     `json:"mine,omitempty" jsonschema:"Or else all of the caller's"`
	ToRunOn    *Machine `json:"to_run_on,omitempty" jsonschema:"Refuse one on which the caller could not start work on this machine"`
	ToSelectOn *Machine `json:"to_select_on,omitempty" jsonschema:"Refuse one whose GPUs are another machine's than this"`
	// Hidden, Visible and FailedProbes are as in a request to allocate.
	Hidden       []string      `json:"hidden,omitempty" jsonschema:"With to_run_on: UUIDs of the cards that the caller cannot see"`
	Visible      []string      `json:"visible,omitempty" jsonschema:"UUIDs of the cards in the caller's own order, where that is not the registry's"`
	FailedProbes []FailedProbe `json:"failed_probes,omitempty"`
	// Suiting is for a command that is to run on some of the GPUs.
	Suiting *Requirement `json:"suiting,omitempty" jsonschema:"Refuse one whose GPUs are not of this type, size and vendor"`
}
