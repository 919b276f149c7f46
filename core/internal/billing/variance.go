package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

func monthsOf(charges []bill.Charge) (months []string) {
	for _, c := range charges {
		if len(months) == 0 || months[len(months)-1] != c.Month {
			months = append(months, c.Month)
		}
	}
	return months
}

// A Comparison is some bills, with the query for the plan of their months.
type Comparison struct {
	*Query
	charges  []bill.Charge
	warnings []reason.Reason
}

// AskToCompare reads the bills.
func AskToCompare(b *Books, papers Papers, req cost.BillRequest, now float64) (Comparison, error) {
	charges, warnings, err := chargesOf(req)
	if err != nil {
		return Comparison{}, err
	}
	_, end, _ := Bounds(cost.Period{Month: charges[len(charges)-1].Month}, now)
	period := cost.Period{From: charges[0].Month + "-01", To: dayOf(end)}
	q, err := Ask(b, papers, cost.Request{Period: period, By: []string{"month"}}, now)
	return Comparison{q, charges, warnings}, err
}

// Compare takes a ledger that was read with the query's Meter.
func (c Comparison) Compare(state ledger.State) (cost.Variance, []reason.Reason) {
	p := c.price(state)
	plan := planOf(p.settled(p.live(false), view{}))

	claims := c.claims()
	unclaimed := money.Sums[string]{}
	claimed := map[*asset][]bill.Charge{}
	var strays []bill.Charge
	for _, charge := range c.charges {
		if a := claims.of(charge); a != nil {
			claimed[a] = append(claimed[a], charge)
		} else {
			strays = append(strays, charge)
			unclaimed.Add(charge.Currency, charge.BilledCost())
		}
	}

	v := cost.Variance{Months: monthsOf(c.charges), Rows: []cost.BilledRow{}, NotBilled: []cost.NotBilled{}}
	v.Unrecorded = c.unrecorded(strays)
	for _, total := range totalsOfBills(c.charges) {
		rest := cmp.Or(unclaimed[total.Currency], new(big.Rat))
		v.Totals = append(v.Totals, cost.BilledTotal{BillTotal: total, Unrecorded: money.Exact(rest, total.Currency)})
	}
	for _, a := range c.assets {
		if claimed[a] != nil {
			v.Rows = append(v.Rows, plan.billedRows(a, claimed[a])...)
		} else if len(a.ExternalIDs()) > 0 && p.isExpected(a, c.period) {
			v.NotBilled = append(v.NotBilled, plan.notBilled(a, v.Months)...)
		}
	}
	return v, append(c.warnings, claims.warnings()...)
}

// A plan is what the records say that each resource costs in each month.
type plan struct {
	parts     map[string][]part
	isUnknown map[string]bool
}

func planOf(f figures) plan {
	p := plan{map[string][]part{}, map[string]bool{}}
	for _, one := range f.parts {
		// A bill shows money when it is paid, and not as it is spread.
		if one.nature != prepaid {
			p.parts[one.ResourceID] = append(p.parts[one.ResourceID], one)
		}
	}
	for _, u := range f.unknown {
		p.isUnknown[u.ResourceID] = true
	}
	return p
}

// of is by currency, and nil if some of it is not known.
func (p plan) of(a *asset, months []string) money.Sums[string] {
	if p.isUnknown[a.ID] {
		return nil
	}
	sums := money.Sums[string]{}
	for _, l := range a.lines {
		lastsUntilThen := l.to == forever || monthOf(l.to-1) >= months[0]
		if monthOf(l.from) <= months[len(months)-1] && lastsUntilThen {
			sums.Add(l.Currency, new(big.Rat))
		}
	}
	for _, one := range p.parts[a.ID] {
		if slices.Contains(months, one.month) {
			sums.Add(one.currency, one.value())
		}
	}
	return sums
}

func (p plan) billedRows(a *asset, charges []bill.Charge) (rows []cost.BilledRow) {
	planned := p.of(a, monthsOf(charges))
	for _, total := range totalsOfBills(charges) {
		row := cost.BilledRow{
			ResourceID: a.ID, Billed: total.Billed, Effective: total.Effective, Currency: total.Currency,
		}
		if price := planned[row.Currency]; price != nil {
			billed, _ := new(big.Rat).SetString(row.Billed)
			row.Planned = new(money.Exact(price, row.Currency))
			row.Variance = new(money.Exact(billed.Sub(billed, price), row.Currency))
		}
		rows = append(rows, row)
	}
	return rows
}

func (p plan) notBilled(a *asset, months []string) (rows []cost.NotBilled) {
	planned := p.of(a, months)
	if planned == nil {
		return []cost.NotBilled{{ResourceID: a.ID}}
	}
	for _, price := range amounts(planned) {
		rows = append(rows, cost.NotBilled{ResourceID: a.ID, Planned: &price.Amount, Currency: price.Currency})
	}
	return rows
}
