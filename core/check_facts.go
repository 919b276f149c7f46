package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

func (k *FileKind) fact(format string, args ...any) {
	if len(k.Facts) < 200 {
		k.Facts = append(k.Facts, fmt.Sprintf(format, args...))
	}
}

func (k *FileKind) readLedger(content, registry []byte) (errors, warnings []reason.Reason) {
	state, ending := ledger.State{}.Feed(content).Settle()
	for _, d := range state.Damage {
		errors = append(errors, reason.Reason{
			Code: ledger.Damaged, Message: "the line is no entry: " + d.Why, Hint: ops.RepairHint, Line: d.Line,
			Column: 1,
		})
	}
	if ending == ledger.EndsTorn {
		warnings = append(warnings, reason.Reason{
			Code:    ledger.Torn,
			Message: "the last line is torn; the next write saves it aside",
			Line:    state.Lines + 1,
			Column:  1,
		})
	}
	k.fact("%d lines, %d open", state.Lines, len(state.Open))
	for _, a := range state.Allocations() {
		k.fact("%s holds %d on %s for %s", a.ID, a.GPUCount, a.Server, a.Pkg)
	}
	if registry == nil {
		return append(errors, heldTwice(state)...), warnings
	}
	world := World{Documents: placement.Documents{Servers: registry}, Ledger: state}
	status, _ := Status.Decide(world, placement.StatusRequest{}) // the registry has been read already
	return append(errors, status.Result.Problems...), warnings
}

// heldTwice finds the conflicts that show without a registry.
func heldTwice(state ledger.State) (conflicts []reason.Reason) {
	holders := map[[2]string]*ledger.Allocation{}
	for _, a := range state.Allocations() {
		for _, id := range a.GPUIDs {
			gpu := [2]string{a.Server, id}
			first := holders[gpu]
			areShares := first != nil && first.ShareGB > 0 && a.ShareGB > 0
			if first != nil && !areShares && len(conflicts) < 200 {
				conflicts = append(conflicts, reason.New(placement.CodeConflict,
					"GPU %s of %s is held more than once: %s, %s", id, a.Server, phrase.Allocation(first),
					phrase.Allocation(&a)).WithHint("release one of them"))
			}
			holders[gpu] = &a
		}
	}
	return conflicts
}

func (k *FileKind) readSacct(content []byte) (errors, warnings []reason.Reason) {
	accounts, err := capture.ReadAccounts(content, 0)
	for _, job := range accounts.Jobs() {
		k.fact("job %s: %s", job.ID, job.State)
	}
	return reason.Of(err), accounts.Warnings
}

func known[T any](v *T) string {
	if v == nil {
		return "?"
	}
	return fmt.Sprint(*v)
}

func (k *FileKind) readCapture(content []byte) (errors, warnings []reason.Reason) {
	c, err := capture.Parse(content)
	for _, g := range slices.Concat(snapshot.Readings(c), snapshot.SliceReadings(c)) {
		verdict := map[string]string{"true": "free", "false": "not free", "?": "cannot be judged"}[known(g.Free)]
		if g.Fault != "" {
			verdict = "faulty: " + g.Fault
		}
		k.fact("GPU %s: %s of %s GB, %s%% utilised, %s", snapshot.IDOf(&g), known(g.MemUsedGB), known(g.MemTotalGB),
			known(g.Util), verdict)
	}
	for _, p := range snapshot.Pools(c, nil) {
		k.fact("%s: %s of %d free", *cmp.Or(p.Type, new("untyped")), known(p.Free), p.Total)
	}
	return reason.Of(err), c.Warnings
}
