package ops

import (
	"cmp"

	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// emptyStatus has no nil list, so that each encodes as a list.
func emptyStatus(now float64) placement.Status {
	return placement.Status{
		Servers:      []placement.ServerStatus{},
		Open:         []ledger.Entry{},
		Leaks:        []ledger.Entry{},
		Conflicts:    []placement.Conflict{},
		Strays:       []placement.Stray{},
		Intrusions:   []placement.Intrusion{},
		Idle:         []placement.Lingering{},
		Overdue:      []placement.Lingering{},
		Queue:        []placement.Waiter{},
		Reservations: []placement.Event{},
		Jobs:         []placement.Job{},
		Problems:     []reason.Reason{},
		Now:          now,
	}
}

// listByKind lays the findings out in the lists that a status has for each kind.
func (d *Draft) listByKind(status *placement.Status, found []health.Finding) {
	for _, f := range found {
		switch f.Kind {
		case placement.KindLeak:
			end, fix := ledger.End{Outcome: f.Outcome, Evidence: f.Evidence}, ledger.Remarks{Fix: f.Fix}
			status.Leaks = append(status.Leaks, f.Allocation.Folded().With(end, fix))
		case placement.KindConflict:
			status.Conflicts = append(status.Conflicts, placement.Conflict{
				Server: f.Server, GPUID: cmp.Or(f.GPUIDs...), AllocIDs: f.AllocIDs, Message: f.Subject, Fix: f.Fix,
			})
		case placement.KindStray:
			status.Strays = append(status.Strays, placement.Stray{
				Server: f.Server, GPUID: f.GPUIDs[0], Processes: f.Processes,
				Owner: f.Owner, Evidence: f.Evidence, Fix: f.Fix,
			})
		case placement.KindIntrusion:
			status.Intrusions = append(status.Intrusions, placement.Intrusion{
				Holder: holderOf(f.Allocation), Server: f.Server, GPUID: f.GPUIDs[0],
				Processes: *f.Processes, Evidence: f.Evidence,
			})
		case placement.KindIdle:
			status.Idle = append(status.Idle, lingeringOf(f))
		case placement.KindOverdue:
			status.Overdue = append(status.Overdue, lingeringOf(f))
		}
	}
	failing := []placement.AttentionKind{
		placement.KindStore, placement.KindLeak, placement.KindConflict, placement.KindUnlinked,
	}
	for _, kind := range failing {
		for _, f := range found {
			if f.Kind == kind {
				status.Problems = append(status.Problems, d.problemOf(f))
			}
		}
	}
}

func holderOf(a *ledger.Allocation) placement.Holder {
	return placement.Holder{AllocID: a.ID, User: a.User, Pkg: a.Pkg, ShareGB: a.ShareGB, Preemptible: a.Preemptible}
}

func lingeringOf(f health.Finding) placement.Lingering {
	return placement.Lingering{
		Holder: holderOf(f.Allocation), Server: f.Server, GPUIDs: f.GPUIDs, Evidence: f.Evidence, Fix: f.Fix,
	}
}
