package billing

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/text"
)

// timeParts are the month's part of some use, at no price.
func (c *count) timeParts(resourceID string, uses []usedTime) (parts []part) {
	nothing := new(big.Int)
	for _, u := range usesIn(uses, c.period) {
		one := part{month: c.month, units: nothing, time: u.time, since: u.from}
		one.ResourceID, one.Consumer = resourceID, u.consumer.name
		if c.isAllTimed || c.byID[one.Consumer] != nil {
			one.when = timing{{u.stretch, new(big.Rat), u.time}}
		}
		parts = append(parts, one)
	}
	return parts
}

// unpaidParts are those of the servers that no record pays for, and that are wanted.
func (c *count) unpaidParts(isWanted func(server string) bool) (parts []part) {
	byName := func(a, b unpaidServer) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.why, b.why)) }
	for _, server := range slices.SortedFunc(maps.Keys(c.unpaid), byName) {
		if isWanted(server.name) {
			parts = append(parts, c.timeParts("", c.unpaid[server])...)
		}
	}
	return parts
}

// quantity writes GPU-hours or service units for a line, finely enough for a job of a second.
func quantity(amount *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(amount.FloatString(6), "0"), ".")
}

func hoursOf(time float64) *big.Rat { return new(big.Rat).Quo(exactly(time), big.NewRat(hour, 1)) }

func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

// lineOfHours is a budget's share of some GPU-milliseconds, at some weight for each hour.
func lineOfHours(consumer string, time float64, share, weight *big.Rat) cost.Line {
	borne := times(hoursOf(time), share)
	rough, _ := borne.Float64()
	return cost.Line{
		Consumer: consumer, Share: roundedShare(share), GPUHours: hours(rough * hour),
		Charged: quantity(times(borne, weight)),
	}
}

func (c *count) countHours() error {
	if !slices.ContainsFunc(c.spendings, func(s *spending) bool { return s.unit == cost.GPUHours }) {
		return nil
	}
	parts := c.unpaidParts(func(string) bool { return true })
	for _, a := range c.assets {
		parts = append(parts, c.timeParts(a.ID, c.uses[a])...)
	}
	borne, err := c.borneOf(parts)
	for _, one := range mergedParts(c.forLimits(borne)) {
		for _, s := range c.byConsumer[text.Fold(one.Consumer)] {
			if s.unit != cost.GPUHours {
				continue
			}
			when := c.timeProfile(one.when)
			s.addToPace(one.Consumer, times(hoursOf(one.time), when.within(s.period)), stretch{one.since, forever})
			if share := when.borneBy(s.budget, one.Consumer); share.Sign() != 0 {
				l := lineOfHours(one.Consumer, one.time, share, big.NewRat(1, 1))
				l.ResourceID = one.ResourceID
				c.charges[s].Lines = append(c.charges[s].Lines, l)
			}
		}
	}
	return err
}
