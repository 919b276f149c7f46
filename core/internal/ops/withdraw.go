package ops

import (
	"cmp"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
)

// WithdrawRequest ends a wait whose caller will not use what its tries were granted, seen or not.
type WithdrawRequest struct {
	Ticket    string `json:"ticket"`
	RequestID string `json:"request_id,omitempty" jsonschema:"The request id of the wait, if it was not its ticket"`
}

// Withdrawn is what became of the allocation that a wait's request id names. Both are empty if there is none.
type Withdrawn struct {
	// Released is its id if the wait made it, and no other call can be using it.
	Released string `json:"released,omitempty"`
	// Kept is its id otherwise.
	Kept string `json:"kept,omitempty"`
}

// Withdraw gives up a wait's place, and undoes what that wait alone has done.
func (s *Site) Withdraw(req WithdrawRequest) (Withdrawn, error) {
	var f field.Faults
	f.Required("ticket", req.Ticket)
	f.Text("request_id", req.RequestID)
	if f != nil {
		return Withdrawn{}, f.Err()
	}
	queue, ticket := s.openQueue(), s.ticket(req.Ticket)

	var result Withdrawn
	if a := s.openByRequest(s.storableKey(cmp.Or(req.RequestID, req.Ticket))); a != nil {
		unshared := a.RequestID == ticket.ID || queue.HasGrant(ticket, a.ID)
		if unshared && len(a.Links()) == 0 {
			result.Released = a.ID
			s.append(ledger.Fields{
				Op: "release", AllocID: a.ID, User: s.caller.User,
				Outcome: ledger.Skipped, Reason: "the wait was interrupted",
			})
		} else {
			result.Kept = a.ID
		}
	}
	queue.Withdraw(ticket)
	s.saveQueue(queue)
	return result, nil
}

// shareGrant is for a call that is given an allocation which another call made. It may start work there,
// so the wait that made the allocation loses its right to withdraw it.
func (s *Site) shareGrant(queue *schedule.Queue, allocID string) {
	if len(s.stored.Queue) > 0 {
		queue.ForgetGrant(allocID)
		s.SyncQueue = true
	}
}
