package billing

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Why a month cannot be closed or reopened.
const (
	CodeMonthNotOver reason.Code = "month_not_over"
	CodeMonthClosed  reason.Code = "month_closed"
	CodeMonthOpen    reason.Code = "month_not_closed"
	CodeNoStore      reason.Code = "no_store"
	// CodeUnknownCost warns that a month is closed without some of its cost.
	CodeUnknownCost reason.Code = "cost_unknown"
)

// CloseRequest names a month to close.
type CloseRequest struct {
	MonthRequest
	Currency   string     `json:"currency,omitempty" jsonschema:"Refuse unless all of the month converts to this one, and give the totals in it"`
	Rates      blob.Bytes `json:"rates,omitempty" jsonschema:"The rates to keep with the month; the default is the data folder's rates.csv"`
	NeedsStore bool       `json:"needs_store,omitempty" jsonschema:"Refuse if there is neither a registry nor a ledger"`
}

// Closed is the file that closes a month, once it is in the data folder. The core writes nothing.
type Closed struct {
	ClosedFigures
	File inventory.File `json:"file"`
}

// ClosedFigures are what a month was closed at.
type ClosedFigures struct {
	Month  string  `json:"month"`
	Totals []Total `json:"totals"`
	// Actual are the totals with the saved bills in the place of prices, and Bills are those of the bills alone.
	Actual  []Total     `json:"actual,omitempty"`
	Bills   []BillTotal `json:"bills,omitempty"`
	Rates   []Rate      `json:"rates,omitempty"`
	Unknown []Unknown   `json:"unknown"`
}

// AskToClose checks that a month can be closed, and gives the query for Close.
func AskToClose(b *Books, papers Papers, req CloseRequest, now float64) (*Query, error) {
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
	q, err := Ask(b, papers, Request{
		Period: Period{Month: req.Month}, Actual: true, Rollup: true, Currency: req.Currency, Rates: req.Rates,
	}, now)
	if err == nil && req.Currency == "" {
		q.exchange, err = papers.exchange()
	}
	return q, err
}

// Close keeps a month's figures in each way that they can be asked for.
func Close(q *Query, state ledger.State, user string) (Closed, []reason.Reason, error) {
	p, month := q.price(state), q.req.Month
	m := closedMonth{heading: heading{paperVersion, month}, ClosedAt: utc(q.now).Format(time.RFC3339), ClosedBy: user}
	closed := Closed{ClosedFigures: ClosedFigures{Month: month}}
	var err error
	m.keptFigures, closed.Totals, err = p.keep(view{})
	if err == nil && len(q.billed[month]) > 0 {
		m.Actual, m.Bills = &keptFigures{}, q.billTotals()
		*m.Actual, closed.Actual, err = p.keep(view{isActual: true})
	}
	if err != nil {
		return Closed{}, nil, err
	}
	m.Rates = q.exchange.inForce(dayOf(q.period.to-1), m.currencies())
	for _, u := range m.Unknown[:min(len(m.Unknown), 10)] {
		p.warnings = append(p.warnings, reason.New(CodeUnknownCost,
			"%s is closed with the cost of %s unknown: %s", month, u.ResourceID+u.Server, u.Reason))
	}
	closed.Bills, closed.Rates, closed.Unknown = m.Bills, m.Rates, append([]Unknown{}, m.Unknown...)
	closed.File, err = paperOf(closedPath(month), jsondoc.From(m))
	return closed, p.warnings, err
}

// keep also returns the totals, in the currency that was asked for, if any was.
func (p *pricing) keep(v view) (keptFigures, []Total, error) {
	f := p.live(v.isActual)
	rolled, err := p.rolledUp(f.parts)
	kept := keptFigures{totalsOf(costsAmong(f.parts)), keep(f.parts), keep(rolled), f.unknown}
	if slices.Equal(groupedRows(f.parts, filterKeys), groupedRows(rolled, filterKeys)) {
		kept.RolledUp = nil
	}
	if err != nil || p.req.Currency == "" {
		return kept, kept.Totals, err
	}
	c := p.convert(partsIn(p.req.Month, kept.Rows), p.period, p.req.Currency)
	if c.left != nil {
		return kept, nil, reason.New(CodeBadRates, "%s", noRate(c.left[0].currency, p.req.Currency, p.period)).
			WithHint("add one to the rates, or close the month without --currency").Refusal()
	}
	return kept, totalsOf(costsAmong(c.parts)), nil
}

func (m *closedMonth) currencies() (all []string) {
	for _, row := range m.Rows {
		all = append(all, row.Currency)
	}
	for _, total := range m.Bills {
		all = append(all, total.Currency)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// MonthRequest names a month.
type MonthRequest struct {
	Month string `json:"month" jsonschema:"YYYY-MM"`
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
