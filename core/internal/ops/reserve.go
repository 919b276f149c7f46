package ops

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const (
	next = "next"
	// mostReservationsEach keeps one user from using up the store's.
	mostReservationsEach = 100
	mostUsersWith        = 100
	// startGrace lets the present minute be named.
	startGrace = 90
)

// Reserve makes a reservation that overlaps no other.
func (d *Draft) Reserve(req placement.ReserveRequest) (none ledger.Entry, err error) {
	if err := d.actFor(req.ForUser); err != nil {
		return none, err
	}
	timeline, err := d.timeline()
	if err != nil {
		return none, err
	}
	req.With = slices.Clone(req.With)
	for i, user := range req.With {
		req.With[i] = d.storableKey(strings.TrimSpace(user))
	}
	var f field.Faults
	r := d.parseReservation(&f, req)
	if r != nil {
		if earlier, isRepeat, err := d.repeatedReservation(timeline, r, req.With); isRepeat {
			return earlier, err
		}
	}
	start := 0.0
	if req.At != next {
		start = d.futureTime(&f, "at", req.At, startGrace)
	}
	d.checkRoomToReserve(&f, timeline, max(1, req.Nodes))
	if f != nil {
		return none, f.Err()
	}

	windows, err := timeline.Behind(d.aheadOfNewcomer(timeline, r.demand)).Plan(r.demand).Windows(start)
	if err == nil {
		err = timeline.CheckLimits(r.demand, windows[0].Start)
	}
	if err != nil {
		return none, err
	}
	return d.setAside(timeline, d.reservationOf(r, req, windows[0].Start), windows), nil
}

// reservationOf has what all the parts of a reservation share.
func (d *Draft) reservationOf(r *request, req placement.ReserveRequest, start float64) ledger.Reserve {
	e := ledger.Reserve{
		Header: ledger.Header{User: d.Caller.User, Reason: r.Reason, RequestID: r.RequestID},
		Booking: ledger.Booking{
			Pkg: r.Pkg, ExpID: r.Exp, GPUCount: r.demand.Count, ExpectedEnd: start + req.For,
			BookedBy: d.agent, RequestHash: r.digest,
		},
		Window: ledger.Window{
			StartsAt: start, At: req.At, ClaimBy: start + min(req.For, ledger.ClaimWithin), IsWindow: true,
			WithUsers: req.With,
		},
	}
	if req.At == next {
		e.At = reason.Time(start).Text
	}
	return e
}

// setAside writes an entry for each window. Nothing comes between those.
func (d *Draft) setAside(timeline *schedule.Timeline, e ledger.Reserve, windows []schedule.Window) ledger.Entry {
	d.uses(featureReservations)
	d.uses(featureWindows)
	for _, w := range windows {
		d.warnAll(w.Warnings)
		d.recordMoves(timeline, w.Server(), "")
	}
	if len(windows) > 1 {
		e.GroupID, e.Nodes = d.newGroupID(timeline), len(windows)
	}
	var entries []ledger.Entry
	for rank, w := range windows {
		e.AllocID = d.newID("r-", func(id string) bool {
			isOtherPart := slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.AllocID == id })
			return isOtherPart || findReservation(timeline, id) != nil
		})
		e.ReservationID, e.Server, e.GPUType, e.GPUIDs = e.AllocID, w.Server().Name, w.GPUType, w.GPUIDs
		if e.GroupID != "" {
			e.NodeRank = &rank
		}
		entries = append(entries, d.append(e))
	}
	return ledger.Together(e.GroupID, entries)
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
	if req.ShareGB != 0 || req.Preemptible {
		f.Add(reason.InvalidField, "share_gb", "a reservation is of whole GPUs, and gives way to no one").
			Hint = "give --share-gb to the jobs that draw on it"
	}
	if len(req.With) > mostUsersWith {
		f.Add(reason.TooLarge, "with", "with names more than %d users", mostUsersWith)
	}
	for _, user := range req.With {
		f.Required("with", user)
	}
	if *f != nil {
		return nil
	}
	if r.RequestID != "" {
		r.digest += " " + phrase.Number(req.For) + " " + req.At
	}
	return r
}

func (d *Draft) repeatedReservation(
	timeline *schedule.Timeline, r *request, with []string,
) (e ledger.Entry, isRepeat bool, err error) {
	parts := slices.DeleteFunc(slices.Clone(timeline.Reservations), func(earlier *ledger.Reservation) bool {
		return r.RequestID == "" || earlier.RequestID != r.RequestID || earlier.User != d.Caller.User
	})
	if len(parts) == 0 {
		return e, false, nil
	}
	e = entryOfReservation(parts)
	if e.RequestHash != r.digest || !slices.Equal(e.WithUsers, with) {
		err = requestReused("request_id %q was used for %s with another request",
			r.RequestID, reason.AllocID(e.AllocID))
	}
	return e, true, err
}

func (d *Draft) checkRoomToReserve(f *field.Faults, timeline *schedule.Timeline, parts int) {
	own := 0
	for _, r := range timeline.Reservations {
		if r.User == d.Caller.User {
			own++
		}
	}
	if own+parts > mostReservationsEach || len(timeline.Reservations)+parts > ledger.MaxReservations {
		f.Add(reason.TooLarge, "at", "a user can have %d reservations, and a store %d",
			mostReservationsEach, ledger.MaxReservations).Hint = "give one up with `berth unreserve`"
	}
}
