package core

import (
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A scope is one decision in the making.
type scope struct {
	world World
	// state is the ledger, settled.
	state  ledger.State
	ending ledger.Ending
	site   *placement.Site

	warnings []reason.Reason
	drop     []ledger.Damage
	replay   *ledger.State
}

func enter(info Info, w World) (*scope, error) {
	if info.Access == Administers && w.Restricted {
		return nil, reason.Refuse(reason.Forbidden, "only an admin may %s", info.Name)
	}
	if !(w.Now >= 0 && w.Now < 1e11) {
		return nil, reason.Refuse(reason.InvalidField, "the world's now must be Unix seconds")
	}
	s := &scope{world: w}
	if info.Needs&NeedsStore != 0 {
		s.state, s.ending = w.Ledger.Settle()
	}
	return s, nil
}

// open reads the store for an operation that relies on it. Damage stops writes, and readers are warned of it.
func (s *scope) open(writes bool) (err error) {
	if s.state.DamagedLines > 0 && len(s.state.Damage) > 0 {
		first := s.state.Damage[0]
		why := reason.New(ledger.Damaged, "allocations.jsonl is damaged at line %d (%s), and nothing is written until it is mended; see `berth verify` and `berth repair`", first.Line, first.Why)
		if writes {
			return reason.Refusal{why}
		}
		s.warnings = append(s.warnings, why)
	}
	s.site, err = placement.Open(s.world.Caller, s.world.Documents, s.state)
	return err
}

// placing declares an operation that is a method of placement.Site.
func placing[Request, Result any](name, summary string, access Access, needs Needs, method func(*placement.Site, Request) (Result, error)) Op[Request, Result] {
	return declare(name, summary, access, needs|NeedsStore, func(s *scope, req Request) (none Result, err error) {
		if err := s.open(access != Reads); err != nil {
			return none, err
		}
		return method(s.site, req)
	})
}

// then adds a step to an operation that has a result.
func (op Op[Request, Result]) then(step func(*scope, *Result)) Op[Request, Result] {
	first := op.decide
	op.decide = func(s *scope, req Request) (Result, error) {
		result, err := first(s, req)
		if err == nil {
			step(s, &result)
		}
		return result, err
	}
	return op
}

// metered reports whether the ledger has been read with the meter. If not, the host is asked to.
func (s *scope) metered(m *ledger.Meter) bool {
	if have := s.state.Meter; have == nil || !slices.Equal(have.Cuts, m.Cuts) || have.ByPkg != m.ByPkg || have.ByUser != m.ByUser || have.ByType != m.ByType {
		s.replay = &ledger.State{Meter: m}
	}
	return s.replay == nil
}

func (s *scope) books(p *inventory.Portfolio) *cost.Books {
	return cost.Join(p.Resources(), s.site.Servers())
}

func (s *scope) effects() Effects {
	if s.replay != nil {
		return Effects{Replay: s.replay}
	}
	e, w := Effects{Warnings: s.warnings}, Writes{Drop: s.drop}
	if s.site != nil {
		e.Warnings, w.Documents = append(e.Warnings, s.site.Warnings...), s.site.Changed
		if len(s.site.Entries) > 0 && s.ending == ledger.EndsWhole {
			w.Append = []byte("\n")
		}
		for _, entry := range s.site.Entries {
			w.Append = append(w.Append, entry.Line()...)
		}
	}
	if w.Append != nil || w.Drop != nil || w.Servers != nil || w.Snapshots != nil || w.Queue != nil {
		w.CutTail, e.Writes = s.ending == ledger.EndsTorn && w.Drop == nil, &w
	}
	if s.ending == ledger.EndsTorn && s.site != nil {
		what := "it is skipped, and the next write saves it aside"
		if w.CutTail {
			what = "it is saved aside, and cut off"
		}
		e.Warnings = append(e.Warnings, reason.New(ledger.Torn, "the last line of allocations.jsonl, line %d, is torn; %s", s.state.Lines+1, what))
	}
	return e
}
