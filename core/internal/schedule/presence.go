package schedule

import (
	"slices"

	"github.com/berth/berth/core/ledger"
)

// A wrapper that has no place in the queue, as while it waits for another job, keeps a note there instead.
// That holds no one up, and shows from any machine that it is alive.

// HasHeard reports whether a wrapper has renewed a place or a note within some seconds, at most Remembered.
func (q *Queue) HasHeard(user, wrapperID string, within float64) bool {
	return slices.ContainsFunc(q.rows, func(r *row) bool {
		return r.User == user && r.WrapperID() == wrapperID && r.Expires-Lease > q.now-within
	})
}

// Hear starts or renews the note of a wrapper, unless it has just done so.
func (q *Queue) Hear(user string, runner ledger.Runner) {
	ticket := Ticket{user, runner.WrapperID()}
	isRecent := func(r *row) bool { return ticket.owns(r) && r.Expires > q.now+Lease-renewAfter }
	if slices.ContainsFunc(q.rows, isRecent) {
		return
	}
	note := q.noteOn(ticket)
	note.Job, note.Wrapper, note.Expires = runner.Job, runner.Wrapper, q.now+Lease
	q.remove(ticket.owns)
	q.add(row{Waiter: note})
}

// Dismiss takes all the places and notes of a job out of the queue.
func (q *Queue) Dismiss(jobID string) { q.remove(func(r *row) bool { return r.Job == jobID }) }
