package billing

import (
	"maps"
	"slices"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// ImpactRequest asks what would be hit if a resource were gone.
type ImpactRequest struct {
	ID string `json:"resource_id"`
}

// Impact is a resource, and all that depends on it. Its own lists take in those of its dependants.
type Impact struct {
	ResourceID string `json:"resource_id"`
	Stake
	// Dependants are nearest first.
	Dependants []Dependant `json:"dependants"`
}

// Stake is who and what hangs on some resources.
type Stake struct {
	// Consumers are those that the records declare for today, and those that the ledger has ever seen.
	Consumers []string `json:"consumers"`
	Servers   []string `json:"servers"`
	// Unspent is what is left of purchases that are being spread over their months.
	Unspent []placement.Price `json:"unspent"`
}

// Dependant is a resource that names another under depends_on, or is among its actual consumers.
type Dependant struct {
	ResourceID string `json:"resource_id"`
	Status     string `json:"status"`
	// Via is the resource that it depends on directly, and Depth is how many such steps away it is.
	Via   string `json:"via"`
	Depth int    `json:"depth"`
	Stake
}

// ImpactOf takes a query for one resource, and a ledger that was read with its Meter.
func ImpactOf(q *Query, state ledger.State) Impact {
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
	impact := Impact{ResourceID: root.ID, Dependants: []Dependant{}}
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
				Dependant{d.ID, d.Status, a.ID, depth[d], p.stake(observed, d)})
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

func (p *pricing) stake(observed map[string][]Observed, assets ...*asset) Stake {
	s, unspent := Stake{Consumers: []string{}, Servers: []string{}}, money.Sums[string]{}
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
