package billing

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

const (
	maxBudgets = 1000
	// gpuHours is the unit of a budget that is not in money.
	gpuHours = "gpu-hours"
	// lowShare is the part of a budget from which it warns.
	lowShare = 0.8
)

// An budgetEntry is one entry of budgets.json.
type budgetEntry struct {
	Consumer string  `json:"consumer"`
	Per      string  `json:"per"`
	Amount   string  `json:"amount"`
	Currency string  `json:"currency"`
	GPUHours float64 `json:"gpu_hours"`
	Note     string  `json:"note"`
}

func (a budgetEntry) limit() *big.Rat {
	if limit, ok := money.Parse(a.Amount); ok {
		return limit
	}
	return exactly(a.GPUHours)
}

func (a budgetEntry) isInMoney() bool { return a.Currency != "" }

// periodOf is its month or year that holds a month.
func (a budgetEntry) periodOf(month stretch) stretch {
	start := floor(a.Per, utc(month.from))
	return stretchOf(start, next(a.Per, start))
}

func (a budgetEntry) problem() string {
	_, isAmount := money.Parse(a.Amount)
	_, isCurrency := money.Decimals(a.Currency)
	inMoney := a.Amount != "" || a.Currency != ""
	isPrice := isAmount && isCurrency
	switch {
	case strings.TrimSpace(a.Consumer) == "" || len(a.Consumer) > 200:
		return "needs a consumer, of at most 200 characters"
	case sensitive.RedactSure(a.Consumer) != a.Consumer || sensitive.Redact(a.Note) != a.Note:
		return "holds a secret"
	case a.Per != "month" && a.Per != "year":
		return `needs "per": "month" or "year"`
	case inMoney == (a.GPUHours != 0):
		return "needs either an amount with its currency, or gpu_hours"
	case inMoney && !isPrice:
		return `needs an amount such as "500.00", and a currency such as EUR`
	case a.limit().Sign() <= 0 || a.GPUHours > 1e15:
		return "must be above 0, and at most 1e15"
	}
	return ""
}

func (p Papers) budgets() (all []budgetEntry, err error) {
	err = p.read(cost.BudgetsPath, &all)
	if len(all) > maxBudgets {
		err = reason.Refuse(reason.TooLarge, "it has more than %d budgets", maxBudgets)
	}
	for i, a := range all {
		if problem := a.problem(); problem != "" && err == nil {
			err = reason.Refuse(reason.InvalidField, "budget %d %s", i+1, problem)
		}
	}
	return all, badPaper(cost.BudgetsPath, err,
		`it is a list such as [{"consumer": "vision", "per": "month", "amount": "500", "currency": "EUR"}]`)
}

// HasBudgets reports whether there is a file of them.
func (p Papers) HasBudgets() bool { return p.has(cost.BudgetsPath) }

// HasBudget reports whether a consumer has one that can be read.
func (p Papers) HasBudget(consumer string) bool {
	all, err := p.budgets()
	return err == nil && slices.ContainsFunc(all, func(a budgetEntry) bool { return a.isOf(consumer) })
}

func (a budgetEntry) isOf(consumer string) bool { return text.Fold(a.Consumer) == text.Fold(consumer) }

// warningOf tells that a budget is spent, or nearly. Otherwise it is nil.
func warningOf(b cost.Budget) *reason.Reason {
	state := fmt.Sprintf("%s of %s %s in %s", b.Used, b.Limit, b.Unit, b.Period)
	switch {
	case b.Spent:
		return new(reason.New(cost.CodeBudgetSpent, "%s has spent its budget: %s", b.Consumer, state))
	case b.Share >= lowShare:
		return new(reason.New(cost.CodeBudgetLow, "%s has used %.0f%% of its budget: %s",
			b.Consumer, math.Floor(b.Share*100), state))
	}
	return nil
}

// A Budgeting is some budgets, with the query for the longest of their periods.
type Budgeting struct {
	*Query
	allowances []budgetEntry
	// month is the whole of the one that they are asked about.
	month stretch
}

// AskOfBudgets reads the budgets.
func AskOfBudgets(b *Books, papers Papers, req cost.BudgetRequest, now float64) (Budgeting, error) {
	all, err := papers.budgets()
	from, to, badMonth := Bounds(cost.Period{Month: req.Month}, now)
	if err = cmp.Or(badMonth, err); err != nil {
		return Budgeting{}, err
	}
	if from > ledger.Millis(now) {
		return Budgeting{}, invalid("month", "has not begun").Refusal()
	}
	var names []string
	asked := Budgeting{month: stretch{from, to}}
	for _, a := range all {
		names = append(names, a.Consumer)
		if req.Consumer == "" || a.isOf(req.Consumer) {
			asked.allowances = append(asked.allowances, a)
		}
	}
	if req.Consumer != "" && asked.allowances == nil {
		return asked, reason.New(cost.CodeUnknownConsumer, "%.200q has no budget%s",
			sensitive.Redact(req.Consumer), suggest.Hint(req.Consumer, names)).At("/consumer").Refusal()
	}
	for _, a := range asked.allowances {
		from = min(from, a.periodOf(asked.month).from)
	}
	period := cost.Period{From: dayOf(from), To: dayOf(to)}
	asked.Query, err = Ask(b, papers, cost.Request{Period: period, Rollup: true, Actual: true}, now)
	if err == nil && slices.ContainsFunc(asked.allowances, budgetEntry.isInMoney) {
		asked.exchange, err = papers.exchange()
	}
	return asked, err
}

// Report takes a ledger that was read with the query's Meter.
func (b Budgeting) Report(state ledger.State) (cost.Budgets, []reason.Reason, error) {
	all, p := cost.Budgets{OK: true, Budgets: []cost.Budget{}}, b.price(state)
	spendings := make([]*spending, len(b.allowances))
	for i, a := range b.allowances {
		spendings[i] = newSpending(a, b.month)
	}
	for _, month := range p.months {
		if err := p.during(month).count(spendings); err != nil {
			return all, nil, err
		}
	}
	var warnings []reason.Reason
	consumers, isNamed := p.valuesOf("consumer"), map[string]bool{}
	for _, name := range consumers {
		isNamed[text.Fold(name)] = true
	}
	for _, s := range spendings {
		if !isNamed[text.Fold(s.Consumer)] {
			warnings = append(warnings, reason.New(cost.CodeUnknownConsumer,
				"%q has a budget, but no record or allocation names it%s", s.Consumer,
				suggest.Hint(s.Consumer, consumers)))
		}
		budget := s.standing(p.period.to)
		budget.Warning = warningOf(budget)
		all.Budgets, all.OK = append(all.Budgets, budget), all.OK && !budget.Spent && budget.Missing == nil
	}
	return all, warnings, nil
}
