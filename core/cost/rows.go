package cost

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
)

// A part is the share of a charge that falls to one reef.
type part struct {
	charge
	keys Keys
}

// parts splits charges among reefs, and only then filters, so that a filter changes no amount.
func (q *Query) parts(a *asset, charges []*charge) (parts []part) {
	shares, rest := slices.Clone(a.Shares), big.NewRat(1, 1)
	var weights []*big.Rat
	for _, s := range shares {
		rest.Sub(rest, s.Share)
	}
	if rest.Sign() > 0 {
		shares = append(shares, inventory.Share{Reef: noReef, Share: rest})
	}
	totals := map[string]*big.Int{}
	for _, c := range charges {
		totals[c.currency] = new(big.Int).Add(cmp.Or(totals[c.currency], new(big.Int)), c.units)
	}
	for i, c := range charges {
		// Each charge is split by what each reef has yet to take, so that both reefs and consumers sum exactly.
		if i == 0 || c.currency != charges[i-1].currency {
			weights = nil
			for _, s := range shares {
				weights = append(weights, s.Share)
			}
			for k, units := range money.Split(totals[c.currency], weights) {
				weights[k] = new(big.Rat).SetInt(units)
			}
		}
		for k, units := range money.Split(c.units, weights) {
			weights[k].Sub(weights[k], new(big.Rat).SetInt(units))
			share, _ := shares[k].Share.Float64()
			p := part{
				*c, Keys{a.ID, c.consumer, shares[k].Reef, cmp.Or(a.Owner, unknownKey), cmp.Or(a.Provider, unknownKey)},
			}
			p.units, p.time = units, float64(c.time*share)
			excludes := func(name string) bool { return q.req.Key(name) != "" && q.req.Key(name) != p.keys.Key(name) }
			if !slices.ContainsFunc(costKeys, excludes) {
				parts = append(parts, p)
			}
		}
	}
	return parts
}

func amount(units *big.Int, currency string) string {
	decimals, _ := money.Decimals(currency)
	return money.Format(cmp.Or(units, new(big.Int)), decimals)
}

func group(parts []part, by []string) ([]Row, []Total) {
	rows, at := []Row{}, map[Row]int{}
	sums := map[int]*big.Int{}
	totals := map[string]*big.Int{}
	idle := map[string]*big.Int{}
	plus := func(sum, units *big.Int) *big.Int { return new(big.Int).Add(cmp.Or(sum, new(big.Int)), units) }
	for _, p := range parts {
		row := Row{Currency: p.currency}
		for _, name := range by {
			*row.field(name) = p.keys.Key(name)
		}
		if _, seen := at[row]; !seen {
			at[row], rows = len(rows), append(rows, row)
		}
		i := at[row]
		rows[i].GPUHours += p.time
		sums[i], totals[p.currency] = plus(sums[i], p.units), plus(totals[p.currency], p.units)
		if p.consumer == Idle {
			idle[p.currency] = plus(idle[p.currency], p.units)
		}
	}
	for i, row := range rows {
		rows[i].GPUHours, rows[i].Amount = hours(row.GPUHours), amount(sums[i], row.Currency)
	}
	slices.SortStableFunc(rows, func(a, b Row) int {
		for _, name := range by {
			if c := cmp.Compare(sortable(a.Key(name)), sortable(b.Key(name))); c != 0 {
				return c
			}
		}
		return cmp.Compare(a.Currency, b.Currency)
	})
	sum := []Total{}
	for _, currency := range slices.Sorted(maps.Keys(totals)) {
		sum = append(sum, Total{amount(totals[currency], currency), amount(idle[currency], currency), currency})
	}
	return rows, sum
}
