package billing

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A count adds one month to the budgets that cover it.
type count struct {
	*pricing
	month string
	// pieces are the month, cut wherever a budget's share changes.
	pieces    []stretch
	spendings []*spending
	// byConsumer has them by each consumer's folded name.
	byConsumer map[string][]*spending
	billedBy   map[string]money.Sums[stretch]
	// countsMoney is set if any budget is in money, even one of other months, since cost outside every grant is listed.
	countsMoney bool

	// charges are what today's budgets make of the month. A closed month may have kept others.
	charges map[*spending]*cost.Charges
	// uncovered is what no grant bears.
	uncovered []part
	// explained is what a statement says beside its lines.
	explained explanation
	// remarks are of what has changed since the month was closed.
	remarks []reason.Reason
}

// count goes through the months of a pricing.
func (g Budgeting) count(p *pricing, state ledger.State) (counts []*count, err error) {
	changes, clusterUses := g.changes(), p.clusterUses(state, g.counted)
	for _, month := range p.months {
		c := newCount(p.during(month), month.cutAt(slices.Clone(changes)), g.counted)
		c.countServiceUnits(clusterUses)
		c.countsMoney = c.countsMoney || g.isClosing
		if err := cmp.Or(c.countHours(), c.countMoney(g.isItemised)); err != nil {
			return nil, err
		}
		for _, s := range c.spendings {
			charges := c.settledCharges(s)
			s.add(c.month, charges)
			if g.isItemised {
				s.charges[c.month] = charges
			}
		}
		c.charges = nil
		counts = append(counts, c)
	}
	return counts, nil
}

func newCount(p *pricing, pieces []stretch, all []*spending) *count {
	p.isAllTimed = len(pieces) > 1
	c := &count{
		pricing: p, month: monthOf(p.period.from), pieces: pieces,
		byConsumer: map[string][]*spending{}, charges: map[*spending]*cost.Charges{},
		countsMoney: slices.ContainsFunc(all, (*spending).isInMoney),
	}
	for _, s := range all {
		if !s.period.overlaps(p.period) && c.keptFor(s.budget) == nil {
			continue
		}
		c.spendings, c.charges[s] = append(c.spendings, s), &cost.Charges{Lines: []cost.Line{}}
		for _, covered := range s.covers {
			if others := c.byConsumer[covered.consumer]; !slices.Contains(others, s) {
				c.byConsumer[covered.consumer] = append(others, s)
			}
		}
	}
	return c
}

func warningsOf(counts []*count) (warnings []reason.Reason) {
	const most = 10
	for _, c := range counts {
		warnings = append(warnings, c.remarks...)
	}
	return warnings[:min(len(warnings), most)]
}

// borne is a month's cost, by who bears it.
type borne struct {
	// rolled is all of it, rolled up. ofResources is what resources are charged directly, before they pass that on.
	rolled, ofResources []part
}

func (c *count) borneBetween(direct, rolled []part) borne {
	return borne{costsAmong(rolled), without(costsAmong(direct), func(one part) bool { return !c.isResource(one) })}
}

func (c *count) isResource(one part) bool { return c.byID[one.Consumer] != nil }

func (c *count) borneOf(direct []part) (borne, error) {
	rolled, err := c.rolledUp(direct)
	return c.borneBetween(direct, rolled), err
}

// forLimits has a resource with what it is charged directly, and anyone else with what is rolled up.
func (c *count) forLimits(b borne) []part {
	return slices.Concat(b.ofResources, without(b.rolled, c.isResource))
}
