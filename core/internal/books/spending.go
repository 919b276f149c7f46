package books

import (
	"cmp"
	"maps"
	"math"
	"math/big"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
)

// A spending is what each consumer has used in a period, by its folded name.
type spending struct {
	period    stretch
	consumers []string
	money     map[string]money.Sums[string]
	// time and pricedTime are GPU-milliseconds.
	time, pricedTime map[string]float64
}

// spendingOf takes a query for a rollup. A consumer that is itself a resource has what it is charged directly.
func spendingOf(q *Query, state ledger.State) (*spending, error) {
	p := q.price(state)
	s := &spending{
		period: q.period, consumers: p.valuesOf("consumer"),
		money: map[string]money.Sums[string]{}, time: map[string]float64{}, pricedTime: map[string]float64{},
	}
	for _, reading := range state.Readings() {
		if q.period.holds(state.Meter.Cuts[reading.Span]) {
			s.time[text.Fold(reading.Pkg)] += reading.Time
		}
	}
	for _, isRollup := range [...]bool{false, true} {
		q.req.Rollup = isRollup
		live, err := p.live()
		if err != nil {
			return nil, err
		}
		for _, one := range costsAmong(p.settled(live).parts) {
			name := text.Fold(one.Consumer)
			if !isRollup {
				s.pricedTime[name] += one.time
			}
			if isResource := q.byID[one.Consumer] != nil; isResource != isRollup {
				s.add(name, one)
			}
		}
	}
	return s, nil
}

func (s *spending) add(name string, one part) {
	if s.money[name] == nil {
		s.money[name] = money.Sums[string]{}
	}
	s.money[name].Add(one.currency, one.value())
}

func (s *spending) against(a allowance) Budget {
	name, start := text.Fold(a.Consumer), utc(s.period.from)
	b := Budget{Consumer: a.Consumer, Per: a.Per, Period: monthOf(s.period.from), Unit: cmp.Or(a.Currency, gpuHours)}
	if a.Per == "year" {
		b.Period = start.Format("2006")
	}
	limit, used := a.limit(), exactly(hours(s.time[name]))
	write := func(x *big.Rat) string { return x.FloatString(1) }
	if a.Currency != "" {
		others := maps.Clone(s.money[name])
		delete(others, a.Currency)
		used = cmp.Or(s.money[name][a.Currency], new(big.Rat))
		write = func(x *big.Rat) string { return money.Text(x, a.Currency) }
		b.Uncounted = amounts(others)
		b.UnpricedGPUHours = max(0, math.Round((s.time[name]-s.pricedTime[name])/hour*10)/10)
	}
	b.Limit, b.Used, b.Left = write(limit), write(used), write(new(big.Rat).Sub(limit, used))
	b.Spent = used.Cmp(limit) >= 0

	share, _ := new(big.Rat).Quo(used, limit).Float64()
	b.Share = math.Round(share*1e4) / 1e4
	whole := stretchOf(start, next(a.Per, start))
	if soFar := float64(s.period.length()); !b.Spent && soFar < share*float64(whole.length()) {
		b.RunsOut = new(dayOf(whole.from + int64(soFar/share)))
	}
	return b
}
