package billing

import (
	"maps"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
)

// ImpactOf takes a query for one resource, and a ledger that was read with its Meter.
func ImpactOf(q *Query, state ledger.State) cost.Impact {
	p, observed := q.price(state), q.observed(state)
	neededBy := map[string][]*asset{}
	for _, a := range q.assets {
		if a.Status == inventory.Retired || a.Status == inventory.Cancelled {
			continue
		}
		for _, id := range a.DependsOn() {
			neededBy[id] = append(neededBy[id], a)
		}
	}

	root := q.byID[q.req.ResourceID]
	impact := cost.Impact{ResourceID: root.ID, Dependants: []cost.Dependant{}}
	reached, depth := []*asset{root}, map[*asset]int{root: 0}
	for i := 0; i < len(reached); i++ {
		a := reached[i]
		dependants := slices.Clone(neededBy[a.ID])
		for _, name := range p.consumersToday(a) {
			dependants = append(dependants, q.byID[name])
		}
		for _, d := range dependants {
			if _, isReached := depth[d]; d == nil || isReached || d.Status == inventory.Retired {
				continue
			}
			reached, depth[d] = append(reached, d), depth[a]+1
			impact.Dependants = append(impact.Dependants,
				cost.Dependant{
					ResourceID: d.ID, Status: d.Status, Via: a.ID, Depth: depth[d], Stake: p.stake(observed, d),
				})
		}
	}
	impact.Stake = p.stake(observed, reached...)
	return impact
}

func (p *pricing) consumersToday(a *asset) []string {
	weights := p.weightsAt(a, p.now)
	delete(weights, unassigned)
	return slices.Sorted(maps.Keys(weights))
}

func (p *pricing) stake(observed map[string][]cost.Observed, assets ...*asset) cost.Stake {
	s, unspent := cost.Stake{Consumers: []string{}, Servers: []string{}}, money.Sums[string]{}
	for _, a := range assets {
		servers, _ := a.serversToday()
		s.Servers = append(s.Servers, servers...)
		s.Consumers = append(s.Consumers, p.consumersToday(a)...)
		for _, o := range observed[a.ID] {
			s.Consumers = append(s.Consumers, p.spell(o.Consumer))
		}
		for _, l := range a.lines {
			if a.Status != inventory.Proposed && a.Status != inventory.Cancelled {
				unspent.Add(l.Currency, l.unspent(p.now))
			}
		}
	}
	slices.Sort(s.Consumers)
	s.Consumers, s.Unspent = slices.Compact(s.Consumers), amounts(unspent)
	return s
}
