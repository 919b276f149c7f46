package books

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
	consumer, reef, currency string
	units                    *big.Int
	time                     float64
}

func (s share) part(a *asset, month string) part {
	keys := a.keys()
	keys.Consumer, keys.Reef = s.consumer, s.reef
	return part{Keys: keys, month: month, currency: s.currency, units: s.units, time: s.time}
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
				if !yield(c, share{c.consumer, reefs[i].Reef, acc.currency, units, float64(c.time * rough[i])}) {
					return
				}
			}
		}
	}
}

// split is the shares of a month's total as parts, with what is prepaid apart.
func split(a *asset, acc *account, month stretch, total *big.Int) (parts []part) {
	var accruedShares []*big.Rat
	name := monthOf(month.from)
	isPrepaid := slices.ContainsFunc(acc.charges, func(c *charge) bool { return c.prepaid.Sign() != 0 })
	for c, s := range sharesOf(a, acc, total, &money.Splitter{}) {
		one := s.part(a, name)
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
	places map[[3]string]int
	shares []share
}

func (sum *periodSum) add(shares iter.Seq2[*charge, share]) {
	if sum.places == nil {
		sum.places = map[[3]string]int{}
	}
	for _, s := range shares {
		key := [...]string{s.consumer, s.reef, s.currency}
		if i, isKnown := sum.places[key]; isKnown {
			sum.shares[i].units.Add(sum.shares[i].units, s.units)
			sum.shares[i].time += s.time
		} else {
			s.units = new(big.Int).Set(s.units)
			sum.places[key], sum.shares = len(sum.shares), append(sum.shares, s)
		}
	}
}

// moveTo appends its shares as parts, in the order that rows have by default, and is then ready for the next asset.
func (sum *periodSum) moveTo(parts []part, a *asset) []part {
	slices.SortFunc(sum.shares, func(x, y share) int {
		if x.consumer != y.consumer {
			return byName(x.consumer, y.consumer)
		}
		return cmp.Or(strings.Compare(x.currency, y.currency), strings.Compare(x.reef, y.reef))
	})
	for _, s := range sum.shares {
		parts = append(parts, s.part(a, ""))
	}
	sum.shares = sum.shares[:0]
	clear(sum.places)
	return parts
}
