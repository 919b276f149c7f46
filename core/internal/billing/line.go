package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
)

// A line is a cost line, with the time for which it applies.
type line struct {
	inventory.CostLine
	stretch
	// life is the time over which a purchase is spread, even if the line ends before that.
	life stretch
}

func lineOf(c inventory.CostLine) line {
	l := line{CostLine: c, stretch: stretchOf(c.From, c.To)}
	if l.isOutright() {
		l.life = stretchOf(c.From, c.From.AddDate(0, c.Months, 0))
		l.stretch = l.within(l.life)
	}
	return l
}

func (l line) isOutright() bool { return l.Per == "once" }

func (l line) isMetered() bool { return l.Per == "gpu-hour" }

// isPrepaid reports whether a line is paid before the months that it is spread over.
func (l line) isPrepaid() bool { return l.isOutright() || l.Per == "year" }

// over is the fixed cost of some time, prorated by the seconds of each calendar month or year.
func (l line) over(s stretch) *big.Rat {
	s = s.within(l.stretch)
	switch {
	case s.length() == 0 || l.isMetered():
		return new(big.Rat)
	case l.isOutright():
		return l.spreadOver(s)
	}
	part := elapsed(l.Per, s.from, s.to)
	return part.Mul(part, l.Amount)
}

// spreadOver is a purchase's share of some of its life.
func (l line) spreadOver(s stretch) *big.Rat {
	share := elapsed("month", s.from, s.to)
	share.Quo(share, elapsed("month", l.life.from, l.life.to))
	return share.Mul(share, l.Amount)
}

// unspent is what is left of a purchase at some time.
func (l line) unspent(t int64) *big.Rat {
	if !l.isOutright() || t >= l.to {
		return new(big.Rat)
	}
	return l.spreadOver(stretch{max(t, l.from), l.life.to})
}

// writeOff is what is left of a purchase whose line ends early, and nil for any other line.
func (l line) writeOff() *big.Rat {
	if !l.isOutright() || l.to == l.life.to {
		return nil
	}
	return l.spreadOver(stretch{l.to, l.life.to})
}

// A payment is money that leaves at one moment for a prepaid line.
type payment struct {
	at     int64
	amount *big.Rat
}

// payments are those within some time: a purchase on its first day, and a yearly price on each anniversary.
func (l line) payments(s stretch) (due []payment) {
	if l.isOutright() && s.holds(l.from) {
		return []payment{{l.from, l.Amount}}
	}
	for years := max(0, utc(s.from).Year()-l.From.Year()-1); l.Per == "year"; years++ {
		year := stretchOf(l.From.AddDate(years, 0, 0), l.From.AddDate(years+1, 0, 0))
		if year.from >= min(s.to, l.to) {
			break
		}
		if s.holds(year.from) {
			covered := big.NewRat(year.within(l.stretch).length(), year.length())
			due = append(due, payment{year.from, covered.Mul(covered, l.Amount)})
		}
	}
	return due
}

// A rate is the price of a GPU-millisecond in one currency.
type rate struct {
	// fixed is owed whether or not the time is used, and prepaid is a part of it.
	fixed, prepaid, metered big.Rat
	hasFixed                bool
}

func (r *rate) whole() *big.Rat { return money.Sum(&r.fixed, &r.metered) }

// ratesOf are by currency, for a time in which none of an asset's lines starts or ends.
// A fixed cost is spread over base GPU-milliseconds.
func ratesOf(lines []line, status string, s stretch, base float64) map[string]*rate {
	rates := map[string]*rate{}
	rateIn := func(currency string) *rate {
		rates[currency] = cmp.Or(rates[currency], &rate{})
		return rates[currency]
	}
	for _, l := range lines {
		switch {
		case !l.holds(s.from):
		case l.isMetered():
			r := rateIn(l.Currency)
			r.metered.Add(&r.metered, new(big.Rat).Quo(l.Amount, big.NewRat(hour, 1)))
		case base > 0:
			r, each := rateIn(l.Currency), new(big.Rat).Quo(l.over(s), exactly(base))
			r.hasFixed = true
			r.fixed.Add(&r.fixed, each)
			if l.isPrepaid() {
				r.prepaid.Add(&r.prepaid, each)
			}
		}
	}
	isPaidOff := func(l line) bool { return l.isOutright() && l.to <= s.from }
	if i := slices.IndexFunc(lines, isPaidOff); i >= 0 && len(rates) == 0 {
		rateIn(lines[i].Currency).hasFixed = base > 0 && status != inventory.Retired
	}
	return rates
}

func exactly(f float64) *big.Rat {
	if r := new(big.Rat).SetFloat64(f); r != nil {
		return r
	}
	return new(big.Rat)
}
