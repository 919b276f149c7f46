package billing

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/reason"
)

// A rollup passes one month's cost on, from resources to their consumers, until it reaches those that are no resource.
type rollup struct {
	*pricing
	month stretch
	// order has each resource after all those that it passes cost on to.
	order []*asset
	// path is the walk in progress. depth is from 1 for a resource on it, and done for one that has been left.
	path  []string
	depth map[*asset]int
	// stops are the steps that would close a cycle.
	stops map[[2]string]bool
	// stepsLeft is shared by all the months.
	stepsLeft *int
}

const done = -1

func (p *pricing) rolledUp(parts []part) (rolled []part, err error) {
	byMonth := map[string][]part{}
	for _, one := range parts {
		if p.byID[one.Consumer] == nil {
			rolled = append(rolled, one)
		} else {
			byMonth[one.month] = append(byMonth[one.month], one)
		}
	}
	stepsLeft := maxSteps
	for _, month := range p.months {
		r := rollup{
			pricing: p, month: month, depth: map[*asset]int{}, stops: map[[2]string]bool{}, stepsLeft: &stepsLeft,
		}
		rolled = append(rolled, r.run(byMonth[monthOf(month.from)])...)
		if stepsLeft < 0 {
			return nil, reason.New(reason.TooLarge, "cost passes through too many resources to roll up").
				WithHint("ask for a shorter period").Refusal()
		}
	}
	return rolled, nil
}

// run gives up when there are no steps left.
func (r *rollup) run(parts []part) (ends []part) {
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
		for _, whole := range mergedParts(arrived[a]) {
			if *r.stepsLeft < 0 {
				return nil
			}
			for _, one := range shareOut(whole, r.timingsOf(a, whole.when)) {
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
	for _, c := range r.portions(a, r.month).charges {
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
	p.warnings = append(p.warnings,
		reason.New(cost.CodeCostCycle, "cost goes round in a cycle, %s → %s, and stops at %[2]s",
			strings.Join(named, " → "), cycle[0]).WithHint("take one of these out of the other's consumers"))
}

// timingsOf says how much of a cost that comes to an asset goes to each of its consumers, and when.
// On GPUs that is by their use in the month. Elsewhere it is by who was a consumer when the cost arose.
func (r *rollup) timingsOf(a *asset, when timing) map[string]timing {
	timings := map[string]timing{}
	hasGPUs := func(s stretch) bool { return r.gpusAt(a, s.from) > 0 }
	if slices.ContainsFunc(r.segments(a, r.month), hasGPUs) {
		portions := r.portions(a, r.month)
		cost, allPortions := when.whole(), portions.total()
		for _, c := range portions.charges {
			for _, used := range c.when {
				fraction := new(big.Rat).Quo(used.amount, allPortions)
				timings[c.consumer] = append(timings[c.consumer], cost.share(fraction, used.stretch))
				*r.stepsLeft--
			}
		}
		return timings
	}
	for _, cost := range when {
		for _, s := range cost.cutAt(a.termChanges(cost.stretch)) {
			for consumer, fraction := range r.sharesAt(a, s.from) {
				fraction.Mul(fraction, big.NewRat(s.length(), cost.length()))
				timings[consumer] = append(timings[consumer], cost.share(fraction, s))
				*r.stepsLeft--
			}
		}
	}
	return timings
}

// shareOut splits a part among consumers: its money as their timings' amounts, and its GPU time as their times.
func shareOut(whole part, timings map[string]timing) (parts []part) {
	consumers := slices.SortedFunc(maps.Keys(timings), byName)
	var shares []piece
	var amounts []*big.Rat
	allTime := 0.0
	for i, consumer := range consumers {
		shares = append(shares, timings[consumer].whole())
		amounts, allTime = append(amounts, shares[i].amount), allTime+shares[i].time
	}
	weights, _ := money.OverOneDenominator(amounts)
	for i, units := range money.Split(whole.units, weights) {
		one := whole
		one.Consumer, one.units, one.when = consumers[i], units, timings[consumers[i]]
		one.since = max(whole.since, shares[i].from)
		if allTime > 0 {
			one.time = float64(whole.time * (shares[i].time / allTime))
		}
		parts = append(parts, one)
	}
	return parts
}

// passesOnTo is the consumers to which a rollup passes the cost of another. There are none unless that is a resource.
func (p *pricing) passesOnTo(consumer string) (names []string) {
	a := p.byID[p.spell(consumer)]
	if a == nil {
		return nil
	}
	for _, month := range p.months {
		for _, c := range p.portions(a, month).charges {
			if c.consumer != unassigned && c.consumer != a.ID {
				names = append(names, c.consumer)
			}
		}
	}
	slices.SortFunc(names, byName)
	return slices.Compact(names)
}
