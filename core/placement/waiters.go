package placement

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/reason"
)

// Times of the queue, in seconds.
const (
	// lease is how long a waiter that stops asking holds others up.
	lease = 10
	// renewAfter keeps most polls from writing.
	renewAfter = 2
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
}

// wantsTheSame reports whether two waiters could be given the same GPUs, and only those.
func (w Waiter) wantsTheSame(other Waiter) bool {
	return *w.GPUCount == *other.GPUCount && w.GPUType == other.GPUType &&
		w.MinMemGB == other.MinMemGB && w.MinHours == other.MinHours && slices.Equal(w.Tags, other.Tags) &&
		slices.Equal(w.Servers, other.Servers) && slices.Equal(w.GPUIDs, other.GPUIDs)
}

// A queueRow is one item of queue.json: a waiter, or a note on how a wait has ended.
// A note has no gpu_count, which makes every release pass it over.
type queueRow struct {
	Waiter
	// Granted is an allocation that only this ticket has been told of, and that it may therefore withdraw.
	Granted string `json:"granted,omitempty"`
	// Withdrawn stops a try that was still on its way when its caller gave up.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

func (r queueRow) isWaiter() bool { return r.GPUCount != nil }

// isSound holds a stored waiter to the rules of the request that it came from.
func (r queueRow) isSound() bool {
	var f faults
	f.need(r.Requirement, r.GPUIDs)
	return f == nil
}

// queueTime is the time by which leases are judged.
func (s *Site) queueTime() float64 { return cmp.Or(s.caller.StoreNow, s.caller.Now) }

func (s *Site) isLive(r queueRow) bool { return r.isWaiter() && r.Expires > s.queueTime() }

func (s *Site) isCallers(r queueRow, ticket string) bool {
	return r.Ticket == ticket && r.User == s.caller.User
}

// queueRows reads queue.json. Leases are short, so a file that cannot be read is an empty queue.
func (s *Site) queueRows() []queueRow {
	var rows []queueRow
	if len(s.stored.Queue) > 0 {
		doc, _ := parseStored(s.stored.Queue)
		_ = jsondoc.Decode(doc, &rows)
	}
	now := s.queueTime()
	return slices.DeleteFunc(rows, func(r queueRow) bool {
		return r.Expires <= now-keepLapsed || r.Expires > now+lease+clockSkew || !r.isSound()
	})
}

// liveWaiters is those among the rows whose leases hold, in order.
func (s *Site) liveWaiters(rows []queueRow) []Waiter {
	var waiters []Waiter
	for _, r := range rows {
		if s.isLive(r) {
			waiters = append(waiters, r.Waiter)
		}
	}
	return waiters
}

func (s *Site) queue() []Waiter { return s.liveWaiters(s.queueRows()) }

// leaseEnd is when a lease that starts now runs out. Where the store has no clock of its own, a slow caller
// would write one that is over already, so it starts no earlier than the latest time that others have written.
func (s *Site) leaseEnd(rows []queueRow) float64 {
	now := s.queueTime()
	start := now
	for _, r := range rows {
		start = max(start, r.Expires-lease)
	}
	for _, a := range s.open {
		if a.T <= now+clockSkew {
			start = max(start, a.T)
		}
	}
	return start + lease
}

func queueDocument(rows []queueRow) []byte {
	return document(jsondoc.From(append([]queueRow{}, rows...)))
}

// saveQueue keeps only the live waiters if the rows are too many or too large. Nothing is granted twice for a lost note.
func (s *Site) saveQueue(rows []queueRow) {
	s.Changed.Queue = queueDocument(rows)
	if len(s.Changed.Queue) > maxQueueBytes || len(rows) > 2*maxWaiters {
		live := slices.DeleteFunc(slices.Clone(rows), func(r queueRow) bool { return !s.isLive(r) })
		s.Changed.Queue = queueDocument(live)
	}
}

// checkRoom refuses a queue that the caller's new place has made too large.
func (s *Site) checkRoom(rows []queueRow) error {
	var live, own []queueRow
	for _, r := range rows {
		if !s.isLive(r) {
			continue
		}
		live = append(live, r)
		if r.User == s.caller.User {
			own = append(own, r)
		}
	}
	if len(live) > maxWaiters || len(s.Changed.Queue) > maxQueueBytes {
		return reason.Refuse(reason.TooLarge, "the queue is full, with %d waiting; try again later", len(live)-1)
	}
	if len(s.Changed.Queue) > maxQueueBytesEach && len(queueDocument(own)) > maxQueueBytesEach {
		return reason.Refuse(reason.TooLarge, "your waiting requests fill 1 MiB; use shorter names, or fewer waits")
	}
	return nil
}
