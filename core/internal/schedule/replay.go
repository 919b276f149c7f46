package schedule

import (
	"slices"
	"sort"
	"unique"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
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
	t.lately.Use[a.User] = t.lately.Use[a.User].With(a.GPUs(), a.T, t.Now)
}

func (t *Timeline) changeOpen(a *ledger.Allocation, change func([]*ledger.Allocation) []*ledger.Allocation) {
	s := t.of(t.lab.Named(a.Server))
	t.servers[s.position] = t.newServer(s.position, s.With(change(slices.Clone(s.Open))))
	t.room[s.position] = roughRoom{}
	if t.Rules.weighsOwners() {
		t.open, t.byOwner = change(t.allocations()), nil
	}
}

// A Backlog is a simulation's queue. The zero Backlog is empty.
type Backlog struct {
	// Leaving is how many jobs have been asked to give way, and are still there.
	Leaving int
	// waiters are in the order of service if that never changes, and otherwise in order of arrival.
	waiters []backlogged
	// kinds numbers the likenesses from 0.
	kinds map[unique.Handle[likeness]]int
	// leaders are nil until they are asked for, and again whenever the waiters change.
	leaders []*Waiter
}

// A backlogged waiter has beside it what a pass over thousands needs.
type backlogged struct {
	*Waiter
	kind    int
	seconds float64
}

// Len is how many wait.
func (b *Backlog) Len() int { return len(b.waiters) }

// Add lets a waiter join.
func (b *Backlog) Add(t *Timeline, w *Waiter) {
	if b.kinds == nil {
		b.kinds = map[unique.Handle[likeness]]int{}
	}
	if _, isKnown := b.kinds[w.likeness]; !isKnown {
		b.kinds[w.likeness] = len(b.kinds)
	}
	at := len(b.waiters)
	if !t.Rules.weighsOwners() {
		at = sort.Search(at, func(i int) bool {
			other := b.waiters[i].Waiter
			switch {
			case other.Preemptible != w.Preemptible:
				return other.Preemptible
			case t.Rules.Order == placement.Shortest:
				return byLength(other)[0] > byLength(w)[0]
			}
			return other.arrival() > w.arrival()
		})
	}
	b.waiters = slices.Insert(b.waiters, at, backlogged{w, b.kinds[w.likeness], w.For})
	b.leaders = nil
}

// TakeNext is Next among the backlog. It removes a waiter that is to be granted now.
func (b *Backlog) TakeNext(t *Timeline) (*Waiter, *Plan) {
	w, plan := t.Behind(b.contenders(t)).Next()
	if w != nil && !plan.demand.preempts {
		at := slices.IndexFunc(b.waiters, func(other backlogged) bool { return other.Waiter == w })
		b.waiters = slices.Delete(b.waiters, at, at+1)
		b.leaders = nil
	}
	return w, plan
}

// contenders are those who could be next, in the order of service. That is all of them where turns depend on owners,
// or someone is waiting for a job to give way.
func (b *Backlog) contenders(t *Timeline) (waiters []*Waiter) {
	if t.Rules.weighsOwners() || b.Leaving > 0 {
		for _, w := range b.waiters {
			waiters = append(waiters, w.Waiter)
		}
		return t.Order(waiters)
	}
	if b.leaders == nil {
		b.leaders = b.findLeaders()
	}
	return b.leaders
}

// findLeaders gives the waiters that are shorter than every like waiter ahead of them.
func (b *Backlog) findLeaders() (leaders []*Waiter) {
	shortest := slices.Repeat([]float64{unknown}, len(b.kinds))
	for _, w := range b.waiters {
		if w.seconds < shortest[w.kind] {
			leaders = append(leaders, w.Waiter)
			shortest[w.kind] = w.seconds
		}
	}
	return leaders
}
