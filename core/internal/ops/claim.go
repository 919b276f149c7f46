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

// parseClaim is parseDemand for a request that names a reservation, from which it takes whatever it leaves open.
func (d *Draft) parseClaim(f *field.Faults, timeline *schedule.Timeline, asked placement.AllocateRequest) *request {
	claimed := d.claimedBefore(asked)
	if claimed == nil {
		claimed = d.toClaim(f, timeline, asked.Reservation)
	}
	if claimed == nil {
		return nil
	}
	req := asked
	req.Pkg, req.Exp = cmp.Or(req.Pkg, claimed.Pkg), cmp.Or(req.Exp, claimed.Exp)
	req.Server, req.For = cmp.Or(req.Server, claimed.Server), cmp.Or(req.For, d.timeLeftOf(claimed))
	count := *cmp.Or(req.GPUCount, new(len(claimed.GPUIDs)))
	if req.GPUIDs == nil {
		req.GPUIDs = claimed.GPUIDs[:max(0, min(len(claimed.GPUIDs), count))]
	}
	isOutside := func(id string) bool { return !slices.Contains(claimed.GPUIDs, id) }
	if req.Server != claimed.Server || slices.ContainsFunc(req.GPUIDs, isOutside) || count > len(claimed.GPUIDs) {
		f.Add(reason.InvalidField, "reservation", "%s is for GPU %s of %s, and this asks for others",
			claimed.ID, phrase.Some(claimed.GPUIDs), claimed.Server).Hint = "leave out --server, --gpus and --gpu-ids"
		return nil
	}
	r := d.parseDemand(f, req)
	if r != nil {
		r.demand.Reservation, r.demand.AreReserved = claimed, asked.GPUIDs == nil
		r.For, r.digest = asked.For, digestOf(asked, *cmp.Or(asked.GPUCount, new(0)))
	}
	return r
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

// keepClaimable puts off the lapse of a reservation whose owner is waiting for others to get out of its way.
func (d *Draft) keepClaimable(r *ledger.Reservation) {
	const renewWithin = ledger.ClaimWithin * 2 / 3
	if r.Lapses() < min(r.End, d.Caller.Now+renewWithin) {
		d.revise(r, r.GPUIDs, d.Caller.Now+ledger.ClaimWithin)
		d.uses(featureClaimBy)
	}
}

// claimedBefore stands in for the reservation that an earlier try of the same request has used up, or is nil.
func (d *Draft) claimedBefore(req placement.AllocateRequest) *ledger.Reservation {
	a := d.openByRequest(d.storableKey(req.RequestID))
	if req.RequestID == "" || a == nil {
		return nil
	}
	return &ledger.Reservation{
		ID: req.Reservation, Pkg: a.Pkg, Exp: a.Opening().ExpID, Server: a.Server, GPUIDs: a.GPUIDs, End: d.Caller.Now,
	}
}

// toClaim is a reservation as it now lies, with the GPUs that are free first.
func (d *Draft) toClaim(f *field.Faults, timeline *schedule.Timeline, id string) *ledger.Reservation {
	found := findReservation(timeline, id)
	switch {
	case found == nil:
		noReservation(f, id)
		return nil
	case found.User != d.Caller.User:
		f.Add(placement.CodeNotOwner, "reservation", "%s belongs to %s", found.ID, found.User)
		return nil
	}
	e, err := d.lab.Find(found.Server)
	if err != nil {
		f.Include(err)
		return nil
	}
	all := timeline.ReservationsOn(e)
	placed := all[slices.IndexFunc(all, func(r *schedule.Reservation) bool { return r.Reservation == found })]
	var free, others []string
	for _, id := range placed.IDs {
		isBlocked := slices.Contains(placed.Unusable, id) || slices.Contains(placed.Strays, id)
		if !isBlocked && len(d.lab.Server(e).GPU(id).Holders) == 0 {
			free = append(free, id)
		} else {
			others = append(others, id)
		}
	}
	claimed := *found
	claimed.GPUIDs = slices.Concat(free, others)
	return &claimed
}

// tooEarly is the reason to give a request that claims a reservation which has not begun, or nil.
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
