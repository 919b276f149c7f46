package billing

import (
	"math/big"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/text"
)

// A borneUnknown is one consumer's part in a cost that is not known.
type borneUnknown struct {
	Consumer string `json:"consumer"`
	cost.Unknown
	when timing
}

// countUnknown tells the budgets of money of each cost that their consumers bear, and that is not known.
func (c *count) countUnknown(all []cost.Unknown) (err error) {
	if closed := c.closed[c.month]; closed != nil && closed.Explained != nil {
		c.explained.Unknown = closed.Explained.Unknown
	} else if c.explained.Unknown, err = c.whoBears(all); err != nil {
		return err
	}
	for _, u := range c.explained.Unknown {
		for _, s := range c.byConsumer[text.Fold(u.Consumer)] {
			share, _ := c.timeProfile(u.when).borneBy(s.budget, u.Consumer).Float64()
			if s.isInMoney() && share > 0 {
				borne := u.Unknown
				borne.GPUHours = hours(u.GPUHours * hour * share)
				c.charges[s].Unknown = withUnknown(c.charges[s].Unknown, borne)
			}
		}
	}
	return nil
}

// withUnknown adds one up with the last, if that is of the same thing.
func withUnknown(all []cost.Unknown, u cost.Unknown) []cost.Unknown {
	last := len(all) - 1
	if last < 0 || all[last].ResourceID != u.ResourceID || all[last].Server != u.Server ||
		all[last].Reason != u.Reason {
		return append(all, u)
	}
	all[last].GPUHours = hours((all[last].GPUHours + u.GPUHours) * hour)
	return all
}

func (c *count) whoBears(all []cost.Unknown) (bearers []borneUnknown, err error) {
	for _, u := range all {
		borne, err := c.borneOf(c.unknownParts(u))
		if err != nil {
			return nil, err
		}
		for _, one := range mergedParts(c.forLimits(borne)) {
			u.GPUHours = hours(one.time)
			bearers = append(bearers, borneUnknown{one.Consumer, u, one.when})
		}
	}
	return bearers, nil
}

// unknownParts have no amounts, and say only who bears an unknown cost: those who used its GPUs while they had
// no price, or else its declared consumers.
func (c *count) unknownParts(u cost.Unknown) []part {
	a := c.byID[u.ResourceID]
	switch {
	case u.Server != "" && u.GPUHours > 0:
		return c.unpaidParts(func(server string) bool { return server == u.Server })
	case a == nil:
		return nil
	case u.GPUHours > 0:
		_, unpriced := c.appendParts(nil, a, a.lines)
		return c.timeParts(a.ID, unpriced)
	}
	return without(
		split(a, c.portions(a, c.period), c.period, new(big.Int)),
		func(one part) bool { return one.time > 0 },
	)
}
