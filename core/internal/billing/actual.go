package billing

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// unrecorded stands for the resource of a bill's charge that no record claims.
const unrecorded = "(unrecorded)"

func unrecordedAsset(provider string) *asset {
	return &asset{Resource: inventory.Resource{ID: unrecorded, Kind: unknownKey, Provider: provider}}
}

// A savedBill is bills/MONTH.json.
type savedBill struct {
	paperHeader
	bill.Saved
}

// bill reads a month's saved bill. It is empty if there is none.
func (p Papers) bill(month string) (bill.Saved, error) {
	if !p.has(billPath(month)) {
		return bill.Saved{}, nil
	}
	var saved savedBill
	err := cmp.Or(p.read(billPath(month), &saved), saved.check(month), bill.Check(saved.Charges))
	return saved.Saved, badPaper(billPath(month), err, "restore it from git, or delete it and save the bills again")
}

// addBilled adds the saved bills, in the place of the prices of every resource that has external_ids.
func (p *pricing) addBilled(f *figures) {
	claims, unbilled := p.claims(), map[*asset][]string{}
	for _, s := range p.months {
		month := monthOf(s.from)
		parts, isBilled := p.billedIn(s, p.billed[month], claims)
		f.parts = append(f.parts, parts...)
		for _, a := range p.assets {
			if !isBilled[a.ID] && len(a.ExternalIDs()) > 0 && p.isExpected(a, s) {
				unbilled[a] = append(unbilled[a], month)
			}
		}
		hasKeptBills := p.closed[month] != nil && p.closed[month].Actual != nil
		if p.billed[month] == nil && !hasKeptBills && len(p.warnings) < 12 {
			p.warnings = append(p.warnings, reason.New(bill.CodeBillWarning, "no bill is saved for %s", month).
				WithHint("save one with `berth cost bill FILE --save`"))
		}
	}
	for _, a := range p.assets {
		if months := unbilled[a]; months != nil {
			why := "no saved bill names it in " + phrase.Some(months)
			f.unknown = append(f.unknown, cost.Unknown{ResourceID: a.ID, Reason: why})
		}
	}
	p.warnings = append(p.warnings, claims.warnings()...)
}

// isExpected reports whether an asset should be on a bill for some time.
func (p *pricing) isExpected(a *asset, s stretch) bool {
	if a.lines == nil {
		return a.Status == inventory.Active || a.Status == inventory.Retiring
	}
	return p.isCharged(a) && slices.ContainsFunc(a.lines, func(l line) bool { return l.overlaps(s) })
}

// billedIn rounds a month's effective cost once in each currency, and splits each resource's among its consumers.
func (p *pricing) billedIn(month stretch, charges []bill.Charge, claims claims) (_ []part, isBilled map[string]bool) {
	var parts []part
	// A payee is a resource, or else the provider of what is unrecorded.
	type payee struct{ id, provider string }
	sums, isBilled := map[string]money.Sums[payee]{}, map[string]bool{}
	since := map[payee]int64{}
	for _, c := range charges {
		who := payee{provider: c.Provider}
		if a := claims.of(c); a != nil {
			who, isBilled[a.ID] = payee{id: a.ID}, true
		}
		if sums[c.Currency] == nil {
			sums[c.Currency] = money.Sums[payee]{}
		}
		cost, start := c.EffectiveCost(), min(max(month.from, c.Start().UnixMilli()), month.to-1)
		sums[c.Currency].Add(who, cost)
		earlier, hasOne := since[who]
		isEarliest := !hasOne || start < earlier
		if cost.Sign() != 0 && isEarliest {
			since[who] = start
		}
	}
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		decimals, _ := money.Decimals(currency)
		payees := slices.Collect(maps.Keys(sums[currency]))
		slices.SortStableFunc(payees, func(a, b payee) int {
			return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.provider, b.provider))
		})
		var exact []*big.Rat
		for _, who := range payees {
			exact = append(exact, money.Scale(sums[currency][who], decimals))
		}
		for i, units := range money.Apportion(exact) {
			a := cmp.Or(p.byID[payees[i].id], unrecordedAsset(payees[i].provider))
			for _, one := range split(a, p.portions(a, month), month, units) {
				one.currency, one.since = currency, max(one.since, since[payees[i]])
				parts = append(parts, one)
			}
		}
	}
	return parts, isBilled
}

func (p *pricing) atPrice(costs []part) (ids []string) {
	for _, row := range groupedRows(costs, []string{"resource_id"}) {
		if a := p.byID[row.ResourceID]; a != nil && len(a.ExternalIDs()) == 0 {
			ids = append(ids, a.ID)
		}
	}
	return slices.Compact(ids)
}

func totalsOfBills(charges []bill.Charge) (totals []cost.BillTotal) {
	billed, effective := money.Sums[string]{}, money.Sums[string]{}
	for _, c := range charges {
		billed.Add(c.Currency, c.BilledCost())
		effective.Add(c.Currency, c.EffectiveCost())
	}
	for _, currency := range slices.Sorted(maps.Keys(billed)) {
		gap := new(big.Rat).Sub(billed[currency], effective[currency])
		totals = append(totals, cost.BillTotal{
			Currency: currency, Billed: money.Exact(billed[currency], currency),
			Effective: money.Exact(effective[currency], currency), Gap: money.Exact(gap, currency),
		})
	}
	return totals
}

func chargeOfTotal(t cost.BillTotal, month string) bill.Charge {
	return bill.Charge{
		Subject:   bill.Subject{Month: month, Currency: t.Currency},
		Billed:    t.Billed,
		Effective: t.Effective,
	}
}

// billTotals takes a month's bills as it was closed with them, if it was.
func (q *Query) billTotals() []cost.BillTotal {
	var charges []bill.Charge
	for _, s := range q.months {
		month := monthOf(s.from)
		if closed := q.closed[month]; closed != nil && closed.Bills != nil {
			charges = append(charges, closed.billsAsCharges()...)
		} else {
			charges = append(charges, q.billed[month]...)
		}
	}
	return totalsOfBills(charges)
}
