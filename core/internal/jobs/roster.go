// Package jobs says how berth-run's jobs stand. It joins their entries with the open allocations, the queue,
// and what is known of their wrappers.
package jobs

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
)

// A Job is a job's record, with the allocations that are open for it.
type Job struct {
	ledger.Job
	Open []*ledger.Allocation
	// IsRecorded is set if it has entries of its own, and not only those of an allocation or a place in the queue.
	IsRecorded bool
}

// A Roster is the jobs of a store at one time.
type Roster struct {
	Ledger ledger.State
	Lab    *cluster.Lab
	Queue  *schedule.Queue
	Now    float64
	// Judge has the evidence on wrappers and their work. It may have none.
	Judge *health.Judge
}

// Job is the one that has an id, or nil.
func (r *Roster) Job(id string) *Job {
	var waiters []*schedule.Waiter
	for _, w := range r.Queue.Waiters() {
		if w.Job == id {
			waiters = append(waiters, w)
		}
	}
	return joined(r.Ledger.Job(id), r.Lab.OfJob(id), waiters)
}

// All are oldest first.
func (r *Roster) All() (all []*Job) {
	records, open, waiters := map[string]*ledger.Job{}, map[string][]*ledger.Allocation{},
		map[string][]*schedule.Waiter{}
	var ids []string
	for i, record := range r.Ledger.Jobs {
		ids, records[record.ID] = append(ids, record.ID), &r.Ledger.Jobs[i]
	}
	for _, a := range r.Lab.Allocations() {
		if a.Job != "" {
			ids, open[a.Job] = append(ids, a.Job), append(open[a.Job], a)
		}
	}
	for _, w := range r.Queue.Waiters() {
		if w.Job != "" {
			ids, waiters[w.Job] = append(ids, w.Job), append(waiters[w.Job], w)
		}
	}

	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		all = append(all, joined(records[id], open[id], waiters[id]))
	}
	slices.SortStableFunc(all, func(a, b *Job) int { return cmp.Compare(a.Since, b.Since) })
	return all
}

// joined is the job that some things are of, or nil if there are none.
func joined(record *ledger.Job, open []*ledger.Allocation, waiters []*schedule.Waiter) *Job {
	if record != nil && record.Wrappers != nil {
		return &Job{*record, open, true}
	}
	var plain ledger.Job
	switch {
	case open != nil:
		plain = ofAllocation(open[0])
	case waiters != nil:
		plain = ofWaiter(waiters[0])
	case record == nil:
		return nil
	}
	if record != nil {
		wrappers := plain.Wrappers
		plain = *record
		plain.Wrappers = wrappers
	}
	return &Job{Job: plain, Open: open}
}

func ofAllocation(a *ledger.Allocation) ledger.Job {
	opening := a.Opening()
	named := opening
	for _, link := range a.Links() {
		if link.Job != "" {
			named = link
		}
	}
	wrapper := ledger.Wrapper{Runner: named.Runner, Server: a.Server, PID: named.PID, Process: named.Process}
	return ledger.Job{
		ID: a.Job, User: a.User, Pkg: a.Pkg, Exp: opening.ExpID,
		Since: named.T - named.Waited, At: named.T, Wrappers: []ledger.Wrapper{wrapper},
	}
}

func ofWaiter(w *schedule.Waiter) ledger.Job {
	wrapper := ledger.Wrapper{Runner: w.Runner, Server: cmp.Or(w.Servers...)}
	return ledger.Job{
		ID: w.Job, User: w.User, Pkg: w.Pkg, Exp: w.Exp, Since: w.Since, At: w.Since,
		Wrappers: []ledger.Wrapper{wrapper},
	}
}

// Wrapper is the one that has an id, or nil.
func (j *Job) Wrapper(id string) *ledger.Wrapper {
	for i := range j.Wrappers {
		if j.Wrappers[i].WrapperID() == id {
			return &j.Wrappers[i]
		}
	}
	return nil
}

// Holds reports whether a wrapper has an open allocation.
func (j *Job) Holds(wrapperID string) bool {
	return slices.ContainsFunc(j.Open, func(a *ledger.Allocation) bool { return a.Wrapper == wrapperID })
}

// IsClosed reports whether nothing more may start for it.
func (j *Job) IsClosed() bool { return j.Outcome != "" || j.Stops != nil }
