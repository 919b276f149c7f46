package billing

import (
	"math/big"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/use"
)

// gpuHourCosts are of the resources that were booked, and have a part among those asked for.
func (p *pricing) gpuHourCosts(all, asked []part) (costs []cost.GPUHourCost) {
	isAsked := map[[2]string]bool{}
	for i := range asked {
		if one := &asked[i]; i == 0 || one.ResourceID != asked[i-1].ResourceID || one.currency != asked[i-1].currency {
			isAsked[[...]string{one.ResourceID, one.currency}] = true
		}
	}
	past := all
	if p.req.Forecast {
		past = without(all, func(one part) bool { return one.Consumer == future })
	}
	for group, s := range groups(past, []string{"resource_id"}) {
		a := p.byID[group.ResourceID]
		if booked := timeOf(p.uses[a]); booked > 0 && isAsked[[...]string{group.ResourceID, group.Currency}] {
			costs = append(costs, gpuHourCost(group, s, booked, p.seen[a]))
		}
	}
	return costs
}

// gpuHourCost takes its times in GPU-milliseconds.
func gpuHourCost(group cost.Row, s *sum, booked float64, seen use.Seen) cost.GPUHourCost {
	perHour := func(time float64) string {
		price := money.Value(&s.units, group.Currency)
		price.Mul(price, big.NewRat(hour, 1))
		return finePrice(price.Quo(price, exactly(time)), group.Currency)
	}
	c := cost.GPUHourCost{
		ResourceID: group.ResourceID, Currency: group.Currency,
		BookedGPUHours: hours(booked), PerBookedHour: perHour(booked), ObservedGPUHours: hours(seen.Time),
	}
	if seen.Time == 0 {
		return c
	}
	bookedUnits := new(big.Int).Sub(&s.units, &s.idleUnits)
	wasted := money.Value(bookedUnits.Sub(bookedUnits, &s.unusedUnits), group.Currency)
	wasted.Mul(wasted, exactly(seen.Idle/booked))
	c.SeenIdleGPUHours, c.SeenIdleAmount = new(hours(seen.Idle)), new(money.Text(wasted, group.Currency))
	if booked > seen.Idle {
		c.PerUsedHour = new(perHour(booked - seen.Idle))
	}
	return c
}
