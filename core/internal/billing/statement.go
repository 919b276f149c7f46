package billing

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A Stating is a request for a statement that has been checked.
type Stating struct {
	Budgeting
	req cost.StatementRequest
	// span is the whole months that it is of.
	span stretch
	// itemised have its lines, and balanced its balances. For a budget they are the same.
	itemised, balanced []*spending
}

// AskOfStatement finds the budgets that a statement shows.
func AskOfStatement(b *Books, papers Papers, req cost.StatementRequest, now float64) (st Stating, err error) {
	all, badBudgets := papers.budgets()
	span, badPeriod := begunPeriod(req.Period, now)
	if err := cmp.Or(badPeriod, badBudgets, checkStatement(req, span, now)); err != nil {
		return st, err
	}
	st = Stating{req: req, span: stretch{span.from, next("month", floor("month", utc(span.to-1))).UnixMilli()}}
	if req.Budget != "" {
		err = st.findBudget(all)
	} else {
		st.findConsumer(all)
	}
	if err != nil {
		return st, err
	}
	asked := st.balanced
	if req.Consumer != "" {
		asked = slices.Concat(st.balanced, st.itemised)
	}
	st.Budgeting, err = askToCount(b, papers, all, asked, st.span, now)
	st.isItemised = true
	return st, err
}

func checkStatement(req cost.StatementRequest, span stretch, now float64) error {
	_, isCurrency := money.Decimals(req.Currency)
	endsWithMonth := isMonthStart(span.to) || span.to == ledger.Millis(now)
	switch {
	case (req.Budget == "") == (req.Consumer == ""):
		return invalid("budget", "or consumer must be given, and not both").Refusal()
	case req.Currency != "" && req.Budget != "":
		return invalid("currency", "goes only with consumer; a budget has its own").Refusal()
	case req.Currency != "" && !isCurrency:
		return invalid("currency", "must be a code in capitals, such as EUR").Refusal()
	case !isMonthStart(span.from) || !endsWithMonth:
		return reason.Refuse(reason.InvalidField, "a statement is of whole months; give a month or a quarter")
	}
	return nil
}

// spendingsOf has one for each of a budget's periods that the statement reaches into.
func (st *Stating) spendingsOf(b *budget) (all []*spending) {
	if b.isDated() {
		return []*spending{newSpending(b, b.dates)}
	}
	for period := b.periodAt(st.span.from); period.from < st.span.to; period = b.periodAt(period.to) {
		all = append(all, newSpending(b, period))
	}
	return all
}

func (st *Stating) findBudget(all []*budget) error {
	var titles []string
	var named, titled []*budget
	for _, b := range all {
		titles = append(titles, b.title())
		if text.Fold(b.name) == text.Fold(st.req.Budget) {
			named = append(named, b)
		} else if text.Fold(b.title()) == text.Fold(st.req.Budget) {
			titled = append(titled, b)
		}
	}
	if named == nil {
		named = titled
	}
	switch name := sensitive.Redact(st.req.Budget); len(named) {
	case 0:
		return reason.New(cost.CodeUnknownBudget, "there is no budget %.200q%s", name, suggest.Hint(name, titles)).
			At("/budget").Refusal()
	case 1:
		st.balanced = st.spendingsOf(named[0])
		st.itemised = st.balanced
		return nil
	default:
		return reason.New(cost.CodeUnknownBudget, "%.200q has several budgets", name).At("/budget").
			WithHint("give each a name, or ask for the consumer's statement").Refusal()
	}
}

// findConsumer counts all of a consumer's cost, as a limit of its own would.
func (st *Stating) findConsumer(all []*budget) {
	currency := st.req.Currency
	for _, b := range all {
		if b.isInMoney() && b.names(st.req.Consumer) && b.dates.overlaps(st.span) {
			st.balanced, currency = append(st.balanced, st.spendingsOf(b)...), cmp.Or(currency, b.unit)
		}
	}
	whole := cover{consumer: text.Fold(st.req.Consumer), share: big.NewRat(1, 1), stretch: allTime}
	b := &budget{per: "month", dates: allTime, unit: currency, limit: new(big.Rat), covers: []cover{whole}}
	st.itemised = []*spending{newSpending(b, st.span)}
}

// Statement takes a ledger that was read with its Meter.
func (st Stating) Statement(state ledger.State) (none cost.Statement, _ []reason.Reason, err error) {
	p, subject := st.price(state), st.itemised[0]
	if len(st.balanced) == 0 {
		if err := st.settleOnConsumer(p); err != nil {
			return none, nil, err
		}
	}
	counts, err := st.count(p, state)
	if err != nil {
		return none, nil, err
	}

	s := cost.Statement{
		Span: spanOf(st.span.from, p.period.to), Unit: subject.unit, Balances: []cost.Movement{},
		Months: []cost.StatementMonth{},
	}
	if st.req.Budget != "" {
		s.Budget = subject.title()
	} else {
		s.Consumer = sensitive.RedactSure(p.spell(st.req.Consumer))
	}
	counts = slices.DeleteFunc(counts, func(c *count) bool { return !c.period.overlaps(st.span) })
	total := new(big.Rat)
	for _, c := range counts {
		month, charged := st.monthOf(c)
		s.Months = append(s.Months, month)
		total.Add(total, charged)
	}
	s.Charged = subject.text(total)
	for _, one := range st.balanced {
		if one.period.from <= st.now || one.isDated() {
			s.Balances = append(s.Balances, st.movementOf(one))
		}
	}
	if st.req.HTML {
		s.Page = s.HTML()
	}
	if st.req.CSV {
		s.Sheet = s.CSV()
	}
	return s, warningsOf(counts), nil
}

// settleOnConsumer is for one with no budget. It must be known, and its statement takes the currency of its cost.
func (st Stating) settleOnConsumer(p *pricing) error {
	q := *p.Query
	q.req.Consumer = st.req.Consumer
	narrow := *p
	narrow.Query = &q
	if err := narrow.checkFilters(); err != nil || st.req.Currency != "" {
		return err
	}
	var own, all []part
	for _, month := range p.months {
		c := newCount(p.during(month), []stretch{month}, nil)
		costs, err := c.liveCosts()
		if err != nil {
			return err
		}
		if closed := c.closed[c.month]; closed != nil {
			costs = c.closedCosts(closed)
		}
		own, all = append(own, q.asked(c.forLimits(costs.borne))...), append(all, costs.rolled...)
	}
	currencies := slices.Sorted(maps.Keys(byCurrency(own)))
	if len(currencies) > 1 {
		return reason.New(reason.MissingField, "its cost is in %s", phrase.Some(currencies)).At("/currency").
			WithHint("give --currency, to convert it to one").Refusal()
	}
	// With no cost of its own, any currency says as much. XXX is the code for none.
	others := slices.Sorted(maps.Keys(byCurrency(all)))
	st.itemised[0].unit = cmp.Or(slices.Concat(currencies, others, []string{"XXX"})...)
	return nil
}

func (st Stating) monthOf(c *count) (m cost.StatementMonth, charged *big.Rat) {
	m, charged = cost.StatementMonth{Month: c.month, Charges: cost.Charges{Lines: []cost.Line{}}}, new(big.Rat)
	for _, s := range st.itemised {
		if used := s.usedIn[c.month]; used != nil {
			m.Charges, charged = s.charges[c.month], used
		}
	}
	m.Charged = st.itemised[0].text(charged)
	if closed := c.closed[c.month]; closed != nil {
		m.Closed, m.ClosedAt = true, closed.ClosedAt
	}
	isCharged := map[string]bool{}
	for _, l := range m.Lines {
		isCharged[l.ResourceID] = l.Amount != ""
	}
	m.Bases = slices.DeleteFunc(slices.Clone(c.explained.Bases),
		func(b cost.Basis) bool { return !isCharged[b.ResourceID] })
	return m, charged
}

func (st Stating) movementOf(s *spending) cost.Movement {
	opening, closing := s.leftAt(st.span.from), s.leftAt(forever)
	return cost.Movement{
		Budget: s.title(), Period: s.periodName(), Unit: s.unit, Limit: s.text(s.limit), Missing: s.whatIsMissing(),
		Opening: s.text(opening), Charged: s.text(new(big.Rat).Sub(opening, closing)), Closing: s.text(closing),
	}
}
