package billing

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// AskToClose checks that a month can be closed, and gives the query for Close.
func AskToClose(b *Books, papers Papers, req cost.CloseRequest, now float64) (none Budgeting, err error) {
	month, err := boundsOfMonth(req.MonthRequest, now)
	switch {
	case err != nil:
		return none, err
	case month.to > ledger.Millis(now):
		return none, reason.New(cost.CodeMonthNotOver, "%s has not ended", req.Month).At("/month").
			WithHint("close it on or after " + dayOf(month.to) + ", in UTC").Refusal()
	case papers.has(closedPath(req.Month)):
		return none, reason.New(cost.CodeMonthClosed, "%s is closed already", req.Month).At("/month").
			WithHint("to change its figures, run `berth cost reopen --month " + req.Month + "` first").Refusal()
	}
	all, err := papers.budgets()
	if err != nil {
		return none, err
	}
	g := Budgeting{isItemised: true, isClosing: true}
	for _, one := range all {
		if one.isDated() {
			g.asked = append(g.asked, newSpending(one, one.dates))
		}
	}
	g.counted = g.asked
	g.Query, err = Ask(b, papers, cost.Request{
		Period: cost.Period{Month: req.Month}, Actual: true, Rollup: true, Currency: req.Currency, Rates: req.Rates,
	}, now)
	if err == nil && req.Currency == "" {
		g.exchange, err = papers.exchange()
	}
	return g, err
}

// Close keeps a month's figures in each way that they can be asked for.
func Close(g Budgeting, state ledger.State, user string) (cost.Closed, []reason.Reason, error) {
	q := g.Query
	p, month := q.price(state), q.req.Month
	m := closedMonth{
		paperHeader: paperHeader{paperVersion, month}, ClosedAt: utc(q.now).Format(time.RFC3339), ClosedBy: user,
	}
	closed := cost.Closed{ClosedFigures: cost.ClosedFigures{Month: month}}
	var err error
	m.keptFigures, closed.Totals, err = p.keep(view{})
	if err == nil && len(q.billed[month]) > 0 {
		m.Actual, m.Bills = &keptFigures{}, q.billTotals()
		*m.Actual, closed.Actual, err = p.keep(view{isActual: true})
	}
	if err = cmp.Or(err, g.keepBudgets(&m, state)); err != nil {
		return cost.Closed{}, nil, err
	}
	m.Rates = q.exchange.inForce(dayOf(q.period.to-1), m.currencies())
	for _, u := range m.Unknown[:min(len(m.Unknown), 10)] {
		p.warnings = append(p.warnings, reason.New(cost.CodeUnknownCost,
			"%s is closed with the cost of %s unknown: %s", month, u.ResourceID+u.Server, u.Reason))
	}
	closed.Bills, closed.Rates, closed.Unknown = m.Bills, m.Rates, append([]cost.Unknown{}, m.Unknown...)
	closed.File, err = paperOf(closedPath(month), jsondoc.From(m))
	return closed, p.warnings, err
}

// keep also returns the totals, in the currency that was asked for, if any was.
func (p *pricing) keep(v view) (keptFigures, []cost.Total, error) {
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
		return kept, nil, reason.New(cost.CodeBadRates, "%s", noRate(c.left[0].currency, p.req.Currency, p.period)).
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

func boundsOfMonth(req cost.MonthRequest, now float64) (stretch, error) {
	from, to, err := Bounds(cost.Period{Month: cmp.Or(req.Month, "none")}, now)
	return stretch{from, to}, err
}

// Reopen finds the file of a closed month, whether or not it can be read.
func Reopen(papers Papers, req cost.MonthRequest) (cost.Reopened, error) {
	if _, err := boundsOfMonth(req, 0); err != nil {
		return cost.Reopened{}, err
	}
	if !papers.has(closedPath(req.Month)) {
		return cost.Reopened{}, reason.New(cost.CodeMonthOpen, "%s is not closed", req.Month).At("/month").Refusal()
	}
	return cost.Reopened{Month: req.Month, Path: closedPath(req.Month)}, nil
}
