package placement

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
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
	var f faults
	f.required("ticket", req.Ticket)
	f.text("request_id", req.RequestID)
	if f != nil {
		return Withdrawn{}, reason.Refusal(f)
	}
	ticket := s.storableKey(req.Ticket)
	rows := s.queueRows()

	var result Withdrawn
	if a, found := s.openByRequest(s.storableKey(cmp.Or(req.RequestID, req.Ticket))); found {
		unshared := a.RequestID == ticket || s.holdsNote(rows, ticket, a.ID)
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
	rows = slices.DeleteFunc(rows, func(r queueRow) bool { return s.isCallers(r, ticket) })
	s.saveQueue(append(rows, queueRow{Waiter: s.noteFor(ticket), Withdrawn: true}))
	return result, nil
}

func (s *Site) noteFor(ticket string) Waiter {
	return Waiter{Ticket: ticket, User: s.caller.User, Since: s.queueTime(), Expires: s.queueTime()}
}

func (s *Site) holdsNote(rows []queueRow, ticket, allocID string) bool {
	return slices.ContainsFunc(rows, func(r queueRow) bool { return r.Granted == allocID && s.isCallers(r, ticket) })
}

// shareGrant is for a repeated request id. Its caller may start work, so unless it is the very wait that made
// the allocation, that wait loses its right to withdraw it. A plain allocate has no ticket.
func (s *Site) shareGrant(rows []queueRow, allocID, ticket string) {
	if len(s.stored.Queue) == 0 || s.holdsNote(rows, ticket, allocID) {
		return
	}
	// The queue is saved even if it has no such note, lest a power cut bring back a copy that has.
	s.saveQueue(slices.DeleteFunc(rows, func(r queueRow) bool { return r.Granted == allocID }))
	s.SyncQueue = true
}
