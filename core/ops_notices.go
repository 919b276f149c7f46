package core

import (
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/notice"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A host sends notices in three steps: it asks for their causes, claims those that are yet to be sent,
// and settles each once it has tried it.
type (
	// Notice is what a webhook is sent.
	Notice = notice.Notice
	// Causes is all that is worth telling at one time.
	Causes = notice.Causes
	// Settlement tells what became of some claimed notices.
	Settlement = notice.Settlement
)

// NoticesRequest asks what is worth telling.
type NoticesRequest struct {
	Evidence placement.Plan `json:"evidence,omitzero"`
}

// Claimed is the notices that the caller is to send, within a minute.
type Claimed struct {
	Notices []Notice `json:"notices"`
}

func notices(s *scope, req NoticesRequest) (none Causes, err error) {
	if err := s.open(); err != nil {
		return none, err
	}
	var resources []inventory.Resource
	var standing []billing.Budget
	p, err := s.soundIfAny()
	if err == nil && len(s.world.Inventory) > 0 {
		resources = p.Resources()
	}
	// Only budgets take the whole ledger.
	if err == nil && s.papers().HasBudgets() {
		standing, err = s.standingOfBudgets(p)
	}
	if s.replay != nil {
		return none, nil
	}
	s.warn(reason.Of(err)...)

	status, err := s.site.Status(placement.StatusRequest{Evidence: req.Evidence})
	if err != nil {
		return none, err
	}
	causes := notice.In(status)
	causes.AddBudgets(standing)
	causes.AddRenewals(resources)
	causes.AsOf = s.world.Now
	return *causes, nil
}

func (s *scope) standingOfBudgets(p *inventory.Portfolio) ([]billing.Budget, error) {
	b, ready, err := ask(s, p, billing.AskOfBudgets, cost.BudgetRequest{})
	if !ready {
		return nil, err
	}
	all, _, err := b.Report(s.state)
	if err != nil {
		return nil, err
	}
	return all.Budgets, nil
}

// onLog makes a rule of a function that changes the log of notices. With no change, it needs no lock.
func onLog[Request, Result any](change func(*notice.Log, Request, float64) Result) rule[Request, Result] {
	return func(s *scope, req Request) (none Result, err error) {
		if err := s.open(); err != nil {
			return none, err
		}
		log, warnings := notice.ReadLog(s.world.Notices)
		s.warn(warnings...)
		result := change(log, req, s.world.Now)
		s.site.Changed.Notices = log.Changed()
		s.pending = s.site.Changed.Notices == nil
		return result, nil
	}
}

func claim(log *notice.Log, causes Causes, now float64) Claimed {
	return Claimed{log.Claim(causes, now)}
}

func settle(log *notice.Log, s Settlement, now float64) Nothing {
	log.Settle(s, now)
	return Nothing{}
}
