package billing

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A Budgeting is some budgets, with the query for the longest of their periods.
type Budgeting struct {
	*Query
	// asked are to be reported. counted has the other grants too, since each bears what the earlier ones leave.
	asked, counted []*spending
	// isItemised is set if the lines of each month are wanted, and not only their sum.
	isItemised bool
	// isClosing is set for a month whose cost must be explained, whatever budgets there are.
	isClosing bool
	// consumer is the only one that is asked about, if any is.
	consumer string
}

// askToCount gives the query for some spendings, up to the end of a time and from its start at the latest.
func askToCount(
	b *Books, papers Papers, all []*budget, asked []*spending, time stretch, now float64,
) (Budgeting, error) {
	g := Budgeting{asked: asked, counted: withOtherGrants(all, asked)}
	for _, s := range asked {
		time.from = min(time.from, floor("month", utc(s.period.from)).UnixMilli())
	}
	time.from = papers.firstCharged(asked, time.from)
	period := cost.Period{From: dayOf(time.from), To: dayOf(time.to)}
	var err error
	g.Query, err = Ask(b, papers, cost.Request{Period: period, Rollup: true, Actual: true}, now)
	if err == nil && slices.ContainsFunc(asked, (*spending).isInMoney) {
		g.exchange, err = papers.exchange()
	}
	return g, err
}

// withOtherGrants has the grants in the order of the file, so that no question changes who gets an odd cent.
func withOtherGrants(all []*budget, asked []*spending) []*spending {
	counted := slices.DeleteFunc(slices.Clone(asked), (*spending).isGrant)
	if len(counted) == len(asked) {
		return counted
	}
	for _, b := range all {
		if i := slices.IndexFunc(asked, func(s *spending) bool { return s.budget == b }); i >= 0 && b.isGrant() {
			counted = append(counted, asked[i])
		} else if b.isGrant() {
			counted = append(counted, newSpending(b, b.dates))
		}
	}
	return counted
}

// begunPeriod refuses one that lies in the future.
func begunPeriod(p cost.Period, now float64) (stretch, error) {
	from, to, err := Bounds(p, now)
	if err == nil && from > ledger.Millis(now) {
		err = reason.Refuse(reason.InvalidField, "the period has not begun")
	}
	return stretch{from, to}, err
}

// AskOfBudgets reads the budgets.
func AskOfBudgets(b *Books, papers Papers, req cost.BudgetRequest, now float64) (Budgeting, error) {
	all, badBudgets := papers.budgets()
	period, badPeriod := begunPeriod(cost.Period{Month: req.Month, Quarter: req.Quarter}, now)
	if err := cmp.Or(badPeriod, badBudgets); err != nil {
		return Budgeting{}, err
	}
	lastMonth := floor("month", utc(min(period.to-1, ledger.Millis(now))))

	var names []string
	var asked []*spending
	for _, one := range all {
		for _, c := range one.covers {
			names = append(names, c.Name)
		}
		if req.Consumer == "" || one.names(req.Consumer) {
			asked = append(asked, newSpending(one, one.periodAt(lastMonth.UnixMilli())))
		}
	}
	if req.Consumer != "" && asked == nil {
		return Budgeting{}, reason.New(cost.CodeUnknownConsumer, "%.200q has no budget%s",
			sensitive.Redact(req.Consumer), suggest.Hint(req.Consumer, names)).At("/consumer").Refusal()
	}
	g, err := askToCount(b, papers, all, asked, stretchOf(lastMonth, next("month", lastMonth)), now)
	g.consumer = req.Consumer
	return g, err
}

// AskOfServiceUnits is for those that a consumer could draw on today, on some servers. It gives nil if there are none.
func AskOfServiceUnits(b *Books, papers Papers, consumer string, servers []string, now float64) *Budgeting {
	all, _ := papers.budgets() // a bad budget is for other commands to report
	month, _ := begunPeriod(cost.Period{}, now)
	var asked []*spending
	for _, one := range all {
		isRunning := one.dates.holds(ledger.Millis(now))
		if isRunning && slices.Contains(servers, one.server) && one.isDrawnOn(consumer, one.server) {
			asked = append(asked, newSpending(one, one.periodAt(month.from)))
		}
	}
	if asked == nil {
		return nil
	}
	g, err := askToCount(b, papers, all, asked, month, now)
	if err != nil {
		return nil
	}
	return &g
}

// changes are the instants at which what any of them bears can change.
func (g Budgeting) changes() (instants []int64) {
	for _, s := range g.counted {
		instants = append(instants, s.changes()...)
	}
	return ascending(slices.DeleteFunc(instants, func(t int64) bool { return !g.period.holds(t) }))
}

// Meter is the query's, cut wherever a budget's share changes.
func (g Budgeting) Meter() *ledger.Meter {
	m := g.Query.Meter()
	m.Cuts = ascending(append(m.Cuts, g.changes()...))
	m.ByType = slices.ContainsFunc(g.counted, func(s *spending) bool { return s.unit == cost.ServiceUnits })
	return m
}

// Report takes a ledger that was read with its Meter.
func (g Budgeting) Report(state ledger.State) (cost.Budgets, []reason.Reason, error) {
	p := g.price(state)
	counts, err := g.count(p, state)
	if err != nil {
		return cost.Budgets{}, nil, err
	}
	all := cost.Budgets{OK: true, AsOf: dayOf(min(g.now, g.requested.to-1)), Budgets: []cost.Budget{}}
	thisMonth := floor("month", utc(g.requested.to-1)).UnixMilli()
	for _, s := range g.asked {
		b := s.standing(p.period.to)
		if hasEnded := s.period.to <= thisMonth; !hasEnded {
			b.Warning = warningOf(b)
			all.OK = all.OK && !b.Spent && b.Missing == nil
		}
		all.Budgets = append(all.Budgets, b)
	}
	all.Uncovered = g.uncovered(counts)
	warnings := append(g.checkNames(p), warningsOf(counts)...)
	if slices.ContainsFunc(g.asked, (*spending).isInMoney) {
		warnings = append(warnings, p.lateRecords()...)
	}
	return all, warnings, nil
}

// lowShare is the part of a budget from which it warns.
const lowShare = 0.8

// warningOf tells that a budget is spent, or nearly. Otherwise it is nil.
func warningOf(b cost.Budget) *reason.Reason {
	state := fmt.Sprintf("%s of %s %s in %s", b.Used, b.Limit, b.Unit, b.Period)
	percent := math.Floor(b.Share * 100)
	switch {
	case b.Share < lowShare && !b.Spent:
		return nil
	case b.Spent && b.Server != "":
		return new(reason.New(cost.CodeBudgetSpent, "the service units of %s are spent: %s", b.Server, state))
	case b.Spent && b.Name != "":
		return new(reason.New(cost.CodeBudgetSpent, "the budget %s is spent: %s", b.Name, state))
	case b.Spent:
		return new(reason.New(cost.CodeBudgetSpent, "%s has spent its budget: %s", b.Consumer, state))
	case b.Name != "":
		return new(reason.New(cost.CodeBudgetLow, "%.0f%% of the budget %s is used: %s", percent, b.Name, state))
	}
	return new(reason.New(cost.CodeBudgetLow, "%s has used %.0f%% of its budget: %s", b.Consumer, percent, state))
}

// checkNames warns of the consumers for which a budget will count nothing.
func (g Budgeting) checkNames(p *pricing) (warnings []reason.Reason) {
	consumers, isNamed := p.valuesOf("consumer"), map[string]bool{}
	for _, name := range consumers {
		isNamed[text.Fold(name)] = true
	}
	for _, s := range g.asked {
		for _, c := range s.covers {
			if !isNamed[c.consumer] {
				warnings = append(warnings, reason.New(cost.CodeUnknownConsumer,
					"%q has a budget, but no record or allocation names it%s", c.Name, suggest.Hint(c.Name, consumers)))
			}
			if !s.isGrant() {
				continue
			}
			if behind := p.passesOnTo(c.Name); behind != nil {
				warnings = append(warnings, reason.New(cost.CodeUnknownConsumer,
					"%s is a resource, and passes its cost on to %s", c.Name, phrase.Some(behind)).
					WithHint("name those in "+s.title()))
			}
		}
	}
	return warnings
}

// uncovered adds up what the grants have left, from the month in which the first that is asked about begins.
func (g Budgeting) uncovered(counts []*count) (all []cost.Uncovered) {
	first := int64(forever)
	for _, s := range g.asked {
		if s.isGrant() {
			first = min(first, s.period.from)
		}
	}
	var parts []part
	for _, c := range counts {
		if c.period.to > first {
			parts = append(parts, c.uncovered...)
		}
	}
	for row, sum := range groups(parts, []string{"consumer"}) {
		if sum.units.Sign() != 0 && passesFilter(cost.Keys{Consumer: g.consumer}, row.Keys) {
			all = append(all, cost.Uncovered{
				Consumer: row.Consumer, Price: cost.Price{
					Amount: amount(&sum.units, row.Currency), Currency: row.Currency,
				},
			})
		}
	}
	return all
}
