package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/reason"
)

// A Verdict is what one server could give one need now, or every reason why it could not.
type Verdict struct {
	fit
	board *Board
	// heldUpBy is a waiter whose turn comes before the need's.
	heldUpBy *Waiter
	// reserved is a reservation that the need would run into, and excess a limit that it would break.
	reserved *Placed
	excess   *excess
	failed   []failure
	never    bool
	// start is nil until it has been asked.
	start *Start

	// The rest is set only for a server with room.
	assignment
	availability Availability
	memory       *float64
}

type failure struct {
	code    reason.Code
	explain func(*Verdict) []reason.Reason
}

// distance is 0 for a verdict that would grant now, 1 for one that may later, and 2 for one that never will.
func (v *Verdict) distance() int {
	switch {
	case v.never:
		return 2
	case v.Blocked():
		return 1
	}
	return 0
}

func (b *Board) weigh(f *floor, need *Need) *Verdict {
	v := &Verdict{fit: measure(f, need, nil), board: b}
	// What is promised to waiters counts too, but is known only once the line has been walked.
	v.excess = b.excessOf(need)
	v.failed = append(failures(canNeverFit, v.pair()), failures(neverAllowed, v)...)
	v.never = v.failed != nil
	if !v.never && need.Count > 0 && !v.Queues {
		v.yield()
		v.excess = b.excessOf(need)
	}
	v.failed = append(v.failed, failures(blockedNow, v)...)
	if v.Blocked() {
		return v
	}
	v.assignment, v.availability, v.memory = v.assign(), v.judge(), v.smallestFree()
	v.failed = failures(poorOffer, v)
	return v
}

func failures[Subject any](filters []filter[Subject], subject Subject) (failed []failure) {
	for _, f := range filters {
		if f.fails(subject) {
			failed = append(failed, failure{f.code, f.explain})
		}
	}
	return failed
}

// yield leaves the need only the GPUs that are neither reserved nor kept for a waiter.
// If those are too few, it notes why.
func (v *Verdict) yield() {
	rival := v.board.line.firstRival(v.pair())
	if !v.hasRoom() {
		v.heldUpBy = rival
		return
	}
	var reserved *Placed
	isReserved := func(g *cluster.GPU) bool {
		p := v.floor.reservationAgainst(g, v.need, v.Now)
		if len(g.Holders) == 0 && v.need.couldUse(v.Node, g) {
			reserved = cmp.Or(reserved, p)
		}
		return p != nil
	}
	if v.floor.placed != nil && !v.makesDoWithout(isReserved) {
		v.reserved = reserved
		return
	}
	if rival == nil {
		return
	}
	var waiter *Waiter
	claimant := v.board.claimant(v.floor, v.need)
	isKept := func(g *cluster.GPU) bool {
		w := claimant(g)
		waiter = cmp.Or(waiter, w)
		return w != nil || isReserved(g)
	}
	if !v.makesDoWithout(isKept) {
		v.heldUpBy = cmp.Or(waiter, rival)
	}
}

// makesDoWithout narrows the fit to the other GPUs, if they are enough.
func (v *Verdict) makesDoWithout(isKept func(*cluster.GPU) bool) bool {
	rest := measure(v.floor, v.need, isKept)
	namesOne := slices.ContainsFunc(v.need.idsOn(v.Node), func(id string) bool { return isKept(v.GPU(id)) })
	if namesOne || !rest.hasRoom() {
		return false
	}
	v.fit = rest
	return true
}

func (f *fit) hasRoom() bool {
	return f.free() >= f.need.Count && f.pair().named(f.pair().isHeld) == nil
}

// Blocked reports whether any filter failed.
func (v *Verdict) Blocked() bool { return len(v.failed) > 0 }

// CanNeverFit reports whether waiting would be of no use.
func (v *Verdict) CanNeverFit() bool { return v.never }

// FailsOnly reports whether every filter that failed has one of the codes.
func (v *Verdict) FailsOnly(among []reason.Code) bool {
	return !slices.ContainsFunc(v.failed, func(f failure) bool { return !slices.Contains(among, f.code) })
}

// Reasons is why the server is blocked.
func (v *Verdict) Reasons() (all []reason.Reason) {
	for _, f := range v.failed {
		all = append(all, f.explain(v)...)
	}
	return all
}

// lastingReasons are those that no release would end.
func (v *Verdict) lastingReasons() []reason.Reason {
	lasting := *v
	lasting.failed = append(failures(canNeverFit, v.pair()), failures(neverAllowed, v)...)
	return lasting.Reasons()
}

// ByPreference is for stable sorts, because registration order is the user's way to break a tie.
func ByPreference(a, b *Verdict) int {
	return cmp.Or(
		cmp.Compare(a.availability, b.availability),
		cmp.Compare(a.StartLatency, b.StartLatency),
		cmp.Compare(sortableMemory(a.memory), sortableMemory(b.memory)),
	)
}

// sortableMemory puts an unknown size last.
func sortableMemory(gb *float64) float64 {
	if gb == nil {
		return math.MaxFloat64
	}
	return *gb
}
