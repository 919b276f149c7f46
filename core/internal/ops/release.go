package ops

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// allocation finds an open allocation that the caller may touch. Otherwise it adds why not, and returns nil.
func (d *Draft) allocation(f *field.Faults, id string) *ledger.Allocation {
	a := d.lab.Allocation(id)
	switch {
	case a == nil:
		f.Required("alloc", id)
		if id != "" {
			unknown := f.Add(placement.CodeNotOpen, "alloc", "no open allocation with alloc_id %q%s",
				id, d.nearestID(id))
			unknown.Hint = "`berth status` lists the open ones"
		}
	case d.Caller.Restricted && a.User != d.Caller.User:
		f.Add(reason.Forbidden, "alloc", "%s is not yours; only an admin may touch it", phrase.Allocation(a))
		return nil
	}
	return a
}

func (d *Draft) nearestID(id string) string {
	var ids []string
	for _, a := range d.lab.Allocations() {
		ids = append(ids, a.ID)
	}
	return suggest.Hint(id, ids)
}

func (d *Draft) isAnothers(a *ledger.Allocation) bool { return a.User != "" && a.User != d.Caller.User }

// Release closes an allocation with a final outcome.
func (d *Draft) Release(req placement.ReleaseRequest) (none ledger.Entry, err error) {
	outcome, isFinal := ledger.Outcome(req.Outcome)
	release := ledger.Release{
		Header: ledger.Header{AllocID: req.Alloc, User: d.Caller.User, RequestID: d.storableKey(req.RequestID)},
		End:    ledger.End{Outcome: outcome, EndedAt: req.EndedAt},
	}
	hasBadOutcome := req.Outcome != "" && !isFinal
	if !hasBadOutcome {
		if earlier, isRepeat, err := d.repeatedRelease(release); isRepeat || err != nil {
			return earlier, err
		}
	}

	var f field.Faults
	a := d.allocation(&f, req.Alloc)
	if hasBadOutcome {
		f.Add(placement.CodeBadOutcome, "outcome", "outcome %q is not a final state", req.Outcome).
			Hint = "release once the work is over, with COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED"
	}
	f.Text("reason", req.Reason)
	f.Text("request_id", req.RequestID)
	if a == nil {
		return none, f.Err()
	}
	judge, err := d.judge(req.Observed, []*ledger.Allocation{a}, "")
	if err != nil {
		return none, err
	}
	life := judge.AgainstRelease(a)
	d.checkRelease(&f, req, a, life)
	if f != nil {
		return none, f.Err()
	}

	if proof, isOver := judge.Over(a); isOver && life == "" && req.Outcome == "" {
		release.End = d.recordOf(proof, a)
		if req.EndedAt != 0 {
			release.StartedAt, release.EndedAt, release.Runs = 0, req.EndedAt, nil
		}
	}
	release.Outcome = cmp.Or(release.Outcome, ledger.Ended)
	release.Forced, release.StillRunning = d.isAnothers(a) || life != "", sensitive.RedactSure(life)
	release.Reason = d.storableProse("reason", req.Reason)
	return d.append(release), nil
}

// checkRelease takes any sign that the allocation's work may still run, or "".
func (d *Draft) checkRelease(f *field.Faults, req placement.ReleaseRequest, a *ledger.Allocation, life string) {
	const toForce = "to release it anyway give --force and a --reason, which is recorded"
	isForced := req.Force && strings.TrimSpace(req.Reason) != ""
	if d.isAnothers(a) && !isForced {
		f.Add(placement.CodeNotOwner, "force", "%s belongs to %s", a.ID, a.User).Hint = toForce
	}
	if life != "" && !isForced {
		f.Add(placement.CodeStillRunning, "force", "%s keeps its GPUs, since %s", a.ID, life).
			Hint = "release it on that machine once the work has ended; " + toForce
	}
	// The second allows for an end that is given in whole seconds.
	endsInTime := req.EndedAt > a.T-1 && req.EndedAt <= d.Caller.Now+snapshot.ClockSkew
	if req.EndedAt != 0 && !endsInTime {
		f.Add(reason.InvalidField, "ended_at", "ended_at must lie between the start of the allocation, %s ago, and now",
			phrase.Duration(d.Caller.Now-a.T))
	}
}
