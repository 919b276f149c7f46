package placement

import (
	"cmp"
	"math"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// WaitRequest asks for GPUs, and for a place in the queue until they are free.
// The caller repeats it every second or so.
type WaitRequest struct {
	AllocateRequest
	Ticket string `json:"ticket" jsonschema:"Any text that the caller keeps the same from one try to the next"`
	// Probing is for a caller whose look at the GPUs is slow.
	Probing bool `json:"probing,omitempty" jsonschema:"Keep the place, and grant nothing yet"`
}

// Turn is how a wait stands.
type Turn struct {
	// Entry is the allocation, or null while the caller must wait.
	Entry *ledger.Entry `json:"entry"`
	// Place counts from 1, among those who wait for the same GPUs.
	Place int `json:"place,omitempty"`
	// Brief is why, in a few words.
	Brief string `json:"brief,omitempty"`
	// Holders are the linked allocations in its way. A waiter that can prove one over should reconcile it.
	Holders []string `json:"holders,omitempty"`
	Why
	// ExpectedStart and Basis are as in a Start.
	ExpectedStart *float64 `json:"expected_start"`
	Basis         string   `json:"expected_start_basis,omitempty"`
}

// Waiter is a place in the queue, held for as long as its owner keeps asking.
type Waiter struct {
	Ticket string `json:"ticket"`
	User   string `json:"user"`
	Requirement
	// Servers are those that it would take, or nil for any.
	Servers []string `json:"servers,omitempty"`
	GPUIDs  []string `json:"gpu_ids,omitempty"`
	ledger.Runner
	FirstAsked float64 `json:"first_asked,omitempty"`
	Since      float64 `json:"since"`
	Expires    float64 `json:"expires"`
	// The rest is not stored. Status sets it as in a Start.
	ExpectedStart *float64 `json:"expected_start,omitempty"`
	Basis         string   `json:"expected_start_basis,omitempty"`
}

// String is its user and its work.
func (w *Waiter) String() string { return w.User + " (" + w.Pkg + "/" + w.Exp + ")" }

// Start is when a request should get its GPUs. It rests on expected ends, which are plans and not facts.
type Start struct {
	ExpectedStart *float64 `json:"expected_start" jsonschema:"Unix seconds, or null if it is unknown"`
	Basis         string   `json:"expected_start_basis" jsonschema:"What it rests on, or why it is unknown"`
}

// AddTo tells, at the end of a reason why GPUs are refused, when they should be free.
func (s Start) AddTo(why reason.Reason, now float64) reason.Reason {
	if s.ExpectedStart == nil {
		return why.Continued("; {expected_start} is unknown: %s", s.Basis)
	}
	why.ExpectedStart = *s.ExpectedStart
	if why.ExpectedStart <= now {
		return why.Continued("; {expected_start} is now: %s", s.Basis)
	}
	return why.Continued("; {expected_start} is %s, in %s: %s",
		reason.Time(why.ExpectedStart), phrase.Duration(why.ExpectedStart-now), s.Basis)
}

// Compare puts the sooner first, and the unknown last.
func (s Start) Compare(other Start) int {
	last := new(math.MaxFloat64)
	return cmp.Compare(*cmp.Or(s.ExpectedStart, last), *cmp.Or(other.ExpectedStart, last))
}

// NeverFits is the basis where waiting would be of no use.
const NeverFits = "it could never fit there"

// LeaveRequest gives up a place in the queue.
type LeaveRequest struct {
	Ticket string `json:"ticket"`
}

// Left tells whether there was a place to give up.
type Left struct {
	Left bool `json:"left"`
}

// WithdrawRequest ends a wait whose caller will not use what its tries were granted, seen or not.
type WithdrawRequest struct {
	Ticket    string `json:"ticket"`
	RequestID string `json:"request_id,omitempty" jsonschema:"The request id of the wait, if it was not its ticket"`
}

// Withdrawn is what became of the allocation that a wait's request id names. Both are empty if there is none.
type Withdrawn struct {
	// Released is its id if the wait made it, and no other call can be using it.
	Released string `json:"released,omitempty"`
	// Kept is its id otherwise.
	Kept string `json:"kept,omitempty"`
}
