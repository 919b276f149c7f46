package schedule

import (
	"fmt"
	"slices"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/placement"
)

// Starts that are unknown for the same reason everywhere.
var (
	queueTooLong = placement.Start{Basis: "too many are waiting ahead to work it out"}
	overLimit    = placement.Start{Basis: "it is over a limit until other work of its own ends"}
)

// startOn is when a demand should get GPUs of a server, once those ahead have had theirs.
func (p *Planner) startOn(pair pairing) placement.Start {
	if alone := pair.opening(); alone.at == unknown {
		return alone.start()
	}
	s := p.afterQueue(pair)
	if s == nil {
		return queueTooLong
	}
	return pairing{pair.demand, s}.opening().start()
}

func (o *opening) start() placement.Start {
	if o.at == unknown {
		return placement.Start{Basis: o.whyUnknown()}
	}
	return placement.Start{ExpectedStart: &o.at, Basis: o.whyThen()}
}

func (o *opening) whyUnknown() string {
	switch h := o.after; {
	case o.failedProbe() != nil:
		return "its server cannot be probed"
	case h == nil:
		return "too few of its GPUs are in service"
	case h.kind == stray:
		return "a GPU that no one holds was busy when last seen"
	case h.waiter != nil:
		return h.waiter.String() + " is ahead, and when that would end is unknown"
	case o.server.timeline.isOverdue(h.allocation):
		return phrase.Allocation(h.allocation) + " is past its expected end"
	}
	return phrase.Allocation(o.after.allocation) + " has no expected end"
}

func (o *opening) whyThen() string {
	switch h := o.after; {
	case h == nil:
		return "no one holds the GPUs"
	case h.waiter != nil:
		return h.waiter.String() + " is ahead, and is expected to end then"
	case h.reservation != nil:
		return "the reservation " + h.reservation.ID + " ends then"
	}
	return phrase.Allocation(o.after.allocation) + " is expected to end then"
}

// Start is when the demand should get GPUs of the server.
func (v *Verdict) Start() placement.Start {
	if v.start == nil {
		v.start = new(v.foresee())
	}
	return *v.start
}

func (v *Verdict) foresee() placement.Start {
	start := placement.Start{ExpectedStart: new(v.Now), Basis: "no one holds the GPUs"}
	switch {
	case v.isForGood:
		return placement.Start{Basis: placement.NeverFits}
	case v.excess != nil:
		return overLimit
	case v.IsBlocked() && !v.Queues:
		start = v.planner.startOn(v.pairing)
	}
	if start.ExpectedStart == nil {
		return start
	}
	isNow := *start.ExpectedStart <= v.Now
	looksBusy := v.rank.availability == busyNow || v.hasTooManyStrays()
	switch {
	case v.isSlurm():
		return v.afterSlurmsQueue(start)
	case isNow && v.IsBlocked() && v.HasBorrower && !v.demand.Preemptible:
		return placement.Start{Basis: "preemptible work is asked to give way to whoever waits"}
	case isNow && v.IsBlocked():
		return placement.Start{Basis: "the GPUs that no one holds are not known to be idle"}
	case isNow && v.demand.Count > 0 && looksBusy:
		return placement.Start{Basis: "work that no one has booked is on its GPUs"}
	}
	return start
}

// afterSlurmsQueue adds the wait that jobs have had there, unless a snapshot shows that this one would have none.
func (v *Verdict) afterSlurmsQueue(booked placement.Start) placement.Start {
	waits := slices.Sorted(slices.Values(v.planner.timeline.lately.Waits[v.Name]))
	measured, median := "the ledger has measured no wait in Slurm's queue there", 0.0
	if n := len(waits); n > 0 {
		median = (waits[(n-1)/2] + waits[n/2]) / 2
		measured = fmt.Sprintf("of the waits in Slurm's queue there, the ledger's last %d have a median of %s, "+
			"and the longest was %s", n, phrase.Duration(median), phrase.Duration(waits[n-1]))
	}
	switch {
	case v.IsBlocked():
		measured = booked.Basis + "; " + measured
	case v.rank.availability == confirmedFree:
		return placement.Start{ExpectedStart: booked.ExpectedStart, Basis: v.evidence().Message + "; " + measured}
	case len(waits) == 0:
		return placement.Start{Basis: measured}
	}
	return placement.Start{ExpectedStart: new(*booked.ExpectedStart + median), Basis: measured}
}

// Start is the soonest on any server, or on enough of them. It is for a demand that could fit in time.
func (p *Plan) Start() placement.Start {
	options := slices.DeleteFunc(p.options(), (*Verdict).CanNeverFit)
	slices.SortStableFunc(options, func(a, b *Verdict) int { return a.Start().Compare(b.Start()) })
	if parts := together(options); parts != nil {
		return parts[len(parts)-1].Start()
	}
	return placement.Start{Basis: placement.NeverFits}
}
