package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/text"
)

// A pace is what a consumer has cost since its first spending in a budget's period.
type pace struct {
	amount *big.Rat
	since  int64
}

// A paceKey parts a consumer's cost by the time at which it will stop.
type paceKey struct {
	consumer string
	until    int64
}

// addToPace takes all of a consumer's cost within the period, whatever the budget's share of it has been.
func (s *spending) addToPace(consumer string, value *big.Rat, when stretch) {
	if value.Sign() == 0 {
		return
	}
	key := paceKey{until: min(when.to, s.period.to)}
	if s.covers != nil {
		key.consumer = text.Fold(consumer)
	}
	since := max(when.from, s.period.from)
	p := cmp.Or(s.paces[key], &pace{new(big.Rat), since})
	s.paces[key] = &pace{money.Sum(p.amount, value), min(p.since, since)}
}

// A forecast is the rest of a budget's period, if each pace holds until its cost stops.
type forecast []leg

// A leg is a time in which a budget is spent at one rate.
type leg struct {
	stretch
	perMillisecond *big.Rat
}

func (s *spending) forecast(now int64) (ahead forecast) {
	if now >= s.period.to {
		return nil
	}
	instants := s.changes()
	for key := range s.paces {
		instants = append(instants, key.until)
	}
	for _, time := range (stretch{now, s.period.to}).cutAt(instants) {
		l := leg{time, new(big.Rat)}
		for key, p := range s.paces {
			if key.until > time.from && p.since < now {
				rate := new(big.Rat).Quo(p.amount, big.NewRat(now-p.since, 1))
				l.perMillisecond.Add(l.perMillisecond, rate.Mul(rate, s.shareAt(key.consumer, time.from)))
			}
		}
		ahead = append(ahead, l)
	}
	return ahead
}

func (l leg) spentIn(s stretch) *big.Rat {
	return new(big.Rat).Mul(l.perMillisecond, big.NewRat(l.within(s).length(), 1))
}

func (f forecast) spentIn(s stretch) *big.Rat {
	spent := new(big.Rat)
	for _, l := range f {
		if l.overlaps(s) {
			spent.Add(spent, l.spentIn(s))
		}
	}
	return spent
}

// timeToSpend is when an amount will be gone, if it ever is.
func (f forecast) timeToSpend(amount *big.Rat) (_ int64, isGone bool) {
	left := new(big.Rat).Set(amount)
	for _, l := range f {
		spent := l.spentIn(l.stretch)
		if spent.Sign() > 0 && spent.Cmp(left) > 0 {
			return l.from + money.Round(left.Quo(left, l.perMillisecond), 0).Int64(), true
		}
		left.Sub(left, spent)
	}
	return 0, false
}

// countPaces leaves out what will not be spent again: a bill's one-time charges, and a purchase once its months are
// over. It goes by today's records, since a closed month does not say when its cost arose.
func (c *count) countPaces(isBilled map[string]bool) error {
	isOneTime := func(charge bill.Charge) bool { return charge.OneTime }
	recurring, _ := c.billedIn(c.period, slices.DeleteFunc(slices.Clone(c.billed[c.month]), isOneTime), c.claims())
	byEnd := map[int64][]part{forever: recurring}
	var horizon int64
	for _, s := range c.spendings {
		horizon = max(horizon, s.period.to)
	}
	for _, a := range c.assets {
		if isBilled[a.ID] {
			continue
		}
		linesByEnd := map[int64][]line{}
		for _, l := range a.lines {
			end := int64(forever)
			if l.isOutright() && l.to < horizon {
				end = l.to
			}
			linesByEnd[end] = append(linesByEnd[end], l)
		}
		for end, lines := range linesByEnd {
			byEnd[end], _ = c.appendParts(byEnd[end], a, lines)
		}
	}
	for end, direct := range byEnd {
		borne, err := c.borneOf(direct)
		if err != nil {
			return err
		}
		for _, e := range c.entriesOf(borne) {
			for _, s := range c.bearersOf(e) {
				if units := e.converted[s.unit]; units != nil {
					value := money.Value(units, s.unit)
					s.addToPace(e.Consumer, value.Mul(value, e.cost.within(s.period)), stretch{e.since, end})
				}
			}
		}
	}
	return nil
}
