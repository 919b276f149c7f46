package ops

import (
	"errors"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/notice"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A host sends notices in three steps: it asks for their causes, claims those that are yet to be sent,
// and settles each once it has tried it.

// Notices lists what is worth telling whom.
func (d *Draft) Notices(req placement.NoticesRequest) (none placement.Causes, err error) {
	status, err := d.Status(placement.StatusRequest{Observed: req.Observed})
	if err != nil {
		return none, err
	}
	resources, budgets, err := d.resourcesAndBudgets()
	if errors.Is(err, ErrAskAgain) {
		return none, err
	}
	d.warnAll(reason.Of(err))
	causes := notice.In(status)
	notice.AddLapses(causes, d.state.Reserved)
	d.addEnds(causes, req.Observed)
	notice.AddBudgets(causes, budgets)
	notice.AddRenewals(causes, resources)
	return *causes, nil
}

// addEnds tells of the jobs that asked for that. One that is only silent may be behind an outage of the store.
func (d *Draft) addEnds(causes *placement.Causes, observed placement.Observed) {
	roster := d.roster()
	roster.Judge = health.NewJudge(d.lab, observed, d.Caller.Now)
	for _, j := range roster.All() {
		if !j.Notifies {
			continue
		}
		status := roster.Status(j)
		if status.Outcome == "" {
			notice.KeepEnd(causes, j.ID)
		}
		if status.Outcome != "" || !roster.IsAttended(j, schedule.Remembered) {
			notice.AddEnd(causes, status)
		}
	}
}

// resourcesAndBudgets leaves each nil where there is none, or it cannot be trusted.
func (d *Draft) resourcesAndBudgets() (resources []inventory.Resource, budgets []cost.Budget, err error) {
	p, err := d.soundInventoryIfAny()
	if err != nil {
		return nil, nil, err
	}
	if len(d.Inventory) > 0 {
		resources = p.Resources()
	}
	if !d.Papers.HasBudgets() {
		return resources, nil, nil // and so the ledger need not be replayed
	}
	budgeting, err := ask(d, p, billing.AskOfBudgets, cost.BudgetRequest{})
	if err != nil {
		return resources, nil, err
	}
	all, _, err := budgeting.Report(d.state)
	if err != nil {
		return resources, nil, err
	}
	return resources, all.Budgets, nil
}

// ClaimNotices takes some of those that are yet to be sent.
func (d *Draft) ClaimNotices(causes placement.Causes) (claimed placement.Claimed, err error) {
	d.changeLog(func(log *notice.Log) { claimed = log.Claim(causes, d.Caller.Now) })
	return claimed, nil
}

// SettleNotices records which were sent.
func (d *Draft) SettleNotices(s placement.Settlement) (none struct{}, err error) {
	d.changeLog(func(log *notice.Log) { log.Settle(s, d.Caller.Now) })
	return none, nil
}

// changeLog changes the log of notices. If nothing comes of that, the decision needs no lock.
func (d *Draft) changeLog(change func(*notice.Log)) {
	log, warnings := notice.ReadLog(d.Stored.Notices)
	d.warnAll(warnings)
	change(log)
	d.Changed.Notices = log.Changed()
	d.Pending = d.Changed.Notices == nil
}
