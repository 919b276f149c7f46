package core_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/internal/testkit"
)

// The files of the frozen store that FuzzDocuments replaces, one at a time.
var documents = []string{
	"servers.json", "past.json", "policy.json", "queue.json", "store.json", "notices.json", "snapshots/atlas.json",
	"allocations.jsonl", "budgets.json", "closed/2026-09.json", "bills/2026-09.json", "resources/gpu-box.json",
}

func worldOf(file func(name string) []byte) (w core.World) {
	w.Now, w.User, w.Nonce = 1798302900, "u", "000000000001"
	w.Servers, w.Past, w.Policy = file("servers.json"), file("past.json"), file("policy.json")
	w.Queue, w.Manifest, w.Notices = file("queue.json"), file("store.json"), file("notices.json")
	w.Snapshots = map[string]blob.Bytes{"atlas": file("snapshots/atlas.json")}
	w.Inventory = []inventory.File{{Path: "resources/gpu-box.json", Content: file("resources/gpu-box.json")}}
	for _, paper := range []string{"budgets.json", "closed/2026-09.json", "bills/2026-09.json"} {
		w.Papers = append(w.Papers, inventory.File{Path: paper, Content: file(paper)})
	}
	return w
}

// answered requires a result that can be encoded, or else a refusal with its reasons.
func answered[Request, Result any](
	t *testing.T, op core.Op[Request, Result], w core.World, entries []byte, req Request,
) Result {
	d, err := op.Answer(w, entries, req)
	if err != nil {
		require.NotEmpty(t, reason.Of(err), op.Name)
		return d.Result
	}
	_, err = json.Marshal(d.Result)
	require.NoError(t, err, op.Name)
	return d.Result
}

// frozenFiles has the store and the data folder of a release, each file by its path within them.
func frozenFiles(f *testing.F, release string) map[string][]byte {
	files := map[string][]byte{}
	for path, content := range testkit.Tree(f, testkit.Root("hosts", "cli", "testdata", "release-"+release)) {
		files[strings.TrimPrefix(strings.TrimPrefix(path, "/outputs/_resources/"), "/data/")] = []byte(content)
	}
	return files
}

func FuzzDocuments(f *testing.F) {
	frozen, later := frozenFiles(f, "0.2.0"), frozenFiles(f, "0.3.0")
	for i, name := range documents {
		require.NotEmpty(f, frozen[name], name)
		f.Add(uint8(i), frozen[name])
		f.Add(uint8(i), later[name])
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		file := func(name string) []byte {
			if name == documents[int(which)%len(documents)] {
				return content
			}
			return frozen[name]
		}
		w, entries := worldOf(file), file("allocations.jsonl")
		wish := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e"}}
		answered(t, core.Wait, w, entries, placement.WaitRequest{AllocateRequest: wish, Ticket: "t"})
		answered(t, core.Verify, w, entries, core.Nothing{})
		answered(t, core.Cost, w, entries, cost.Request{Period: cost.Period{Month: "2026-09"}, Actual: true})
		answered(t, core.CostStatement, w, entries,
			cost.StatementRequest{Period: cost.Period{Month: "2026-09"}, Budget: "erc-vision", HTML: true, CSV: true})
		causes := answered(t, core.Notices, w, entries, placement.NoticesRequest{})
		for _, n := range causes.Notices {
			require.False(t, strings.ContainsAny(n.Text, "@<>[]#~\n"), n.Text)
		}
		answered(t, core.NoticesClaim, w, entries, causes)
	})
}

// FuzzEntry replaces one line of a ledger that has shares, groups, reservations, jobs and sweeps, and ends it there.
func FuzzEntry(f *testing.F) {
	frozen := frozenFiles(f, "0.3.0")
	lines := slices.Collect(bytes.Lines(frozen["allocations.jsonl"]))
	w := worldOf(func(name string) []byte { return frozen[name] })
	w.Now = 1798698060
	whole, err := core.Status.Answer(w, frozen["allocations.jsonl"], placement.StatusRequest{})
	require.NoError(f, err)
	require.NotEmpty(f, whole.Result.Jobs)
	for i, line := range lines {
		f.Add(uint8(i), line)
	}
	f.Fuzz(func(t *testing.T, which uint8, line []byte) {
		entries := append(slices.Concat(lines[:int(which)%len(lines)]...), line...)
		share := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e", ShareGB: 10}}
		answered(t, core.Wait, w, entries, placement.WaitRequest{AllocateRequest: share, Ticket: "t"})
		answered(t, core.Status, w, entries, placement.StatusRequest{})
		answered(t, core.Usage, w, entries, cost.UsageRequest{})
	})
}
