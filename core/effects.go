package core

import (
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// effects gathers what a finished decision asks of its host.
func (s *scope) effects() (Effects, error) {
	if s.replay != nil {
		return Effects{Replay: s.replay, Recall: s.recall}, nil
	}
	writes, err := s.writes()
	if err != nil {
		return Effects{}, err
	}
	e := Effects{Warnings: s.warnings, Writes: writes, Pending: s.pending, Consult: s.consult, Recall: s.recall}
	if s.site == nil {
		return e, nil
	}
	e.Warnings = append(e.Warnings, s.site.Warnings...)
	if s.ending == ledger.EndsTorn {
		what := "it is skipped, and the next write saves it aside"
		if writes != nil && writes.CutTail {
			what = "it is saved aside, and cut off"
		}
		e.Warnings = append(e.Warnings, reason.New(ledger.Torn,
			"the last line of allocations.jsonl, line %d, is torn; %s", s.state.Lines+1, what))
	}
	return e, nil
}

// writes is nil when the decision changes nothing.
func (s *scope) writes() (_ *Writes, err error) {
	w := Writes{Drop: s.drop}
	if s.site != nil {
		w.Documents, w.SyncQueue = s.site.Changed, s.site.SyncQueue
		w.Append, err = s.lines(s.site.Entries)
		if err != nil {
			return nil, err
		}
	}
	if s.site != nil && s.site.Use != nil {
		w.Use, w.KeepUseFrom = s.site.Use, use.Day(max(0, s.world.Now-use.KeptDays*24*3600))
	}
	changes := w.Append != nil || w.Drop != nil || w.Snapshots != nil ||
		w.Servers != nil || w.Queue != nil || w.Policy != nil || w.Notices != nil
	if !changes && !s.acceptLoss {
		return nil, nil
	}
	if s.acceptLoss || s.usesNewFeature {
		w.Manifest = manifest{Features: s.manifest.Features}.encode()
	}
	w.CutTail = s.ending == ledger.EndsTorn && w.Drop == nil
	return &w, nil
}

// lines lays entries out for the ledger. One line that the fold cannot read would stop every later write,
// so each is folded first, whichever operation made it.
func (s *scope) lines(entries []ledger.Entry) ([]byte, error) {
	var lines []byte
	if len(entries) > 0 && s.ending == ledger.EndsWhole {
		lines = []byte("\n")
	}
	for _, entry := range entries {
		lines = append(lines, entry.Line()...)
	}
	if damage := (ledger.State{}).Feed(lines).Damage; len(damage) > 0 {
		return nil, reason.Refuse(reason.TooLarge,
			"the ledger could not read this entry back (%s); use shorter names and texts", damage[0].Why)
	}
	return lines, nil
}
