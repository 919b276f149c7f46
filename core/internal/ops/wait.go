package ops

import (
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Wait grants the request when its turn has come. It refuses only what could never fit.
func (d *Draft) Wait(req placement.WaitRequest) (none placement.Turn, err error) {
	var f field.Faults
	f.Required("ticket", req.Ticket)
	if req.ForUser != "" {
		f.Add(reason.InvalidField, "for_user", "no one can wait in another user's name")
	}
	timeline, r, err := d.parseRequest(req.AllocateRequest)
	f.Include(err)
	if f != nil {
		return none, f.Err()
	}
	queue, ticket := d.openQueue(), d.ticket(req.Ticket)
	if queue.IsWithdrawn(ticket) {
		return none, reason.New(placement.CodeWithdrawn, "the wait with this ticket was withdrawn").
			WithHint("use a new ticket").Refusal()
	}
	defer d.saveQueue(queue)
	r.demand.Waits = true
	waiters, me := queue.With(ticket, r.demand)

	entry, isRepeat, err := d.repeat(r)
	if err != nil {
		return none, err
	}
	if early := d.tooEarly(r); early != nil {
		return d.notBegun(*early), nil
	}
	if !isRepeat {
		plan := d.plan(timeline, r, timeline.AheadOf(waiters, me))
		couldStart := !req.Probing && !r.hasNoLine
		if couldStart {
			d.askToGiveWay(timeline, plan.ByPreempting(), r, ticket)
		}
		if !plan.Fits() || !couldStart {
			return d.keepWaiting(timeline, queue, me, r, plan)
		}
		entry = d.grant(timeline, r, plan, d.Caller.Now-me.Since)
	}

	queue.Served(me)
	switch {
	case r.RequestID == "" || r.RequestID == ticket.ID:
		// No other call knows an id by which to ask for this allocation.
	case !isRepeat:
		queue.NoteGrant(ticket, wholeID(entry))
	case !queue.HasGrant(ticket, wholeID(entry)):
		d.shareGrant(queue, wholeID(entry))
	}
	return placement.Turn{Entry: new(d.handOver(entry, r)), Why: placement.WhyOf(nil)}, nil
}

func (d *Draft) notBegun(early reason.Reason) placement.Turn {
	d.Pending = true
	return placement.Turn{
		Place: 1, Brief: "its reservation has not begun", Why: placement.WhyOf([]reason.Reason{early}),
		ExpectedStart: &early.ExpectedStart, Basis: "the reservation begins then",
	}
}

// keepWaiting keeps the place of a waiter that is granted nothing this time.
func (d *Draft) keepWaiting(
	timeline *schedule.Timeline, queue *schedule.Queue, me *schedule.Waiter, r *request, plan *schedule.Plan,
) (placement.Turn, error) {
	if plan.CanNeverFit() {
		return placement.Turn{}, neverFits(plan)
	}
	d.Pending = true
	turn := turnOf(plan)
	if r.hasNoLine {
		turn.Brief, turn.Why = "its lines are taken", placement.WhyOf([]reason.Reason{linesTaken()})
	}
	if claimed := r.demand.Reservation; claimed != nil {
		d.keepClaimable(timeline, claimed.WholeID()) // its reservation is its place
		return turn, nil
	}
	return turn, queue.Keep(me, d.lab.Latest())
}

func turnOf(plan *schedule.Plan) placement.Turn {
	verdicts, start := plan.Verdicts(), plan.Start()
	turn := placement.Turn{
		Place: plan.Place(), Brief: briefOf(plan), Why: placement.WhyOf(append(inBrief(verdicts), plan.Shortage()...)),
		ExpectedStart: start.ExpectedStart, Basis: start.Basis,
	}
	for _, a := range holdersIn(verdicts) {
		turn.Holders = append(turn.Holders, a.ID)
	}
	return turn
}

func briefOf(plan *schedule.Plan) string {
	if plan.Fits() {
		return "the probe of this machine is slow"
	}
	if plan.ByPreempting() != nil {
		return "preemptible work is giving way"
	}
	for _, v := range plan.Verdicts() {
		if v.IsBlocked() && !v.CanNeverFit() {
			return v.Brief()
		}
	}
	return "too few servers are free"
}

func (d *Draft) ticket(id string) schedule.Ticket {
	return schedule.Ticket{User: d.Caller.User, ID: d.storableKey(id)}
}

// inBrief is the reasons of the first few servers, and of each later one that has a new kind of reason.
// A waiter asks every second, and a thousand of them must not each be told about every server.
func inBrief(verdicts []*schedule.Verdict) []reason.Reason {
	const inFull = 8
	first := min(len(verdicts), inFull)
	reasons := refusalOf(verdicts[:first], false)
	given := reason.Codes(reasons)
	for i := first; i < len(verdicts); i++ {
		if !verdicts[i].FailsOnly(given) {
			reasons = append(reasons, refusalOf(verdicts[i:i+1], false)...)
			given = reason.Codes(reasons)
		}
	}
	return reasons
}

// Leave frees a place at once, where its lease would take some seconds to run out.
func (d *Draft) Leave(req placement.LeaveRequest) (placement.Left, error) {
	queue := d.openQueue()
	left := queue.Leave(d.ticket(req.Ticket))
	d.saveQueue(queue)
	return placement.Left{Left: left}, nil
}
