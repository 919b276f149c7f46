package ledger

import "cmp"

// A job is what one berth-run was asked to do, through the queue and all its attempts. Each attempt is an allocation.
// A job that runs once, in the foreground, has no entries but those of its allocation. Any other has JobChanges too.

// A Runner is the job, and the wrapper of it, that an allocation or a place in the queue is for.
type Runner struct {
	Job string `json:"job,omitempty"`
	// Wrapper is set for one that has joined a sweep. The wrapper that begins a job has the job's own id.
	Wrapper string `json:"wrapper,omitempty"`
	// StopCheck is the start of the digest of the proof that the wrapper wants with a request to stop.
	StopCheck string `json:"stop_check,omitempty"`
	// Vouched is set if a server has vouched for its user. The wrapper then takes that server's word for a request.
	Vouched bool `json:"vouched,omitempty"`
}

// WrapperID is the id of the wrapper.
func (r Runner) WrapperID() string { return cmp.Or(r.Wrapper, r.Job) }

// Try is which start of a job, or of one line of a sweep, an allocation is.
type Try struct {
	// Line is the digest of a sweep's line.
	Line string `json:"line,omitempty"`
	// Attempt counts from 1, and Failures are how many of the earlier ones failed.
	Attempt  int `json:"attempt,omitempty"`
	Failures int `json:"failures,omitempty"`
}

// A Wrapper is one berth-run that works on a job.
type Wrapper struct {
	Runner
	Server  string   `json:"server,omitempty"`
	PID     int      `json:"pid,omitempty"`
	Process *Process `json:"process,omitempty"`
	// Log is a file of its machine, or for a sweep in the foreground the folder of its lines' logs.
	Log     string `json:"log,omitempty"`
	HasLeft bool   `json:"left,omitempty"`
}

// A Stop is a request that a job stop.
type Stop struct {
	By string `json:"by"`
	// Proofs show to some wrappers that it came from their own account. Each is of no use for anything else.
	Proofs []string `json:"proofs,omitempty"`
	// Vouched is set if a server has checked that the user may ask.
	Vouched bool `json:"vouched,omitempty"`
}

// A JobChange makes a job, or changes one. Its header has the job's id and its owner.
type JobChange struct {
	Header
	Pkg   string `json:"pkg,omitempty"`
	ExpID string `json:"exp_id,omitempty"`
	// After are the jobs that must complete first.
	After []string `json:"after,omitempty"`
	Sweep *Sweep   `json:"sweep,omitempty"`
	// Notify asks for a notice of its end.
	Notify bool `json:"notify,omitempty"`
	// Skips are the digests of lines that an earlier sweep has completed.
	Skips []string `json:"skips,omitempty"`
	Joins *Wrapper `json:"joins,omitempty"`
	// Leaves is the id of a wrapper.
	Leaves string `json:"leaves,omitempty"`
	Stop   *Stop  `json:"stop,omitempty"`
	// Outcome ends the job, for the Reason in the header.
	Outcome string `json:"outcome,omitempty"`
}

func (JobChange) op() string { return "job" }

// Job is what the entries of one job come to. It does not tell of the allocations that are open.
type Job struct {
	ID   string `json:"id"`
	User string `json:"user"`
	Pkg  string `json:"pkg,omitempty"`
	Exp  string `json:"exp,omitempty"`
	// Since is the time of its first entry, and At that of its last, or of its end.
	Since    float64   `json:"since"`
	At       float64   `json:"at"`
	After    []string  `json:"after,omitempty"`
	Wrappers []Wrapper `json:"wrappers,omitempty"`
	Stops    []Stop    `json:"stops,omitempty"`
	Notifies bool      `json:"notifies,omitempty"`
	// Attempts, Failures and Server are of the allocations that have ended, where the job is no sweep.
	Attempts int    `json:"attempts,omitempty"`
	Failures int    `json:"failures,omitempty"`
	Server   string `json:"server,omitempty"`
	Sweep    Sweep  `json:"sweep,omitzero"`
	Lines    Lines  `json:"lines,omitzero"`
	// Outcome is set once it has ended.
	Outcome string `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// IsSweep reports whether it has lines.
func (j *Job) IsSweep() bool { return j.Sweep.Lines > 0 }

// Job finds one that has yet to end, or has ended lately. Otherwise it is nil. It must not be changed.
func (s State) Job(id string) *Job {
	for i := range s.Jobs {
		if s.Jobs[i].ID == id {
			return &s.Jobs[i]
		}
	}
	return nil
}
