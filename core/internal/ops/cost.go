package ops

import (
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A question is one for which the ledger must be read with a meter.
type question interface{ Meter() *ledger.Meter }

// ask puts a question to the books of an inventory. Its error is ErrAskAgain until the ledger has been read for it.
func ask[Request any, Question question](
	d *Draft, p *inventory.Portfolio,
	put func(*billing.Books, billing.Papers, Request, float64) (Question, error), req Request,
) (Question, error) {
	past := d.past()
	q, err := put(billing.Join(p.Resources(), past.Servers()), d.Papers, req, d.Caller.Now)
	if err != nil {
		return q, err
	}
	return q, d.meter(q.Meter(), past)
}

// soundInventory refuses one whose errors could change a sum.
func (d *Draft) soundInventory() (*inventory.Portfolio, error) {
	p := inventory.Load(d.Inventory)
	return p, p.Err()
}

// soundInventoryIfAny is soundInventory for an operation that is of use before there is any record.
func (d *Draft) soundInventoryIfAny() (*inventory.Portfolio, error) {
	if len(d.Inventory) == 0 {
		return inventory.Load(nil), nil
	}
	return d.soundInventory()
}

// Cost is the showback for a period.
func (d *Draft) Cost(req cost.Request) (none cost.Report, err error) {
	p, err := d.soundInventory()
	if err != nil {
		return none, err
	}
	q, err := ask(d, p, billing.Ask, req)
	if d.Replay != nil {
		from, to, _ := billing.Bounds(req.Period, d.Caller.Now) // the query has checked them
		d.observe(d.past(), from, to)
	}
	if err != nil {
		return none, err
	}
	report, warnings, err := billing.Showback(q, d.state)
	d.warnAll(warnings)
	return report, err
}

// CloseMonth gives the file that keeps a month's figures as they are.
func (d *Draft) CloseMonth(req cost.CloseRequest) (none cost.Closed, err error) {
	p, err := d.soundInventory()
	if err != nil {
		return none, err
	}
	q, err := ask(d, p, billing.AskToClose, req)
	if err != nil {
		return none, err
	}
	if req.NeedsStore && d.Stored.Servers == nil && d.state.Lines == 0 {
		return none, reason.New(cost.CodeNoStore, "there is no registry and no ledger").
			WithHint("check the store's name; to close a month of records alone, name no store").Refusal()
	}
	// Whatever the store warns of, a damaged ledger above all, could make these figures wrong for good.
	if len(d.Warnings) > 0 {
		return none, reason.Refusal(d.Warnings)
	}
	closed, warnings, err := billing.Close(q, d.state, sensitive.DigestIfSure(d.Caller.User))
	d.warnAll(warnings)
	return closed, err
}

// ReopenMonth names the file whose removal opens a closed month again.
func (d *Draft) ReopenMonth(req cost.MonthRequest) (cost.Reopened, error) {
	return billing.Reopen(d.Papers, req)
}

// CompareBills sets providers' bills against the records.
func (d *Draft) CompareBills(req cost.BillRequest) (none cost.Variance, err error) {
	p, err := d.soundInventoryIfAny()
	if err != nil {
		return none, err
	}
	comparison, err := ask(d, p, billing.AskToCompare, req)
	if err != nil {
		return none, err
	}
	variance, warnings := comparison.Compare(d.state)
	d.warnAll(warnings)
	return variance, nil
}

// SaveBills gives the files that keep some bills' sums.
func (d *Draft) SaveBills(req cost.BillRequest) (cost.SavedBills, error) {
	saved, warnings, err := billing.SaveBills(d.Papers, req)
	d.warnAll(warnings)
	return saved, err
}

// Budgets tells how each budget stands.
func (d *Draft) Budgets(req cost.BudgetRequest) (none cost.Budgets, err error) {
	p, err := d.soundInventoryIfAny()
	if err != nil {
		return none, err
	}
	budgeting, err := ask(d, p, billing.AskOfBudgets, req)
	if err != nil {
		return none, err
	}
	all, warnings, err := budgeting.Report(d.state)
	d.warnAll(warnings)
	return all, err
}

// SetBudget gives the file of budgets, with one added or changed.
func (d *Draft) SetBudget(req cost.SetBudgetRequest) (inventory.File, error) {
	return billing.SetBudget(billing.Join(inventory.LoadPart(d.Inventory).Resources(), nil), d.Papers, req)
}

// Statement shows what was charged to a budget or a consumer, and why.
func (d *Draft) Statement(req cost.StatementRequest) (none cost.Statement, err error) {
	p, err := d.soundInventoryIfAny()
	if err != nil {
		return none, err
	}
	stating, err := ask(d, p, billing.AskOfStatement, req)
	if err != nil {
		return none, err
	}
	statement, warnings, err := stating.Statement(d.state)
	d.warnAll(warnings)
	return statement, err
}
