package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Reconcile releases on evidence alone, never on time or silence.
func (d *Draft) Reconcile(req placement.ReconcileRequest) (none placement.Reconciled, err error) {
	req.Server = d.ownName(req.Server)
	if _, err := d.considered(req.Server, nil); err != nil {
		return none, err
	}
	open := slices.DeleteFunc(d.among(req.Allocs), func(a *ledger.Allocation) bool {
		isAnothers := req.Mine && a.User != d.Caller.User
		isElsewhere := req.Server != "" && a.Server != req.Server
		return isAnothers || isElsewhere
	})
	judge, err := d.judge(req.Observed, open, req.Server)
	if err != nil {
		return none, err
	}
	if judge.Unparsed != nil {
		return none, reason.Refusal(judge.Unparsed)
	}

	r := placement.Reconciled{Releases: []ledger.Entry{}, Applied: req.Apply}
	for _, a := range open {
		switch end, life := judge.Ended(a); {
		case end == nil, req.Apply && !d.mayReconcile(a):
		case life != "":
			d.warn(placement.CodeStillRunning, "%s stays open: %s, but %s", phrase.Allocation(a), end.Evidence, life).
				Hint = "once that has ended too, take a new snapshot and reconcile again"
		default:
			header := ledger.Header{AllocID: a.ID, User: d.Caller.User}
			r.Releases = append(r.Releases, d.append(ledger.Release{Header: header, End: d.recordOf(*end, a)}))
		}
	}
	d.warnAll(judge.Warnings)
	if !req.Apply {
		d.Entries = nil
	}
	return r, nil
}

// among is the open allocations with some ids, or with none given all of them.
func (d *Draft) among(ids []string) []*ledger.Allocation {
	wanted := map[string]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	isUnwanted := func(a *ledger.Allocation) bool { return len(ids) > 0 && !wanted[a.ID] }
	return slices.DeleteFunc(d.lab.Allocations(), isUnwanted)
}

// recordOf is how a release records a proof.
func (d *Draft) recordOf(proof health.End, a *ledger.Allocation) ledger.End {
	// The evidence may quote a link that an earlier release stored as it came.
	end := ledger.End{Outcome: proof.Outcome, Evidence: sensitive.RedactSure(proof.Evidence)}
	end.PreemptedBy = preemptorOf(a, end.Outcome)
	end.StartedAt, end.EndedAt, end.Runs = proof.Times(a, d.Caller.Now)
	return end
}
