package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Times of the queue, in seconds.
const (
	// Lease is how long a waiter that stops asking holds others up.
	Lease = 10
	// renewAfter keeps most polls from writing.
	renewAfter = 4
	// keepLapsed is how long a row stays once its lease has run out. A waiter that comes back in that
	// time has its old place, so an outage of the store does not shuffle the queue.
	keepLapsed = 60
	// Remembered is for how long the queue knows that it has heard from someone.
	Remembered = Lease + keepLapsed
)

// Limits of the queue. Every booking reads it, so no one may make it large.
const (
	maxWaiters        = 1000
	maxQueueBytes     = 4 << 20
	maxQueueBytesEach = 1 << 20
)

// A Ticket is one user's wait. No other user can touch it.
type Ticket struct{ User, ID string }

func (t Ticket) owns(r *row) bool { return r.Ticket == t.ID && r.User == t.User }

// Queue is one decision's own copy of the queue.
type Queue struct {
	// Changed is set once the queue must be saved.
	Changed bool

	now  float64
	rows []*row
}

func (q *Queue) isLive(r *row) bool { return r.isWaiter() && r.Expires > q.now }

func (q *Queue) live() []*row {
	return slices.DeleteFunc(slices.Clone(q.rows), func(r *row) bool { return !q.isLive(r) })
}

// IsEmpty reports whether no one waits.
func (q *Queue) IsEmpty() bool { return !slices.ContainsFunc(q.rows, q.isLive) }

// IsWaiting reports whether a ticket has a live place.
func (q *Queue) IsWaiting(t Ticket) bool {
	return slices.ContainsFunc(q.rows, func(r *row) bool { return t.owns(r) && q.isLive(r) })
}

// Waiters are the live ones, in order of arrival.
func (q *Queue) Waiters() []*Waiter { return q.appendWaiters(nil, q.rows) }

func (q *Queue) appendWaiters(waiters []*Waiter, rows []*row) []*Waiter {
	for _, r := range rows {
		if q.isLive(r) {
			waiters = append(waiters, &r.Waiter)
		}
	}
	return waiters
}

// placeOf is the index of a waiter's row, or the end of the queue if it has none. A place is earned by one request,
// so the same ticket with another request starts at the back.
func (q *Queue) placeOf(w *Waiter) int {
	ticket := Ticket{w.User, w.Ticket}
	for i, r := range q.rows {
		if ticket.owns(r) && r.isWaiter() && r.key == w.key {
			return i
		}
	}
	return len(q.rows)
}

// With is the live waiters in order of arrival, with a demand among them, whether or not it has joined yet.
func (q *Queue) With(t Ticket, d *Demand) (waiters []*Waiter, me *Waiter) {
	me = NewWaiter(d.asWaiter(t))
	me.Since = q.now
	at := q.placeOf(me)
	if at == len(q.rows) {
		return append(q.Waiters(), me), me
	}
	me.Since = q.rows[at].Since
	waiters = append(q.appendWaiters(nil, q.rows[:at]), me)
	return q.appendWaiters(waiters, q.rows[at+1:]), me
}

// Keep starts or renews the lease of a waiter that With has given. lastBooked is the time of the newest allocation.
func (q *Queue) Keep(me *Waiter, lastBooked float64) error {
	renewed := row{Waiter: *me}
	renewed.Expires = q.leaseEnd(lastBooked)
	at := q.placeOf(me)
	if at == len(q.rows) {
		q.add(renewed)
		return q.checkRoom(me.User)
	}
	old := q.rows[at]
	onlyRenews := q.isLive(old) && old.likeness == me.likeness
	if onlyRenews && old.Expires > renewed.Expires-renewAfter {
		return nil
	}
	q.rows[at], q.Changed = renewed.encoded(), true
	if onlyRenews {
		return nil
	}
	return q.checkRoom(me.User)
}

// leaseEnd is when a lease that starts now runs out. Where the store has no clock of its own, a slow caller
// would write one that is over already, so it starts no earlier than the latest time that others have written.
func (q *Queue) leaseEnd(lastBooked float64) float64 {
	start := q.now
	for _, r := range q.rows {
		start = max(start, r.Expires-Lease)
	}
	if lastBooked <= q.now+snapshot.ClockSkew {
		start = max(start, lastBooked)
	}
	return start + Lease
}

// checkRoom refuses a queue that a user's new place has made too large.
func (q *Queue) checkRoom(user string) error {
	live := q.live()
	if len(live) > maxWaiters || sizeOf(live) > maxQueueBytes {
		return reason.New(reason.TooLarge, "the queue is full, with %d waiting", len(live)-1).
			WithHint("try again later").Refusal()
	}
	own := slices.DeleteFunc(live, func(r *row) bool { return r.User != user })
	if sizeOf(own) > maxQueueBytesEach {
		return reason.New(reason.TooLarge, "your waiting requests fill 1 MiB").
			WithHint("use shorter names, or fewer waits").Refusal()
	}
	return nil
}

func (q *Queue) add(r row) {
	q.rows = append(q.rows, r.encoded())
	q.Changed = true
}

func (q *Queue) remove(matches func(*row) bool) {
	before := len(q.rows)
	q.rows = slices.DeleteFunc(q.rows, matches)
	q.Changed = q.Changed || len(q.rows) < before
}

// Served takes a waiter out of the queue, if it was in it.
func (q *Queue) Served(me *Waiter) {
	if at := q.placeOf(me); at < len(q.rows) {
		q.rows, q.Changed = slices.Delete(q.rows, at, at+1), true
	}
}

// Leave gives up a ticket's places, and reports whether any of them was live.
func (q *Queue) Leave(t Ticket) (left bool) {
	left = q.IsWaiting(t)
	q.remove(func(r *row) bool { return t.owns(r) && r.isWaiter() })
	return left
}

func (q *Queue) noteOn(t Ticket) Waiter {
	return Waiter{Waiter: placement.Waiter{Ticket: t.ID, User: t.User, Since: q.now, Expires: q.now}}
}

// Withdraw forgets all of a ticket, but that it is withdrawn.
func (q *Queue) Withdraw(t Ticket) {
	q.remove(t.owns)
	q.add(row{Waiter: q.noteOn(t), Withdrawn: true})
}

// IsWithdrawn reports whether a ticket was withdrawn. That is remembered for a minute.
func (q *Queue) IsWithdrawn(t Ticket) bool {
	return slices.ContainsFunc(q.rows, func(r *row) bool { return r.Withdrawn && t.owns(r) })
}

// NoteGrant records that only this ticket has been told of an allocation.
func (q *Queue) NoteGrant(t Ticket, allocID string) {
	q.add(row{Waiter: q.noteOn(t), Granted: allocID})
}

// HasGrant reports whether only this ticket has been told of an allocation. That is remembered for a minute.
func (q *Queue) HasGrant(t Ticket, allocID string) bool {
	return slices.ContainsFunc(q.rows, func(r *row) bool { return r.Granted == allocID && t.owns(r) })
}

// ForgetGrant drops the note of an allocation. It changes the queue even if it has no such note,
// lest a power cut bring back a copy that has.
func (q *Queue) ForgetGrant(allocID string) {
	q.remove(func(r *row) bool { return r.Granted == allocID })
	q.Changed = true
}
