package schedule

import (
	"slices"

	"github.com/berth/berth/core/ledger"
)

// A simulation has no ledger. It keeps one timeline, and tells it what happens.

// Advance moves the timeline's present on. Each allocation that overruns its expected end by then is to be Revisited.
func (t *Timeline) Advance(now float64) { t.Now, t.byOwner = now, nil }

// Revisit works out anew the holds of an allocation's server.
func (t *Timeline) Revisit(a *ledger.Allocation) {
	s := t.of(t.lab.Named(a.Server))
	t.servers[s.position] = t.newServer(s.position, s.Server)
}

// Begin opens an allocation.
func (t *Timeline) Begin(a *ledger.Allocation) {
	t.changeOpen(a, func(open []*ledger.Allocation) []*ledger.Allocation { return append(open, a) })
}

// End closes an allocation, and counts it to its user's recent use.
func (t *Timeline) End(a *ledger.Allocation) {
	t.changeOpen(a, func(open []*ledger.Allocation) []*ledger.Allocation {
		at := slices.Index(open, a)
		return slices.Delete(open, at, at+1)
	})
	if t.lately.Use == nil {
		t.lately.Use = map[string]ledger.RecentUse{}
	}
	t.lately.Use[a.User] = t.lately.Use[a.User].With(a.GPUCount, a.T, t.Now)
}

func (t *Timeline) changeOpen(a *ledger.Allocation, change func([]*ledger.Allocation) []*ledger.Allocation) {
	s := t.of(t.lab.Named(a.Server))
	t.servers[s.position] = t.newServer(s.position, s.With(change(slices.Clone(s.Open))))
	if t.Rules.weighsOwners() {
		t.open, t.byOwner = change(t.allocations()), nil
	}
}
