package books

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"sort"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sorting"
	"github.com/berth/berth/core/inventory"
)

// A charge is exactly what one consumer owes for one asset, in one currency and one slice of the period.
type charge struct {
	account
	// prepaid is the part of amount that was paid ahead.
	amount, prepaid *big.Rat
	// time is GPU-milliseconds.
	time float64
}

type account struct{ currency, month, consumer string }

// A tab gathers an asset's charges.
type tab struct {
	charges map[account]*charge
	// unpriced is GPU time that no cost line covers.
	unpriced float64
}

func (t *tab) of(currency, month, consumer string) *charge {
	key := account{currency, month, consumer}
	if t.charges[key] == nil {
		t.charges[key] = &charge{account: key, amount: new(big.Rat), prepaid: new(big.Rat)}
	}
	return t.charges[key]
}

func (c *charge) add(amount *big.Rat, isPrepaid bool) {
	c.amount.Add(c.amount, amount)
	if isPrepaid {
		c.prepaid.Add(c.prepaid, amount)
	}
}

// addTime charges GPU-milliseconds at a price, of which some is prepaid.
func (c *charge) addTime(time float64, price, prepaid *big.Rat) {
	exact := exactly(time)
	c.amount.Add(c.amount, new(big.Rat).Mul(price, exact))
	c.prepaid.Add(c.prepaid, exact.Mul(prepaid, exact))
	c.time += time
}

func (t *tab) sorted() []*charge {
	all := slices.Collect(maps.Values(t.charges))
	sorting.Stable(all, func(a, b *charge) int {
		return cmp.Or(cmp.Compare(a.currency, b.currency), cmp.Compare(a.month, b.month),
			byName(a.consumer, b.consumer))
	})
	return all
}

// byName puts (idle) and its like after the names.
func byName(a, b string) int {
	switch isNoOne := strings.HasPrefix(a, "("); {
	case isNoOne == strings.HasPrefix(b, "("):
		return cmp.Compare(a, b)
	case isNoOne:
		return 1
	}
	return -1
}

// tabOf charges the use of one asset at the prices of another, which is mostly the same one.
func (p *pricing) tabOf(a, priced *asset) *tab {
	t := &tab{charges: map[account]*charge{}}
	segments := p.segments(a)
	used := make([]map[string]float64, len(segments))
	for _, u := range p.uses[a] {
		i := pieceHolding(segments, u.start)
		if used[i] == nil {
			used[i] = map[string]float64{}
		}
		used[i][p.spell(u.Pkg)] += u.Time
	}
	for i, s := range segments {
		gpus := p.gpusAt(a, s.from)
		if gpus == 0 {
			p.chargeByWeight(t, priced, s)
		}
		if gpus > 0 || used[i] != nil {
			p.chargeByUse(t, priced, s, gpus, used[i])
		}
	}
	for _, l := range priced.lines {
		if left := l.writeOff(); left != nil && p.period.holds(l.to-1) {
			t.of(l.Currency, p.monthAt(l.to-1), writtenOff).add(left, true)
		}
	}
	return t
}

// weightsAt are those of the declared consumers. Where a name has two at once, the larger counts.
func (p *pricing) weightsAt(a *asset, t int64) map[string]*big.Rat {
	weights := map[string]*big.Rat{}
	for _, term := range a.terms {
		name := p.spell(term.Consumer)
		isLarger := weights[name] == nil || term.Weight.Cmp(weights[name]) > 0
		if stretchOf(term.From, term.To).holds(t) && isLarger {
			weights[name] = term.Weight
		}
	}
	if len(weights) == 0 {
		weights[unassigned] = big.NewRat(1, 1)
	}
	return weights
}

// chargeByWeight splits a segment in which the asset has no GPUs among its declared consumers.
func (p *pricing) chargeByWeight(t *tab, a *asset, s stretch) {
	weights, month := p.weightsAt(a, s.from), p.monthAt(s.from)
	whole := money.Sum(slices.Collect(maps.Values(weights))...)
	for _, l := range a.lines {
		if l.isMetered() || !l.overlaps(s) {
			continue
		}
		perWeight := l.over(s)
		perWeight.Quo(perWeight, whole)
		for consumer, weight := range weights {
			t.of(l.Currency, month, consumer).add(new(big.Rat).Mul(perWeight, weight), l.isPrepaid())
		}
	}
}

// chargeByUse splits a segment by GPU time. What no package used is idle.
func (p *pricing) chargeByUse(t *tab, a *asset, s stretch, gpus int, used map[string]float64) {
	pkgs, month := slices.Sorted(maps.Keys(used)), p.monthAt(s.from)
	total := 0.0
	for _, pkg := range pkgs {
		total += used[pkg]
	}
	// Overbooked hours lower the rate, so that idle is never negative.
	base := max(total, float64(gpus)*float64(s.length()))
	if gpus == 0 {
		base = 0
	}
	spare := Idle
	if s.from >= p.now {
		spare = future
	}
	rates := a.rates(s, base)
	if len(rates) == 0 {
		t.unpriced += total
	}
	for currency, r := range rates {
		price := r.whole()
		for _, pkg := range pkgs {
			t.of(currency, month, pkg).addTime(used[pkg], price, &r.prepaid)
		}
		if r.hasFixed {
			t.of(currency, month, spare).addTime(base-total, &r.fixed, &r.prepaid)
		}
	}
}

// portions says who bears a cost that comes to an asset from outside its own lines, in one month: the charges
// of a nominal price. GPUs that are rented by the hour are never idle.
func (p *pricing) portions(a *asset, month string) []*charge {
	if p.portionsOf[a] == nil {
		nominal := *a
		nominal.lines = []line{lineOf(inventory.CostLine{Amount: big.NewRat(1, 1), Per: "hour", From: utc(0)})}
		p.portionsOf[a] = p.tabOf(a, &nominal).sorted()
	}
	all := p.portionsOf[a]
	first := sort.Search(len(all), func(i int) bool { return all[i].month >= month })
	end := sort.Search(len(all), func(i int) bool { return all[i].month > month })
	isRented := len(a.lines) > 0 && !slices.ContainsFunc(a.lines, func(l line) bool { return !l.isMetered() })
	if isRented && end-first > 1 {
		return slices.DeleteFunc(slices.Clone(all[first:end]), func(c *charge) bool { return c.consumer == Idle })
	}
	return all[first:end]
}

func amountsOf(charges []*charge) (amounts []*big.Rat) {
	for _, c := range charges {
		amounts = append(amounts, c.amount)
	}
	return amounts
}
