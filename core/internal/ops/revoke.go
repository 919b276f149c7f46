package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// maxRevocations bounds what every decision reads.
const maxRevocations = 10_000

// CheckToken refuses a caller whose token the store has revoked.
func (d *Draft) CheckToken() error {
	if t := d.Caller.Token; t != nil && d.revocations().Cover(d.Caller.User, *t) {
		return reason.New(placement.CodeUnauthorized, "the token has been revoked").
			WithHint("ask an admin for another").Refusal()
	}
	return nil
}

func (d *Draft) revocations() placement.Revocations {
	return placement.Revocations{Revoked: append([]placement.Revocation{}, d.manifest.Revoked...)}
}

// Revocations lists them.
func (d *Draft) Revocations(struct{}) (placement.Revocations, error) { return d.revocations(), nil }

// Revoke records a revocation. For a user who is leaving, it also drops what they have yet to be given.
func (d *Draft) Revoke(req placement.RevokeRequest) (left placement.Departure, err error) {
	var f field.Faults
	f.Text("user", req.User)
	isOneToken := req.ID != "" && req.User == "" && !req.Leaving
	isOneUser := req.ID == "" && req.User != ""
	switch {
	case !isOneToken && !isOneUser:
		f.Add(reason.InvalidField, "id", "give either id, or user with or without leaving")
	case isOneToken && !shape.IsName(req.ID), sensitive.RedactSure(req.ID) != req.ID:
		f.Add(reason.InvalidField, "id", "id must be a token's id, such as t-5c01be77")
	case len(d.manifest.Revoked) >= maxRevocations:
		f.Add(reason.TooLarge, "id", "store.json has %d revocations", maxRevocations).
			Hint = "take out those of tokens that no server has any more"
	}
	if f != nil {
		return left, f.Err()
	}

	revocation := placement.Revocation{ID: req.ID}
	if isOneUser {
		revocation = placement.Revocation{User: d.storableKey(req.User), By: max(d.Caller.Now, d.HostNow)}
	}
	isSuperseded := func(r placement.Revocation) bool { return r.ID == revocation.ID && r.User == revocation.User }
	d.manifest.Revoked = append(slices.DeleteFunc(d.manifest.Revoked, isSuperseded), revocation)
	d.uses(featureRevocations)
	d.Changed.Manifest = d.manifest.encode()

	left = placement.Departure{
		Waiters: []placement.Waiter{}, Reservations: []ledger.Entry{}, StillHeld: []ledger.Entry{},
	}
	if req.Leaving {
		d.seeOff(revocation.User, &left)
	}
	return left, nil
}

func (d *Draft) seeOff(user string, left *placement.Departure) {
	const why = "its owner has left"
	roster := d.roster()
	for _, j := range roster.All() {
		if j.User == user && j.Outcome == "" && j.Open == nil {
			change := d.changeOf(j)
			change.Outcome, change.Reason = j.OutcomeNow(), why
			d.append(change)
		}
	}
	for _, w := range roster.Queue.Waiters() {
		if w.User == user {
			left.Waiters = append(left.Waiters, w.Waiter)
			roster.Queue.Withdraw(schedule.Ticket{User: user, ID: w.Ticket})
		}
	}
	d.saveQueue(roster.Queue)

	timeline, _ := d.timeline() // it needs no policy
	for _, r := range timeline.Reservations {
		if r.User == user {
			header := ledger.Header{AllocID: r.ID, User: d.Caller.User, Reason: why}
			d.append(ledger.Unreserve{Header: header, ReservationID: r.ID, Forced: user != d.Caller.User})
			left.Reservations = append(left.Reservations, ledger.ParseEntry(r.Entry))
		}
	}
	for _, a := range d.lab.Allocations() {
		if a.User == user {
			left.StillHeld = append(left.StillHeld, a.Folded())
		}
	}
}
