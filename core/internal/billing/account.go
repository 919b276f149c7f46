package billing

import (
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/money"
)

// An account is exactly what the consumers of one asset owe, in one currency and one month.
type account struct {
	currency string
	// denominator is that of every amount in it. A lab has so many that a fraction for each would be slow.
	denominator *big.Int
	// Past their length, the charges are spare ones from an earlier use of the account.
	charges []*charge
}

// A charge is one consumer's part of an account.
type charge struct {
	consumer string
	// amount and prepaid are numerators. The second is the part of the first that was paid ahead.
	amount, prepaid big.Int
	// time is GPU-milliseconds.
	time float64
	// since is when it began to arise, and when tells more where a rollup needs that.
	since int64
	when  timing
}

func newAccount(currency string) *account { return new(account).reopen(currency) }

// reopen empties it, and keeps its memory.
func (acc *account) reopen(currency string) *account {
	acc.currency, acc.denominator, acc.charges = currency, big.NewInt(1), acc.charges[:0]
	return acc
}

// A price is what one unit costs, as numerators of an account. It holds until the account makes another.
type price struct{ amount, prepaid *big.Int }

// priceOf widens the account's denominator to fit a price, of which some is paid ahead.
func (acc *account) priceOf(amount, prepaid *big.Rat) price {
	for _, fraction := range [...]*big.Rat{amount, prepaid} {
		factor := money.MissingFactor(acc.denominator, fraction)
		if factor.IsInt64() && factor.Int64() == 1 {
			continue
		}
		acc.denominator.Mul(acc.denominator, factor)
		for _, c := range acc.charges {
			c.amount.Mul(&c.amount, factor)
			c.prepaid.Mul(&c.prepaid, factor)
		}
	}
	return price{money.Numerator(amount, acc.denominator), money.Numerator(prepaid, acc.denominator)}
}

// An item is something that a consumer is charged for.
type item struct {
	consumer string
	stretch
	units *big.Int
	// time is GPU-milliseconds.
	time float64
	// isTimed is set if its charge must remember the stretch.
	isTimed bool
}

func (acc *account) add(it item, p price) {
	n := len(acc.charges)
	acc.charges = slices.Grow(acc.charges, 1)[:n+1]
	if acc.charges[n] == nil {
		acc.charges[n] = &charge{}
	}
	c := acc.charges[n]
	c.consumer, c.time, c.since, c.when = it.consumer, it.time, it.from, nil
	c.amount.Mul(p.amount, it.units)
	c.prepaid.Mul(p.prepaid, it.units)
	if it.isTimed {
		c.when = timing{{it.stretch, new(big.Rat).SetFrac(&c.amount, acc.denominator), it.time}}
	}
}

// settle leaves one charge for each consumer, in order of their names.
func (acc *account) settle() {
	byConsumer := func(a, b *charge) int { return byName(a.consumer, b.consumer) }
	if !slices.IsSortedFunc(acc.charges, byConsumer) {
		slices.SortStableFunc(acc.charges, byConsumer)
	}
	n := 0
	for i, c := range acc.charges {
		if n > 0 && acc.charges[n-1].consumer == c.consumer {
			acc.charges[n-1].add(c)
			continue
		}
		acc.charges[n], acc.charges[i] = c, acc.charges[n]
		n++
	}
	acc.charges = acc.charges[:n]
}

func (c *charge) add(other *charge) {
	c.amount.Add(&c.amount, &other.amount)
	c.prepaid.Add(&c.prepaid, &other.prepaid)
	c.time, c.since, c.when = c.time+other.time, min(c.since, other.since), c.when.plus(other.when)
}

// byName puts (idle) and its like after the names.
func byName(a, b string) int {
	switch isNoOne := strings.HasPrefix(a, "("); {
	case isNoOne == strings.HasPrefix(b, "("):
		return strings.Compare(a, b)
	case isNoOne:
		return 1
	}
	return -1
}

func (acc *account) weights() []*big.Int {
	weights := make([]*big.Int, len(acc.charges))
	for i, c := range acc.charges {
		weights[i] = &c.amount
	}
	return weights
}

func (acc *account) total() *big.Rat {
	sum := new(big.Int)
	for _, c := range acc.charges {
		sum.Add(sum, &c.amount)
	}
	return new(big.Rat).SetFrac(sum, acc.denominator)
}

func (c *charge) accruedShare() *big.Rat {
	if c.prepaid.Sign() == 0 {
		return big.NewRat(1, 1)
	}
	return new(big.Rat).SetFrac(new(big.Int).Sub(&c.amount, &c.prepaid), &c.amount)
}
