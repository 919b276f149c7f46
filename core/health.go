package core

import (
	"slices"

	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// damage is the lines that are no entry. In a store of a later release they may be that one's, and are passed over.
func (s *scope) damage() []ledger.Damage {
	if reason.Refusal(s.unwritable).Has(CodeStoreTooNew) {
		return nil
	}
	return s.state.Damage
}

// lostBytes is how much the ledger is known to have lost, whether the host has noticed or the manifest says so.
func (s *scope) lostBytes() int64 { return max(s.world.LedgerLost, s.manifest.LedgerLost) }

// shrinkage stops writes, as damage does.
func (s *scope) shrinkage() []reason.Reason {
	if s.lostBytes() <= 0 {
		return nil
	}
	return []reason.Reason{reason.New(CodeLedgerShrunk,
		"the ledger has vanished or shrunk: entries that it once had are missing, "+
			"so GPUs in use may look free, and nothing is written").
		WithHint("restore it, or accept the loss with `berth repair`")}
}

// warnOfAbsentLedger cannot be sure of a loss, because the Python tool makes no ledger until its first booking.
func (s *scope) warnOfAbsentLedger() {
	if s.world.LedgerAbsent && len(s.world.Servers) > 0 && s.lostBytes() == 0 {
		s.warnings = append(s.warnings, reason.New(CodeLedgerAbsent,
			"the store has a registry, but its ledger allocations.jsonl is missing; "+
				"if anything was ever booked here it has vanished, so restore it before the next booking"))
	}
}

func addLedgerHealth(s *scope, status *placement.Status) {
	status.Problems = append(status.Problems, s.shrinkage()...)
	s.warnOfAbsentLedger()
}

const repairHint = "`berth repair` moves it aside"

// Verdict is the health of a store.
type Verdict struct {
	OK    bool `json:"ok"`
	Lines int  `json:"lines"`
	Open  int  `json:"open"`
	// Problems stop writes, block a server, or mean lost entries. Anything less is a warning.
	Problems []reason.Reason `json:"problems"`
}

func verify(s *scope, _ Nothing) (v Verdict, err error) {
	// Verify must not trust the checkpoint, so it asks for a full replay.
	// The empty Search only marks the replayed state.
	if s.state.Search == nil {
		s.replay = &ledger.State{Search: &ledger.Search{Before: 1}}
		return v, nil
	}
	problems := []reason.Reason{}
	for _, d := range s.damage() {
		why := reason.New(ledger.Damaged, "allocations.jsonl is damaged here: %s", d.Why)
		why.Line, why.Hint = d.Line, repairHint
		problems = append(problems, why)
	}
	problems = append(problems, s.unwritable...)
	problems = append(problems, s.shrinkage()...)
	s.warnOfAbsentLedger()

	s.site, err = s.world.Cache.site.Open(s.world.Caller, s.world.Documents, s.state)
	problems = append(problems, reason.Of(err)...)
	if err == nil {
		problems = append(problems, s.checkSite()...)
	}
	return Verdict{OK: len(problems) == 0, Lines: s.state.Lines, Open: len(s.state.Open), Problems: problems}, nil
}

// checkSite returns the problems among the findings of status, and warns of the rest.
func (s *scope) checkSite() []reason.Reason {
	status, _ := s.site.Status(placement.StatusRequest{})
	isInvalidEntry := func(r reason.Reason) bool { return r.Code == placement.CodeServerInvalid }
	s.site.Warnings = slices.DeleteFunc(s.site.Warnings, isInvalidEntry)
	problems := ops.CheckRegistry(s.site)
	for _, p := range status.Problems {
		if p.Code == placement.CodeNoStore || p.Code == placement.CodePolicyDamaged {
			problems = append(problems, p)
		} else {
			s.warnings = append(s.warnings, p)
		}
	}
	return problems
}

// RepairRequest mends a ledger.
type RepairRequest struct {
	Apply bool `json:"apply,omitempty" jsonschema:"Move the bytes aside; without it nothing changes"`
}

// Repaired is what a repair drops.
type Repaired struct {
	Drop []ledger.Damage `json:"drop"`
	// Remaining is how many damaged lines are left for another run.
	Remaining int `json:"remaining"`
	// LostBytes is how much the ledger was found to have shrunk. A repair accepts the loss.
	LostBytes int64 `json:"lost_bytes,omitempty"`
	Applied   bool  `json:"applied"`
}

func repair(s *scope, req RepairRequest) (Repaired, error) {
	// What looks like damage to this release may be a later one's entries.
	if err := reason.Err(s.unwritable); err != nil {
		return Repaired{}, err
	}
	r := Repaired{
		Drop:      append([]ledger.Damage{}, s.state.Damage...),
		Remaining: s.state.DamagedLines - len(s.state.Damage),
		LostBytes: s.lostBytes(),
		Applied:   req.Apply,
	}
	if whole := s.world.Ledger; whole.Tail != nil {
		if ended := whole.Feed([]byte("\n")); s.ending == ledger.EndsTorn && len(ended.Damage) > len(r.Drop) {
			r.Drop = append(r.Drop, ended.Damage[len(r.Drop)])
			r.Drop[len(r.Drop)-1].Why = "it is torn"
		}
		// The last line has no newline to drop.
		for i, d := range r.Drop {
			r.Drop[i].Length = min(d.Length, whole.Offset+whole.Tail.Size-d.Offset)
		}
	}
	if req.Apply && len(r.Drop) > 0 {
		s.drop = slices.Clone(r.Drop)
	}
	s.acceptLoss = req.Apply && r.LostBytes > 0
	return r, nil
}
