package billing

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// CodeNotPriced is of added servers whose cost is not known.
const CodeNotPriced reason.Code = "not_priced"

// Purchase sets what some added servers would have saved against what they would have cost.
type Purchase struct {
	ResourceIDs []string `json:"resource_ids"`
	// Hours is the time that the demand took, and Cost is the servers' for that time.
	Hours    float64 `json:"hours"`
	Cost     string  `json:"cost"`
	Currency string  `json:"currency"`
	// GPUHours ran on them, and Use is that part of what they could have run.
	GPUHours float64 `json:"gpu_hours"`
	Use      float64 `json:"use"`
	// SavedWaitHours is over all the jobs that could run without them too. MoreJobs could not.
	SavedWaitHours   float64 `json:"saved_wait_hours"`
	MoreJobs         int     `json:"more_jobs"`
	CostPerSavedHour *string `json:"cost_per_saved_hour"`
	// RentCost is that of renting the same GPU-hours. BreakEvenUse is the Use above which buying is cheaper,
	// and is left out if it never is.
	RentCost     string   `json:"rent_cost,omitempty"`
	BreakEvenUse *float64 `json:"break_even_use,omitempty"`
}

// ReadRent reads the price of a rented GPU-hour, such as 2.50 or 2.50 EUR.
func ReadRent(rent string) (placement.Price, error) {
	number, currency, _ := strings.Cut(strings.TrimSpace(rent), " ")
	_, isAmount := money.Parse(number)
	_, isCurrency := money.Decimals(cmp.Or(currency, "EUR"))
	if rent != "" && (!isAmount || !isCurrency) {
		return placement.Price{}, invalid("rent", "must be the price of a GPU-hour, such as 2.50 or 2.50 EUR").Refusal()
	}
	return placement.Price{Amount: number, Currency: currency}, nil
}

// A Quote is what some servers would cost, in one currency. The nil Quote is of no server.
type Quote struct {
	servers, resourceIDs []string
	gpus                 int
	currency             string
	perHour, perGPUHour  big.Rat
	// rent is nil if none was given.
	rent *big.Rat
}

// QuoteOf takes books whose servers are to be added to those of today. A record that pays for one of today's
// says nothing of what more would cost.
func QuoteOf(b *Books, today []placement.Server, rent placement.Price, now float64) (*Quote, error) {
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
			return nil, reason.New(CodeNotPriced, "the cost of %s is not known: %s", e.server.Name, problem).
				WithHint("give it the resource_id of a priced record of its own, which may be proposed").Refusal()
		}
	}
	return q, nil
}

// Servers are their names.
func (q *Quote) Servers() []string {
	if q == nil {
		return nil
	}
	return q.servers
}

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
func (q *Quote) Against(gain simulate.Gain) *Purchase {
	if q == nil {
		return nil
	}
	times := func(price *big.Rat, n float64) *big.Rat { return new(big.Rat).Mul(price, exactly(n)) }
	rounded := func(f float64) float64 { return math.Round(f*1000) / 1000 }
	cost := money.Sum(times(&q.perHour, gain.Hours), times(&q.perGPUHour, gain.GPUHours))
	p := &Purchase{
		ResourceIDs: q.resourceIDs, Hours: rounded(gain.Hours), Cost: money.Text(cost, q.currency),
		Currency: q.currency,
		GPUHours: rounded(gain.GPUHours), SavedWaitHours: rounded(gain.SavedHours), MoreJobs: gain.MoreJobs,
	}
	if capacity := float64(q.gpus) * gain.Hours; capacity > 0 {
		p.Use = rounded(gain.GPUHours / capacity)
	}
	if p.SavedWaitHours > 0 {
		p.CostPerSavedHour = new(finePrice(cost.Quo(cost, exactly(gain.SavedHours)), q.currency))
	}
	if q.rent == nil {
		return p
	}
	p.RentCost = money.Text(times(q.rent, gain.GPUHours), q.currency)
	if margin := times(new(big.Rat).Sub(q.rent, &q.perGPUHour), float64(q.gpus)); margin.Sign() > 0 {
		use, _ := margin.Quo(&q.perHour, margin).Float64()
		p.BreakEvenUse = new(rounded(use))
	}
	return p
}
