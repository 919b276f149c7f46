package books

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sorting"
	"github.com/berth/berth/core/placement"
)

// Row is one group's cost in one currency.
type Row struct {
	Month string `json:"month,omitempty"`
	Keys
	GPUHours float64 `json:"gpu_hours"`
	Amount   string  `json:"amount"`
	Currency string  `json:"currency"`
	// Closed is set if all of it is from closed months.
	Closed bool `json:"closed,omitempty"`
}

// Key returns one of the keys named in Report.By.
func (r Row) Key(name string) string {
	if name == "month" {
		return r.Month
	}
	return r.Keys.Key(name)
}

// Total is the sum of the rows in one currency, and the part of it that no one used.
type Total struct {
	Amount   string `json:"amount"`
	Idle     string `json:"idle"`
	Currency string `json:"currency"`
}

// A sum is some parts in one currency, added up.
type sum struct {
	// Of the units, some are idle, some are charged for booked GPU time, and some were paid ahead.
	units, idleUnits, bookedUnits, prepaidUnits big.Int
	time                                        float64
	hasOpen                                     bool
}

// sumsBy has a sum for each currency and each value of the keys, under a row that has only those set.
func sumsBy(parts []part, by []string) map[Row]*sum {
	sums := map[Row]*sum{}
	for _, p := range parts {
		group := Row{Currency: p.currency}
		for _, name := range by {
			if name == "month" {
				group.Month = p.month
			} else {
				*group.field(name) = p.Key(name)
			}
		}
		sums[group] = cmp.Or(sums[group], &sum{})
		sums[group].add(p)
	}
	return sums
}

func (s *sum) add(p part) {
	s.units.Add(&s.units, p.units)
	s.time += p.time
	s.hasOpen = s.hasOpen || !p.isClosed
	switch p.Consumer {
	case Idle:
		s.idleUnits.Add(&s.idleUnits, p.units)
	case writtenOff, future:
	default:
		s.bookedUnits.Add(&s.bookedUnits, p.units)
	}
	if p.nature == prepaid {
		s.prepaidUnits.Add(&s.prepaidUnits, p.units)
	}
}

func inOrder(sums map[Row]*sum, by []string) []Row {
	groups := slices.Collect(maps.Keys(sums))
	sorting.Stable(groups, func(a, b Row) int {
		for _, name := range by {
			if c := byName(a.Key(name), b.Key(name)); c != 0 {
				return c
			}
		}
		return cmp.Compare(a.Currency, b.Currency)
	})
	return groups
}

func amount(units *big.Int, currency string) string {
	decimals, _ := money.Decimals(currency)
	return money.Format(units, decimals)
}

func groupedRows(parts []part, by []string) []Row {
	rows, sums := []Row{}, sumsBy(parts, by)
	for _, row := range inOrder(sums, by) {
		s := sums[row]
		row.GPUHours, row.Amount, row.Closed = hours(s.time), amount(&s.units, row.Currency), !s.hasOpen
		rows = append(rows, row)
	}
	return rows
}

func totalsOf(parts []part) []Total {
	totals, sums := []Total{}, sumsBy(parts, nil)
	for _, group := range inOrder(sums, nil) {
		s, currency := sums[group], group.Currency
		totals = append(totals, Total{amount(&s.units, currency), amount(&s.idleUnits, currency), currency})
	}
	return totals
}

// amounts is never nil, so that it encodes as a list. It leaves out a currency of which there is nothing.
func amounts(sums money.Sums[string]) []placement.Price {
	all := []placement.Price{}
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		if sums[currency].Sign() != 0 {
			all = append(all, placement.Price{Amount: money.Text(sums[currency], currency), Currency: currency})
		}
	}
	return all
}
