package placement

import (
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// ReconcileRequest finds the allocations whose work is proved to be over.
type ReconcileRequest struct {
	Mine     bool   `json:"mine,omitempty" jsonschema:"Only the caller's allocations"`
	Server   string `json:"server,omitempty"`
	Apply    bool   `json:"apply,omitempty" jsonschema:"Write the releases; without it nothing changes"`
	Evidence Plan   `json:"evidence,omitzero"`
}

// Reconciled is the releases that the evidence supports.
type Reconciled struct {
	Releases []ledger.Entry `json:"releases"`
	Applied  bool           `json:"applied"`
}

// Reconcile releases on evidence alone, never on time or silence.
func (s *Site) Reconcile(req ReconcileRequest) (Reconciled, error) {
	r := Reconciled{Releases: []ledger.Entry{}, Applied: req.Apply}
	j, against := s.newJudge(req.Evidence)
	if req.Server != "" {
		_, err := s.find(req.Server)
		against = append(against, reason.Of(err)...)
	}
	if against != nil {
		return r, reason.Refusal(against)
	}
	mine := req.Mine || req.Apply && s.caller.Restricted
	for _, a := range s.open {
		if mine && a.User != s.caller.User || req.Server != "" && a.Server != req.Server {
			continue
		}
		e, over := j.over(a)
		if !over {
			continue
		}
		release := ledger.Fields{Op: "release", AllocID: a.ID, User: s.caller.User, Outcome: e.outcome, EndedAt: min(e.ended, s.caller.Now)}
		release.Evidence = sensitive.RedactSure(e.evidence) // it may quote a link of an earlier release
		if !predates(e.started, a) && e.started <= s.caller.Now {
			release.StartedAt = e.started
		}
		r.Releases = append(r.Releases, s.append(release))
	}
	if !req.Apply {
		s.Entries = nil
	}
	return r, nil
}
