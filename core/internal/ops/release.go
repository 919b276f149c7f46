package ops

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Release closes an allocation with a final outcome. Of a group it closes every part that is open, or none.
func (d *Draft) Release(req placement.ReleaseRequest) (none ledger.Entry, err error) {
	outcome, isFinal := ledger.Outcome(req.Outcome)
	release := ledger.Release{
		Header: ledger.Header{AllocID: req.Alloc, User: d.Caller.User, RequestID: d.storableKey(req.RequestID)},
		End:    ledger.End{Outcome: outcome, EndedAt: req.EndedAt, Again: req.Again},
	}
	hasBadOutcome := req.Outcome != "" && !isFinal
	if !hasBadOutcome {
		if earlier, isRepeat, err := d.repeatedRelease(release); isRepeat || err != nil {
			return earlier, err
		}
	}

	var f field.Faults
	parts := d.partsOf(&f, req.Alloc)
	if hasBadOutcome {
		f.Add(placement.CodeBadOutcome, "outcome", "outcome %q is not a final state", req.Outcome).
			Hint = "release once the work is over, with COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED"
	}
	f.Text("reason", req.Reason)
	f.Text("request_id", req.RequestID)
	if parts == nil {
		return none, f.Err()
	}
	judge, err := d.judge(req.Observed, parts, "")
	if err != nil {
		return none, err
	}
	release.GroupID, release.Reason = groupNamed(req.Alloc, parts), d.storableProse("reason", req.Reason)
	var releases []ledger.Entry
	for _, a := range parts {
		d.checkRelease(&f, req, a, judge.AgainstRelease(a))
		if f == nil {
			releases = append(releases, d.append(d.releaseOf(a, release, judge)))
		}
	}
	if f != nil {
		return none, f.Err()
	}
	return ledger.Together(release.GroupID, releases), nil
}

// releaseOf completes a release for one allocation, with what the evidence shows where the caller gave no outcome.
func (d *Draft) releaseOf(a *ledger.Allocation, release ledger.Release, judge *health.Judge) ledger.Release {
	life, endedAt := judge.AgainstRelease(a), release.EndedAt
	if proof, isOver := judge.Over(a); isOver && life == "" && release.Outcome == "" {
		release.End = d.recordOf(proof, a)
		if endedAt != 0 {
			release.StartedAt, release.EndedAt, release.Runs = 0, endedAt, nil
		}
	}
	release.AllocID, release.Outcome = a.ID, cmp.Or(release.Outcome, ledger.Ended)
	release.Forced, release.StillRunning = d.isAnothers(a) || life != "", sensitive.RedactSure(life)
	release.PreemptedBy = preemptorOf(a, release.Outcome)
	return release
}

// checkRelease takes any sign that the allocation's work may still run, or "".
func (d *Draft) checkRelease(f *field.Faults, req placement.ReleaseRequest, a *ledger.Allocation, life string) {
	const toForce = "to release it anyway give --force and a --reason, which is recorded"
	isForced := req.Force && strings.TrimSpace(req.Reason) != ""
	if d.isAnothers(a) && !isForced {
		f.Add(placement.CodeNotOwner, "force", "%s belongs to %s", a.ID, a.User).Hint = toForce
	}
	overrulesLife := isForced && !req.UnlessRunning
	if life != "" && !overrulesLife {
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
