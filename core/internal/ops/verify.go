package ops

import (
	"slices"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// damage is the ledger's lines that are no entry. In a store of a later release they may be that one's, and are
// passed over.
func (d *Draft) damage() []ledger.Damage {
	if reason.Refusal(d.unwritable).Has(placement.CodeStoreTooNew) {
		return nil
	}
	return d.state.Damage
}

// lostBytes is how much the ledger is known to have lost, whether the host has noticed or the manifest says so.
func (d *Draft) lostBytes() int64 { return max(d.LedgerLost, d.manifest.LedgerLost) }

// shrinkage stops writes, as damage does.
func (d *Draft) shrinkage() []reason.Reason {
	if d.lostBytes() <= 0 {
		return nil
	}
	return []reason.Reason{reason.New(placement.CodeLedgerShrunk,
		"the ledger has vanished or shrunk: entries that it once had are missing, "+
			"so GPUs in use may look free, and nothing is written").
		WithHint("restore it, or accept the loss with `berth repair`")}
}

// warnOfAbsentLedger cannot be sure of a loss, because the Python tool makes no ledger until its first booking.
func (d *Draft) warnOfAbsentLedger() {
	if d.LedgerAbsent && len(d.Stored.Servers) > 0 && d.lostBytes() == 0 {
		d.Warnings = append(d.Warnings, reason.New(placement.CodeLedgerAbsent,
			"the store has a registry, but its ledger allocations.jsonl is missing; "+
				"if anything was ever booked here it has vanished, so restore it before the next booking"))
	}
}

// RepairHint is for a line of the ledger that is no entry.
const RepairHint = "`berth repair` moves it aside"

// Verify reads the whole store, and reports what is damaged.
func (d *Draft) Verify(struct{}) (v placement.Verdict, err error) {
	// Verify must not trust the checkpoint, so it asks for a full replay.
	// The empty Search only marks the replayed state.
	if d.state.Search == nil {
		d.Replay = &ledger.State{Search: &ledger.Search{Before: 1}}
		return v, ErrAskAgain
	}
	problems := []reason.Reason{}
	for _, damage := range d.damage() {
		why := reason.New(ledger.Damaged, "allocations.jsonl is damaged here: %s", damage.Why)
		why.Line, why.Hint = damage.Line, RepairHint
		problems = append(problems, why)
	}
	problems = append(problems, d.unwritable...)
	problems = append(problems, d.shrinkage()...)
	err = d.openLab()
	problems = append(problems, reason.Of(err)...)
	if err == nil {
		problems = append(problems, d.checkLab()...)
	}
	return placement.Verdict{
		OK: len(problems) == 0, Lines: d.state.Lines, Open: len(d.state.Open), Problems: problems,
	}, nil
}

// checkLab returns the problems among the findings of status, and warns of the rest.
func (d *Draft) checkLab() []reason.Reason {
	d.Caller.Looks = false
	status, _ := d.Status(placement.StatusRequest{})
	isInvalidEntry := func(r reason.Reason) bool { return r.Code == placement.CodeServerInvalid }
	d.Warnings = slices.DeleteFunc(d.Warnings, isInvalidEntry)
	problems := d.checkRegistry()
	for _, p := range status.Problems {
		switch p.Code {
		case placement.CodeLedgerShrunk:
			// It is among the problems already.
		case placement.CodeNoStore, placement.CodePolicyDamaged:
			problems = append(problems, p)
		default:
			d.Warnings = append(d.Warnings, p)
		}
	}
	return problems
}

// Repair shows the bytes of the ledger that are no entry, and on request moves them aside.
func (d *Draft) Repair(req placement.RepairRequest) (placement.Repaired, error) {
	// What looks like damage to this release may be a later one's entries.
	if err := reason.Err(d.unwritable); err != nil {
		return placement.Repaired{}, err
	}
	r := placement.Repaired{
		Drop:      append([]ledger.Damage{}, d.state.Damage...),
		Remaining: d.state.DamagedLines - len(d.state.Damage),
		LostBytes: d.lostBytes(),
		Applied:   req.Apply,
	}
	if whole := d.Ledger; whole.Tail != nil {
		if ended := whole.Feed([]byte("\n")); d.ending == ledger.EndsTorn && len(ended.Damage) > len(r.Drop) {
			r.Drop = append(r.Drop, ended.Damage[len(r.Drop)])
			r.Drop[len(r.Drop)-1].Why = "it is torn"
		}
		// The last line has no newline to drop.
		for i, damage := range r.Drop {
			r.Drop[i].Length = min(damage.Length, whole.Offset+whole.Tail.Size-damage.Offset)
		}
	}
	if req.Apply && len(r.Drop) > 0 {
		d.Drop = slices.Clone(r.Drop)
	}
	if req.Apply && r.LostBytes > 0 {
		d.Changed.Manifest = d.manifest.encode()
	}
	return r, nil
}
