package cost

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"sort"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/order"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Consumers that are no one.
const (
	Idle       = "(idle)"
	Unassigned = "(unassigned)"
	// Future is GPU time that a forecast cannot yet call used or idle.
	Future = "(future)"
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
		b.assets, b.byID[r.ID] = append(b.assets, a), a
	}
	for _, s := range servers {
		if a := b.byID[s.ResourceID]; a != nil {
			a.servers, a.gpus, b.payer[s.Name] = append(a.servers, s.Name), a.gpus+s.GPUCount(), a
		}
	}
	return b
}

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

// A charge is what one consumer owes for one asset in one currency.
type charge struct {
	asset              *asset
	consumer, currency string
	// time is GPU-milliseconds, and units minor units of the currency.
	time  float64
	exact *big.Rat
	units *big.Int
}

// A bill gathers an asset's charges.
type bill struct {
	asset   *asset
	charges map[[2]string]*charge
	// unpriced is GPU time that no cost line covers.
	unpriced float64
}

func (b *bill) add(currency, consumer string, amount *big.Rat, time float64) {
	c := b.charges[[2]string{currency, consumer}]
	if c == nil {
		c = &charge{asset: b.asset, consumer: consumer, currency: currency, exact: new(big.Rat)}
		b.charges[[2]string{currency, consumer}] = c
	}
	c.exact.Add(c.exact, amount)
	c.time += time
}

// use is GPU time that started at an instant and lies within one of the asset's segments.
type use struct {
	start int64
	pkg   string
	time  float64
}

func (a *asset) bill(from, to, now int64, uses []use) *bill {
	b := &bill{asset: a, charges: map[[2]string]*charge{}}
	if a.gpus == 0 {
		b.evenly(from, to)
	}
	if a.gpus == 0 && len(uses) == 0 {
		return b
	}
	instants := a.cuts(from, to, now)
	used := make([]map[string]float64, len(instants))
	for _, u := range uses {
		i := sort.Search(len(instants), func(i int) bool { return instants[i] > u.start }) - 1
		if used[i] == nil {
			used[i] = map[string]float64{}
		}
		used[i][u.pkg] += u.time
	}
	for i, start := range instants[:len(instants)-1] {
		spare := Idle
		if start >= now {
			spare = Future
		}
		b.segment(start, instants[i+1], used[i], spare)
	}
	return b
}

func (b *bill) evenly(from, to int64) {
	consumers := b.asset.Consumers.Actual
	if len(consumers) == 0 {
		consumers = []string{Unassigned}
	}
	for _, l := range b.asset.lines {
		if l.Per == "gpu-hour" || l.to <= from || l.from >= to || from == to {
			continue
		}
		each := l.over(from, to)
		each.Quo(each, big.NewRat(int64(len(consumers)), 1))
		for _, consumer := range consumers {
			b.add(l.Currency, consumer, each, 0)
		}
	}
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

func exactly(f float64) *big.Rat {
	if r := new(big.Rat).SetFloat64(f); r != nil {
		return r
	}
	return new(big.Rat)
}

func (b *bill) segment(from, to int64, used map[string]float64, spare string) {
	pkgs, total := order.Keys(used), 0.0
	for _, pkg := range pkgs {
		total += used[pkg]
	}
	// Overbooked hours lower the rate, so that idle is never negative.
	base := max(total, float64(b.asset.gpus)*float64(to-from))
	fixed, whole := b.asset.rates(from, to, base)
	if len(whole) == 0 {
		b.unpriced += total
	}
	for currency, rate := range whole {
		for _, pkg := range pkgs {
			b.add(currency, pkg, new(big.Rat).Mul(rate, exactly(used[pkg])), used[pkg])
		}
	}
	for currency, rate := range fixed {
		b.add(currency, spare, new(big.Rat).Mul(rate, exactly(base-total)), base-total)
	}
}

// rounded gives the charges in order, in minor units that sum to the asset's rounded cost in each currency.
func (b *bill) rounded() []*charge {
	all := order.By(slices.Collect(maps.Values(b.charges)), func(x, y *charge) int {
		return slices.Compare([]string{x.currency, sortable(x.consumer)}, []string{y.currency, sortable(y.consumer)})
	})
	for rest := all; len(rest) > 0; {
		total := new(big.Rat)
		var weights []*big.Rat
		for len(weights) < len(rest) && rest[len(weights)].currency == rest[0].currency {
			weights = append(weights, rest[len(weights)].exact)
			total.Add(total, weights[len(weights)-1])
		}
		decimals, _ := money.Decimals(rest[0].currency)
		for i, units := range money.Split(money.Round(total, decimals), weights) {
			rest[i].units = units
		}
		rest = rest[len(weights):]
	}
	return all
}

// sortable puts (idle) and its like after the names.
func sortable(name string) string {
	if name != "" && name[0] == '(' {
		return "\xff" + name
	}
	return name
}

// Price is what a GPU-hour on a server costs now, where that is known and in one currency.
func (b *Books) Price(server string, now float64) *placement.Price {
	a, t := b.payer[server], ledger.Millis(now)
	if a == nil || a.gpus == 0 || a.Status == inventory.Cancelled {
		return nil
	}
	_, rates := a.rates(t, t+1, float64(a.gpus))
	for currency, rate := range rates {
		if decimals, _ := money.Decimals(currency); len(rates) == 1 {
			amount := money.Format(money.Round(rate.Mul(rate, big.NewRat(hour, 1)), decimals+2), decimals+2)
			for extra := 2; extra > 0 && amount[len(amount)-1] == '0'; extra-- {
				amount = amount[:len(amount)-1]
			}
			return &placement.Price{Amount: strings.TrimSuffix(amount, "."), Currency: currency}
		}
	}
	return nil
}
