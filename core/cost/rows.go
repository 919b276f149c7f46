package cost

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sorting"
	"github.com/berth/berth/core/inventory"
)

// A part is the share of a charge that falls to one reef.
type part struct {
	charge
	keys Keys
}

// parts splits charges among reefs, and only then filters, so that a filter changes no amount.
func (q *Query) parts(a *asset, charges []*charge) (parts []part) {
	for _, inOneCurrency := range byCurrency(charges) {
		parts = append(parts, a.splitByReef(inOneCurrency)...)
	}
	return slices.DeleteFunc(parts, func(p part) bool { return !q.req.matches(p.keys) })
}

func (filter Keys) matches(keys Keys) bool {
	for _, name := range costKeys {
		if wanted := filter.Key(name); wanted != "" && wanted != keys.Key(name) {
			return false
		}
	}
	return true
}

// wholeShares is the reefs' shares, and what they leave.
func (a *asset) wholeShares() []inventory.Share {
	rest := big.NewRat(1, 1)
	for _, s := range a.Shares {
		rest.Sub(rest, s.Share)
	}
	if rest.Sign() <= 0 {
		return a.Shares
	}
	return append(slices.Clone(a.Shares), inventory.Share{Reef: noReef, Share: rest})
}

// splitByReef splits each charge by what each reef has yet to take, so that both reefs and consumers sum exactly.
func (a *asset) splitByReef(charges []*charge) (parts []part) {
	total := new(big.Int)
	for _, c := range charges {
		total.Add(total, c.units)
	}
	shares := a.wholeShares()
	var fractions, due []*big.Rat
	for _, s := range shares {
		fractions = append(fractions, s.Share)
	}
	for _, units := range money.Split(total, fractions) {
		due = append(due, new(big.Rat).SetInt(units))
	}

	keys := Keys{ResourceID: a.ID, Owner: cmp.Or(a.Owner, unknownKey), Provider: cmp.Or(a.Provider, unknownKey)}
	for _, c := range charges {
		for i, units := range money.Split(c.units, due) {
			due[i].Sub(due[i], new(big.Rat).SetInt(units))
			fraction, _ := fractions[i].Float64()
			p := part{charge: *c, keys: keys}
			p.keys.Consumer = c.consumer
			p.keys.Reef = shares[i].Reef
			p.units = units
			p.time = float64(c.time * fraction)
			parts = append(parts, p)
		}
	}
	return parts
}

// A sum is minor units of one currency, and GPU-milliseconds.
type sum struct {
	units, idleUnits big.Int
	time             float64
}

func addTo[Key comparable](sums map[Key]*sum, key Key, p part) {
	s := sums[key]
	if s == nil {
		s = &sum{}
		sums[key] = s
	}
	s.units.Add(&s.units, p.units)
	s.time += p.time
	if p.consumer == Idle {
		s.idleUnits.Add(&s.idleUnits, p.units)
	}
}

func amount(units *big.Int, currency string) string {
	decimals, _ := money.Decimals(currency)
	return money.Format(units, decimals)
}

// groupedRows has a row for each currency and each value of the keys.
func groupedRows(parts []part, by []string) []Row {
	sums := map[Row]*sum{}
	for _, p := range parts {
		row := Row{Currency: p.currency}
		for _, name := range by {
			*row.field(name) = p.keys.Key(name)
		}
		addTo(sums, row, p)
	}
	rows := []Row{}
	for row, s := range sums {
		row.GPUHours = hours(s.time)
		row.Amount = amount(&s.units, row.Currency)
		rows = append(rows, row)
	}
	sorting.Stable(rows, func(a, b Row) int {
		for _, name := range by {
			if c := cmp.Compare(sortable(a.Key(name)), sortable(b.Key(name))); c != 0 {
				return c
			}
		}
		return cmp.Compare(a.Currency, b.Currency)
	})
	return rows
}

func totalsOf(parts []part) []Total {
	sums := map[string]*sum{}
	for _, p := range parts {
		addTo(sums, p.currency, p)
	}
	totals := []Total{}
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		s := sums[currency]
		totals = append(totals, Total{
			Amount: amount(&s.units, currency), Idle: amount(&s.idleUnits, currency), Currency: currency,
		})
	}
	return totals
}
