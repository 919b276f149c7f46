package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Withdraw gives up a wait's place, and undoes what that wait alone has done.
func (d *Draft) Withdraw(req placement.WithdrawRequest) (placement.Withdrawn, error) {
	var f field.Faults
	f.Required("ticket", req.Ticket)
	f.Text("request_id", req.RequestID)
	if f != nil {
		return placement.Withdrawn{}, f.Err()
	}
	queue, ticket := d.openQueue(), d.ticket(req.Ticket)

	var result placement.Withdrawn
	if a := d.openByRequest(d.storableKey(cmp.Or(req.RequestID, req.Ticket))); a != nil {
		parts := d.lab.WithGroup(a)
		unshared := a.RequestID == ticket.ID || queue.HasGrant(ticket, a.WholeID())
		if unshared && !slices.ContainsFunc(parts, isLinked) {
			result.Released = a.WholeID()
			d.skip(parts)
		} else {
			result.Kept = a.WholeID()
		}
	}
	queue.Withdraw(ticket)
	d.saveQueue(queue)
	return result, nil
}

// shareGrant is for a call that is given an allocation which another call made. It may start work there,
// so the wait that made the allocation loses its right to withdraw it.
func (d *Draft) shareGrant(queue *schedule.Queue, allocID string) {
	if len(d.Stored.Queue) > 0 {
		queue.ForgetGrant(allocID)
		d.SyncQueue = true
	}
}

func isLinked(a *ledger.Allocation) bool { return len(a.Links()) > 0 }

func (d *Draft) skip(parts []*ledger.Allocation) {
	for _, a := range parts {
		d.append(ledger.Release{
			Header: ledger.Header{AllocID: a.ID, User: d.Caller.User, Reason: "the wait was interrupted"},
			End:    ledger.End{Outcome: ledger.Skipped},
		})
	}
}
