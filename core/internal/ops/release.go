package ops

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// allocation finds an open allocation that the caller may touch. Otherwise it adds why not, and returns nil.
func (s *Site) allocation(f *field.Faults, id string) *ledger.Allocation {
	a := s.lab.Allocation(id)
	switch {
	case a == nil:
		f.Required("alloc", id)
		if id != "" {
			unknown := f.Add(codes.NotOpen, "alloc", "no open allocation with alloc_id %q%s", id, s.nearestID(id))
			unknown.Hint = "`berth status` lists the open ones"
		}
	case s.caller.Restricted && a.User != s.caller.User:
		f.Add(reason.Forbidden, "alloc", "%s is not yours; only an admin may touch it", phrase.Allocation(a))
		return nil
	}
	return a
}

func (s *Site) nearestID(id string) string {
	var ids []string
	for _, a := range s.lab.Allocations() {
		ids = append(ids, a.ID)
	}
	return suggest.Hint(id, ids)
}

func (s *Site) isAnothers(a *ledger.Allocation) bool { return a.User != "" && a.User != s.caller.User }

// ReleaseRequest closes an allocation.
type ReleaseRequest struct {
	Alloc     string       `json:"alloc"`
	Outcome   string       `json:"outcome,omitempty" jsonschema:"COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED; the default goes by the evidence"`
	Force     bool         `json:"force,omitempty" jsonschema:"Release another user's allocation, or work that may still run; needs a reason"`
	Reason    string       `json:"reason,omitempty"`
	EndedAt   float64      `json:"ended_at,omitempty" jsonschema:"When the work really ended, in Unix seconds; it affects only usage and cost"`
	RequestID string       `json:"request_id,omitempty" jsonschema:"A repeat with the same id within a day returns the same entry"`
	Evidence  *health.Plan `json:"evidence,omitempty"`
}

// Release closes an allocation with a final outcome.
func (s *Site) Release(req ReleaseRequest) (ledger.Entry, error) {
	outcome, final := ledger.Outcome(req.Outcome)
	release := ledger.Fields{
		Op: "release", AllocID: req.Alloc, User: s.caller.User,
		Outcome: outcome, EndedAt: req.EndedAt, RequestID: s.storableKey(req.RequestID),
	}
	if final || req.Outcome == "" {
		if earlier, repeated, err := s.repeatedRelease(release); repeated || err != nil {
			return earlier, err
		}
	}
	var f field.Faults
	a := s.allocation(&f, req.Alloc)
	if !final && req.Outcome != "" {
		notFinal := f.Add(codes.BadOutcome, "outcome", "outcome %q is not a final state", req.Outcome)
		notFinal.Hint = "release once the work is over, with COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED"
	}
	f.Text("reason", req.Reason)
	f.Text("request_id", req.RequestID)
	if a == nil {
		return ledger.Entry{}, f.Err()
	}
	const toForce = "to release it anyway give --force and a --reason, which is recorded"
	isForced := req.Force && strings.TrimSpace(req.Reason) != ""
	if s.isAnothers(a) && !isForced {
		f.Add(codes.NotOwner, "force", "%s belongs to %s", a.ID, a.User).Hint = toForce
	}
	judge, _ := health.NewJudge(*cmp.Or(req.Evidence, &health.Plan{}), s.caller.Now)
	life := judge.AgainstRelease(a)
	if life != "" && !isForced {
		f.Add(codes.StillRunning, "force", "%s keeps its GPUs, since %s", a.ID, life).
			Hint = "release it on that machine once the work has ended; " + toForce
	}
	// The second allows for an end that is given in whole seconds.
	endsInTime := req.EndedAt > a.T-1 && req.EndedAt <= s.caller.Now+snapshot.ClockSkew
	if req.EndedAt != 0 && !endsInTime {
		f.Add(reason.InvalidField, "ended_at", "ended_at must lie between the start of the allocation, %s ago, and now",
			phrase.Duration(s.caller.Now-a.T))
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	release.Forced, release.StillRunning = s.isAnothers(a) || life != "", sensitive.RedactSure(life)
	if end, isOver := judge.Over(a); isOver && life == "" && release.Outcome == "" {
		fillIn(&release, s.releaseOn(end, a))
	}
	release.Outcome = cmp.Or(release.Outcome, ledger.Ended)
	release.Reason = s.storableProse("reason", req.Reason)
	return s.append(release), nil
}

// fillIn gives a release that names no outcome the one that the evidence shows.
func fillIn(release *ledger.Fields, proved ledger.Fields) {
	release.Outcome, release.Evidence = proved.Outcome, proved.Evidence
	if release.EndedAt == 0 {
		release.StartedAt, release.EndedAt, release.Runs = proved.StartedAt, proved.EndedAt, proved.Runs
	}
}
