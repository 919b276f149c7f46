package placement

import (
	"slices"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// WaitRequest asks for GPUs, and for a place in the queue until they are free.
// The caller repeats it every second or so.
type WaitRequest struct {
	AllocateRequest
	Ticket string `json:"ticket" jsonschema:"Any text that the caller keeps the same from one try to the next"`
}

// Turn is how a wait stands.
type Turn struct {
	// Entry is the allocation, or null while the caller must wait.
	Entry *ledger.Entry `json:"entry"`
	// Place counts from 1, among those who wait for the same GPUs.
	Place int `json:"place,omitempty"`
	Why
}

// Wait grants the request when its turn has come. It refuses only what could never fit.
func (s *Site) Wait(req WaitRequest) (Turn, error) {
	var f faults
	f.required("ticket", req.Ticket)
	b, err := s.readBooking(req.AllocateRequest)
	if err := reason.Err(slices.Concat(f, faults(reason.Of(err)))); err != nil {
		return Turn{}, err
	}
	ticket := s.storableKey(req.Ticket)
	rows := s.queueRows()
	if slices.ContainsFunc(rows, func(r queueRow) bool { return r.Withdrawn && s.isCallers(r, ticket) }) {
		return Turn{}, reason.Refuse(CodeWithdrawn, "the wait with this ticket was withdrawn; use a new ticket")
	}

	// A place is earned by one request. The same ticket with another request starts at the back.
	me := s.waiterFor(b, ticket)
	at := slices.IndexFunc(rows, func(r queueRow) bool {
		return r.isWaiter() && s.isCallers(r, ticket) && r.wantsTheSame(me)
	})
	joins := at < 0
	if joins {
		at = len(rows)
		rows = append(rows, queueRow{Waiter: me})
	}

	entry, repeated, err := s.repeat(b)
	if err != nil {
		return Turn{}, err
	}
	ahead := s.liveWaiters(rows[:at])
	if !repeated {
		var couldFitLater bool
		entry, couldFitLater, err = s.book(b, ahead)
		if err != nil && !couldFitLater {
			return Turn{}, err
		}
	}
	if err != nil {
		turn := Turn{Place: 1 + s.rivals(&me, ahead), Why: why(reason.Of(err))}
		return turn, s.holdPlace(rows, at)
	}

	rows = slices.Delete(rows, at, at+1)
	if !joins {
		s.saveQueue(rows)
	}
	switch {
	case b.RequestID == "" || b.RequestID == ticket:
		// No other call knows an id by which to ask for this allocation.
	case repeated:
		s.shareGrant(rows, entry.AllocID, ticket)
	default:
		s.saveQueue(append(rows, queueRow{Waiter: s.noteFor(ticket), Granted: entry.AllocID}))
	}
	return Turn{Entry: &entry, Why: why(nil)}, nil
}

func (s *Site) waiterFor(b booking, ticket string) Waiter {
	w := Waiter{Ticket: ticket, User: s.caller.User, Requirement: b.Requirement, GPUIDs: b.GPUIDs, Since: s.queueTime()}
	w.GPUCount, w.Here = &b.need.count, nil
	if b.Server != "" || b.Here != nil {
		for _, server := range b.servers {
			w.Servers = append(w.Servers, server.Name)
		}
	}
	return w
}

// holdPlace starts or renews the lease of one row.
func (s *Site) holdPlace(rows []queueRow, at int) error {
	end := s.leaseEnd(rows)
	if rows[at].Expires > end-renewAfter {
		return nil
	}
	wasLive := s.isLive(rows[at])
	rows[at].Expires = end
	s.saveQueue(rows)
	if wasLive {
		return nil
	}
	return s.checkRoom(rows)
}

// LeaveRequest gives up a place in the queue.
type LeaveRequest struct {
	Ticket string `json:"ticket"`
}

// Left tells whether there was a place to give up.
type Left struct {
	Left bool `json:"left"`
}

// Leave frees a place at once, where its lease would take some seconds to run out.
func (s *Site) Leave(req LeaveRequest) (Left, error) {
	ticket := s.storableKey(req.Ticket)
	isPlace := func(r queueRow) bool { return r.isWaiter() && s.isCallers(r, ticket) }
	rows := s.queueRows()
	left := slices.ContainsFunc(rows, func(r queueRow) bool { return isPlace(r) && s.isLive(r) })
	if slices.ContainsFunc(rows, isPlace) {
		s.saveQueue(slices.DeleteFunc(rows, isPlace))
	}
	return Left{left}, nil
}
