package books

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/reason"
)

// CodeCostCycle is of resources that are each other's consumers.
const CodeCostCycle reason.Code = "cost_cycle"

// A rollup passes one month's cost on, from resources to their consumers, until it reaches those that are no resource.
type rollup struct {
	*pricing
	month string
	// order has each resource after all those that it passes cost on to.
	order []*asset
	// path is the walk in progress. depth is from 1 for a resource on it, and done for one that has been left.
	path  []string
	depth map[*asset]int
	// stops are the steps that would close a cycle.
	stops map[[2]string]bool
}

const done = -1

func (p *pricing) rolledUp(parts []part) (rolled []part, err error) {
	byMonth := map[string][]part{}
	for _, one := range parts {
		byMonth[one.month] = append(byMonth[one.month], one)
	}
	steps := maxSteps
	for _, month := range slices.Sorted(maps.Keys(byMonth)) {
		r := rollup{pricing: p, month: month, depth: map[*asset]int{}, stops: map[[2]string]bool{}}
		rolled = append(rolled, r.run(byMonth[month], &steps)...)
		if steps < 0 {
			return nil, reason.New(reason.TooLarge, "cost passes through too many resources to roll up").
				WithHint("ask for a shorter period").Refusal()
		}
	}
	return rolled, nil
}

// run counts its steps down, and gives up when there are none left.
func (r *rollup) run(parts []part, steps *int) (ends []part) {
	for _, one := range parts {
		r.visit(r.byID[one.ResourceID])
		r.visit(r.byID[one.Consumer])
	}
	arrived := map[*asset][]part{}
	send := func(from string, one part) {
		if next := r.byID[one.Consumer]; next != nil && !r.stops[[2]string{from, next.ID}] {
			arrived[next] = append(arrived[next], one)
		} else {
			ends = append(ends, one)
		}
	}
	for _, one := range parts {
		send(one.ResourceID, one)
	}
	for _, a := range slices.Backward(r.order) {
		portions := r.portions(a, r.month)
		*steps -= len(arrived[a]) * len(portions)
		if *steps < 0 {
			return nil
		}
		for _, whole := range mergedParts(arrived[a]) {
			for _, one := range shareOut(whole, portions) {
				if one.Consumer == unassigned {
					// A resource with no consumers of its own is as far as cost can go.
					one.Consumer = a.ID
					ends = append(ends, one)
				} else {
					send(a.ID, one)
				}
			}
		}
	}
	return ends
}

// visit walks depth first, to find the order and the cycles.
func (r *rollup) visit(a *asset) {
	if a == nil || r.depth[a] != 0 {
		return
	}
	r.path = append(r.path, a.ID)
	r.depth[a] = len(r.path)
	for _, c := range r.portions(a, r.month) {
		next := r.byID[c.consumer]
		if at := r.depth[next]; at > 0 {
			r.stops[[2]string{a.ID, next.ID}] = true
			r.nameCycle(r.path[at-1:])
		}
		r.visit(next)
	}
	r.path, r.depth[a] = r.path[:len(r.path)-1], done
	r.order = append(r.order, a)
}

func (p *pricing) nameCycle(cycle []string) {
	const most, longest = 20, 12
	if len(p.cycles) == most || slices.ContainsFunc(p.cycles, func(c []string) bool { return slices.Equal(c, cycle) }) {
		return
	}
	p.cycles = append(p.cycles, slices.Clone(cycle))
	named := slices.Clone(cycle[:min(len(cycle), longest)])
	if len(cycle) > longest {
		named = append(named, "…")
	}
	p.warnings = append(p.warnings, reason.New(CodeCostCycle, "cost goes round in a cycle, %s → %s, and stops at %[2]s",
		strings.Join(named, " → "), cycle[0]).WithHint("take one of these out of the other's consumers"))
}

// mergedParts adds up those that differ only in their amounts.
func mergedParts(parts []part) (merged []part) {
	index := map[part]int{}
	for _, one := range parts {
		key := one
		key.units, key.time = nil, 0
		if i, isKnown := index[key]; isKnown {
			merged[i].units = new(big.Int).Add(merged[i].units, one.units)
			merged[i].time += one.time
		} else {
			index[key] = len(merged)
			merged = append(merged, one)
		}
	}
	return merged
}

// shareOut splits a part among consumers by their portions.
func shareOut(whole part, portions []*charge) (parts []part) {
	weights := amountsOf(portions)
	sum := money.Sum(weights...)
	for i, units := range money.Split(whole.units, weights) {
		fraction, _ := new(big.Rat).Quo(weights[i], sum).Float64()
		one := whole
		one.Consumer, one.units, one.time = portions[i].consumer, units, float64(whole.time*fraction)
		parts = append(parts, one)
	}
	return parts
}
