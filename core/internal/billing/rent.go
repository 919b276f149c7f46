package billing

import (
	"cmp"
	"errors"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A rental is what a server of today is rented for, in the currency of a quote.
type rental struct {
	server string
	// perHour is saved only if the server is given up.
	perGPUHour, perHour big.Rat
}

// AddRentals takes the books of today's servers, and the names of those that would be given up.
func (q *Quote) AddRentals(today *Books, papers Papers, givenUp []string, now float64) error {
	t := ledger.Millis(now)
	for _, a := range today.assets {
		servers, _ := a.serversToday()
		isGivenUp := !slices.ContainsFunc(servers, func(name string) bool { return !slices.Contains(givenUp, name) })
		for i, server := range servers {
			r := &rental{server: server}
			for _, l := range a.lines {
				endsWithIt := isGivenUp && i == 0 && !l.isOutright()
				canBeSaved := l.isMetered() || endsWithIt
				if !l.holds(t) || !canBeSaved {
					continue
				}
				factor, err := q.factorFrom(l.Currency, papers, t)
				if err != nil {
					return reason.New(cost.CodeNotPriced, "the rent of %s is not known: %s", server, err).Refusal()
				}
				r.perHour.Add(&r.perHour, times(l.Hourly(), factor))
				if l.isMetered() {
					r.perGPUHour.Add(&r.perGPUHour, times(l.Amount, factor))
				}
			}
			if r.perHour.Sign() > 0 || r.perGPUHour.Sign() > 0 {
				q.rentals = append(q.rentals, r)
			}
		}
	}
	return nil
}

// factorFrom converts an amount to the quote's currency, at the latest rate.
func (q *Quote) factorFrom(currency string, papers Papers, now int64) (*big.Rat, error) {
	if currency == q.currency {
		return big.NewRat(1, 1), nil
	}
	rates, err := papers.exchange()
	today := stretch{now, now + 1}
	if _, factor := (&Query{exchange: rates}).rateIn(today, currency, q.currency); factor != nil {
		return factor, nil
	}
	return nil, cmp.Or(err, errors.New(noRate(currency, q.currency, today)+" in "+cost.RatesPath))
}

// IsRented reports whether a server of today is paid for by the GPU-hour.
func (q *Quote) IsRented(server string) bool {
	return q != nil &&
		slices.ContainsFunc(q.rentals, func(r *rental) bool { return r.server == server && r.perGPUHour.Sign() > 0 })
}

// rentSaved also gives the rented GPU-hours that it is for.
func (q *Quote) rentSaved(gain simulate.Gain) (saved *big.Rat, gpuHours float64) {
	saved = new(big.Rat)
	for _, r := range q.rentals {
		relieved := gain.Relieved[r.server]
		saved = money.Sum(saved, times(&r.perHour, exactly(gain.Hours)), times(&r.perGPUHour, exactly(relieved)))
		gpuHours += relieved
	}
	return saved, gpuHours
}
