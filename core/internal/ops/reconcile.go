package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
)

// ReconcileRequest finds the allocations whose work is proved to be over.
type ReconcileRequest struct {
	Mine     bool        `json:"mine,omitempty" jsonschema:"Only the caller's allocations"`
	Server   string      `json:"server,omitempty"`
	Allocs   []string    `json:"allocs,omitempty" jsonschema:"Only these allocations"`
	Apply    bool        `json:"apply,omitempty" jsonschema:"Write the releases; without it nothing changes"`
	Evidence health.Plan `json:"evidence,omitzero"`
}

// Reconciled is the releases that the evidence supports.
type Reconciled struct {
	Releases []ledger.Entry `json:"releases"`
	Applied  bool           `json:"applied"`
}

// Reconcile releases on evidence alone, never on time or silence.
func (s *Site) Reconcile(req ReconcileRequest) (Reconciled, error) {
	judge, unparsed := health.NewJudge(req.Evidence, s.caller.Now)
	f := field.Faults(unparsed)
	_, err := s.considered(req.Server, nil)
	f.Include(err)
	if f != nil {
		return Reconciled{}, f.Err()
	}

	r := Reconciled{Releases: []ledger.Entry{}, Applied: req.Apply}
	for _, a := range s.among(req.Allocs) {
		if req.Mine && a.User != s.caller.User || req.Server != "" && a.Server != req.Server {
			continue
		}
		switch end, life := s.endOf(a, judge); {
		case end == nil, req.Apply && !s.mayReconcile(a):
		case life != "":
			s.warn(codes.StillRunning, "%s stays open: %s, but %s", phrase.Allocation(a), end.Evidence, life).
				Hint = "once that has ended too, take a new snapshot and reconcile again"
		default:
			r.Releases = append(r.Releases, s.append(s.releaseOn(*end, a)))
		}
	}
	s.Warnings = append(s.Warnings, judge.Warnings...)
	if !req.Apply {
		s.Entries = nil
	}
	return r, nil
}

// among is the open allocations with some ids, or with none given all of them.
func (s *Site) among(ids []string) []*ledger.Allocation {
	wanted := map[string]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	isUnwanted := func(a *ledger.Allocation) bool { return len(ids) > 0 && !wanted[a.ID] }
	return slices.DeleteFunc(s.lab.Allocations(), isUnwanted)
}

// endOf is nil unless all that is linked to an allocation has ended. Life is any sign that its work goes on anyway.
func (s *Site) endOf(a *ledger.Allocation, judge *health.Judge) (_ *health.End, life string) {
	end, over := judge.Over(a)
	if !over {
		return nil, ""
	}
	return &end, s.lifeOf(a, judge, end)
}

func (s *Site) lifeOf(a *ledger.Allocation, judge *health.Judge, end health.End) string {
	life := judge.Running(a)
	if e := s.lab.Named(a.Server); e != nil && life == "" {
		life = judge.OnItsGPUs(s.lab.Node(e).At(s.caller.Now, snapshot.DefaultMaxAge), a, end)
	}
	return life
}

func (s *Site) releaseOn(end health.End, a *ledger.Allocation) ledger.Fields {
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
