package billing

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

var (
	filterKeys      = []string{"resource_id", "consumer", "reef", "owner", "provider", "kind"}
	costKeys        = append(slices.Clone(filterKeys), "month", "quarter")
	defaultCostKeys = []string{"resource_id", "consumer"}
)

// passesFilter takes k for a filter.
func passesFilter(k cost.Keys, keys cost.Keys) bool {
	if k.Consumer != "" && text.Fold(k.Consumer) == text.Fold(keys.Consumer) {
		k.Consumer = ""
	}
	for _, name := range filterKeys {
		if wanted := k.Key(name); wanted != "" && wanted != keys.Key(name) {
			return false
		}
	}
	return true
}

func keysOfCost(req cost.Request) []string {
	by := slices.Clone(req.By)
	if i := slices.Index(by, "resource"); i >= 0 {
		by[i] = "resource_id"
	}
	if len(by) == 0 {
		return slices.Clone(defaultCostKeys)
	}
	return by
}

// A Query is a valid request against some books.
type Query struct {
	*Books
	req cost.Request
	// period is what was requested, up to now unless this is a forecast.
	period, requested stretch
	now               int64
	// months are the period, cut at the start of each. keepsMonths is set if its parts must say which they are of.
	months      []stretch
	keepsMonths bool
	exchange    exchange
	// closed and billed are the papers of the period's whole months, by month.
	closed map[string]*closedMonth
	billed map[string][]bill.Charge
}

// Ask checks a request, and reads the papers of its period.
func Ask(b *Books, papers Papers, req cost.Request, now float64) (*Query, error) {
	from, to, err := Bounds(req.Period, now)
	q := &Query{Books: b, req: req, period: stretch{from, to}, requested: stretch{from, to}, now: ledger.Millis(now)}
	if !req.Forecast {
		q.period.to = max(from, min(to, q.now))
	}
	if req.Reef != "" && req.Reef != noReef {
		q.req.Reef = inventory.ReefID(req.Reef)
	}
	against := slices.Concat(reason.Of(err), checkKeys(keysOfCost(req), costKeys), q.checkOptions())
	q.exchange, err = papers.exchangeFor(req.Currency, req.Rates)
	if against = append(against, reason.Of(err)...); len(against) > 0 {
		return q, against
	}
	q.months = q.period.cutAt(cuts("month", q.period.from, q.period.to))
	if err := q.readPapers(papers); err != nil {
		return q, err
	}
	q.keepsMonths = slices.Contains(req.By, "month") || slices.Contains(req.By, "quarter") || len(q.closed) > 0 ||
		req.Rollup || req.Actual || req.Focus || req.Currency != ""
	if q.steps() > maxSteps {
		return q, reason.Refuse(reason.TooLarge,
			"the period has too many months for this inventory; ask for a shorter one")
	}
	return q, nil
}

func (q *Query) checkOptions() (against []reason.Reason) {
	if version := q.req.FocusVersion; version != "" && !slices.Contains(focusVersions, version) {
		against = append(against, invalid("focus_version", "must be "+strings.Join(focusVersions, " or ")))
	}
	endsWithMonth := isMonthStart(q.period.to) || q.period.to == q.now
	hasWholeMonths := isMonthStart(q.period.from) && endsWithMonth
	switch {
	case !q.req.Actual:
	case q.req.Forecast:
		against = append(against, invalid("actual", "does not go with forecast; bills are of the past"))
	case !hasWholeMonths:
		against = append(against, invalid("actual", "needs whole months, since a saved bill has one sum a month"))
	}
	return against
}

func (q *Query) readPapers(papers Papers) (err error) {
	q.closed, q.billed = map[string]*closedMonth{}, map[string][]bill.Charge{}
	if len(papers) == 0 {
		return nil
	}
	for _, m := range q.months {
		month := monthOf(m.from)
		if isMonthStart(m.from) && isMonthStart(m.to) && papers.has(closedPath(month)) {
			q.closed[month], err = papers.closed(month)
		}
		if err == nil && q.req.Actual {
			var saved bill.Saved
			saved, err = papers.bill(month)
			q.billed[month] = saved.Charges
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// maxSteps is some seconds of work: 80 years of 1,000 priced servers.
const maxSteps = 1_000_000

// steps is about how many amounts the query works out: one for each line and each consumer, whenever the rate can
// change.
func (q *Query) steps() (n int64) {
	const month = 30 * 24 * hour
	for _, a := range q.assets {
		changes := int64(len(a.termChanges(q.period)))
		for _, l := range a.lines {
			pieces := changes + l.within(q.period).length()/month
			n += pieces * int64(1+len(a.terms)/10)
		}
	}
	return n
}

// termChanges are the instants within some time at which a consumer comes, goes or changes its weight.
func (a *asset) termChanges(s stretch) (instants []int64) {
	for _, term := range a.terms {
		dates := stretchOf(term.From, term.To)
		instants = append(instants, dates.from, dates.to)
	}
	return ascending(slices.DeleteFunc(instants, func(t int64) bool { return !s.holds(t) }))
}

// changes are the instants within some time at which an asset's rate, or who bears it, can change.
func (q *Query) changes(a *asset, s stretch) []int64 {
	instants := a.termChanges(s)
	if a.eras == nil {
		return instants
	}
	for _, e := range a.eras {
		instants = append(instants, e.from, e.to)
	}
	for _, l := range a.lines {
		instants = append(instants, l.from, l.to)
	}
	return slices.DeleteFunc(append(instants, q.now), func(t int64) bool { return !s.holds(t) })
}

// segments are a month, cut at an asset's changes.
func (q *Query) segments(a *asset, month stretch) []stretch { return month.cutAt(q.changes(a, month)) }

// Meter is what the ledger must be read with. It starts in 1970, so that it also tells who has ever used a server.
func (q *Query) Meter() *ledger.Meter {
	instants := append(cuts("month", q.period.from, q.period.to), 0, q.now)
	for _, a := range q.assets {
		// A rollup can pass use on through any resource, to those who were its consumers at the time.
		if a.eras != nil || q.req.Rollup {
			instants = append(instants, q.changes(a, q.period)...)
		}
	}
	for _, e := range q.eras {
		instants = append(instants, e.from, e.to)
	}
	return &ledger.Meter{
		Cuts: ascending(slices.DeleteFunc(instants, func(t int64) bool { return t > q.now })), ByPkg: true,
	}
}
