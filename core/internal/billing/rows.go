package billing

import (
	"cmp"
	"iter"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
)

// A sum is some parts in one currency, added up.
type sum struct {
	// Of the units, some are idle, some are otherwise no one's use, and some were paid ahead.
	units, idleUnits, unusedUnits, prepaidUnits big.Int
	time                                        float64
	hasOpen                                     bool
}

// A grouping is the keys that a report goes by, as fields of a row.
type grouping []func(*cost.Keys, *string) *string

func groupingBy(names []string) (g grouping) {
	for _, name := range names {
		field := func(_ *cost.Keys, month *string) *string { return month }
		if slices.Contains(filterKeys, name) {
			field = func(k *cost.Keys, _ *string) *string { return k.Field(name) }
		}
		g = append(g, field)
	}
	return g
}

func (g grouping) compare(a, b *part) int {
	for _, field := range g {
		if mine, theirs := *field(&a.Keys, &a.month), *field(&b.Keys, &b.month); mine != theirs {
			return byName(mine, theirs)
		}
	}
	return strings.Compare(a.currency, b.currency)
}

// order sorts the positions of some parts. They are dealt out by the first key beforehand, since a large lab has
// hundreds of parts for each of its values.
func (g grouping) order(parts []part) []int {
	byFirst := map[string][]int{}
	for i := range parts {
		first := ""
		if len(g) > 0 {
			first = *g[0](&parts[i].Keys, &parts[i].month)
		}
		byFirst[first] = append(byFirst[first], i)
	}
	order := make([]int, 0, len(parts))
	for _, first := range slices.SortedFunc(maps.Keys(byFirst), byName) {
		alike := byFirst[first]
		slices.SortFunc(alike, func(a, b int) int { return cmp.Or(g.compare(&parts[a], &parts[b]), a-b) })
		order = append(order, alike...)
	}
	return order
}

// groups gives a sum for each currency and each value of the keys, in order, under a row that has only those set.
// A sum holds until the next one is given.
func groups(parts []part, by []string) iter.Seq2[cost.Row, *sum] {
	g := groupingBy(by)
	order := g.order(parts)
	return func(yield func(cost.Row, *sum) bool) {
		s, row := &sum{}, &cost.Row{}
		for n, i := range order {
			last := &parts[i]
			s.add(last)
			if n+1 < len(order) && g.compare(last, &parts[order[n+1]]) == 0 {
				continue
			}
			row.Currency = last.currency
			for _, field := range g {
				*field(&row.Keys, &row.Month) = *field(&last.Keys, &last.month)
			}
			if !yield(*row, s) {
				return
			}
			s.clear()
		}
	}
}

func (s *sum) clear() {
	for _, units := range [...]*big.Int{&s.units, &s.idleUnits, &s.unusedUnits, &s.prepaidUnits} {
		units.SetInt64(0)
	}
	s.time, s.hasOpen = 0, false
}

func (s *sum) add(p *part) {
	s.units.Add(&s.units, p.units)
	s.time += p.time
	s.hasOpen = s.hasOpen || !p.isClosed
	switch p.Consumer {
	case cost.Idle:
		s.idleUnits.Add(&s.idleUnits, p.units)
	case writtenOff, future:
		s.unusedUnits.Add(&s.unusedUnits, p.units)
	}
	if p.nature == prepaid {
		s.prepaidUnits.Add(&s.prepaidUnits, p.units)
	}
}

func amount(units *big.Int, currency string) string {
	decimals, _ := money.Decimals(currency)
	return money.Format(units, decimals)
}

func groupedRows(parts []part, by []string) []cost.Row {
	rows := make([]cost.Row, 0, len(parts))
	for row, s := range groups(parts, by) {
		row.GPUHours, row.Amount, row.Closed = hours(s.time), amount(&s.units, row.Currency), !s.hasOpen
		rows = append(rows, row)
	}
	return rows
}

// rowsWithQuarters is groupedRows for keys that may include the quarter.
func rowsWithQuarters(parts []part, by []string) []cost.Row {
	if !slices.Contains(by, "quarter") {
		return groupedRows(parts, by)
	}
	hasMonths := slices.Contains(by, "month")
	if !hasMonths {
		parts = slices.Clone(parts)
		for i := range parts {
			parts[i].month = quarterOf(parts[i].month)
		}
	}
	rows := groupedRows(parts, by)
	for i, row := range rows {
		if hasMonths {
			rows[i].Quarter = quarterOf(row.Month)
		} else {
			rows[i].Quarter, rows[i].Month = row.Month, ""
		}
	}
	return rows
}

func totalsOf(parts []part) []cost.Total {
	totals := []cost.Total{}
	for group, s := range groups(parts, nil) {
		currency := group.Currency
		totals = append(totals, cost.Total{
			Amount: amount(&s.units, currency), Idle: amount(&s.idleUnits, currency), Currency: currency,
		})
	}
	return totals
}

// amounts is never nil, so that it encodes as a list. It leaves out a currency of which there is nothing.
func amounts(sums money.Sums[string]) []cost.Price {
	all := []cost.Price{}
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		if sums[currency].Sign() != 0 {
			all = append(all, cost.Price{Amount: money.Text(sums[currency], currency), Currency: currency})
		}
	}
	return all
}
