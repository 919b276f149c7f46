package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
)

// scene is the store as package schedule sees it. Beside an error, it has the default policy.
func (s *Site) scene() (*schedule.Scene, error) {
	rules, err := s.rules()
	return &schedule.Scene{
		Now: s.caller.Now, Rules: rules, Servers: s.lab.Registry, Node: s.lab.Node, Open: s.lab.Allocations,
		Reservations: s.reservations(), Lately: s.ledger.Lately,
	}, err
}

// reservations are those that have not lapsed, soonest first.
func (s *Site) reservations() (live []*ledger.Reservation) {
	if s.ledger.Reserved == nil {
		return nil
	}
	renames := s.lab.Registry.Renames()
	for _, r := range s.ledger.Reserved {
		if r.Lapses() > s.caller.Now {
			r.Server = renames.NameNow(r.Server, r.T)
			live = append(live, &r)
		}
	}
	slices.SortStableFunc(live, func(a, b *ledger.Reservation) int { return cmp.Compare(a.Start, b.Start) })
	return live
}

// evaluate is the one path from a need to a verdict on each server.
func (s *Site) evaluate(board *schedule.Board, servers registry.Registry, need *schedule.Need) []*schedule.Verdict {
	verdicts := make([]*schedule.Verdict, len(servers))
	for i, e := range servers {
		verdicts[i] = board.Evaluate(e, need)
		s.warnOfDamagedSnapshot(verdicts[i].Node)
	}
	return verdicts
}

// waiterFor is a need as the queue would hold it. Without servers, it would take any.
func waiterFor(t schedule.Ticket, need *schedule.Need, servers registry.Registry) schedule.Waiter {
	w := schedule.Waiter{Ticket: t.ID, User: t.User, Requirement: need.Requirement, GPUIDs: need.IDs}
	w.GPUCount, w.Here, w.Soonest = &need.Count, nil, false
	for _, e := range servers {
		w.Servers = append(w.Servers, e.Name)
	}
	return w
}

// aheadOfNewcomer is those who would be served before a need, were it to join the queue now.
func (s *Site) aheadOfNewcomer(scene *schedule.Scene, need *schedule.Need) schedule.Line {
	return scene.AheadOf(s.openQueue().With(waiterFor(s.ticket(""), need, nil)))
}
