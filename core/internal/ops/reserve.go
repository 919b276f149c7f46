package ops

import (
	"cmp"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const (
	next = "next"
	// mostReservationsEach keeps one user from using up the store's.
	mostReservationsEach = 100
	// startGrace lets the present minute be named.
	startGrace = 90
)

// Reserve makes a reservation that overlaps no other.
func (d *Draft) Reserve(req placement.ReserveRequest) (none ledger.Entry, err error) {
	timeline, err := d.timeline()
	if err != nil {
		return none, err
	}
	var f field.Faults
	r := d.parseReservation(&f, req)
	if r != nil {
		if earlier, isRepeat, err := d.repeatedReservation(timeline, r); isRepeat {
			return earlier, err
		}
	}
	start := 0.0
	if req.At != next {
		start = d.futureTime(&f, "at", req.At, startGrace)
	}
	d.checkRoomToReserve(&f, timeline)
	if f != nil {
		return none, f.Err()
	}

	plan := timeline.Behind(d.aheadOfNewcomer(timeline, r.demand)).Plan(r.demand)
	server, window, err := bestWindow(plan, start)
	if err == nil {
		err = timeline.CheckLimits(r.demand, window.Start)
	}
	if err != nil {
		return none, err
	}
	d.warnAll(window.Warnings)
	d.recordMoves(timeline, server, "")
	d.uses(featureReservations)

	id := d.newID("r-", func(id string) bool { return findReservation(timeline, id) != nil })
	e := ledger.Reserve{
		Header: ledger.Header{AllocID: id, User: d.Caller.User, Reason: r.Reason, RequestID: r.RequestID},
		Booking: ledger.Booking{
			Server: server.Name, Pkg: r.Pkg, ExpID: r.Exp,
			GPUCount: r.demand.Count, GPUType: window.GPUType, GPUIDs: window.GPUIDs,
			ExpectedEnd: window.Start + req.For, ReservationID: id, RequestHash: r.digest,
		},
		Window: ledger.Window{StartsAt: window.Start, At: req.At},
	}
	if req.At == next {
		e.At = reason.Time(window.Start).Text
	}
	return d.append(e), nil
}

// parseReservation is parseDemand for a reservation, whose length and time are part of what is asked.
func (d *Draft) parseReservation(f *field.Faults, req placement.ReserveRequest) *request {
	r := d.parseDemand(f, placement.AllocateRequest{
		Requirement: req.Requirement, Server: req.Server, GPUIDs: req.GPUIDs,
		Reason: req.Reason, RequestID: req.RequestID,
	})
	if req.For <= 0 || req.For > farthest {
		f.Add(reason.InvalidField, "for", "for must say how long the reservation is, up to a year")
	}
	if req.GPUCount != nil && *req.GPUCount == 0 {
		f.Add(reason.InvalidField, "gpu_count", "gpu_count must be 1 or more")
	}
	if *f != nil {
		return nil
	}
	if r.RequestID != "" {
		r.digest += " " + phrase.Number(req.For) + " " + req.At
	}
	return r
}

// recordMoves writes where a server's reservations now lie, but for one that is being claimed.
// A decision that gives out GPUs rests on those places, and no later reader may work out others.
func (d *Draft) recordMoves(timeline *schedule.Timeline, e *registry.Entry, claimed string) {
	for _, r := range timeline.ReservationsOn(e) {
		if r.HasMoved() && r.ID != claimed {
			d.revise(r.Reservation, r.IDs, r.ClaimBy)
		}
	}
}

// revise writes a reservation again, which replaces it.
func (d *Draft) revise(r *ledger.Reservation, gpuIDs []string, claimBy float64) {
	last := ledger.ParseEntry(r.Entry)
	e := ledger.Reserve{Header: last.Header, Booking: last.Booking, Window: last.Window}
	e.Server, e.GPUIDs, e.ClaimBy, e.Revision = r.Server, gpuIDs, claimBy, r.Revision+1
	d.append(e)
}

func (d *Draft) repeatedReservation(
	timeline *schedule.Timeline, r *request,
) (e ledger.Entry, isRepeat bool, err error) {
	for _, earlier := range timeline.Reservations {
		if r.RequestID == "" || earlier.RequestID != r.RequestID || earlier.User != d.Caller.User {
			continue
		}
		e = ledger.ParseEntry(earlier.Entry)
		if e.RequestHash != r.digest {
			err = requestReused("request_id %q was used for %s with another request",
				r.RequestID, reason.AllocID(earlier.ID))
		}
		return e, true, err
	}
	return e, false, nil
}

func (d *Draft) checkRoomToReserve(f *field.Faults, timeline *schedule.Timeline) {
	own := 0
	for _, r := range timeline.Reservations {
		if r.User == d.Caller.User {
			own++
		}
	}
	if own >= mostReservationsEach || len(timeline.Reservations) >= ledger.MaxReservations {
		f.Add(reason.TooLarge, "at", "a user can have %d reservations, and a store %d",
			mostReservationsEach, ledger.MaxReservations).Hint = "give one up with `berth unreserve`"
	}
}

// bestWindow is the soonest, and then the one with the fewest warnings. A start of 0 asks for the earliest.
func bestWindow(plan *schedule.Plan, start float64) (server *registry.Entry, best schedule.Window, err error) {
	var against reason.Refusal
	for _, v := range plan.Verdicts() {
		w, err := windowOn(v, start)
		for _, why := range reason.Of(err) {
			why.Message = "cannot reserve on " + v.Name + ": " + why.Message
			against = append(against, why)
		}
		isBetter := server == nil || cmp.Or(cmp.Compare(w.Start, best.Start), len(w.Warnings)-len(best.Warnings)) < 0
		if err == nil && isBetter {
			server, best = v.Entry, w
		}
	}
	if server == nil {
		return nil, best, against
	}
	return server, best, nil
}

func windowOn(v *schedule.Verdict, start float64) (schedule.Window, error) {
	switch {
	case v.Kind == placement.Slurm:
		return schedule.Window{}, reason.New(reason.InvalidField, "Slurm decides there who runs when").At("/server").
			WithHint("ask its admins for a reservation of Slurm's own").Refusal()
	case start == 0:
		return v.NextWindow()
	}
	return v.WindowAt(start)
}
