package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/reason"
)

// Times of the queue, in seconds.
const (
	// lease is how long a waiter that stops asking holds others up.
	lease = 10
	// renewAfter keeps most polls from writing.
	renewAfter = 4
	// keepLapsed is how long a row stays once its lease has run out. A waiter that comes back in that
	// time has its old place, so an outage of the store does not shuffle the queue.
	keepLapsed = 60
)

// Limits of the queue. Every booking reads it, so no one may make it large.
const (
	maxWaiters        = 1000
	maxQueueBytes     = 4 << 20
	maxQueueBytesEach = 1 << 20
)

// Waiter is a place in the queue, held for as long as its owner keeps asking.
type Waiter struct {
	Ticket string `json:"ticket"`
	User   string `json:"user"`
	Requirement
	// Servers are those that it would take, or nil for any.
	Servers []string `json:"servers,omitempty"`
	GPUIDs  []string `json:"gpu_ids,omitempty"`
	Since   float64  `json:"since"`
	Expires float64  `json:"expires"`
	// The rest is not stored. Status sets it as in a Start.
	ExpectedStart *float64 `json:"expected_start,omitempty"`
	Basis         string   `json:"expected_start_basis,omitempty"`
}

// String is its user and its work.
func (w *Waiter) String() string { return w.User + " (" + w.Pkg + "/" + w.Exp + ")" }

// wantsTheSame reports whether a stored waiter and another could be given the same GPUs, and only those.
func (w *Waiter) wantsTheSame(other *Waiter) bool {
	return *w.GPUCount == *other.GPUCount && w.GPUType == other.GPUType && w.Vendor == other.Vendor &&
		w.MinMemGB == other.MinMemGB && w.MinHours == other.MinHours && w.For == other.For &&
		slices.Equal(w.Tags, other.Tags) && slices.Equal(w.Servers, other.Servers) &&
		slices.Equal(w.GPUIDs, other.GPUIDs)
}

// A Ticket is one user's wait. No other user can touch it.
type Ticket struct{ User, ID string }

func (t Ticket) owns(r *Row) bool { return r.Ticket == t.ID && r.User == t.User }

// Queue is one decision's own copy of the queue.
type Queue struct {
	// Changed is set once the queue must be saved.
	Changed bool

	now  float64
	rows []*Row
}

func (q *Queue) isLive(r *Row) bool { return r.isWaiter() && r.Expires > q.now }

func (q *Queue) live(rows []*Row) []*Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return !q.isLive(r) })
}

// Line is all the live waiters.
func (q *Queue) Line() Line { return Line{q.now, q.live(q.rows)} }

// placeOf is the end of the queue for a waiter that has no place. A place is earned by one request,
// so the same ticket with another request starts at the back.
func (q *Queue) placeOf(w *Waiter) int {
	ticket := Ticket{w.User, w.Ticket}
	for i, r := range q.rows {
		if ticket.owns(r) && r.isWaiter() && r.wantsTheSame(w) {
			return i
		}
	}
	return len(q.rows)
}

// With is the live waiters in order of arrival, with one among them that need not have joined yet, and that one's row.
func (q *Queue) With(w Waiter) (line Line, me *Row) {
	at := q.placeOf(&w)
	w.Since = q.now
	if at < len(q.rows) {
		w.Since = q.rows[at].Since
	}
	me = NewRow(w)
	return Line{q.now, slices.Concat(q.live(q.rows[:at]), []*Row{me}, q.live(q.rows[min(at+1, len(q.rows)):]))}, me
}

// Hold starts or renews a waiter's lease.
func (q *Queue) Hold(w Waiter, holdings *cluster.Holdings) error {
	w.Since, w.Expires = q.now, q.leaseEnd(holdings)
	at := q.placeOf(&w)
	if at == len(q.rows) {
		q.add(Row{Waiter: w})
		return q.checkRoom(w.User)
	}
	old := q.rows[at]
	wasLive := q.isLive(old)
	seesTheSame := slices.Equal(old.Hidden, w.Hidden) && slices.Equal(old.FailedProbes, w.FailedProbes)
	if wasLive && seesTheSame && old.Expires > w.Expires-renewAfter {
		return nil
	}
	renewed := old.Waiter
	renewed.Expires, renewed.Hidden, renewed.FailedProbes = w.Expires, w.Hidden, w.FailedProbes
	q.rows[at], q.Changed = newRow(Row{Waiter: renewed}), true
	if wasLive && seesTheSame {
		return nil
	}
	return q.checkRoom(w.User)
}

// leaseEnd is when a lease that starts now runs out. Where the store has no clock of its own, a slow caller
// would write one that is over already, so it starts no earlier than the latest time that others have written.
func (q *Queue) leaseEnd(holdings *cluster.Holdings) float64 {
	start := q.now
	for _, r := range q.rows {
		start = max(start, r.Expires-lease)
	}
	if latest := holdings.Latest(); latest <= q.now+snapshot.ClockSkew {
		start = max(start, latest)
	}
	return start + lease
}

// checkRoom refuses a queue that a user's new place has made too large.
func (q *Queue) checkRoom(user string) error {
	live := q.live(q.rows)
	if len(live) > maxWaiters || sizeOf(live) > maxQueueBytes {
		return reason.New(reason.TooLarge, "the queue is full, with %d waiting", len(live)-1).
			WithHint("try again later").Refusal()
	}
	own := slices.DeleteFunc(live, func(r *Row) bool { return r.User != user })
	if sizeOf(own) > maxQueueBytesEach {
		return reason.New(reason.TooLarge, "your waiting requests fill 1 MiB").
			WithHint("use shorter names, or fewer waits").Refusal()
	}
	return nil
}

func (q *Queue) add(r Row) {
	q.rows = append(q.rows, newRow(r))
	q.Changed = true
}

func (q *Queue) remove(matches func(*Row) bool) {
	before := len(q.rows)
	q.rows = slices.DeleteFunc(q.rows, matches)
	q.Changed = q.Changed || len(q.rows) < before
}

// Served takes a waiter out of the queue, if it was in it.
func (q *Queue) Served(w *Waiter) {
	if at := q.placeOf(w); at < len(q.rows) {
		q.rows, q.Changed = slices.Delete(q.rows, at, at+1), true
	}
}

// Leave gives up a ticket's places, and reports whether any of them was live.
func (q *Queue) Leave(t Ticket) (left bool) {
	left = slices.ContainsFunc(q.rows, func(r *Row) bool { return t.owns(r) && q.isLive(r) })
	q.remove(func(r *Row) bool { return t.owns(r) && r.isWaiter() })
	return left
}

func (q *Queue) noteOn(t Ticket) Waiter {
	return Waiter{Ticket: t.ID, User: t.User, Since: q.now, Expires: q.now}
}

// Withdraw forgets all of a ticket, but that it is withdrawn.
func (q *Queue) Withdraw(t Ticket) {
	q.remove(t.owns)
	q.add(Row{Waiter: q.noteOn(t), Withdrawn: true})
}

// IsWithdrawn is true for a minute after Withdraw.
func (q *Queue) IsWithdrawn(t Ticket) bool {
	return slices.ContainsFunc(q.rows, func(r *Row) bool { return r.Withdrawn && t.owns(r) })
}

// NoteGrant records that only this ticket has been told of an allocation.
func (q *Queue) NoteGrant(t Ticket, allocID string) {
	q.add(Row{Waiter: q.noteOn(t), Granted: allocID})
}

// HasGrant is true from NoteGrant until ForgetGrant, for a minute at most.
func (q *Queue) HasGrant(t Ticket, allocID string) bool {
	return slices.ContainsFunc(q.rows, func(r *Row) bool { return r.Granted == allocID && t.owns(r) })
}

// ForgetGrant changes the queue even if it has no such note, lest a power cut bring back a copy that has.
func (q *Queue) ForgetGrant(allocID string) {
	q.remove(func(r *Row) bool { return r.Granted == allocID })
	q.Changed = true
}
