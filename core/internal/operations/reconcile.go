package operations

import (
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/proof"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
)

// ReconcileRequest finds the allocations whose work is proved to be over.
type ReconcileRequest struct {
	Mine     bool       `json:"mine,omitempty" jsonschema:"Only the caller's allocations"`
	Server   string     `json:"server,omitempty"`
	Apply    bool       `json:"apply,omitempty" jsonschema:"Write the releases; without it nothing changes"`
	Evidence proof.Plan `json:"evidence,omitzero"`
}

// Reconciled is the releases that the evidence supports.
type Reconciled struct {
	Releases []ledger.Entry `json:"releases"`
	Applied  bool           `json:"applied"`
}

// Reconcile releases on evidence alone, never on time or silence.
func (s *Site) Reconcile(req ReconcileRequest) (Reconciled, error) {
	judge, unparsed := proof.NewJudge(req.Evidence, s.caller.Now)
	f := field.Faults(unparsed)
	_, err := s.considered(req.Server, nil)
	f.Include(err)
	if f != nil {
		return Reconciled{}, f.Err()
	}

	r := Reconciled{Releases: []ledger.Entry{}, Applied: req.Apply}
	onlyMine := req.Mine || req.Apply && s.caller.Restricted
	for _, a := range s.lab.Allocations() {
		if onlyMine && a.User != s.caller.User || req.Server != "" && a.Server != req.Server {
			continue
		}
		if end, over := judge.Over(a); over {
			r.Releases = append(r.Releases, s.append(s.releaseOn(end, a)))
		}
	}
	s.Warnings = append(s.Warnings, judge.Warnings...)
	if !req.Apply {
		s.Entries = nil
	}
	return r, nil
}

func (s *Site) releaseOn(end proof.End, a *ledger.Allocation) ledger.Fields {
	release := ledger.Fields{
		Op:      "release",
		AllocID: a.ID,
		User:    s.caller.User,
		Outcome: end.Outcome,
		// It may quote a link that an earlier release stored as it came.
		Evidence: sensitive.RedactSure(end.Evidence),
	}
	release.StartedAt, release.EndedAt, release.Runs = end.Times(a, s.caller.Now)
	return release
}
