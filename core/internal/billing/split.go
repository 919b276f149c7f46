package billing

import (
	"cmp"
	"iter"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
)

// wholeShares is the reefs' shares, and what they leave.
func (a *asset) wholeShares() []inventory.Share {
	rest := big.NewRat(1, 1)
	for _, s := range a.Shares {
		rest.Sub(rest, s.Share)
	}
	if rest.Sign() <= 0 {
		return a.Shares
	}
	return append(slices.Clone(a.Shares), inventory.Share{Reef: noReef, Share: rest})
}

// A share is the minor units that one reef has of one charge.
type share struct {
	consumer, currency string
	// reef is a place among the asset's wholeShares.
	reef  int
	units *big.Int
	time  float64
}

// partMaker gives the function that makes an asset's shares its parts in a month.
func (a *asset) partMaker(month string) func(share) part {
	keys, reefs := a.keys(), a.wholeShares()
	return func(s share) part {
		keys.Consumer, keys.Reef = s.consumer, reefs[s.reef].Reef
		return part{Keys: keys, month: month, currency: s.currency, units: s.units, time: s.time}
	}
}

// sharesOf shares a total out among an account's charges, and then each of those by what each reef has yet to take,
// so that both reefs and consumers sum exactly.
func sharesOf(a *asset, acc *account, total *big.Int, splitter *money.Splitter) iter.Seq2[*charge, share] {
	reefs := a.wholeShares()
	fractions, rough := make([]*big.Rat, len(reefs)), make([]float64, len(reefs))
	for i, r := range reefs {
		fractions[i] = r.Share
		rough[i], _ = r.Share.Float64()
	}
	weights, _ := money.OverOneDenominator(fractions)
	return func(yield func(*charge, share) bool) {
		due := money.Split(total, weights)
		for k, owed := range splitter.Split(total, acc.weights()) {
			c, byReef := acc.charges[k], []*big.Int{owed}
			if len(reefs) > 1 {
				byReef = money.Split(owed, due)
			}
			for i, units := range byReef {
				due[i].Sub(due[i], units)
				if !yield(c, share{c.consumer, acc.currency, i, units, float64(c.time * rough[i])}) {
					return
				}
			}
		}
	}
}

// split is the shares of a month's total as parts, with what is prepaid apart.
func split(a *asset, acc *account, month stretch, total *big.Int) (parts []part) {
	var accruedShares []*big.Rat
	partOf := a.partMaker(monthOf(month.from))
	isPrepaid := slices.ContainsFunc(acc.charges, func(c *charge) bool { return c.prepaid.Sign() != 0 })
	for c, s := range sharesOf(a, acc, total, &money.Splitter{}) {
		one := partOf(s)
		one.since, one.when = c.since, c.when
		parts = append(parts, one)
		if isPrepaid {
			accruedShares = append(accruedShares, c.accruedShare())
		}
	}
	if !isPrepaid {
		return parts
	}
	return withPrepaidApart(parts, accruedShares)
}

// withPrepaidApart makes two of each part that is partly prepaid.
func withPrepaidApart(parts []part, accruedShares []*big.Rat) (apart []part) {
	exact := make([]*big.Rat, len(parts))
	for i, p := range parts {
		exact[i] = new(big.Rat).Mul(accruedShares[i], new(big.Rat).SetInt(p.units))
	}
	for i, units := range money.Apportion(exact) {
		own, ahead := parts[i], parts[i]
		own.units = units
		ahead.units, ahead.nature = new(big.Int).Sub(ahead.units, units), prepaid
		switch {
		case accruedShares[i].Sign() == 0:
			apart = append(apart, ahead)
		case ahead.units.Sign() == 0:
			apart = append(apart, own)
		default:
			ahead.time = 0
			apart = append(apart, own, ahead)
		}
	}
	return apart
}

// A periodSum adds one asset's months up as they come, for a report that has no use for them apart.
type periodSum struct {
	// shares are in the order that rows have by default. The spare list is for merging.
	shares, spare []share
}

func (s share) compare(other *share) int {
	if s.consumer != other.consumer {
		return byName(s.consumer, other.consumer)
	}
	return cmp.Or(strings.Compare(s.currency, other.currency), s.reef-other.reef)
}

// add takes shares in order of their consumers.
func (sum *periodSum) add(shares iter.Seq2[*charge, share]) {
	earlier, merged := sum.shares, sum.spare[:0]
	for _, s := range shares {
		for len(earlier) > 0 && s.compare(&earlier[0]) > 0 {
			merged, earlier = append(merged, earlier[0]), earlier[1:]
		}
		if len(earlier) > 0 && s.compare(&earlier[0]) == 0 {
			s.units, s.time = earlier[0].units.Add(earlier[0].units, s.units), earlier[0].time+s.time
			earlier = earlier[1:]
		} else {
			s.units = new(big.Int).Set(s.units)
		}
		merged = append(merged, s)
	}
	merged = append(merged, earlier...)
	sum.shares, sum.spare = merged, sum.shares
}

// moveTo appends its shares as parts, and is then ready for the next asset.
func (sum *periodSum) moveTo(parts []part, a *asset) []part {
	partOf := a.partMaker("")
	for _, s := range sum.shares {
		parts = append(parts, partOf(s))
	}
	sum.shares = sum.shares[:0]
	return parts
}
