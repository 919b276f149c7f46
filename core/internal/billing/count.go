package billing

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/text"
)

// A count adds one month to the budgets that cover it.
type count struct {
	*pricing
	// spendings are by their unit's currency, which is "" for GPU-hours, and by their consumer's folded name.
	spendings map[string]map[string][]*spending
	// isActual has the resources that the month's bills name. If it was closed with its bills, it also has those
	// that were then taken at their price.
	isActual map[string]bool
}

// isBilled reports whether a bill counts for an asset, and not its price.
func (c count) isBilled(a *asset) bool {
	return a != nil && c.isActual[a.ID] && len(a.ExternalIDs()) > 0
}

// count takes a pricing of one month.
func (p *pricing) count(all []*spending) error {
	c := count{pricing: p, spendings: map[string]map[string][]*spending{}, isActual: map[string]bool{}}
	for _, s := range all {
		if !s.period.overlaps(p.period) {
			continue
		}
		if c.spendings[s.Currency] == nil {
			c.spendings[s.Currency] = map[string][]*spending{}
		}
		name := text.Fold(s.Consumer)
		c.spendings[s.Currency][name] = append(c.spendings[s.Currency][name], s)
	}
	err := c.countHours()
	if err == nil && len(c.currencies()) > 0 {
		err = c.countMoney()
	}
	return err
}

func (c count) currencies() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.spendings)), func(unit string) bool { return unit == "" })
}

// each gives every part to the budgets of its consumer that are in one unit.
func (c count) each(unit string, parts []part, add func(*spending, part)) {
	byConsumer := map[string][]*spending{}
	for _, one := range parts {
		spendings, isKnown := byConsumer[one.Consumer]
		if !isKnown {
			spendings = c.spendings[unit][text.Fold(one.Consumer)]
			byConsumer[one.Consumer] = spendings
		}
		for _, s := range spendings {
			add(s, one)
		}
	}
}

// borne is what each consumer bears: for a project what is rolled up, and for a resource what it is charged directly.
func (c count) borne(direct, rolled []part) []part {
	isResource := func(one part) bool { return c.byID[one.Consumer] != nil }
	ofResources := without(direct, func(one part) bool { return !isResource(one) })
	return costsAmong(slices.Concat(ofResources, without(rolled, isResource)))
}

func (c count) borneLive(direct []part) ([]part, error) {
	rolled, err := c.rolledUp(direct)
	return c.borne(direct, rolled), err
}

// timeParts are the month's part of some use, at no price.
func (c count) timeParts(resourceID string, uses []usedTime) (parts []part) {
	month, nothing := monthOf(c.period.from), new(big.Int)
	for _, u := range usesIn(uses, c.period) {
		one := part{month: month, units: nothing, time: u.time, since: u.from}
		one.ResourceID, one.Consumer = resourceID, u.consumer.name
		if c.byID[one.Consumer] != nil {
			one.when = timing{{u.stretch, new(big.Rat), u.time}}
		}
		parts = append(parts, one)
	}
	return parts
}

// unpaidParts are those of the servers that no record pays for, and that are wanted.
func (c count) unpaidParts(isWanted func(server string) bool) (parts []part) {
	byName := func(a, b unpaidServer) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.why, b.why)) }
	for _, server := range slices.SortedFunc(maps.Keys(c.unpaid), byName) {
		if isWanted(server.name) {
			parts = append(parts, c.timeParts("", c.unpaid[server])...)
		}
	}
	return parts
}

func (c count) countHours() error {
	if c.spendings[""] == nil {
		return nil
	}
	parts := c.unpaidParts(func(string) bool { return true })
	for _, a := range c.assets {
		parts = append(parts, c.timeParts(a.ID, c.uses[a])...)
	}
	parts, err := c.borneLive(parts)
	c.each("", parts, func(s *spending, one part) {
		s.addUsed(one)
		s.addToPace(one, forever)
	})
	return err
}

func (c count) countMoney() error {
	billed, _ := c.billedIn(c.period, c.billed[monthOf(c.period.from)], c.claims())
	bills, err := c.settledAndBorne(figures{parts: billed}, true)
	if err != nil {
		return err
	}
	prices, err := c.settledAndBorne(c.live(false), false)
	if err != nil {
		return err
	}
	for _, one := range bills.parts {
		c.isActual[one.ResourceID] = true
	}
	parts := slices.Concat(
		bills.parts,
		without(prices.parts, func(one part) bool { return c.isActual[one.ResourceID] }),
	)
	for _, currency := range c.currencies() {
		converted := c.convert(parts, c.period, currency)
		c.each(currency, converted.parts, (*spending).addUsed)
		c.each(currency, converted.left, func(s *spending, one part) {
			if one.units.Sign() != 0 {
				s.uncounted.Add(one.currency, one.value())
				s.miss(" "+one.currency, noRate(one.currency, currency, c.period)+" in "+cost.RatesPath)
			}
		})
	}
	return cmp.Or(c.countUnknown(prices.unknown), c.countPaces())
}

// settledAndBorne is what each consumer bears of some figures, or of those that the month was closed with.
func (c count) settledAndBorne(live figures, isActual bool) (figures, error) {
	rolledView := view{isActual: isActual, isRolledUp: true}
	rolled, err := c.viewed(live, rolledView)
	direct := c.settled(live, view{isActual: isActual})
	return figures{c.borne(direct.parts, c.settled(rolled, rolledView).parts), direct.unknown}, err
}

// countUnknown tells the budgets of money of each cost that their consumers bear, and that is not known.
func (c count) countUnknown(all []cost.Unknown) error {
	for _, u := range all {
		if c.isBilled(c.byID[u.ResourceID]) {
			continue
		}
		parts, err := c.borneLive(c.unknownParts(u))
		if err != nil {
			return err
		}
		name := u.ResourceID + u.Server
		for _, currency := range c.currencies() {
			c.each(currency, parts, func(s *spending, one part) {
				s.unpriced += one.time
				s.miss(name, fmt.Sprintf("the cost of %s in %s is not known: %s", name, one.month, u.Reason))
			})
		}
	}
	return nil
}

// unknownParts have no amounts, and say only who bears an unknown cost: those who used its GPUs while they had
// no price, or else its declared consumers.
func (c count) unknownParts(u cost.Unknown) []part {
	a := c.byID[u.ResourceID]
	switch {
	case u.Server != "" && u.GPUHours > 0:
		return c.unpaidParts(func(server string) bool { return server == u.Server })
	case a == nil:
		return nil
	case u.GPUHours > 0:
		_, unpriced := c.appendParts(nil, a, a.lines)
		return c.timeParts(a.ID, unpriced)
	}
	return without(
		split(a, c.portions(a, c.period), c.period, new(big.Int)),
		func(one part) bool { return one.time > 0 },
	)
}

// countPaces leaves out what will not be spent again: a bill's one-time charges, and a purchase once its months are
// over. It goes by today's records, since a closed month does not say when its cost arose.
func (c count) countPaces() error {
	isOneTime := func(charge bill.Charge) bool { return charge.OneTime }
	charges := c.billed[monthOf(c.period.from)]
	recurring, _ := c.billedIn(c.period, slices.DeleteFunc(slices.Clone(charges), isOneTime), c.claims())
	byEnd := map[int64][]part{forever: recurring}
	yearsEnd := next("year", floor("year", utc(c.period.from))).UnixMilli()
	for _, a := range c.assets {
		if c.isBilled(a) {
			continue
		}
		linesByEnd := map[int64][]line{}
		for _, l := range a.lines {
			end := int64(forever)
			if l.isOutright() && l.to < yearsEnd {
				end = l.to
			}
			linesByEnd[end] = append(linesByEnd[end], l)
		}
		for end, lines := range linesByEnd {
			byEnd[end], _ = c.appendParts(byEnd[end], a, lines)
		}
	}
	for end, direct := range byEnd {
		parts, err := c.borneLive(direct)
		if err != nil {
			return err
		}
		for _, currency := range c.currencies() {
			c.each(currency, c.convert(parts, c.period, currency).parts,
				func(s *spending, one part) { s.addToPace(one, end) })
		}
	}
	return nil
}
