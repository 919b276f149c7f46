package billing

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
)

// A monthCharges is what some cost lines make of the use of one asset in one month.
type monthCharges struct {
	*pricing
	asset *asset
	lines []line
	// isNominal is set for the charges that only say who bears a cost, and when.
	isNominal bool

	// accounts are in order of their currencies.
	accounts []*account
	// unpriced is the use that no line covers.
	unpriced []usedTime
	// spare is an account that is no longer needed, or nil.
	spare *account
}

func (t *monthCharges) fill(month stretch) *monthCharges {
	for _, s := range t.segments(t.asset, month) {
		gpus, uses := t.gpusAt(t.asset, s.from), usesIn(t.uses[t.asset], s)
		if gpus == 0 {
			t.chargeByWeight(s)
		}
		if gpus > 0 || len(uses) > 0 {
			t.chargeByUse(s, gpus, uses)
		}
	}
	for _, l := range t.lines {
		if left := l.writeOff(); left != nil && month.holds(l.to-1) {
			acc := t.accountIn(l.Currency)
			acc.add(t.itemOf(writtenOff, stretch{l.to - 1, l.to}), acc.priceOf(left, left))
		}
	}
	for _, acc := range t.accounts {
		if t.asset.SpreadsIdle() {
			t.spreadIdle(acc, usesIn(t.uses[t.asset], month))
		}
		acc.settle()
	}
	return t
}

// spreadIdle moves the idle cost to those who used the asset, by their hours. If no one did, it stays idle.
func (t *monthCharges) spreadIdle(acc *account, uses []usedTime) {
	divisor := new(big.Int)
	for _, u := range uses {
		divisor.Add(divisor, setWhole(new(big.Int), u.time))
	}
	if divisor.Sign() == 0 {
		return
	}
	var idle charge
	acc.charges = slices.DeleteFunc(acc.charges, func(c *charge) bool {
		if c.consumer == cost.Idle {
			idle.add(c)
		}
		return c.consumer == cost.Idle
	})
	divisor.Mul(divisor, acc.denominator)
	price := acc.priceOf(new(big.Rat).SetFrac(&idle.amount, divisor), new(big.Rat).SetFrac(&idle.prepaid, divisor))
	for _, u := range uses {
		it := t.itemOf(u.consumer.name, u.stretch)
		it.units = setWhole(new(big.Int), u.time)
		acc.add(it, price)
	}
}

func (t *monthCharges) accountIn(currency string) *account {
	i, found := slices.BinarySearchFunc(t.accounts, currency,
		func(acc *account, currency string) int { return strings.Compare(acc.currency, currency) })
	if !found {
		t.accounts = slices.Insert(t.accounts, i, cmp.Or(t.spare, &account{}).reopen(currency))
		t.spare = nil
	}
	return t.accounts[i]
}

// itemOf is one unit, of no GPU time.
func (t *monthCharges) itemOf(consumer string, s stretch) item {
	isPassedOn := t.req.Rollup && t.byID[consumer] != nil
	return item{consumer: consumer, stretch: s, units: oneUnit, isTimed: t.isNominal || t.isAllTimed || isPassedOn}
}

var oneUnit = big.NewInt(1)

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

// sharesAt are the declared consumers' weights, as parts of 1.
func (p *pricing) sharesAt(a *asset, t int64) map[string]*big.Rat {
	shares := p.weightsAt(a, t)
	whole := money.Sum(slices.Collect(maps.Values(shares))...)
	for consumer, weight := range shares {
		shares[consumer] = new(big.Rat).Quo(weight, whole)
	}
	return shares
}

// chargeByWeight splits a segment in which the asset has no GPUs among its declared consumers.
func (t *monthCharges) chargeByWeight(s stretch) {
	shares := t.sharesAt(t.asset, s.from)
	consumers := slices.SortedFunc(maps.Keys(shares), byName)
	var fractions []*big.Rat
	for _, consumer := range consumers {
		fractions = append(fractions, shares[consumer])
	}
	weights, whole := money.OverOneDenominator(fractions)
	for _, l := range t.lines {
		if l.isMetered() || !l.overlaps(s) {
			continue
		}
		perWeight, prepaid := l.over(s), new(big.Rat)
		perWeight.Quo(perWeight, new(big.Rat).SetInt(whole))
		if l.isPrepaid() {
			prepaid = perWeight
		}
		acc := t.accountIn(l.Currency)
		price := acc.priceOf(perWeight, prepaid)
		for i, consumer := range consumers {
			it := t.itemOf(consumer, s.within(l.stretch))
			it.units = weights[i]
			acc.add(it, price)
		}
	}
}

// chargeByUse splits a segment by GPU time. What no package used is idle.
func (t *monthCharges) chargeByUse(s stretch, gpus int, uses []usedTime) {
	used := timeOf(uses)
	// Overbooked hours lower the rate, so that idle is never negative.
	base := max(used, float64(gpus)*float64(s.length()))
	if gpus == 0 {
		base = 0
	}
	spare := cost.Idle
	if s.from >= t.now {
		spare = future
	}
	rates := ratesOf(t.lines, t.asset.Status, s, base)
	if len(rates) == 0 {
		t.unpriced = append(t.unpriced, uses...)
	}
	milliseconds := new(big.Int)
	chargeTime := func(acc *account, consumer string, s stretch, time float64, p price) {
		it := t.itemOf(consumer, s)
		it.units, it.time = setWhole(milliseconds, time), time
		acc.add(it, p)
	}
	for currency, r := range rates {
		acc := t.accountIn(currency)
		price := acc.priceOf(r.whole(), &r.prepaid)
		for _, u := range uses {
			chargeTime(acc, u.consumer.name, u.stretch, u.time, price)
		}
		if r.hasFixed {
			chargeTime(acc, spare, s, base-used, acc.priceOf(&r.fixed, &r.prepaid))
		}
	}
}

// setWhole gives n the value of a float that is a whole number.
func setWhole(n *big.Int, f float64) *big.Int {
	if f < 1<<62 {
		return n.SetInt64(int64(f))
	}
	return n.Set(exactly(f).Num())
}

// portions says who bears a cost that comes to an asset from outside its own lines, in one month: the account
// of a nominal price. GPUs that are rented by the hour are never idle.
func (p *pricing) portions(a *asset, month stretch) *account {
	key := assetMonth{a, month}
	if p.portionsOf[key] != nil {
		return p.portionsOf[key]
	}
	nominal := lineOf(inventory.CostLine{Amount: big.NewRat(1, 1), Per: "hour", From: utc(0)})
	t := &monthCharges{pricing: p, asset: a, lines: []line{nominal}, isNominal: true}
	acc := t.fill(month).accountIn(nominal.Currency)
	isRented := len(a.lines) > 0 && !slices.ContainsFunc(a.lines, func(l line) bool { return !l.isMetered() })
	if isRented && len(acc.charges) > 1 {
		acc.charges = slices.DeleteFunc(acc.charges, func(c *charge) bool { return c.consumer == cost.Idle })
	}
	p.portionsOf[key] = acc
	return acc
}

type assetMonth struct {
	*asset
	month stretch
}
