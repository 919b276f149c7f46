package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// refuse says why a plan does not fit, and which of the allocations in its way are proved to be over.
func (d *Draft) refuse(plan *schedule.Plan, observed placement.Observed) error {
	refusal := append(refusalOf(plan.Verdicts(), true), plan.Shortage()...)
	if plan.ByPreempting() != nil {
		refusal[len(refusal)-1].Hint = "add --wait, and preemptible work gives way"
	}
	if !refusal.Has(placement.CodeCapacity) && !refusal.Has(placement.CodeGPUHeld) {
		return refusal
	}
	holders := holdersIn(plan.Verdicts())
	judge, err := d.judge(observed, holders, "")
	if err != nil {
		return err
	}
	for _, a := range holders {
		if end, life := judge.Ended(a); end != nil && life == "" {
			refusal = append(refusal, d.problemOf(health.Leak(a, *end)))
		}
	}
	return refusal
}

// neverFits is the refusal for a plan that no wait could help.
func neverFits(plan *schedule.Plan) reason.Refusal {
	return append(refusalOf(plan.Verdicts(), false), plan.Shortage()...)
}

// refusalOf says a reason of the policy only once, since it is the same on every server.
func refusalOf(verdicts []*schedule.Verdict, withStarts bool) (all reason.Refusal) {
	said := map[reason.Code]bool{}
	for _, v := range verdicts {
		reasons := slices.DeleteFunc(v.Reasons(), func(r reason.Reason) bool { return said[r.Code] })
		for i, r := range reasons {
			if r.Code == placement.CodeOverLimit || r.Code == placement.CodeOverMaxFor {
				said[r.Code] = true
			} else {
				reasons[i].Message = "cannot allocate on " + v.Name + ": " + r.Message
			}
		}
		if last := len(reasons) - 1; withStarts && last >= 0 && !v.CanNeverFit() {
			reasons[last] = v.Start().AddTo(reasons[last], v.Now)
		}
		all = append(all, reasons...)
	}
	return all
}

// mostHolders bounds the allocations that a blocked request is told of.
const mostHolders = 64

// holdersIn are the linked allocations on the servers where a request could fit, were they gone.
func holdersIn(verdicts []*schedule.Verdict) (holders []*ledger.Allocation) {
	for _, v := range verdicts {
		for _, list := range [...][]*ledger.Allocation{v.Open, v.OnTwins} {
			for _, a := range list {
				if len(holders) < mostHolders && !v.CanNeverFit() && a.MayHaveWork() {
					holders = append(holders, a)
				}
			}
		}
	}
	return holders
}
