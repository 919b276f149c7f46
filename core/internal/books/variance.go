package books

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/bill"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// BillRequest gives some bills, each as it is or as SumBill has added it up.
type BillRequest struct {
	CSV   []blob.Bytes `json:"csv,omitempty" jsonschema:"Files of CSV in FOCUS 1.0 or later"`
	Sums  []bill.Sums  `json:"sums,omitempty" jsonschema:"Or their sums, for files that are too large to send"`
	Month string       `json:"month,omitempty" jsonschema:"Only this billing period, as YYYY-MM"`
}

// charges are in order of month.
func (req BillRequest) charges() ([]bill.Charge, []reason.Reason, error) {
	if _, _, err := (Period{Month: req.Month}).Bounds(0); err != nil {
		return nil, nil, err
	}
	files := slices.Clone(req.Sums)
	for _, content := range req.CSV {
		sums, err := bill.Read(strings.NewReader(text.Repair(content)))
		if err != nil {
			return nil, nil, err
		}
		files = append(files, sums)
	}
	charges, warnings, err := bill.Join(files)
	months := monthsOf(charges)
	switch {
	case err != nil:
	case len(charges) == 0:
		err = reason.Refuse(bill.CodeBadBill, "the bill has a header, but no charge")
	case req.Month != "" && !slices.Contains(months, req.Month):
		err = reason.New(bill.CodeBadBill, "the bill has nothing for %s; its billing periods are %s",
			req.Month, phrase.Some(months)).At("/month").Refusal()
	}
	isLeftOut := func(c bill.Charge) bool { return req.Month != "" && c.Month != req.Month }
	return slices.DeleteFunc(charges, isLeftOut), warnings, err
}

func monthsOf(charges []bill.Charge) (months []string) {
	for _, c := range charges {
		if len(months) == 0 || months[len(months)-1] != c.Month {
			months = append(months, c.Month)
		}
	}
	return months
}

// Variance is some bills, set against the records. What was billed is exact.
type Variance struct {
	Months []string      `json:"months"`
	Totals []BilledTotal `json:"totals"`
	Rows   []BilledRow   `json:"rows"`
	// Unrecorded is largest first.
	Unrecorded []Unrecorded `json:"unrecorded"`
	NotBilled  []NotBilled  `json:"not_billed"`
}

// BilledTotal is all that was billed in one currency, and the part of it that no record claims.
type BilledTotal struct {
	Currency   string `json:"currency"`
	Billed     string `json:"billed"`
	Unrecorded string `json:"unrecorded"`
}

// BilledRow is a resource, over the months in which it was billed.
type BilledRow struct {
	ResourceID string `json:"resource_id"`
	// Planned and Variance are null where its record gives no whole price in this currency.
	Planned  *string `json:"planned"`
	Billed   string  `json:"billed"`
	Variance *string `json:"variance"`
	Currency string  `json:"currency"`
}

// NotBilled is a resource with external_ids that none of the bills names. Planned is null where it is not known.
type NotBilled struct {
	ResourceID string  `json:"resource_id"`
	Planned    *string `json:"planned"`
	Currency   string  `json:"currency,omitempty"`
}

// A Comparison is some bills, with the query for the plan of their months.
type Comparison struct {
	*Query
	charges  []bill.Charge
	warnings []reason.Reason
}

// AskToCompare reads the bills.
func AskToCompare(b *Books, papers Papers, req BillRequest, now float64) (Comparison, error) {
	charges, warnings, err := req.charges()
	if err != nil {
		return Comparison{}, err
	}
	_, end, _ := Period{Month: charges[len(charges)-1].Month}.Bounds(now)
	period := Period{From: charges[0].Month + "-01", To: dayOf(end)}
	q, err := Ask(b, papers, Request{Period: period, By: []string{"month"}}, now)
	return Comparison{q, charges, warnings}, err
}

// Compare takes a ledger that was read with the query's Meter.
func (c Comparison) Compare(state ledger.State) (Variance, []reason.Reason) {
	p := c.price(state)
	live, _ := p.live() // only a rollup can fail
	plan := planOf(p.settled(live))

	claims := c.claims()
	all, unclaimed := money.Sums[string]{}, money.Sums[string]{}
	claimed := map[*asset][]bill.Charge{}
	var strays []bill.Charge
	for _, charge := range c.charges {
		all.Add(charge.Currency, charge.Amount())
		if a := claims.of(charge); a != nil {
			claimed[a] = append(claimed[a], charge)
		} else {
			strays = append(strays, charge)
			unclaimed.Add(charge.Currency, charge.Amount())
		}
	}

	v := Variance{Months: monthsOf(c.charges), Rows: []BilledRow{}, NotBilled: []NotBilled{}}
	v.Unrecorded = c.unrecorded(strays)
	for _, currency := range slices.Sorted(maps.Keys(all)) {
		rest := cmp.Or(unclaimed[currency], new(big.Rat))
		v.Totals = append(v.Totals,
			BilledTotal{currency, money.Exact(all[currency], currency), money.Exact(rest, currency)})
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
		if monthOf(l.from) <= months[len(months)-1] && (l.to == forever || monthOf(l.to-1) >= months[0]) {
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

func (p plan) billedRows(a *asset, charges []bill.Charge) (rows []BilledRow) {
	billed, planned := money.Sums[string]{}, p.of(a, monthsOf(charges))
	for _, c := range charges {
		billed.Add(c.Currency, c.Amount())
	}
	for _, currency := range slices.Sorted(maps.Keys(billed)) {
		row := BilledRow{ResourceID: a.ID, Billed: money.Exact(billed[currency], currency), Currency: currency}
		if price := planned[currency]; price != nil {
			row.Planned = new(money.Exact(price, currency))
			row.Variance = new(money.Exact(new(big.Rat).Sub(billed[currency], price), currency))
		}
		rows = append(rows, row)
	}
	return rows
}

func (p plan) notBilled(a *asset, months []string) (rows []NotBilled) {
	planned := p.of(a, months)
	if planned == nil {
		return []NotBilled{{ResourceID: a.ID}}
	}
	for _, price := range amounts(planned) {
		rows = append(rows, NotBilled{a.ID, &price.Amount, price.Currency})
	}
	return rows
}

// SavedBills is the files to write, all or none. The core writes nothing.
type SavedBills struct {
	Files []inventory.File `json:"files"`
	// Unchanged are the months that had these sums already.
	Unchanged []string `json:"unchanged"`
}

// SaveBills adds some bills' monthly sums to those in the data folder.
func SaveBills(papers Papers, req BillRequest) (SavedBills, []reason.Reason, error) {
	out := SavedBills{[]inventory.File{}, []string{}}
	charges, _, err := req.charges()
	if err != nil {
		return out, nil, err
	}
	var warnings []reason.Reason
	for _, month := range monthsOf(charges) {
		saved, err := papers.bill(month)
		if err != nil {
			return out, nil, err
		}
		fresh := slices.DeleteFunc(slices.Clone(charges), func(c bill.Charge) bool { return c.Month != month })
		next, restated := bill.Update(saved, fresh)
		warnings = append(warnings, restated...)
		if slices.Equal(saved, next) {
			out.Unchanged = append(out.Unchanged, month)
			continue
		}
		file, err := paperOf(billPath(month), jsondoc.From(savedBill{heading{paperVersion, month}, next}))
		if err != nil {
			return out, nil, err
		}
		out.Files = append(out.Files, file)
	}
	return out, warnings, nil
}
