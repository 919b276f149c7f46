package money

import (
	"cmp"
	"math/big"
	"slices"
)

// Split shares units out by weight, so that the parts sum exactly. The largest remainders get the odd units, and of
// equal ones the first. If the weights sum to 0, so does every part.
func Split(units *big.Int, weights []*big.Int) []*big.Int { return new(Splitter).Split(units, weights) }

// A Splitter is Split for one who splits very often. It uses its memory again, so a result holds until the next.
type Splitter struct {
	shares []share
	parts  []*big.Int
	rank   []int
}

type share struct{ part, remainder big.Int }

// Split is the function of that name.
func (s *Splitter) Split(units *big.Int, weights []*big.Int) []*big.Int {
	whole := new(big.Int)
	for _, w := range weights {
		whole.Add(whole, w)
	}
	switch whole.Sign() {
	case 0:
		return s.roundTo(whole, whole, weights, big.NewInt(1))
	case -1:
		return s.roundTo(units, new(big.Int).Neg(units), weights, whole.Neg(whole))
	}
	return s.roundTo(units, units, weights, whole)
}

// Apportion rounds numbers to whole ones whose sum is their own sum, rounded. The odd units go as in Split.
func Apportion(exact []*big.Rat) []*big.Int {
	numerators, denominator := OverOneDenominator(exact)
	return new(Splitter).roundTo(Round(Sum(exact...), 0), big.NewInt(1), numerators, denominator)
}

// OverOneDenominator writes fractions with their least common denominator.
func OverOneDenominator(fractions []*big.Rat) (numerators []*big.Int, denominator *big.Int) {
	denominator = big.NewInt(1)
	for _, f := range fractions {
		denominator.Mul(denominator, MissingFactor(denominator, f))
	}
	for _, f := range fractions {
		numerators = append(numerators, Numerator(f, denominator))
	}
	return numerators, denominator
}

// MissingFactor is the least by which a denominator must be multiplied for a fraction to be written with it.
func MissingFactor(denominator *big.Int, f *big.Rat) *big.Int {
	factor := new(big.Int).GCD(nil, nil, denominator, f.Denom())
	return factor.Quo(f.Denom(), factor)
}

// Numerator is that of a fraction when it is written with a denominator, which must lack no factor for it.
func Numerator(f *big.Rat, denominator *big.Int) *big.Int {
	n := new(big.Int).Quo(denominator, f.Denom())
	return n.Mul(n, f.Num())
}

// roundTo rounds each weight × factor / divisor up or down, so that they add up to a total.
func (s *Splitter) roundTo(total, factor *big.Int, weights []*big.Int, divisor *big.Int) []*big.Int {
	if len(s.shares) < len(weights) {
		s.shares = make([]share, len(weights))
	}
	s.parts, s.rank = s.parts[:0], s.rank[:0]
	left, product := new(big.Int).Set(total), new(big.Int)
	for i, w := range weights {
		part, _ := s.shares[i].part.DivMod(product.Mul(w, factor), divisor, &s.shares[i].remainder)
		left.Sub(left, part)
		s.parts, s.rank = append(s.parts, part), append(s.rank, i)
	}
	slices.SortFunc(
		s.rank,
		func(a, b int) int { return cmp.Or(s.shares[b].remainder.Cmp(&s.shares[a].remainder), a-b) },
	)
	one := big.NewInt(1)
	for _, i := range s.rank[:left.Int64()] {
		s.parts[i].Add(s.parts[i], one)
	}
	return s.parts
}
