package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/reason"
)

// A closedMonth is closed/MONTH.json.
type closedMonth struct {
	paperHeader
	ClosedAt string `json:"closed_at"`
	ClosedBy string `json:"closed_by,omitempty"`
	keptFigures
	// Actual and Bills are there if a bill had been saved by then.
	Actual *keptFigures     `json:"actual,omitempty"`
	Bills  []cost.BillTotal `json:"bills,omitempty"`
	// Rates are those that held for its currencies on its last day.
	Rates []cost.Rate `json:"rates,omitempty"`
	// Explained and Budgets are for statements. A month that release 0.2.0 closed has neither.
	Explained *explanation `json:"explained,omitempty"`
	Budgets   []keptBudget `json:"budgets,omitempty"`
}

func (m *closedMonth) billsAsCharges() (charges []bill.Charge) {
	for _, total := range m.Bills {
		charges = append(charges, chargeOfTotal(total, m.Month))
	}
	return charges
}

type keptFigures struct {
	Totals []cost.Total `json:"totals"`
	Rows   []keptRow    `json:"rows"`
	// RolledUp is left out where it is the same as Rows.
	RolledUp []keptRow      `json:"rolled_up,omitempty"`
	Unknown  []cost.Unknown `json:"unknown,omitempty"`
}

func (f *keptFigures) rolledUp() []keptRow {
	if f.RolledUp == nil {
		return f.Rows
	}
	return f.RolledUp
}

// A keptRow is a part.
type keptRow struct {
	cost.Keys
	GPUHours float64 `json:"gpu_hours,omitempty"`
	Amount   string  `json:"amount"`
	Currency string  `json:"currency"`
	Nature   nature  `json:"nature,omitempty"`
}

func keep(parts []part) []keptRow {
	rows := []keptRow{}
	for _, p := range mergedParts(parts) {
		rows = append(rows, keptRow{p.Keys, hours(p.time), amount(p.units, p.currency), p.currency, p.nature})
	}
	return rows
}

// partsIn gives nil units for an amount that cannot be read.
func partsIn(month string, rows []keptRow) (parts []part) {
	for _, row := range rows {
		p := part{
			Keys: row.Keys, month: month, currency: row.Currency, nature: row.Nature,
			time: float64(row.GPUHours * hour), isClosed: true,
		}
		decimals, isCurrency := money.Decimals(row.Currency)
		if value := money.ParseSigned(row.Amount); value != nil && isCurrency {
			p.units = money.Round(value, decimals)
		}
		parts = append(parts, p)
	}
	return parts
}

func (f *keptFigures) check() error {
	if f == nil {
		return nil
	}
	for i, rows := range [...][]keptRow{f.Rows, f.RolledUp} {
		parts := partsIn("", rows)
		if slices.ContainsFunc(parts, func(p part) bool { return p.units == nil || p.time < 0 || p.time > 1e20 }) {
			return reason.Refuse(reason.InvalidField, "a row's amount, currency or hours are not valid")
		}
		isSame := func(a, b cost.Total) bool { return a.Amount == b.Amount && a.Currency == b.Currency }
		mustAddUp := i == 0 || rows != nil
		if mustAddUp && !slices.EqualFunc(totalsOf(costsAmong(parts)), f.Totals, isSame) {
			return reason.Refuse(reason.InvalidField, "its rows do not add up to its totals")
		}
	}
	return nil
}

func (p Papers) closed(month string) (*closedMonth, error) {
	m := &closedMonth{}
	err := cmp.Or(p.read(closedPath(month), m), m.paperHeader.check(month), m.keptFigures.check(), m.Actual.check(),
		bill.Check(m.billsAsCharges()), checkRates(m.Rates))
	for _, kept := range m.Budgets {
		err = cmp.Or(err, kept.check())
	}
	return m, badPaper(closedPath(month), err, "restore it from git, or reopen the month and close it again")
}

// kept is the figures that a month was closed at. It is nil if the month is open.
// Where it was closed with no bill, an actual view has only the resources that stay at their price.
func (q *Query) kept(month string, v view) *keptFigures {
	switch m := q.closed[month]; {
	case m == nil:
		return nil
	case !v.isActual:
		return &m.keptFigures
	case m.Actual != nil:
		return m.Actual
	default:
		isForBills := func(row keptRow) bool { return q.goesByBills(row.ResourceID) }
		return &keptFigures{
			Rows:     slices.DeleteFunc(slices.Clone(m.Rows), isForBills),
			RolledUp: slices.DeleteFunc(slices.Clone(m.RolledUp), isForBills),
			Unknown: slices.DeleteFunc(slices.Clone(m.Unknown), func(u cost.Unknown) bool {
				return q.goesByBills(u.ResourceID)
			}),
		}
	}
}

func (b *Books) goesByBills(resourceID string) bool {
	a := b.byID[resourceID]
	if a == nil {
		return resourceID == unrecorded
	}
	return len(a.ExternalIDs()) > 0
}

// awaitsBills reports whether a view's month was closed without the bills that the view asks for.
func (q *Query) awaitsBills(month string, v view) bool {
	return v.isActual && q.closed[month] != nil && q.closed[month].Actual == nil
}

// isSettled reports whether a closed month has a figure in the place of a live part.
func (q *Query) isSettled(p part, v view) bool {
	isBilledSince := q.awaitsBills(p.month, v) && q.goesByBills(p.ResourceID)
	return q.closed[p.month] != nil && !isBilledSince
}

func (q *Query) closedMonths() (months []string) {
	for _, s := range q.months {
		if month := monthOf(s.from); q.closed[month] != nil {
			months = append(months, month)
		}
	}
	return months
}

// settled puts the figures of the closed months in the place of the live ones.
func (q *Query) settled(live figures, v view) figures {
	closed := q.closedMonths()
	if closed == nil {
		return live
	}
	isClosed := func(p part) bool { return q.isSettled(p, v) }
	f := figures{parts: slices.DeleteFunc(slices.Clone(live.parts), isClosed)}
	if len(closed) < len(q.months) {
		f.unknown = slices.Clone(live.unknown)
	} else if slices.ContainsFunc(closed, func(month string) bool { return q.awaitsBills(month, v) }) {
		isSettled := func(u cost.Unknown) bool { return !q.goesByBills(u.ResourceID) }
		f.unknown = slices.DeleteFunc(slices.Clone(live.unknown), isSettled)
	}
	isListed := map[[3]string]bool{}
	for _, u := range f.unknown {
		isListed[[3]string{u.ResourceID, u.Server, u.Reason}] = true
	}
	for _, month := range closed {
		kept := q.kept(month, v)
		rows := kept.Rows
		if v.isRolledUp {
			rows = kept.rolledUp()
		}
		f.parts = append(f.parts, partsIn(month, rows)...)
		for _, u := range kept.Unknown {
			if !isListed[[3]string{u.ResourceID, u.Server, u.Reason}] {
				f.unknown = append(f.unknown, u)
			}
		}
	}
	return f
}

// drift compares by resource and consumer, and by any other key that the report goes by.
func (q *Query) drift(settled, live []part, v view) []cost.Drift {
	by := slices.Concat([]string{"month"}, defaultCostKeys, keysOfCost(q.req))
	isOpen := func(p part) bool { return !q.isSettled(p, v) }
	settled, live = without(settled, isOpen), without(live, isOpen)
	today := map[cost.Row]*big.Int{}
	for group, s := range groups(live, by) {
		today[group] = new(big.Int).Set(&s.units)
	}
	drift := []cost.Drift{}
	for group, both := range groups(slices.Concat(settled, live), by) {
		now := cmp.Or(today[group], new(big.Int))
		then := new(big.Int).Sub(&both.units, now)
		if change := new(big.Int).Sub(now, then); change.Sign() != 0 {
			drift = append(drift, cost.Drift{
				Month: group.Month, Keys: group.Keys, Currency: group.Currency,
				ClosedAmount: amount(then, group.Currency), TodayAmount: amount(now, group.Currency),
				Change: amount(change, group.Currency),
			})
		}
	}
	return drift
}
