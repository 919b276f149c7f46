package billing

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
)

// rateIn is the rate at which a month's cost is converted, and what that multiplies an amount by, or nil.
// It is the one that the month was closed with, or else the latest up to its last day in the period.
func (q *Query) rateIn(month stretch, from, to string) (cost.Rate, *big.Rat) {
	var rates []cost.Rate
	day := dayOf(month.to - 1)
	if closed := q.closed[monthOf(month.from)]; closed != nil {
		rates = exchangeOf(closed.Rates).latest(pairOf(from, to), day)
	}
	if len(rates) == 0 {
		rates = q.exchange.latest(pairOf(from, to), day)
	}
	if i := slices.IndexFunc(rates, func(r cost.Rate) bool { return r.To == to }); i >= 0 {
		return rates[i], money.ParseSigned(rates[i].Rate)
	}
	if len(rates) > 0 {
		return rates[0], new(big.Rat).Inv(money.ParseSigned(rates[0].Rate))
	}
	return cost.Rate{}, nil
}

func noRate(from, to string, month stretch) string {
	return fmt.Sprintf("no rate from %s to %s is dated %s or earlier", from, to, dayOf(month.to-1))
}

// A conversion is one month's parts in one currency.
type conversion struct {
	parts []part
	// left are those for which there is no rate.
	left  []part
	rates []cost.Rate
}

// convert rounds a month's cost in each currency once.
func (q *Query) convert(parts []part, month stretch, target string) (c conversion) {
	all := byCurrency(parts)
	for _, currency := range slices.Sorted(maps.Keys(all)) {
		parts := all[currency]
		switch rate, factor := q.rateIn(month, currency, target); {
		case currency == target:
			c.parts = append(c.parts, parts...)
		case factor == nil:
			c.left = append(c.left, parts...)
		default:
			payments := without(parts, func(one part) bool { return !one.isPayment() })
			c.parts = append(c.parts, multiplied(costsAmong(parts), factor, target)...)
			c.parts = append(c.parts, multiplied(payments, factor, target)...)
			c.rates = append(c.rates, rate)
		}
	}
	return c
}

func byCurrency(parts []part) map[string][]part {
	all := map[string][]part{}
	for _, one := range parts {
		all[one.currency] = append(all[one.currency], one)
	}
	return all
}

func multiplied(parts []part, factor *big.Rat, target string) []part {
	decimals, _ := money.Decimals(target)
	perUnit := money.Scale(factor, decimals)
	exact := make([]*big.Rat, len(parts))
	for i, one := range parts {
		exact[i] = new(big.Rat).Mul(one.value(), perUnit)
	}
	parts = slices.Clone(parts)
	for i, units := range money.Apportion(exact) {
		parts[i].units, parts[i].currency = units, target
	}
	return parts
}

// converted is the figures in the currency that was asked for. What has no rate becomes unknown.
func (q *Query) converted(f figures) (out figures, used []cost.Rate) {
	out.unknown = slices.Clone(f.unknown)
	byMonth := map[string][]part{}
	for _, one := range f.parts {
		byMonth[one.month] = append(byMonth[one.month], one)
	}
	for _, month := range q.months {
		c := q.convert(byMonth[monthOf(month.from)], month, q.req.Currency)
		out.parts = append(out.parts, c.parts...)
		for _, row := range groupedRows(q.asked(costsAmong(c.left)), []string{"resource_id"}) {
			out.unknown = append(out.unknown, cost.Unknown{
				ResourceID: row.ResourceID, GPUHours: row.GPUHours, Amount: row.Amount, Currency: row.Currency,
				Reason: noRate(row.Currency, q.req.Currency, month),
			})
		}
		for _, rate := range c.rates {
			if !slices.Contains(used, rate) {
				used = append(used, rate)
			}
		}
	}
	return out, used
}
