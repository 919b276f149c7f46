package billing

import (
	"math/big"
	"time"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/text"
)

// A profile says which part of something arose in each piece of a month. The parts add up to 1.
// Budgets need it where their dates, or those of their consumers, fall within a month.
type profile []portion

type portion struct {
	stretch
	part *big.Rat
}

// profileOf shares a month out by some measure of its pieces, or by their lengths where that comes to nothing.
func (c *count) profileOf(measure func(stretch) *big.Rat) profile {
	if len(c.pieces) == 1 {
		return profile{{c.period, big.NewRat(1, 1)}}
	}
	all, whole := make(profile, len(c.pieces)), new(big.Rat)
	for i, piece := range c.pieces {
		all[i] = portion{piece, measure(piece)}
		whole.Add(whole, all[i].part)
	}
	if whole.Sign() == 0 {
		return c.profileOf(lengthOf)
	}
	for _, p := range all {
		p.part.Quo(p.part, whole)
	}
	return all
}

func lengthOf(s stretch) *big.Rat { return big.NewRat(s.length(), 1) }

// sizeIn is how much of a timing lies in some time.
func (t timing) sizeIn(s stretch, sizeOf func(piece) *big.Rat) *big.Rat {
	size := new(big.Rat)
	for _, p := range t {
		if p.overlaps(s) {
			inside := big.NewRat(p.within(s).length(), p.length())
			size.Add(size, inside.Mul(inside, sizeOf(p)))
		}
	}
	return size
}

// timeProfile is that of a timing's GPU time.
func (c *count) timeProfile(when timing) profile {
	return c.profileOf(func(s stretch) *big.Rat {
		return when.sizeIn(s, func(p piece) *big.Rat { return exactly(p.time) })
	})
}

// costProfile is that of a timing's cost. A bill for anything but GPUs goes by its own charge periods.
func (c *count) costProfile(resourceID string, when timing) profile {
	return c.profileOf(func(s stretch) *big.Rat {
		size := when.sizeIn(s, func(p piece) *big.Rat { return p.amount })
		if billed := c.billedBy[resourceID]; billed != nil {
			size.Mul(size, billed[s]).Quo(size, lengthOf(s))
		}
		return size
	})
}

// billedByPiece is what the bills of the resources without GPUs give for each piece of the month.
func (c *count) billedByPiece() map[string]money.Sums[stretch] {
	if len(c.pieces) == 1 {
		return nil
	}
	var instants []time.Time
	for _, piece := range c.pieces {
		instants = append(instants, utc(piece.from))
	}
	instants = append(instants, utc(c.period.to))

	all, claims := map[string]money.Sums[stretch]{}, c.claims()
	for _, charge := range c.billed[c.month] {
		a := claims.of(charge)
		if a == nil || a.eras != nil {
			continue
		}
		if all[a.ID] == nil {
			all[a.ID] = money.Sums[stretch]{}
		}
		for i, amount := range charge.EffectiveBetween(instants) {
			all[a.ID].Add(c.pieces[i], amount)
		}
	}
	return all
}

// within is the part that arose in some time.
func (all profile) within(s stretch) *big.Rat {
	part := new(big.Rat)
	for _, p := range all {
		if s.holds(p.from) {
			part.Add(part, p.part)
		}
	}
	return part
}

// borneBy is the part of a consumer's that a budget bears.
func (all profile) borneBy(b *budget, consumer string) *big.Rat {
	part := new(big.Rat)
	for _, p := range all {
		share := b.shareAt(text.Fold(consumer), p.from)
		part.Add(part, share.Mul(share, p.part))
	}
	return part
}
