package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// parseClaim is parseDemand for a request that draws on a reservation, from which it takes whatever it leaves open.
func (d *Draft) parseClaim(f *field.Faults, timeline *schedule.Timeline, asked placement.AllocateRequest) *request {
	parts := d.claimedBefore(asked)
	if parts == nil {
		parts = d.toDrawOn(f, timeline, asked)
	}
	if parts == nil {
		return nil
	}
	req, first := d.filledIn(asked, parts), *parts[0]
	count := *cmp.Or(req.GPUCount, new(len(req.GPUIDs)))
	isOutside := func(id string) bool { return !slices.Contains(first.GPUIDs, id) }
	isElsewhere := req.Server != "" && req.Server != first.Server
	asksForMore := count > len(first.GPUIDs) || req.Nodes > len(parts)
	if isElsewhere || asksForMore || slices.ContainsFunc(req.GPUIDs, isOutside) {
		f.Add(reason.InvalidField, "reservation", "%s is for GPU %s of %s, and this asks for others",
			first.ID, phrase.Some(first.GPUIDs),
			first.Server).Hint = "leave out --server, --nodes, --gpus and --gpu-ids"
		return nil
	}
	r := d.parseDemand(f, req)
	if r == nil {
		return nil
	}
	r.For, r.digest = asked.For, digestOf(asked, *cmp.Or(asked.GPUCount, new(0)))
	demand := r.demand
	demand.Servers, demand.AvoidsBusy, demand.AreReserved = nil, false, asked.GPUIDs == nil
	for _, part := range parts {
		part.GPUIDs = part.GPUIDs[:min(count, len(part.GPUIDs))]
		if !demand.AreReserved {
			part.GPUIDs = demand.IDs
		}
		demand.Servers = append(demand.Servers, part.Server)
	}
	demand.Draws, demand.Reservation = parts, parts[0]
	return r
}

// filledIn is a request for all of some parts of a reservation, as far as it does not ask for less.
func (d *Draft) filledIn(req placement.AllocateRequest, parts []*ledger.Reservation) placement.AllocateRequest {
	first := parts[0]
	req.Pkg, req.Exp = cmp.Or(req.Pkg, first.Pkg), cmp.Or(req.Exp, first.Exp)
	req.For = cmp.Or(req.For, d.timeLeftOf(first))
	isForOneServer := req.ShareGB > 0 || req.NeedIDs
	if len(parts) == 1 {
		req.Server = cmp.Or(req.Server, first.Server)
	} else if !isForOneServer {
		req.Nodes = cmp.Or(req.Nodes, len(parts))
	}
	switch {
	case req.GPUCount != nil || req.GPUIDs != nil:
	case req.ShareGB > 0:
		req.GPUCount = new(1)
	default:
		req.GPUCount = new(len(first.GPUIDs))
	}
	return req
}

func (d *Draft) timeLeftOf(r *ledger.Reservation) float64 { return r.End - max(r.Start, d.Caller.Now) }

// boundClaim makes a claim end with its reservation, unless a newcomer to the queue would be given its length.
// Otherwise a reservation of a minute would be a way past everyone who waits.
func (d *Draft) boundClaim(timeline *schedule.Timeline, r *request, ahead []*schedule.Waiter) {
	left := d.timeLeftOf(r.demand.Reservation)
	if r.demand.For > left && !timeline.Behind(ahead).Plan(r.demand).Fits() {
		r.demand.For = left
	}
}

// cutShort is the warning for a claim that boundClaim has shortened.
func (r *request) cutShort() []reason.Reason {
	if r.demand.Reservation == nil || r.demand.For >= r.For {
		return nil
	}
	return []reason.Reason{reason.New(placement.CodeReserved,
		"it ends with its reservation, at %s, since a booking of %s would not be granted now",
		reason.Time(r.demand.Reservation.End), phrase.Duration(r.For)).WithHint("be done by then")}
}

// keepClaimable puts off the lapse of a reservation while someone waits for others to get out of its way.
func (d *Draft) keepClaimable(timeline *schedule.Timeline, wholeID string) {
	const renewWithin = ledger.ClaimWithin * 2 / 3
	for _, r := range findReservation(timeline, wholeID) {
		if r.Lapses() < min(r.End, d.Caller.Now+renewWithin) {
			d.revise(timeline, r, func(e *ledger.Reserve) { e.ClaimBy = d.Caller.Now + ledger.ClaimWithin })
			d.uses(featureClaimBy)
		}
	}
}

// claimedBefore stands in for the reservation that an earlier try of the same request has drawn on, or is nil.
// That may be over by now.
func (d *Draft) claimedBefore(req placement.AllocateRequest) (parts []*ledger.Reservation) {
	first := d.openByRequest(d.storableKey(req.RequestID))
	if req.RequestID == "" || first == nil {
		return nil
	}
	for _, a := range d.lab.WithGroup(first) {
		parts = append(parts, &ledger.Reservation{
			ID: req.Reservation, Pkg: a.Pkg, Exp: a.Opening().ExpID, Server: a.Server, GPUIDs: a.GPUIDs,
			End: d.Caller.Now,
		})
	}
	return parts
}

// toDrawOn is a copy of each part of a reservation that a request could draw on.
func (d *Draft) toDrawOn(
	f *field.Faults, timeline *schedule.Timeline, req placement.AllocateRequest,
) (parts []*ledger.Reservation) {
	found := findReservation(timeline, req.Reservation)
	switch {
	case found == nil:
		noReservation(f, req.Reservation)
		return nil
	case found[0].User != d.Caller.User && !slices.Contains(found[0].With, d.Caller.User):
		f.Add(placement.CodeNotOwner, "reservation", "%s belongs to %s, and is not shared with you",
			found[0].WholeID(), found[0].User)
		return nil
	}
	wanted, _ := d.considered(req.Server, req.Here) // the request itself is checked later
	isElsewhere := func(r *ledger.Reservation) bool { return !slices.Contains(wanted, d.lab.Named(r.Server)) }
	if here := slices.DeleteFunc(slices.Clone(found), isElsewhere); len(here) > 0 {
		found = here
	} else {
		found = found[:1]
	}
	for _, r := range found {
		e, err := d.lab.Find(r.Server)
		if err != nil {
			f.Include(err)
			return nil
		}
		parts = append(parts, timeline.ToDrawOn(e, r, req.ShareGB))
	}
	return parts
}

// tooEarly is the reason to give a request that draws on a reservation which has not begun, or nil.
func (d *Draft) tooEarly(r *request) *reason.Reason {
	claimed := r.demand.Reservation
	if claimed == nil || claimed.Start <= d.Caller.Now {
		return nil
	}
	why := reason.New(placement.CodeTooEarly, "%s begins at %s, in %s",
		claimed.ID, reason.Time(claimed.Start), phrase.Duration(claimed.Start-d.Caller.Now))
	why.ExpectedStart = claimed.Start
	return &why
}
