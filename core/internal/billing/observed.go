package billing

import (
	"maps"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
)

func (b *Books) observed(state ledger.State) map[string][]cost.Observed {
	times := map[*asset]map[string]float64{}
	note := func(server, pkg string, start int64, time float64) {
		if e := eraAt(b.erasOf[server], start); e != nil && e.payer != nil && pkg != "" {
			if times[e.payer] == nil {
				times[e.payer] = map[string]float64{}
			}
			times[e.payer][pkg] += time
		}
	}
	for r := range state.Readings() {
		note(r.Server, r.Pkg, state.Meter.Cuts[r.Span], r.Time)
	}
	for _, a := range state.Allocations() {
		note(a.Server, a.Pkg, forever-1, 0)
	}
	seen := map[string][]cost.Observed{}
	for a, byPkg := range times {
		for _, pkg := range slices.Sorted(maps.Keys(byPkg)) {
			seen[a.ID] = append(seen[a.ID], cost.Observed{Consumer: pkg, GPUHours: hours(byPkg[pkg])})
		}
	}
	return seen
}

// Show joins one resource to a ledger that was read with the query's Meter.
func (q *Query) Show(state ledger.State, priced bool) cost.Shown {
	a := q.byID[q.req.ResourceID]
	observed := q.observed(state)[a.ID]
	servers, _ := a.serversToday()
	s := cost.Shown{
		Resource:          a.Resource,
		Document:          a.Record,
		Missing:           append([]inventory.Gap{}, a.gaps(observed)...),
		Servers:           servers,
		ObservedConsumers: append([]cost.Observed{}, observed...),
	}
	if priced {
		s.Cost = new(q.Report(state))
	}
	return s
}

// Gaps lists what the records lack, and where they and the ledger disagree.
func (q *Query) Gaps(state ledger.State) cost.Gaps {
	gaps := []inventory.Gap{}
	observed := q.observed(state)
	for _, a := range q.assets {
		gaps = append(gaps, a.gaps(observed[a.ID])...)
	}
	for _, e := range q.eras {
		if e.isCurrent() && e.payer == nil {
			why := unpaidIn(e.server.Name, e).why
			gaps = append(gaps, inventory.Gap{Server: e.server.Name, Kind: "unrecorded_server", Reason: why})
		}
	}
	return cost.Gaps{Gaps: gaps}
}

func (a *asset) gaps(observed []cost.Observed) []inventory.Gap {
	gaps := a.OwnGaps()
	isDeclared, isSeen := map[string]bool{}, map[string]bool{}
	for _, name := range a.Consumers.Actual {
		isDeclared[text.Fold(name)] = true
	}
	for _, o := range observed {
		isSeen[text.Fold(o.Consumer)] = true
		if !isDeclared[text.Fold(o.Consumer)] {
			gaps = append(gaps, inventory.Gap{
				ResourceID: a.ID,
				Kind:       "undeclared_consumer",
				Name:       o.Consumer,
				File:       a.File,
				Reason:     "the ledger saw it, but it is not in consumers.actual",
			})
		}
	}
	_, gpus := a.serversToday()
	for _, name := range a.Consumers.Actual {
		if gpus > 0 && !isSeen[text.Fold(name)] {
			gaps = append(gaps, inventory.Gap{
				ResourceID: a.ID,
				Kind:       "unseen_consumer",
				Name:       name,
				File:       a.File,
				Reason:     "it is in consumers.actual, but the ledger never saw it",
			})
		}
	}
	return gaps
}
