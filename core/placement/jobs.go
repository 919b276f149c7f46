package placement

import "github.com/berth/berth/core/ledger"

// Job is how one of berth-run's jobs stands.
type Job struct {
	ID    string   `json:"job_id"`
	User  string   `json:"user"`
	Pkg   string   `json:"pkg"`
	Exp   string   `json:"exp_id"`
	State JobState `json:"state" jsonschema:"waiting, running, ended or lost"`
	// Outcome is that of a job that has ended. Reason is why it has, or why it is taken to be lost.
	Outcome   string  `json:"outcome,omitempty"`
	Reason    string  `json:"reason,omitempty"`
	StoppedBy string  `json:"stopped_by,omitempty"`
	Since     float64 `json:"since"`
	EndedAt   float64 `json:"ended_at,omitempty"`
	// Attempts counts its starts so far, where it is no sweep.
	Attempts int `json:"attempts,omitempty"`
	// After are the jobs that must complete before it starts.
	After    []string `json:"after,omitempty"`
	AllocIDs []string `json:"alloc_ids,omitempty"`
	// Server is where it was started, and Log a path on that machine.
	Server string `json:"server,omitempty"`
	Log    string `json:"log,omitempty"`
	Sweep  *Sweep `json:"sweep,omitempty"`
}

// JobState is what a job is doing.
type JobState string

// A job is lost if its wrapper is gone or silent, and none of its work is known to go on.
const (
	JobWaiting JobState = "waiting"
	JobRunning JobState = "running"
	JobEnded   JobState = "ended"
	JobLost    JobState = "lost"
)

// Sweep is how far a sweep has come, on all its machines.
type Sweep struct {
	Name  string `json:"name,omitempty"`
	Lines int    `json:"lines"`
	// Completed includes the lines that an earlier sweep had completed.
	Completed int `json:"completed"`
	Failed    int `json:"failed"`
	Halted    int `json:"halted"`
	Running   int `json:"running"`
	// Members are the wrappers that have worked on it.
	Members []SweepMember `json:"members"`
}

// A SweepMember is one wrapper of a sweep.
type SweepMember struct {
	ID     string `json:"id"`
	Server string `json:"server"`
	Log    string `json:"log,omitempty"`
}

// JobRef is how a wrapper says what a request of its own is for.
type JobRef struct {
	ID string `json:"id" jsonschema:"j- and 12 hex digits, which the wrapper that begins the job picks at random"`
	// Wrapper and StopCheck are as in ledger.Runner.
	Wrapper   string `json:"wrapper,omitempty"`
	StopCheck string `json:"stop_check,omitempty"`
}

// StopCheck lets anyone tell whether a wrapper would accept a proof. It does not give the proof away.
func StopCheck(proof string) string { return ledger.Digest("", proof)[:8] }

// BeginRequest records a job, if what it asks for could ever be granted. A sweep joins the same sweep if that runs.
type BeginRequest struct {
	AllocateRequest
	// Alloc takes the place of the requirement, for a job that has its GPUs already.
	Alloc  string        `json:"alloc,omitempty"`
	After  []string      `json:"after,omitempty"`
	Log    string        `json:"log,omitempty"`
	Notify bool          `json:"notify,omitempty" jsonschema:"Have a notice sent when it ends"`
	Sweep  *SweepRequest `json:"sweep,omitempty"`
}

// SweepKey says which sweeps of one user are the same.
type SweepKey struct {
	Name string `json:"name,omitempty"`
	// Contents is a digest of the lines, which counts only with no name. It is salted before it is stored.
	Contents string `json:"contents"`
}

// SweepRequest is a sweep to begin or to join.
type SweepRequest struct {
	SweepKey
	Lines int `json:"lines"`
	// Skips are the lines that need not run, by their digests in the new job. They are of no use to one who joins.
	Skips    []string `json:"skips,omitempty"`
	JoinOnly bool     `json:"join_only,omitempty"`
}

// Begun is the job that a wrapper now works on.
type Begun struct {
	Job
	// Earlier are the lines that may still run from the caller's sweeps that are over, or lost.
	Earlier []RunningLine `json:"earlier,omitempty"`
}

// A RunningLine is a line of a sweep that has an open allocation.
type RunningLine struct {
	Job     string `json:"job"`
	Line    string `json:"line"`
	AllocID string `json:"alloc_id"`
	Server  string `json:"server"`
}

// A Line of a sweep is known to the store by its digest. Its number in the file is for people.
type Line struct {
	Digest string `json:"digest"`
	Number int    `json:"number"`
}

// MaxLinesOffered bounds the work of finding a line that is free.
const MaxLinesOffered = 64

// PollRequest is how a wrapper shows that it is alive, and asks what is new. It repeats that every few seconds.
type PollRequest struct {
	Job JobRef `json:"job"`
	// Seen is the Next of the last answer.
	Seen int `json:"seen,omitempty"`
}

// Polled is what is new for a wrapper.
type Polled struct {
	// Stops are the requests that the job stop. The wrapper obeys only one that it can verify.
	Stops []ledger.Stop `json:"stops,omitempty"`
	// Outcome is set if the job has ended.
	Outcome string `json:"outcome,omitempty"`
	// Ends are the lines that have come to an end since Seen.
	Ends    []ledger.LineEnd `json:"ends,omitempty"`
	Next    int              `json:"next"`
	Running []RunningLine    `json:"running,omitempty"`
}

// EndRequest is how a wrapper leaves its job. The job ends, unless another wrapper works on it or its work goes on.
type EndRequest struct {
	Job JobRef `json:"job"`
	// Reason is why the wrapper could not start what was left to run.
	Reason string `json:"reason,omitempty"`
	Observed
}

// JobRequest names a job.
type JobRequest struct {
	Job string `json:"job_id" jsonschema:"The job's id, or the start of only one"`
	Observed
}

// ResumeRequest asks what the caller's last sweep of some kind has completed.
type ResumeRequest struct {
	SweepKey
	Pkg string `json:"pkg,omitempty"`
	// Last is a sweep that counts as the same, though its lines have been edited since.
	Last string `json:"last,omitempty"`
}

// Resumed is the sweep to go on from. Its id is "" if there is none.
type Resumed struct {
	Job string `json:"job_id"`
	// Completed are the digests of its lines.
	Completed []string `json:"completed"`
}
