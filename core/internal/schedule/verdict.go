package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/reason"
)

// A Verdict is what one server could give one need now, or every reason why it could not.
type Verdict struct {
	fit
	line Line
	// heldUpBy is the first waiter whose turn comes before the need's.
	heldUpBy *Waiter
	failed   []failure
	never    bool

	// The rest is set only for a server with room.
	assignment
	availability Availability
	memory       *float64
}

type failure struct {
	code    reason.Code
	explain func(*Verdict) []reason.Reason
}

// Evaluate runs every filter, and for a server that passes picks the GPUs.
// Those in the line are ahead of the need.
func Evaluate(node *lab.Node, need *Need, now float64, line Line) *Verdict {
	if !node.Mixed || need.Vendor != "" || need.Count < 2 || len(need.IDs) > 0 {
		return evaluate(node, need, now, line)
	}
	// No job spans two vendors, so each is weighed alone.
	var verdicts []*Verdict
	for _, vendor := range []capture.Vendor{capture.NVIDIA, capture.AMD} {
		narrowed := *need
		narrowed.Vendor = string(vendor)
		verdicts = append(verdicts, evaluate(node, &narrowed, now, line))
	}
	return slices.MinFunc(verdicts, func(a, b *Verdict) int {
		return cmp.Or(a.distance()-b.distance(), ByPreference(a, b), b.total()-a.total())
	})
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

func evaluate(node *lab.Node, need *Need, now float64, line Line) *Verdict {
	v := &Verdict{fit: measure(node.At(now, need.maxAge), need, nil), line: line}
	v.failed = failures(canNeverFit, v.pair())
	v.never = v.failed != nil
	if !v.never {
		v.yieldToLine()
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

// yieldToLine leaves the need only the GPUs that no waiter could use. If those are too few, it is held up.
func (v *Verdict) yieldToLine() {
	if v.need.Count == 0 || v.Queues {
		return
	}
	v.heldUpBy = v.line.firstRival(v.pair())
	if v.heldUpBy == nil || len(v.need.IDs) > 0 || v.free() < v.need.Count {
		return
	}
	if rest := measure(v.View, v.need, v.line.claims(v.Node)); rest.free() >= v.need.Count {
		v.fit, v.heldUpBy = rest, nil
	}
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
