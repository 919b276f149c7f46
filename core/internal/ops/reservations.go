package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// findReservation takes the id of a reservation or of a group of them, or the start of only one, with or without its
// prefix. It gives each part, or nil.
func findReservation(timeline *schedule.Timeline, id string) (parts []*ledger.Reservation) {
	for _, r := range timeline.Reservations {
		if isStartOf(r.ID, "r-", id) || isStartOf(r.GroupID, "g-", id) {
			parts = append(parts, r)
		}
	}
	if slices.ContainsFunc(parts, func(r *ledger.Reservation) bool { return r.WholeID() != parts[0].WholeID() }) {
		return nil
	}
	return parts
}

func noReservation(f *field.Faults, id string) {
	f.Add(placement.CodeNoReservation, "reservation",
		"there is no reservation %.200q: it may be over or given up, "+
			"or have lapsed, unused %s after its start", id, phrase.Duration(ledger.ClaimWithin)).
		Hint = "`berth calendar` lists those that there are"
}

// groupOf is the id of the group that some parts stand for, or "" for one part alone.
func groupOf(parts []*ledger.Reservation) string {
	if len(parts) == 1 {
		return ""
	}
	return parts[0].GroupID
}

func entryOfReservation(parts []*ledger.Reservation) ledger.Entry {
	var entries []ledger.Entry
	for _, r := range parts {
		entries = append(entries, ledger.ParseEntry(r.Entry))
	}
	return ledger.Together(groupOf(parts), entries)
}

// checkOwner refuses a change to another user's reservation, unless an admin forces it.
func (d *Draft) checkOwner(f *field.Faults, r *ledger.Reservation, isForced bool, toForce string) {
	switch {
	case r.User == d.Caller.User:
	case d.Caller.Restricted:
		f.Add(reason.Forbidden, "reservation_id", "%s is not yours; only an admin may touch it", r.WholeID())
	case !isForced:
		f.Add(placement.CodeNotOwner, "force", "%s belongs to %s", r.WholeID(), r.User).Hint = toForce
	}
}

// recordMoves writes where a server's reservations now lie, but for one that is being used up.
// A decision that gives out GPUs rests on those places, and no later reader may work out others.
func (d *Draft) recordMoves(timeline *schedule.Timeline, e *registry.Entry, drawnOn string) {
	for _, r := range timeline.ReservationsOn(e) {
		isUsedUp := r.ID == drawnOn && !r.IsWindow
		if r.HasMoved() && !isUsedUp {
			d.revise(timeline, r.Reservation, func(*ledger.Reserve) {})
		}
	}
}

// revise writes a reservation again, where it now lies and with a change, which replaces it.
// A decision that changes one twice writes it once.
func (d *Draft) revise(timeline *schedule.Timeline, r *ledger.Reservation, change func(*ledger.Reserve)) ledger.Entry {
	last := ledger.ParseEntry(r.Entry)
	last.Wanted = r.Wanted // a draw may have ended that since
	if i := slices.IndexFunc(d.Entries, func(e ledger.Entry) bool { return e.AllocID == r.ID }); i >= 0 {
		last = d.Entries[i]
		d.Entries = slices.Delete(d.Entries, i, i+1)
	}
	e := ledger.Reserve{Header: last.Header, Booking: last.Booking, Window: last.Window}
	e.Server, e.Revision = r.Server, r.Revision+1
	if placed := timeline.Placed(r); placed != nil {
		e.GPUIDs = placed.IDs
	}
	change(&e)
	return d.append(e)
}
