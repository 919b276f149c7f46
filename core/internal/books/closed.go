package books

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Why a month cannot be closed or reopened.
const (
	CodeMonthNotOver reason.Code = "month_not_over"
	CodeMonthClosed  reason.Code = "month_closed"
	CodeMonthOpen    reason.Code = "month_not_closed"
	// CodeUnknownCost warns that a month is closed without some of its cost.
	CodeUnknownCost reason.Code = "cost_unknown"
)

// A closedMonth is closed/MONTH.json.
type closedMonth struct {
	heading
	ClosedAt string `json:"closed_at"`
	ClosedBy string `json:"closed_by,omitempty"`
	keptFigures
	// Actual is there if a bill had been saved by then.
	Actual *keptFigures `json:"actual,omitempty"`
}

type keptFigures struct {
	Totals []Total   `json:"totals"`
	Rows   []keptRow `json:"rows"`
	// RolledUp is left out where it is the same as Rows.
	RolledUp []keptRow `json:"rolled_up,omitempty"`
	Unknown  []Unknown `json:"unknown,omitempty"`
}

// A keptRow is a part.
type keptRow struct {
	Keys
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
		isSame := func(a, b Total) bool { return a.Amount == b.Amount && a.Currency == b.Currency }
		if (i == 0 || rows != nil) && !slices.EqualFunc(totalsOf(costsAmong(parts)), f.Totals, isSame) {
			return reason.Refuse(reason.InvalidField, "its rows do not add up to its totals")
		}
	}
	return nil
}

func (p Papers) closed(month string) (*closedMonth, error) {
	m := &closedMonth{}
	err := cmp.Or(p.read(closedPath(month), m), m.heading.check(month), m.keptFigures.check(), m.Actual.check())
	return m, badPaper(closedPath(month), err, "restore it from git, or reopen the month and close it again")
}

// kept is nil if the month is open, or was closed before it had the bill that the query asks for.
func (q *Query) kept(month string) *keptFigures {
	switch m := q.closed[month]; {
	case m == nil:
		return nil
	case q.req.Actual:
		return m.Actual
	default:
		return &m.keptFigures
	}
}

func (q *Query) closedMonths() (months []string) {
	for _, month := range slices.Sorted(maps.Keys(q.closed)) {
		if q.kept(month) != nil {
			months = append(months, month)
		}
	}
	return months
}

// settled puts the figures of the closed months in the place of the live ones.
func (q *Query) settled(live figures) figures {
	closed := q.closedMonths()
	if closed == nil {
		return live
	}
	isClosed := func(p part) bool { return q.kept(p.month) != nil }
	f := figures{parts: slices.DeleteFunc(slices.Clone(live.parts), isClosed)}
	if len(closed) < len(q.slices) {
		f.unknown = slices.Clone(live.unknown)
	}
	isListed := map[[3]string]bool{}
	for _, u := range f.unknown {
		isListed[[3]string{u.ResourceID, u.Server, u.Reason}] = true
	}
	for _, month := range closed {
		kept := q.kept(month)
		rows := kept.Rows
		if q.req.Rollup && kept.RolledUp != nil {
			rows = kept.RolledUp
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

// Drift is a row of a closed month that today's records would give otherwise.
type Drift struct {
	Month string `json:"month"`
	Keys
	Currency     string `json:"currency"`
	ClosedAmount string `json:"closed_amount"`
	TodayAmount  string `json:"today_amount"`
	Change       string `json:"change"`
}

// drift compares by resource and consumer, and by any other key that the report goes by.
func (q *Query) drift(settled, live []part) []Drift {
	by := slices.Concat([]string{"month"}, defaultCostKeys, q.req.keys())
	isOpen := func(p part) bool { return q.kept(p.month) == nil }
	closed, today := sumsBy(slices.DeleteFunc(settled, isOpen), by), sumsBy(slices.DeleteFunc(live, isOpen), by)
	for group := range today {
		closed[group] = cmp.Or(closed[group], &sum{})
	}
	drift := []Drift{}
	for _, group := range inOrder(closed, by) {
		then, now := &closed[group].units, &cmp.Or(today[group], &sum{}).units
		if change := new(big.Int).Sub(now, then); change.Sign() != 0 {
			drift = append(drift, Drift{
				Month: group.Month, Keys: group.Keys, Currency: group.Currency,
				ClosedAmount: amount(then, group.Currency), TodayAmount: amount(now, group.Currency),
				Change: amount(change, group.Currency),
			})
		}
	}
	return drift
}

// MonthRequest names a month to close or reopen.
type MonthRequest struct {
	Month string `json:"month" jsonschema:"YYYY-MM"`
}

// Closed is the file that closes a month, once it is in the data folder. The core writes nothing.
type Closed struct {
	Month   string         `json:"month"`
	Totals  []Total        `json:"totals"`
	Unknown []Unknown      `json:"unknown"`
	File    inventory.File `json:"file"`
}

// Reopened is the file that must leave the data folder for a month to be open again.
type Reopened struct {
	Month string `json:"month"`
	Path  string `json:"path"`
}

func (req MonthRequest) bounds(now float64) (stretch, error) {
	from, to, err := Period{Month: cmp.Or(req.Month, "none")}.Bounds(now)
	return stretch{from, to}, err
}

// AskToClose checks that a month can be closed, and gives the query for Close.
func AskToClose(b *Books, papers Papers, req MonthRequest, now float64) (*Query, error) {
	month, err := req.bounds(now)
	switch {
	case err != nil:
		return nil, err
	case month.to > ledger.Millis(now):
		return nil, reason.New(CodeMonthNotOver, "%s has not ended", req.Month).At("/month").
			WithHint("close it on or after " + dayOf(month.to) + ", in UTC").Refusal()
	case papers.has(closedPath(req.Month)):
		return nil, reason.New(CodeMonthClosed, "%s is closed already", req.Month).At("/month").
			WithHint("to change its figures, run `berth cost reopen --month " + req.Month + "` first").Refusal()
	}
	return Ask(b, papers, Request{Period: Period{Month: req.Month}, Actual: true}, now)
}

// Close keeps a month's figures in each way that they can be asked for.
func Close(q *Query, state ledger.State, user string) (Closed, []reason.Reason, error) {
	p, month := q.price(state), q.req.Month
	m := closedMonth{heading: heading{paperVersion, month}, ClosedAt: utc(q.now).Format(time.RFC3339), ClosedBy: user}
	var err error
	m.keptFigures, err = p.keep(false)
	if err == nil && len(q.billed[month]) > 0 {
		m.Actual = &keptFigures{}
		*m.Actual, err = p.keep(true)
	}
	if err != nil {
		return Closed{}, nil, err
	}
	for _, u := range m.Unknown[:min(len(m.Unknown), 10)] {
		p.warnings = append(p.warnings, reason.New(CodeUnknownCost,
			"%s is closed with the cost of %s unknown: %s", month, u.ResourceID+u.Server, u.Reason))
	}
	file, err := paperOf(closedPath(month), jsondoc.From(m))
	return Closed{month, m.Totals, append([]Unknown{}, m.Unknown...), file}, p.warnings, err
}

func (p *pricing) keep(actual bool) (keptFigures, error) {
	p.req.Actual = actual
	f, err := p.live()
	if err != nil {
		return keptFigures{}, err
	}
	rolled, err := p.rolledUp(f.parts)
	kept := keptFigures{totalsOf(costsAmong(f.parts)), keep(f.parts), keep(rolled), f.unknown}
	if slices.Equal(groupedRows(f.parts, filterKeys), groupedRows(rolled, filterKeys)) {
		kept.RolledUp = nil
	}
	return kept, err
}

// Reopen finds the file of a closed month, whether or not it can be read.
func Reopen(papers Papers, req MonthRequest) (Reopened, error) {
	if _, err := req.bounds(0); err != nil {
		return Reopened{}, err
	}
	if !papers.has(closedPath(req.Month)) {
		return Reopened{}, reason.New(CodeMonthOpen, "%s is not closed", req.Month).At("/month").Refusal()
	}
	return Reopened{req.Month, closedPath(req.Month)}, nil
}
