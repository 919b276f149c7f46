package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A waiter asks a job to give way by a link on its allocation. The job's wrapper answers by another as it checks in.
// Nothing is released for either: only the end of the work does that.

// askToGiveWay asks the jobs that a plan needs gone. The plan may be nil.
func (d *Draft) askToGiveWay(timeline *schedule.Timeline, plan *schedule.Plan, r *request, waiter schedule.Ticket) {
	if plan == nil || plan.ToAsk() == nil {
		return
	}
	asking := ledger.Preemption{By: waiter.User, For: waiter.ID, At: d.Caller.Now}
	for _, part := range plan.Parts {
		d.recordMoves(timeline, part.Entry, "")
	}
	if drawnOn := r.demand.Reservation; drawnOn != nil {
		asking.For = drawnOn.WholeID()
		d.stopLending(timeline, asking.For)
	}
	for _, a := range plan.ToAsk() {
		d.recordPreemption(a, asking)
	}
}

// stopLending keeps a reservation's GPUs from other preemptible work, or clearing them would be in vain.
func (d *Draft) stopLending(timeline *schedule.Timeline, wholeID string) {
	for _, r := range findReservation(timeline, wholeID) {
		if !r.Wanted {
			d.revise(timeline, r, func(e *ledger.Reserve) { e.Wanted = true })
		}
	}
}

func (d *Draft) recordPreemption(a *ledger.Allocation, p ledger.Preemption) {
	d.append(ledger.Link{Header: ledger.Header{AllocID: a.ID}, Preemption: &p})
}

// CheckIn answers for the caller's own preemptible allocations, and passes over any other.
func (d *Draft) CheckIn(req placement.CheckInRequest) (placement.CheckedIn, error) {
	if !(req.Grace >= 0 && req.Grace <= placement.MaxGrace) {
		return placement.CheckedIn{}, reason.New(reason.InvalidField, "grace must be from 0 to %d seconds",
			placement.MaxGrace).At("/grace").Refusal()
	}
	timeline, _ := d.timeline() // it needs no policy
	result := placement.CheckedIn{Stops: []placement.Stop{}}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(req.Allocs))) {
		a := d.lab.Allocation(id)
		if a == nil || !a.Preemptible || a.User != d.Caller.User {
			continue
		}
		if by := d.answer(timeline, a, req.Grace); by != "" {
			result.Stops = append(result.Stops, placement.Stop{AllocID: a.ID, By: by})
		}
	}
	d.Pending = d.Entries == nil
	return result, nil
}

// answer is the user for whom a job must stop, or "". It withdraws a request that no one is waiting on any more.
func (d *Draft) answer(timeline *schedule.Timeline, a *ledger.Allocation, grace float64) (by string) {
	asked, e := a.Preemption, d.lab.Named(a.Server)
	if asked.GoneBy > 0 || e == nil {
		return asked.By
	}
	switch begun := timeline.BegunOver(e, a); {
	case begun != nil:
		asked = ledger.Preemption{By: begun.User, For: begun.WholeID(), At: d.Caller.Now}
		d.recordMoves(timeline, e, "")
		d.stopLending(timeline, asked.For)
	case asked.At == 0:
		return ""
	case !d.isStillWanted(timeline, asked):
		d.recordPreemption(a, ledger.Preemption{})
		return ""
	}
	asked.GoneBy = d.Caller.Now + grace
	d.recordPreemption(a, asked)
	return asked.By
}

// isStillWanted reports whether whoever asked is waiting yet, and has not given up on an answer.
func (d *Draft) isStillWanted(timeline *schedule.Timeline, asked ledger.Preemption) bool {
	isForReservation := slices.ContainsFunc(timeline.Reservations, func(r *ledger.Reservation) bool {
		return r.WholeID() == asked.For
	})
	isWaiting := isForReservation || d.openQueue().IsWaiting(schedule.Ticket{User: asked.By, ID: asked.For})
	return isWaiting && d.Caller.Now <= asked.At+schedule.AnswerWithin
}

// preemptorOf is the user for whom an allocation's work was stopped, or "".
func preemptorOf(a *ledger.Allocation, outcome string) string {
	if a.Preemption.GoneBy == 0 || outcome == ledger.Completed {
		return ""
	}
	return a.Preemption.By
}
