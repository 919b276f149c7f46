package cost

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"sort"
	"strings"

	"github.com/berth/berth/core/internal/money"
)

// A charge is what one consumer owes for one asset in one currency.
type charge struct {
	asset              *asset
	consumer, currency string
	// time is GPU-milliseconds, and units minor units of the currency.
	time  float64
	exact *big.Rat
	units *big.Int
}

type account struct{ currency, consumer string }

// A bill gathers an asset's charges.
type bill struct {
	asset   *asset
	charges map[account]*charge
	// unpriced is GPU time that no cost line covers.
	unpriced float64
}

func (b *bill) add(currency, consumer string, amount *big.Rat, time float64) {
	c := b.charges[account{currency, consumer}]
	if c == nil {
		c = &charge{asset: b.asset, consumer: consumer, currency: currency, exact: new(big.Rat)}
		b.charges[account{currency, consumer}] = c
	}
	c.exact.Add(c.exact, amount)
	c.time += time
}

// usedTime is GPU time that started at an instant and lies within one of the asset's segments.
type usedTime struct {
	start int64
	pkg   string
	time  float64
}

func (a *asset) bill(from, to, now int64, uses []usedTime) *bill {
	b := &bill{asset: a, charges: map[account]*charge{}}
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
			spare = future
		}
		b.segment(start, instants[i+1], used[i], spare)
	}
	return b
}

// evenly splits the cost of an asset that has no GPUs among its declared consumers.
func (b *bill) evenly(from, to int64) {
	consumers := b.asset.Consumers.Actual
	if len(consumers) == 0 {
		consumers = []string{unassigned}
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

func exactly(f float64) *big.Rat {
	if r := new(big.Rat).SetFloat64(f); r != nil {
		return r
	}
	return new(big.Rat)
}

// segment charges a time in which the rate does not change. What no package used falls to spare.
func (b *bill) segment(from, to int64, used map[string]float64, spare string) {
	pkgs := slices.Sorted(maps.Keys(used))
	total := 0.0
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
	all := slices.SortedFunc(maps.Values(b.charges), func(x, y *charge) int {
		return cmp.Or(cmp.Compare(x.currency, y.currency), cmp.Compare(sortable(x.consumer), sortable(y.consumer)))
	})
	for _, charges := range byCurrency(all) {
		total := new(big.Rat)
		var weights []*big.Rat
		for _, c := range charges {
			weights = append(weights, c.exact)
			total.Add(total, c.exact)
		}
		decimals, _ := money.Decimals(charges[0].currency)
		for i, units := range money.Split(money.Round(total, decimals), weights) {
			charges[i].units = units
		}
	}
	return all
}

// byCurrency cuts charges that are in order of currency into a run for each.
func byCurrency(charges []*charge) (runs [][]*charge) {
	for i, c := range charges {
		if i == 0 || c.currency != charges[i-1].currency {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], c)
	}
	return runs
}

// sortable puts (idle) and its like after the names.
func sortable(name string) string {
	if strings.HasPrefix(name, "(") {
		return "\xff" + name
	}
	return name
}
