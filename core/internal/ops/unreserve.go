package ops

import (
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Unreserve frees its GPUs for others at once. What has drawn on it stays open.
func (d *Draft) Unreserve(req placement.UnreserveRequest) (ledger.Entry, error) {
	timeline, _ := d.timeline() // it needs no policy
	var f field.Faults
	f.Text("reason", req.Reason)
	parts := findReservation(timeline, req.Reservation)
	if parts == nil {
		noReservation(&f, req.Reservation)
	} else {
		isExplained := req.Force && strings.TrimSpace(req.Reason) != ""
		d.checkOwner(&f, parts[0], isExplained, "to give it up anyway give --force and a --reason, which is recorded")
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	header := ledger.Header{User: d.Caller.User, Reason: d.storableProse("reason", req.Reason)}
	var entries []ledger.Entry
	for _, r := range parts {
		header.AllocID = r.ID
		forced := r.User != d.Caller.User
		entries = append(entries, d.append(ledger.Unreserve{Header: header, ReservationID: r.ID, Forced: forced}))
	}
	return ledger.Together(groupOf(parts), entries), nil
}
