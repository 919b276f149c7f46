package core

import (
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

func (s *scope) papers() billing.Papers { return s.world.Papers }

// A question is one for which the ledger must be read with a meter.
type question interface{ Meter() *ledger.Meter }

// ask puts a question to the books of an inventory. It is not ready while the ledger has yet to be read for it.
func ask[Request any, Question question](
	s *scope, p *inventory.Portfolio,
	put func(*billing.Books, billing.Papers, Request, float64) (Question, error), req Request,
) (q Question, ready bool, err error) {
	if err := s.open(); err != nil {
		return q, false, err
	}
	past := ops.PastOf(s.site)
	q, err = put(billing.Join(p.Resources(), past.Servers()), s.papers(), req, s.world.Now)
	if err == nil {
		ready, err = s.metered(q.Meter(), past)
	}
	return q, ready, err
}

// sound refuses an inventory whose errors could change a sum.
func (s *scope) sound() (*inventory.Portfolio, error) {
	p := inventory.Load(s.world.Inventory)
	return p, p.Err()
}

// soundIfAny is sound for an operation that is of use before there is any record.
func (s *scope) soundIfAny() (*inventory.Portfolio, error) {
	if len(s.world.Inventory) == 0 {
		return inventory.Load(nil), nil
	}
	return s.sound()
}

func showback(s *scope, req cost.Request) (none cost.Report, err error) {
	p, err := s.sound()
	if err != nil {
		return none, err
	}
	q, ready, err := ask(s, p, billing.Ask, req)
	if s.replay != nil {
		from, to, _ := req.Bounds(s.world.Now) // the query has checked them
		s.observe(ops.PastOf(s.site), from, to)
	}
	if !ready {
		return none, err
	}
	report, warnings, err := billing.Showback(q, s.state)
	s.warn(warnings...)
	return report, err
}

func closeMonth(s *scope, req cost.CloseRequest) (none cost.Closed, err error) {
	p, err := s.sound()
	if err != nil {
		return none, err
	}
	q, ready, err := ask(s, p, billing.AskToClose, req)
	if !ready {
		return none, err
	}
	if req.NeedsStore && s.world.Servers == nil && s.state.Lines == 0 {
		return none, reason.New(cost.CodeNoStore, "there is no registry and no ledger").
			WithHint("check the store's name; to close a month of records alone, name no store").Refusal()
	}
	// Whatever the store warns of, a damaged ledger above all, could make these figures wrong for good.
	if doubts := slices.Concat(s.warnings, s.site.Warnings); len(doubts) > 0 {
		return none, reason.Refusal(doubts)
	}
	closed, warnings, err := billing.Close(q, s.state, StorableUser(s.world.User))
	s.warn(warnings...)
	return closed, err
}

func reopenMonth(s *scope, req cost.MonthRequest) (cost.Reopened, error) {
	return billing.Reopen(s.papers(), req)
}

func compareBills(s *scope, req cost.BillRequest) (none cost.Variance, err error) {
	p, err := s.soundIfAny()
	if err != nil {
		return none, err
	}
	c, ready, err := ask(s, p, billing.AskToCompare, req)
	if !ready {
		return none, err
	}
	variance, warnings := c.Compare(s.state)
	s.warn(warnings...)
	return variance, nil
}

func saveBills(s *scope, req cost.BillRequest) (cost.SavedBills, error) {
	saved, warnings, err := billing.SaveBills(s.papers(), req)
	s.warn(warnings...)
	return saved, err
}

func budgets(s *scope, req cost.BudgetRequest) (none cost.Budgets, err error) {
	p, err := s.soundIfAny()
	if err != nil {
		return none, err
	}
	b, ready, err := ask(s, p, billing.AskOfBudgets, req)
	if !ready {
		return none, err
	}
	all, warnings, err := b.Report(s.state)
	s.warn(warnings...)
	return all, err
}

// browse is a query for one resource of an inventory that may have errors, or for all of them.
func (s *scope) browse(id *string, period cost.Period) (q *billing.Query, isSound, ready bool, err error) {
	req := cost.Request{Period: period}
	p, err := s.browsable()
	if err == nil && id != nil {
		req.ResourceID = *id
		_, err = p.Find(*id)
	}
	if err != nil {
		return nil, false, false, err
	}
	isSound = len(s.warnings) == 0
	q, ready, err = ask(s, p, billing.Ask, req)
	return q, isSound, ready, err
}

func show(s *scope, req cost.ShowRequest) (none cost.Shown, err error) {
	q, isSound, ready, err := s.browse(&req.ID, req.Period)
	if !ready {
		return none, err
	}
	return q.Show(s.state, isSound), nil
}

func gaps(s *scope, _ Nothing) (none cost.Gaps, err error) {
	q, _, ready, err := s.browse(nil, cost.Period{})
	if !ready {
		return none, err
	}
	return q.Gaps(s.state), nil
}

func impact(s *scope, req cost.ImpactRequest) (none cost.Impact, err error) {
	q, _, ready, err := s.browse(&req.ID, cost.Period{})
	if !ready {
		return none, err
	}
	return billing.ImpactOf(q, s.state), nil
}
