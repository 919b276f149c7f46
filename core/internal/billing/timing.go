package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/internal/money"
)

// A timing says when within its month a cost arose, so that a rollup can pass it to those who were consumers then.
type timing []piece

// A piece is cost that arose evenly over some time. Only its proportion to the other pieces counts.
type piece struct {
	stretch
	amount *big.Rat
	// time is GPU-milliseconds.
	time float64
}

// plus has one piece for each stretch, in order.
func (t timing) plus(other timing) (sum timing) {
	if other == nil {
		return t
	}
	all := slices.Concat(t, other)
	slices.SortStableFunc(
		all,
		func(a, b piece) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) },
	)
	for _, p := range all {
		if last := len(sum) - 1; last >= 0 && sum[last].stretch == p.stretch {
			sum[last].amount, sum[last].time = money.Sum(sum[last].amount, p.amount), sum[last].time+p.time
		} else {
			sum = append(sum, p)
		}
	}
	return sum
}

// whole is all its pieces as one.
func (t timing) whole() piece {
	whole := piece{stretch: stretch{forever, 0}, amount: new(big.Rat)}
	for _, p := range t {
		whole.from, whole.to = min(whole.from, p.from), max(whole.to, p.to)
		whole.amount.Add(whole.amount, p.amount)
		whole.time += p.time
	}
	return whole
}

// share is a fraction of it, which arose in some time.
func (p piece) share(fraction *big.Rat, s stretch) piece {
	rough, _ := fraction.Float64()
	return piece{s, new(big.Rat).Mul(p.amount, fraction), float64(p.time * rough)}
}
