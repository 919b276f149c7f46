package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/phrase"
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

// An Offer is what a server that is not blocked would grant.
type Offer struct {
	Availability Availability
	// Free is how many eligible GPUs no one holds or waits for, and MemGB the smallest memory among them.
	Free  int
	MemGB *float64
	// GPUIDs is nil on Slurm, and for a grant by count. GPUType is "" unless all are known to be of one.
	GPUIDs  []string
	GPUType string
	Submission
}

// Offer is for a verdict that is not blocked.
func (v *Verdict) Offer() Offer {
	o := Offer{Availability: v.availability, Free: v.free(), MemGB: v.memory, Submission: v.submission()}
	for _, g := range v.picked {
		o.GPUIDs = append(o.GPUIDs, g.ID)
	}
	if v.block != nil {
		o.GPUType = v.block.Type
	}
	return o
}

// Ranking is why an offer ranks where it does.
func (v *Verdict) Ranking() []reason.Reason {
	free := reason.New(codes.FreeDeclared, "%d of %d eligible GPUs free of open allocations", v.free(), v.total())
	if v.need.Count == 0 {
		free.Message = "no GPU is asked for"
	} else if v.free() < v.need.Count {
		free.Message += ", so Slurm will queue the job"
	}
	return []reason.Reason{v.evidence(), reason.New(codes.StartLatency, "start_latency=%d", v.StartLatency), free}
}

// Caveat is what whoever takes the offer should be warned of, if anything.
func (v *Verdict) Caveat() []reason.Reason {
	var busy, unsure []string
	for _, g := range v.picked {
		if v.Activity(g) == lab.Busy {
			busy = append(busy, g.ID)
		} else if v.mayBeHeldByCount(g) {
			unsure = append(unsure, g.ID)
		}
	}
	switch {
	case v.IsByCount():
		why := explainUncertain(v)[0]
		why.Message = "granted by count: " + why.Message
		return one(why)
	case busy != nil:
		return one(reason.New(codes.Busy, "GPU %s of %s looks busy in a snapshot %s",
			phrase.Some(busy), v.Name, v.SnapshotAge()))
	case unsure != nil:
		return one(reason.New(codes.IDsUncertain, "an open allocation on %s has no gpu_ids, and may be on GPU %s",
			v.Name, phrase.Some(unsure)))
	case v.availability == BusyNow && v.need.Count > 0:
		return one(reason.New(codes.Busy, "%s looks busy: %s", v.Name, v.evidence().Message))
	}
	return nil
}
