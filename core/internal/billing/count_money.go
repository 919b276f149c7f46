package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/text"
)

// A monthCosts is one month as budgets count it: as billed where a bill is saved, and otherwise at the record's price.
type monthCosts struct {
	direct []part
	borne
	isBilled map[string]bool
	unknown  []cost.Unknown
}

func (c *count) liveCosts() (m monthCosts, err error) {
	billed, isBilled := c.billedIn(c.period, c.billed[c.month], c.claims())
	prices := c.live(false)
	m.isBilled = isBilled
	m.direct = slices.Concat(billed, without(prices.parts, func(one part) bool { return isBilled[one.ResourceID] }))
	m.unknown = slices.DeleteFunc(prices.unknown, func(u cost.Unknown) bool { return isBilled[u.ResourceID] })
	m.borne, err = c.borneOf(m.direct)
	return m, err
}

// closedCosts are those that the month was closed with. A bill that was saved later changes nothing.
func (c *count) closedCosts(closed *closedMonth) (m monthCosts) {
	actual, isActual := cmp.Or(closed.Actual, &keptFigures{}), map[string]bool{}
	for _, row := range actual.Rows {
		isActual[row.ResourceID] = true
	}
	joined := func(actual, atPrice []keptRow) []part {
		atPrice = slices.DeleteFunc(slices.Clone(atPrice), func(row keptRow) bool { return isActual[row.ResourceID] })
		return partsIn(c.month, slices.Concat(actual, atPrice))
	}
	m.direct = joined(actual.Rows, closed.Rows)
	m.borne = c.borneBetween(m.direct, joined(actual.rolledUp(), closed.rolledUp()))
	m.unknown = slices.DeleteFunc(slices.Clone(closed.Unknown), func(u cost.Unknown) bool {
		return isActual[u.ResourceID] && !slices.Contains(actual.Unknown, u)
	})
	return m
}

// An entry is what one consumer bears of one resource in a month, in one currency.
type entry struct {
	part
	// A grant counts what is rolled up. A limit does too, unless its consumer is a resource.
	isForGrants, isForLimits bool
	// converted has its units in the currency of each budget, and rates what gave those, where there is a rate.
	converted map[string]*big.Int
	rates     map[string]cost.Rate
	cost, use profile
	// granted is the part of it that grants have borne so far.
	granted *big.Rat
}

type entryKey struct{ resourceID, consumer, currency string }

func (p part) entryKey() entryKey { return entryKey{p.ResourceID, p.Consumer, p.currency} }

func (c *count) entriesOf(b borne) []*entry {
	rolled, direct := c.convertedEntries(b.rolled), c.convertedEntries(b.ofResources)
	for _, e := range rolled {
		e.isForGrants, e.isForLimits = true, !c.isResource(e.part)
	}
	for _, e := range direct {
		e.isForLimits = true
	}
	return append(rolled, direct...)
}

// convertedEntries converts the parts as a report would, and only then adds them up, so that the cents agree.
func (c *count) convertedEntries(parts []part) (entries []*entry) {
	byKey := map[entryKey]*entry{}
	for _, one := range parts {
		if e := byKey[one.entryKey()]; e != nil {
			e.add(&one)
			continue
		}
		e := &entry{part: one, converted: map[string]*big.Int{}, rates: map[string]cost.Rate{}, granted: new(big.Rat)}
		byKey[one.entryKey()], entries = e, append(entries, e)
	}
	for source, parts := range byCurrency(parts) {
		for _, target := range c.currencies() {
			conversion := c.convert(parts, c.period, target)
			for _, one := range conversion.parts {
				e := byKey[entryKey{one.ResourceID, one.Consumer, source}]
				e.converted[target] = new(big.Int).Add(cmp.Or(e.converted[target], new(big.Int)), one.units)
				if conversion.rates != nil {
					e.rates[target] = conversion.rates[0]
				}
			}
		}
	}
	for _, e := range entries {
		e.cost, e.use = c.costProfile(e.ResourceID, e.when), c.timeProfile(e.when)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(byName(a.ResourceID, b.ResourceID), byName(a.Consumer, b.Consumer),
			cmp.Compare(a.currency, b.currency))
	})
	return entries
}

func (c *count) currencies() (all []string) {
	for _, s := range c.spendings {
		if s.isInMoney() && !slices.Contains(all, s.unit) {
			all = append(all, s.unit)
		}
	}
	return all
}

// bearersOf are the budgets of money that name an entry's consumer.
func (c *count) bearersOf(e *entry) []*spending {
	return slices.DeleteFunc(slices.Clone(c.byConsumer[text.Fold(e.Consumer)]), func(s *spending) bool {
		if s.isGrant() {
			return !e.isForGrants
		}
		return !s.isInMoney() || !e.isForLimits
	})
}

func (c *count) countMoney(isItemised bool) error {
	if !c.countsMoney {
		return nil
	}
	c.billedBy = c.billedByPiece()
	live, err := c.liveCosts()
	if err != nil {
		return err
	}
	costs, entries := live, c.entriesOf(live.borne)
	if closed := c.closed[c.month]; closed != nil {
		costs = c.closedCosts(closed)
		entries = c.asClosed(closed, c.entriesOf(costs.borne), entries)
	}

	wholes := money.Sums[entryKey]{}
	for _, one := range costsAmong(costs.direct) {
		wholes.Add(entryKey{resourceID: one.ResourceID, currency: one.currency}, one.value())
	}
	for _, e := range entries {
		for _, s := range c.bearersOf(e) {
			c.charge(s, e, wholes[entryKey{resourceID: e.ResourceID, currency: e.currency}])
		}
		if e.isForGrants {
			rest := e.part
			rest.units = unitsBetween(e.units, e.granted, big.NewRat(1, 1))
			c.uncovered = append(c.uncovered, rest)
		}
	}
	if isItemised {
		c.explained.Bases = c.bases(costs)
	}
	return cmp.Or(c.countUnknown(costs.unknown), c.countPaces(live.isBilled))
}

// unitsBetween is a slice of an amount, between two fractions of it. Slices that meet add up exactly.
func unitsBetween(units *big.Int, from, to *big.Rat) *big.Int {
	whole := new(big.Rat).SetInt(units)
	return new(big.Int).Sub(money.Round(times(whole, to), 0), money.Round(times(whole, from), 0))
}

// sliceFor is where a budget's share of an entry starts and ends. Each grant starts where the last one has ended.
func (c *count) sliceFor(s *spending, e *entry) (from, to *big.Rat) {
	from, to = new(big.Rat), e.cost.borneBy(s.budget, e.Consumer)
	if !s.isGrant() {
		return from, to
	}
	if c.keptFor(s.budget) != nil {
		return from, to // only to be compared with what was kept
	}
	from, to = e.granted, money.Sum(e.granted, to)
	if whole := big.NewRat(1, 1); c.closed[c.month] != nil && from.Sign() > 0 && to.Cmp(whole) > 0 {
		c.remark("%s was closed with some of the cost of %s on another grant, so %s does not bear that",
			c.month, e.Consumer, s.title())
		to = whole
	}
	e.granted = to
	return from, to
}

// charge gives a budget its line for an entry. The whole is the cost of the entry's resource.
func (c *count) charge(s *spending, e *entry, whole *big.Rat) {
	from, to := c.sliceFor(s, e)
	share := new(big.Rat).Sub(to, from)
	if share.Sign() == 0 {
		return
	}
	units := unitsBetween(e.units, from, to)
	used, _ := times(exactly(e.time), e.use.borneBy(s.budget, e.Consumer)).Float64()
	l := cost.Line{
		ResourceID: e.ResourceID, Consumer: e.Consumer, Share: roundedShare(share), GPUHours: hours(used),
		Amount: amount(units, e.currency), Currency: e.currency,
	}
	if used > 0 {
		l.Rate = finePrice(new(big.Rat).Quo(e.valueOf(share), hoursOf(used)), e.currency)
	} else if whole.Sign() != 0 {
		l.OfResource = roundedShare(new(big.Rat).Quo(e.value(), whole))
	}

	charges := c.charges[s]
	if converted := e.converted[s.unit]; converted != nil {
		l.Charged = amount(unitsBetween(converted, from, to), s.unit)
	} else if units.Sign() != 0 {
		charges.Unknown = append(charges.Unknown, cost.Unknown{
			ResourceID: l.ResourceID, GPUHours: l.GPUHours, Amount: l.Amount, Currency: l.Currency,
			Reason: noRate(l.Currency, s.unit, c.period) + " in " + cost.RatesPath,
		})
	}
	if rate, isConverted := e.rates[s.unit]; isConverted && !slices.Contains(charges.Rates, rate) {
		charges.Rates = append(charges.Rates, rate)
	}
	charges.Lines = append(charges.Lines, l)
}

func (e *entry) valueOf(share *big.Rat) *big.Rat { return times(e.value(), share) }
