package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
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
	pairing
}

// Server is the one that it is of.
func (w Window) Server() *registry.Entry { return w.server.Entry }

// Windows has one for each part of a demand that is to be reserved from some time. A start of 0 asks for the earliest.
func (p *Plan) Windows(start float64) ([]Window, error) {
	options := p.options()
	windows, against := windowsOn(options, start)
	if start == 0 && p.demand.Parts > 1 {
		windows = p.firstTogether(options, windows)
	}
	if parts := together(windows); parts != nil {
		return parts, nil
	}
	if p.demand.Parts > 1 {
		against = append(against, p.demand.tooFewServers().Continued(" free for that time"))
	}
	return nil, against
}

// windowsOn are soonest first, and then those with the fewest warnings.
func windowsOn(options []*Verdict, start float64) (windows []Window, against reason.Refusal) {
	for _, v := range options {
		w, err := v.window(start)
		for _, why := range reason.Of(err) {
			why.Message = "cannot reserve on " + v.Name + ": " + why.Message
			against = append(against, why)
		}
		if err == nil {
			windows = append(windows, w)
		}
	}
	slices.SortStableFunc(windows, func(a, b Window) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), len(a.Warnings)-len(b.Warnings))
	})
	return windows, against
}

// firstTogether takes each server's own earliest window, and finds the first time at which enough are sure to be free.
// That is when one of them becomes so, or a reservation ends.
func (p *Plan) firstTogether(options []*Verdict, earliest []Window) []Window {
	var times []float64
	for _, w := range earliest {
		times = append(times, w.Start)
	}
	for _, r := range p.planner.timeline.Reservations {
		times = append(times, r.End)
	}
	for _, start := range slices.Compact(slices.Sorted(slices.Values(times))) {
		windows, _ := windowsOn(options, start)
		windows = slices.DeleteFunc(windows, func(w Window) bool { return w.Warnings != nil })
		if together(windows) != nil {
			return windows
		}
	}
	return nil
}

func (v *Verdict) window(start float64) (Window, error) {
	switch {
	case v.isSlurm():
		return Window{}, reason.New(reason.InvalidField, "Slurm decides there who runs when").At("/server").
			WithHint("ask its admins for a reservation of Slurm's own").Refusal()
	case v.CanNeverFit():
		return Window{}, reason.Refusal(v.explain(v.lastingFailures()))
	case start == 0:
		return v.nextWindow()
	}
	return v.windowAt(start)
}

// nextWindow is the earliest in which the demand is sure of its GPUs, once those who wait have had theirs.
func (v *Verdict) nextWindow() (Window, error) {
	start := v.planner.startOn(pairing{v.asked, v.server})
	if start.ExpectedStart == nil {
		return Window{}, reason.New(placement.CodeCapacity,
			"the next free time on %s is unknown: %s", v.Name, start.Basis).WithHint("name a time with --at").Refusal()
	}
	return v.windowAt(*start.ExpectedStart)
}

// ShortNotice is within how many seconds a reservation that delays a waiter would be a way round the queue.
const ShortNotice = 3600

// A doubt is why a GPU may not be free when a window begins, from the least to the worst.
type doubt int

const (
	noDoubt doubt = iota
	wantedByWaiter
	mayBeHeld
	hasStray
)

// windowAt takes GPUs that should be free by a time. Failing those, it takes some whose holders may have left by then.
func (v *Verdict) windowAt(start float64) (Window, error) {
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

	w := Window{Start: start, GPUIDs: idsOf(gpus), Warnings: v.warnOfDoubts(gpus, doubtOf), pairing: v.pairing}
	if block := v.soleBlock(gpus); block != nil {
		w.GPUType = block.Type
	}
	rival := v.planner.firstRival(v.pairing)
	switch {
	case rival == nil || !isDoubtful:
	case start < v.Now+ShortNotice:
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
		switch reservation := v.server.obstacle(g, reserved, v.demand, start); {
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
