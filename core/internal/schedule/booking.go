package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A Booking is GPUs that could be reserved.
type Booking struct {
	Start  float64
	GPUIDs []string
	// GPUType is "" unless all are of one.
	GPUType  string
	Warnings []reason.Reason
}

// BookNext finds the earliest time for which a need is sure of its GPUs, once those who wait have had theirs.
func (b *Board) BookNext(e *registry.Entry, need *Need) (Booking, error) {
	v := b.Evaluate(e, need)
	if v.CanNeverFit() {
		return Booking{}, reason.Refusal(v.lastingReasons())
	}
	start := b.startOn(v.floor, need)
	if start.ExpectedStart == nil {
		return Booking{}, reason.New(codes.Capacity, "the next free time on %s is unknown: %s", e.Name, start.Basis).
			WithHint("name a time with --at").Refusal()
	}
	return b.BookAt(e, need, *start.ExpectedStart)
}

// BookAt takes GPUs that should be free by a time. Failing those, it takes some whose holders may have left by then.
func (b *Board) BookAt(e *registry.Entry, need *Need, start float64) (Booking, error) {
	v := b.Evaluate(e, need)
	if v.CanNeverFit() {
		return Booking{}, reason.Refusal(v.lastingReasons())
	}
	f := v.floor
	afterQueue, isForeseen := b.slotsAfterQueue(f, need)
	// doubt is 0 for a GPU that will be free, 1 for one that a waiter would have, 2 for one that may be held,
	// and 3 for one with a stray on it.
	doubt := func(g *cluster.GPU) int {
		switch {
		case g.IsStray():
			return 3
		case f.slots()[g.Position].at > start:
			return 2
		case !isForeseen || afterQueue[g.Position].at > start:
			return 1
		}
		return 0
	}
	gpus, against := f.unreservedAt(v.need, start)
	if len(gpus) < need.Count {
		return Booking{}, against
	}
	slices.SortStableFunc(gpus, func(a, b *cluster.GPU) int { return cmp.Or(doubt(a)-doubt(b), v.byFitness(a, b)) })
	gpus = gpus[:need.Count]
	slices.SortFunc(gpus, func(a, b *cluster.GPU) int { return a.Position - b.Position })

	booking := Booking{Start: start, GPUType: f.Blocks[gpus[0].Block].Type}
	var unsure []*ledger.Allocation
	var strays []string
	delaysAWaiter := false
	for _, g := range gpus {
		booking.GPUIDs = append(booking.GPUIDs, g.ID)
		if g.Type != gpus[0].Type {
			booking.GPUType = ""
		}
		if holder := f.slots()[g.Position].holder; doubt(g) == 2 && !slices.Contains(unsure, holder) {
			unsure = append(unsure, holder)
		}
		if g.IsStray() {
			strays = append(strays, g.ID)
		}
		delaysAWaiter = delaysAWaiter || doubt(g) > 0
	}
	if strays != nil {
		booking.Warnings = one(reason.New(codes.Busy,
			"GPU %s was busy when last seen, and no one knows when that work ends", phrase.Some(strays)))
	}
	if unsure != nil {
		booking.Warnings = append(booking.Warnings, reason.New(codes.InTheWay,
			"%s may still hold these GPUs then, having no expected end to come", phrase.Allocations(unsure)).
			WithHint("ask for one to be given with `berth extend`"))
	}
	if w := b.line.firstRival(v.pair()); w != nil && delaysAWaiter {
		// A reservation for the coming hour would be a way round the queue.
		if start < b.Now+leastRun {
			return Booking{}, b.line.waitedFor(w).WithHint("use --at next, or join the queue").Refusal()
		}
		booking.Warnings = append(booking.Warnings,
			reason.New(codes.DelaysWaiter, "this may delay %s, who is waiting", w))
	}
	return booking, nil
}

// unreservedAt is the GPUs that a need could reserve from a time, and why there are no more.
func (f *floor) unreservedAt(need *Need, start float64) (gpus []*cluster.GPU, against reason.Refusal) {
	var holders []*ledger.Allocation
	var clash *Placed
	var strays []string
	isLater := start > math.Ceil(f.scene.Now)
	for i := range f.GPUs {
		g, held := &f.GPUs[i], f.slots()[i]
		mayHaveLeft := held.at <= start || held.at == unknown && isLater
		switch p := f.reservationAgainst(g, need, start); {
		case !need.couldUse(f.Node, g):
		case p != nil:
			clash = cmp.Or(clash, p)
		case !isLater && g.IsStray() && need.shuns(g):
			strays = append(strays, g.ID)
		case mayHaveLeft:
			gpus = append(gpus, g)
		case !slices.Contains(holders, held.holder):
			holders = append(holders, held.holder)
		}
	}
	const hint = "--at next takes the earliest free time"
	if clash != nil {
		against = append(against, clash.Reason().WithHint(hint))
	}
	if strays != nil {
		against = append(against, reason.New(codes.Busy, "GPU %s was busy when last seen", phrase.Some(strays)).
			WithHint("take a new snapshot, or name a later time"))
	}
	if holders != nil || against == nil {
		against = append(against, reason.New(codes.Capacity, "%s of %s should be free at %s, need %d; held by %s",
			phrase.GPUs(len(gpus)), f.Name, phrase.Time(start), need.Count, phrase.Allocations(holders)).WithHint(hint))
	}
	return gpus, against
}

// Reason is what to tell someone whom it keeps from its GPUs.
func (p *Placed) Reason() reason.Reason {
	return reason.New(codes.Reserved, "GPU %s is reserved from %s to %s by %s (%s, %s)",
		phrase.Some(p.IDs), phrase.Time(p.Start), phrase.Time(p.End), p.ID, p.User, p.Pkg)
}
