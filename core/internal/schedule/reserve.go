package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Window is GPUs of one server that could be reserved from some time.
type Window struct {
	Start  float64
	GPUIDs []string
	// GPUType is "" unless all are of one.
	GPUType  string
	Warnings []reason.Reason
}

// NextWindow is the earliest in which the demand is sure of its GPUs, once those who wait have had theirs.
func (v *Verdict) NextWindow() (Window, error) {
	if v.CanNeverFit() {
		return Window{}, reason.Refusal(v.explain(v.lastingFailures()))
	}
	start := v.planner.startOn(pairing{v.asked, v.server})
	if start.ExpectedStart == nil {
		return Window{}, reason.New(placement.CodeCapacity,
			"the next free time on %s is unknown: %s", v.Name, start.Basis).WithHint("name a time with --at").Refusal()
	}
	return v.WindowAt(*start.ExpectedStart)
}

// A doubt is why a GPU may not be free when a window begins, from the least to the worst.
type doubt int

const (
	noDoubt doubt = iota
	wantedByWaiter
	mayBeHeld
	hasStray
)

// WindowAt takes GPUs that should be free by a time. Failing those, it takes some whose holders may have left by then.
func (v *Verdict) WindowAt(start float64) (Window, error) {
	if v.CanNeverFit() {
		return Window{}, reason.Refusal(v.explain(v.lastingFailures()))
	}
	gpus, against := v.unreservedAt(start)
	if len(gpus) < v.demand.Count {
		return Window{}, against
	}
	doubtOf := v.doubtsAt(start)
	slices.SortStableFunc(gpus, func(a, b *cluster.GPU) int {
		return cmp.Or(cmp.Compare(doubtOf(a), doubtOf(b)), v.byFitness(a, b))
	})
	gpus = gpus[:v.demand.Count]
	isDoubtful := doubtOf(gpus[len(gpus)-1]) > noDoubt
	slices.SortFunc(gpus, byPosition)

	w := Window{Start: start, GPUIDs: idsOf(gpus), Warnings: v.warnOfDoubts(gpus, doubtOf)}
	if block := v.soleBlock(gpus); block != nil {
		w.GPUType = block.Type
	}
	rival := v.planner.firstRival(v.pairing)
	switch {
	case rival == nil || !isDoubtful:
	case start < v.Now+leastRun:
		// A reservation for the coming hour would be a way round the queue.
		return Window{}, v.planner.timeline.waitedFor(rival).WithHint("use --at next, or join the queue").Refusal()
	default:
		w.Warnings = append(w.Warnings,
			reason.New(placement.CodeDelaysWaiter, "this may delay %s, who is waiting", rival))
	}
	return w, nil
}

func (v *Verdict) doubtsAt(start float64) func(*cluster.GPU) doubt {
	afterQueue := v.planner.afterQueue(pairing{v.asked, v.server})
	return func(g *cluster.GPU) doubt {
		switch holds := v.server.on(g); {
		case holds.has(stray):
			return hasStray
		case holds.clearAt(booked) > start:
			return mayBeHeld
		case afterQueue == nil || afterQueue.on(g).clearAt(promised) > start:
			return wantedByWaiter
		}
		return noDoubt
	}
}

func (v *Verdict) warnOfDoubts(gpus []*cluster.GPU, doubtOf func(*cluster.GPU) doubt) (warnings []reason.Reason) {
	var holders []*ledger.Allocation
	var strays []string
	for _, g := range gpus {
		if doubtOf(g) == hasStray {
			strays = append(strays, g.ID)
		} else if doubtOf(g) == mayBeHeld {
			holders = appendNew(holders, v.server.on(g).lastToEnd(booked).allocation)
		}
	}
	if strays != nil {
		warnings = append(warnings, reason.New(placement.CodeBusy,
			"GPU %s was busy when last seen, and no one knows when that work ends", phrase.Some(strays)))
	}
	if holders != nil {
		warnings = append(warnings, reason.New(placement.CodeInTheWay,
			"%s may still hold these GPUs then, having no expected end to come", phrase.Allocations(holders)).
			WithHint("ask for one to be given with `berth extend`"))
	}
	return warnings
}

// unreservedAt is the GPUs that the demand could reserve from a time, and why there are no more.
func (v *Verdict) unreservedAt(start float64) (gpus []*cluster.GPU, against reason.Refusal) {
	var holders []*ledger.Allocation
	var clash *hold
	var strays []string
	isLater := start > math.Ceil(v.Now)
	for i, holds := range v.server.holds {
		g, clearAt := &v.GPUs[i], holds.clearAt(booked)
		mayHaveLeft := clearAt == unknown && isLater
		switch reservation := holds.obstacle(reserved, v.demand, start); {
		case !v.couldUse(g):
		case reservation != nil:
			clash = cmp.Or(clash, reservation)
		case !isLater && v.isBlocked(g, stray):
			strays = append(strays, g.ID)
		case clearAt <= start || mayHaveLeft:
			gpus = append(gpus, g)
		default:
			holders = appendNew(holders, holds.lastToEnd(booked).allocation)
		}
	}
	const hint = "--at next takes the earliest free time"
	if clash != nil {
		against = append(against, clash.reservation.Reason().WithHint(hint))
	}
	if strays != nil {
		against = append(against, reason.New(placement.CodeBusy, "GPU %s was busy when last seen", phrase.Some(strays)).
			WithHint("take a new snapshot, or name a later time"))
	}
	if holders != nil || against == nil {
		against = append(against, reason.New(placement.CodeCapacity,
			"%s of %s should be free at %s, need %d; held by %s", phrase.GPUs(len(gpus)), v.Name,
			reason.Time(start), v.demand.Count, phrase.Allocations(holders)).WithHint(hint))
	}
	return gpus, against
}
