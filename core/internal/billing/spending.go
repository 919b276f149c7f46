package billing

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
)

// A spending is what has been counted against one budget, in one of its periods.
type spending struct {
	*budget
	period stretch
	// usedIn is by month. So is charges, which is kept only for a question that wants the lines.
	usedIn  map[string]*big.Rat
	charges map[string]cost.Charges
	paces   map[paceKey]*pace
	// uncounted is the cost for which there is no rate, and unpriced the GPU-hours that have no price.
	uncounted money.Sums[string]
	unpriced  float64
	// missing has the first reason for each thing that cannot be counted.
	missing map[string]string
}

func newSpending(b *budget, period stretch) *spending {
	return &spending{
		budget: b, period: period, usedIn: map[string]*big.Rat{}, charges: map[string]cost.Charges{},
		paces: map[paceKey]*pace{}, uncounted: money.Sums[string]{}, missing: map[string]string{},
	}
}

// add counts a month's charges.
func (s *spending) add(month string, charges cost.Charges) {
	used := new(big.Rat)
	for _, l := range charges.Lines {
		if l.Charged != "" {
			used.Add(used, money.ParseSigned(l.Charged))
		}
	}
	s.usedIn[month] = used

	miss := func(what, why string) { s.missing[what] = cmp.Or(s.missing[what], why) }
	for _, u := range charges.Unknown {
		if u.Currency != "" {
			s.uncounted.Add(u.Currency, money.ParseSigned(u.Amount))
			miss(" "+u.Currency, u.Reason)
			continue
		}
		s.unpriced += u.GPUHours
		name := u.ResourceID + u.Server
		miss(name, fmt.Sprintf("the cost of %s in %s is not known: %s", name, month, u.Reason))
	}
}

// leftAt is the balance at the start of a month, or at the end of what has been counted.
func (s *spending) leftAt(t int64) *big.Rat {
	left := new(big.Rat).Set(s.limit)
	for month, used := range s.usedIn {
		if t == forever || month < monthOf(t) {
			left.Sub(left, used)
		}
	}
	return left
}

func (s *spending) periodName() string {
	switch s.per {
	case "month":
		return monthOf(s.period.from)
	case "year":
		return utc(s.period.from).Format("2006")
	}
	return dayOf(s.period.from) + " to " + dayOf(s.period.to-1)
}

func (s *spending) whatIsMissing() (reasons []string) {
	const most = 20
	for _, what := range slices.Sorted(maps.Keys(s.missing))[:min(len(s.missing), most)] {
		reasons = append(reasons, s.missing[what])
	}
	return reasons
}

// terms is the budget as it was written.
func (s *spending) terms() cost.Budget {
	b := cost.Budget{Server: s.server, Per: s.per, Period: s.periodName(), Unit: s.unit, Limit: s.text(s.limit)}
	if s.name != "" || s.isDated() || len(s.covers) != 1 {
		b.Name = s.title()
	}
	if s.isDated() {
		b.From, b.Until = dayOf(s.dates.from), dayOf(s.dates.to-1)
	}
	if len(s.covers) == 1 {
		b.Consumer = s.covers[0].Name
	}
	for _, c := range s.covers {
		if !s.isPlain() {
			b.Consumers = append(b.Consumers, c.Covered)
		}
	}
	return b
}

// standing is how the budget stands at the end of what has been counted.
func (s *spending) standing(now int64) cost.Budget {
	b, left := s.terms(), s.leftAt(forever)
	used := new(big.Rat).Sub(s.limit, left)
	b.Used, b.Left, b.Spent = s.text(used), s.text(left), left.Sign() <= 0
	b.Share = roundedShare(used.Quo(used, s.limit))
	b.Missing, b.UnpricedGPUHours = s.whatIsMissing(), math.Round(s.unpriced*10)/10
	if s.isInMoney() {
		b.Uncounted = amounts(s.uncounted)
	}

	ahead := s.forecast(now)
	if end, runsOut := ahead.timeToSpend(left); runsOut && !b.Spent {
		b.RunsOut = new(dayOf(end))
	}
	if s.isDated() {
		b.Outlook = s.outlook(now, ahead)
	}
	return b
}

func roundedShare(share *big.Rat) float64 {
	rough, _ := share.Float64()
	return math.Round(rough*1e4) / 1e4
}

func (s *spending) outlook(now int64, ahead forecast) cost.Outlook {
	const day = 24 * hour
	o := cost.Outlook{DaysLeft: new(int((stretch{now, s.period.to}.length() + day - 1) / day))}
	left := s.leftAt(s.period.from)
	for _, month := range s.period.cutAt(cuts("month", s.period.from, s.period.to)) {
		name := monthOf(month.from)
		left.Sub(left, money.Sum(cmp.Or(s.usedIn[name], new(big.Rat)), ahead.spentIn(month)))
		o.BurnDown = append(o.BurnDown, cost.Balance{Month: name, Left: s.text(left), Projected: month.to > now})
	}
	left.Sub(s.leftAt(forever), ahead.spentIn(s.period))
	if left.Sign() < 0 {
		left.SetInt64(0)
	}
	o.Unspent = s.text(left)
	return o
}
