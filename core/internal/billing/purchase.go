package billing

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// ReadRent reads the price of a rented GPU-hour, such as 2.50 or 2.50 EUR.
func ReadRent(rent string) (cost.Price, error) {
	number, currency, _ := strings.Cut(strings.TrimSpace(rent), " ")
	_, isAmount := money.Parse(number)
	_, isCurrency := money.Decimals(cmp.Or(currency, "EUR"))
	isPrice := isAmount && isCurrency
	if rent != "" && !isPrice {
		return cost.Price{}, invalid("rent", "must be the price of a GPU-hour, such as 2.50 or 2.50 EUR").Refusal()
	}
	return cost.Price{Amount: number, Currency: currency}, nil
}

// A Quote is what some servers would cost, in one currency.
type Quote struct {
	servers, resourceIDs []string
	gpus                 int
	currency             string
	perHour, perGPUHour  big.Rat
	// rent is nil if none was given.
	rent *big.Rat
	// rentals are of the servers that the lab rents today.
	rentals []*rental
}

// QuoteOf takes books whose servers are to be added to those of today. A record that pays for one of today's
// says nothing of what more would cost.
func QuoteOf(b *Books, today []placement.Server, rent cost.Price, now float64) (*Quote, error) {
	q := &Quote{currency: rent.Currency}
	q.rent, _ = money.Parse(rent.Amount)
	for _, e := range b.eras {
		q.servers, q.gpus = append(q.servers, e.server.Name), q.gpus+e.gpus
		var problem string
		switch {
		case e.payer == nil:
			problem = unpaidIn(e.server.Name, e).why
		case slices.ContainsFunc(today, func(s placement.Server) bool { return s.ResourceID == e.payer.ID }):
			problem = e.payer.ID + " pays for a server that is there already"
		case !slices.Contains(q.resourceIDs, e.payer.ID):
			q.resourceIDs = append(q.resourceIDs, e.payer.ID)
			problem = q.add(e.payer, ledger.Millis(now))
		}
		if problem != "" {
			return nil, reason.New(cost.CodeNotPriced, "the cost of %s is not known: %s", e.server.Name, problem).
				WithHint("give it the resource_id of a priced record of its own, which may be proposed").Refusal()
		}
	}
	return q, nil
}

// Servers are their names.
func (q *Quote) Servers() []string { return q.servers }

// add takes the lines that run now, or else at the first start to come. It returns why it cannot, or "".
func (q *Quote) add(a *asset, now int64) (problem string) {
	at := int64(forever)
	for _, l := range a.lines {
		if l.to > now {
			at = min(at, max(now, l.from))
		}
	}
	if at == forever {
		return a.ID + " has no cost line for today or later"
	}
	for _, l := range a.lines {
		if !l.holds(at) {
			continue
		}
		q.currency = cmp.Or(q.currency, l.Currency)
		if l.Currency != q.currency {
			return "the prices are in both " + q.currency + " and " + l.Currency
		}
		q.perHour.Add(&q.perHour, l.Hourly())
		if l.isMetered() {
			q.perGPUHour.Add(&q.perGPUHour, l.Amount)
		}
	}
	return ""
}

// Against sets the quote against what its servers gained.
func (q *Quote) Against(gain simulate.Gain) *cost.Purchase {
	total := money.Sum(times(&q.perHour, exactly(gain.Hours)), times(&q.perGPUHour, exactly(gain.GPUHours)))
	p := &cost.Purchase{
		ResourceIDs: q.resourceIDs, Hours: thousandths(gain.Hours),
		Cost: money.Text(total, q.currency), Currency: q.currency,
		GPUHours: thousandths(gain.GPUHours), SavedWaitHours: thousandths(gain.SavedHours), MoreJobs: gain.MoreJobs,
	}
	if capacity := float64(q.gpus) * gain.Hours; capacity > 0 {
		p.Use = thousandths(gain.GPUHours / capacity)
	}
	saved, rentedGPUHours := q.rentSaved(gain)
	net := new(big.Rat).Sub(total, saved)
	if q.rentals != nil {
		p.RentSaved, p.NetCost = money.Text(saved, q.currency), money.Text(net, q.currency)
	}
	if p.SavedWaitHours > 0 {
		if net.Sign() < 0 {
			net.SetInt64(0)
		}
		p.CostPerSavedHour = new(finePrice(net.Quo(net, exactly(gain.SavedHours)), q.currency))
	}
	q.compareWithRenting(p, gain.GPUHours, saved, rentedGPUHours)
	return p
}

func thousandths(f float64) float64 { return math.Round(f*1000) / 1000 }

// compareWithRenting prices the hours that were rented anyway at what they cost, and the rest at the given rent.
// Where none is given, the lab's own rent stands for it.
func (q *Quote) compareWithRenting(p *cost.Purchase, gpuHours float64, saved *big.Rat, rentedGPUHours float64) {
	rent := q.rent
	if rent == nil && rentedGPUHours > 0 {
		rent = new(big.Rat).Quo(saved, exactly(rentedGPUHours))
	}
	if rent == nil {
		return
	}
	renting := money.Sum(saved, times(rent, exactly(max(0, gpuHours-rentedGPUHours))))
	p.RentCost = money.Text(renting, q.currency)
	if gpuHours > 0 {
		rent = renting.Quo(renting, exactly(gpuHours))
	}
	if margin := times(new(big.Rat).Sub(rent, &q.perGPUHour), big.NewRat(int64(q.gpus), 1)); margin.Sign() > 0 {
		use, _ := margin.Quo(&q.perHour, margin).Float64()
		p.BreakEvenUse = new(thousandths(use))
	}
}
