package cost

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Consumers that are no one.
const (
	Idle       = "(idle)"
	unassigned = "(unassigned)"
	// future is GPU time that a forecast cannot yet call used or idle.
	future = "(future)"
)

// Books is an inventory joined to a registry.
type Books struct {
	assets  []*asset
	byID    map[string]*asset
	servers []placement.Server
	payer   map[string]*asset
}

// An asset is a resource with the servers that it pays for.
type asset struct {
	inventory.Resource
	lines   []line
	servers []string
	gpus    int
}

// Join pools the GPUs of the servers that share a resource.
func Join(resources []inventory.Resource, servers []placement.Server) *Books {
	b := &Books{byID: map[string]*asset{}, servers: servers, payer: map[string]*asset{}}
	for _, r := range resources {
		a := &asset{Resource: r}
		for _, l := range r.Costs() {
			a.lines = append(a.lines, lineOf(l))
		}
		b.assets = append(b.assets, a)
		b.byID[r.ID] = a
	}
	for _, s := range servers {
		if a := b.byID[s.ResourceID]; a != nil {
			a.servers = append(a.servers, s.Name)
			a.gpus += s.GPUCount()
			b.payer[s.Name] = a
		}
	}
	return b
}

// A line is a cost line, with the Unix milliseconds between which it applies.
type line struct {
	inventory.CostLine
	from, to int64
}

func lineOf(c inventory.CostLine) line {
	l := line{c, c.From.UnixMilli(), math.MaxInt64}
	if !c.To.IsZero() {
		l.to = c.To.UnixMilli()
	}
	if c.Per == "once" {
		l.to = min(l.to, c.From.AddDate(0, c.Months, 0).UnixMilli())
	}
	return l
}

// over is the fixed cost between two instants, prorated by the seconds of each calendar month or year.
func (l line) over(from, to int64) *big.Rat {
	from, to = max(from, l.from), min(to, l.to)
	switch {
	case to <= from || l.Per == "gpu-hour":
		return new(big.Rat)
	case l.Per == "once":
		part := elapsed("month", from, to)
		return part.Mul(part.Quo(part, elapsed("month", l.from, l.to)), l.Amount)
	}
	part := elapsed(l.Per, from, to)
	return part.Mul(part, l.Amount)
}

// cuts is where the asset's rate can change: with the month, with a line, and at now.
func (a *asset) cuts(from, to, now int64) []int64 {
	all := append(cuts("month", from, to), now)
	for _, l := range a.lines {
		all = append(all, l.from, l.to)
	}
	return ascending(slices.DeleteFunc(all, func(t int64) bool { return t < from || t > to }))
}

// rates is the price of a GPU-millisecond by currency, in two parts, over a time in which no line starts or ends.
// A fixed cost is spread over base GPU-milliseconds.
func (a *asset) rates(from, to int64, base float64) (fixed, whole map[string]*big.Rat) {
	fixed, whole = map[string]*big.Rat{}, map[string]*big.Rat{}
	add := func(rates map[string]*big.Rat, currency string, rate *big.Rat) {
		if rates[currency] == nil {
			rates[currency] = new(big.Rat)
		}
		rates[currency].Add(rates[currency], rate)
	}
	for _, l := range a.lines {
		switch {
		case l.from > from || l.to < to:
		case l.Per == "gpu-hour":
			add(whole, l.Currency, new(big.Rat).Quo(l.Amount, big.NewRat(hour, 1)))
		case a.gpus > 0:
			rate := new(big.Rat).Quo(l.over(from, to), exactly(base))
			add(fixed, l.Currency, rate)
			add(whole, l.Currency, rate)
		}
	}
	return fixed, whole
}

// Price is what a GPU-hour on a server costs now, where that is known and in one currency.
func (b *Books) Price(server string, now float64) *placement.Price {
	a := b.payer[server]
	t := ledger.Millis(now)
	if a == nil || a.gpus == 0 || a.Status == inventory.Cancelled {
		return nil
	}
	_, rates := a.rates(t, t+1, float64(a.gpus))
	if len(rates) != 1 {
		return nil
	}
	currency := slices.Collect(maps.Keys(rates))[0]
	hourly := new(big.Rat).Mul(rates[currency], big.NewRat(hour, 1))
	return &placement.Price{Amount: finePrice(hourly, currency), Currency: currency}
}

// finePrice has up to two more decimals than the currency, since an hour can cost a fraction of a cent.
func finePrice(price *big.Rat, currency string) string {
	decimals, _ := money.Decimals(currency)
	text := money.Format(money.Round(price, decimals+2), decimals+2)
	for range 2 {
		text = strings.TrimSuffix(text, "0")
	}
	return strings.TrimSuffix(text, ".")
}
