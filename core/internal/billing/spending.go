package billing

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
)

// A spending is what has been counted against one budget.
type spending struct {
	budgetEntry
	period stretch
	used   *big.Rat
	// paces are of the cost that goes on, by the time at which it will stop.
	paces map[int64]*spendingRate
	// uncounted is the cost for which there is no rate, and unpriced the GPU-milliseconds that have no price.
	uncounted money.Sums[string]
	unpriced  float64
	// missing has the first reason for each thing that cannot be counted.
	missing map[string]string
}

// A spendingRate is what has been spent since the first spending.
type spendingRate struct {
	amount *big.Rat
	since  int64
}

func newSpending(a budgetEntry, month stretch) *spending {
	return &spending{
		budgetEntry: a, period: a.periodOf(month), used: new(big.Rat), paces: map[int64]*spendingRate{},
		uncounted: money.Sums[string]{}, missing: map[string]string{},
	}
}

// valueOf is a part in the budget's unit.
func (s *spending) valueOf(one part) *big.Rat {
	if s.isInMoney() {
		return one.value()
	}
	return new(big.Rat).Quo(exactly(one.time), big.NewRat(hour, 1))
}

func (s *spending) addUsed(one part) { s.used.Add(s.used, s.valueOf(one)) }

func (s *spending) addToPace(one part, until int64) {
	value := s.valueOf(one)
	if value.Sign() == 0 {
		return
	}
	p := cmp.Or(s.paces[until], &spendingRate{new(big.Rat), one.since})
	s.paces[until] = &spendingRate{money.Sum(p.amount, value), min(p.since, one.since)}
}

func (s *spending) miss(what, why string) { s.missing[what] = cmp.Or(s.missing[what], why) }

// standing is how the budget stands at the end of what has been counted.
func (s *spending) standing(now int64) cost.Budget {
	b := cost.Budget{
		Consumer: s.Consumer, Per: s.Per, Period: monthOf(s.period.from), Unit: cmp.Or(s.Currency, gpuHours),
	}
	if s.Per == "year" {
		b.Period = utc(s.period.from).Format("2006")
	}
	write := func(x *big.Rat) string { return x.FloatString(1) }
	if s.isInMoney() {
		write = func(x *big.Rat) string { return money.Text(x, s.Currency) }
		b.Uncounted, b.UnpricedGPUHours = amounts(s.uncounted), math.Round(s.unpriced/hour*10)/10
	}
	left := new(big.Rat).Sub(s.limit(), s.used)
	b.Limit, b.Used, b.Left, b.Spent = write(s.limit()), write(s.used), write(left), left.Sign() <= 0
	share, _ := new(big.Rat).Quo(s.used, s.limit()).Float64()
	b.Share = math.Round(share*1e4) / 1e4
	if end, runsOut := s.runsOut(left, now); runsOut && !b.Spent {
		b.RunsOut = new(dayOf(end))
	}
	const mostMissing = 20
	for _, what := range slices.Sorted(maps.Keys(s.missing))[:min(len(s.missing), mostMissing)] {
		b.Missing = append(b.Missing, s.missing[what])
	}
	return b
}

// runsOut is when what is left will be gone, if each pace holds until its cost stops, and if that is in the period.
func (s *spending) runsOut(left *big.Rat, now int64) (_ int64, isInPeriod bool) {
	left = new(big.Rat).Set(left)
	for _, ahead := range (stretch{now, s.period.to}).cutAt(slices.Collect(maps.Keys(s.paces))) {
		perMillisecond := new(big.Rat)
		for until, p := range s.paces {
			if until > ahead.from && p.since < now {
				perMillisecond.Add(perMillisecond, new(big.Rat).Quo(p.amount, big.NewRat(now-p.since, 1)))
			}
		}
		spent := new(big.Rat).Mul(perMillisecond, big.NewRat(ahead.length(), 1))
		if spent.Sign() > 0 && spent.Cmp(left) > 0 {
			return ahead.from + money.Round(left.Quo(left, perMillisecond), 0).Int64(), true
		}
		left.Sub(left, spent)
	}
	return 0, false
}
