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

// Unreserve frees its GPUs for others at once.
func (d *Draft) Unreserve(req placement.UnreserveRequest) (ledger.Entry, error) {
	timeline, _ := d.timeline() // it needs no policy
	var f field.Faults
	f.Text("reason", req.Reason)
	r := findReservation(timeline, req.Reservation)
	forced := r != nil && r.User != d.Caller.User
	isExplained := req.Force && strings.TrimSpace(req.Reason) != ""
	switch {
	case r == nil:
		noReservation(&f, req.Reservation)
	case forced && d.Caller.Restricted:
		f.Add(reason.Forbidden, "reservation_id", "%s is not yours; only an admin may touch it", r.ID)
	case forced && !isExplained:
		f.Add(placement.CodeNotOwner, "force", "%s belongs to %s", r.ID, r.User).
			Hint = "to give it up anyway give --force and a --reason, which is recorded"
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	header := ledger.Header{AllocID: r.ID, User: d.Caller.User, Reason: d.storableProse("reason", req.Reason)}
	return d.append(ledger.Unreserve{Header: header, ReservationID: r.ID, Forced: forced}), nil
}

// findReservation takes an id, or the start of only one, with or without its r-. It is nil if there is none.
func findReservation(timeline *schedule.Timeline, id string) *ledger.Reservation {
	found := slices.DeleteFunc(slices.Clone(timeline.Reservations), func(r *ledger.Reservation) bool {
		return !isStartOf(r.ID, "r-", id)
	})
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

func noReservation(f *field.Faults, id string) {
	f.Add(placement.CodeNoReservation, "reservation",
		"there is no reservation %.200q: it may have been claimed or given up, "+
			"or have lapsed, %s after its start", id, phrase.Duration(ledger.ClaimWithin)).
		Hint = "`berth calendar` lists those that there are"
}
