package books

import (
	"math/big"
	"slices"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/use"
)

// GPUHourCost is what a GPU-hour on a resource really cost, with its idle time and all.
type GPUHourCost struct {
	ResourceID     string  `json:"resource_id"`
	Currency       string  `json:"currency"`
	BookedGPUHours float64 `json:"booked_gpu_hours"`
	PerBookedHour  string  `json:"per_booked_gpu_hour"`
	// ObservedGPUHours are those of the booked that snapshots saw. Without any, the fields below are null.
	ObservedGPUHours float64  `json:"observed_gpu_hours"`
	SeenIdleGPUHours *float64 `json:"seen_idle_gpu_hours"`
	// SeenIdleAmount is what consumers were charged for those hours.
	SeenIdleAmount *string `json:"seen_idle_amount"`
	// PerUsedHour does not count those hours as used. It is also null if there were no others.
	PerUsedHour *string `json:"per_used_gpu_hour"`
}

// gpuHourCosts are of the resources that were booked, and have a part among those asked for.
func (p *pricing) gpuHourCosts(all, asked []part) (costs []GPUHourCost) {
	by := []string{"resource_id"}
	whole := sumsBy(slices.DeleteFunc(slices.Clone(all), func(one part) bool { return one.Consumer == future }), by)
	for _, group := range inOrder(sumsBy(asked, by), by) {
		var booked float64
		var seen use.Seen
		for _, u := range p.uses[p.byID[group.ResourceID]] {
			booked += u.Time
			seen = seen.Plus(use.Seen{Time: u.Observed, Idle: u.Idle})
		}
		if booked > 0 && whole[group] != nil {
			costs = append(costs, gpuHourCost(group, whole[group], booked, seen))
		}
	}
	return costs
}

// gpuHourCost takes its times in GPU-milliseconds.
func gpuHourCost(group Row, s *sum, booked float64, seen use.Seen) GPUHourCost {
	perHour := func(time float64) string {
		price := money.Value(&s.units, group.Currency)
		price.Mul(price, big.NewRat(hour, 1))
		return finePrice(price.Quo(price, exactly(time)), group.Currency)
	}
	c := GPUHourCost{
		ResourceID: group.ResourceID, Currency: group.Currency,
		BookedGPUHours: hours(booked), PerBookedHour: perHour(booked), ObservedGPUHours: hours(seen.Time),
	}
	if seen.Time == 0 {
		return c
	}
	wasted := money.Value(&s.bookedUnits, group.Currency)
	wasted.Mul(wasted, exactly(seen.Idle/booked))
	c.SeenIdleGPUHours, c.SeenIdleAmount = new(hours(seen.Idle)), new(money.Text(wasted, group.Currency))
	if booked > seen.Idle {
		c.PerUsedHour = new(perHour(booked - seen.Idle))
	}
	return c
}
