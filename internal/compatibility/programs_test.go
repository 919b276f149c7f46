package compatibility_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/conformance"
	"github.com/berth/berth/internal/testkit"
)

// correctedCases are the cases of 0.1.0 that pin a result which has since been corrected. There is none.
var correctedCases []string

// wording is the fields whose text is for people, and clock those that move from one moment to the next.
var (
	wording = []string{"reasons", "reason", "message", "hint", "evidence"}
	clock   = []string{"now", "snapshot_age"}
)

// life takes a store through every command that writes. A dollar sign stands for the last allocation's id.
var life = []string{
	"register --file servers.json",
	"snapshot --server atlas --from captures/atlas.csv",
	"snapshot --server hpc --from captures/hpc.txt",
	"allocate --server atlas --pkg retrieval --exp E1 --gpu-count 2 --for 2h --request-id one --reason first",
	"allocate --server atlas --pkg retrieval --exp E1 --gpu-count 2 --for 2h --request-id one --reason first",
	"link --alloc $ --run-id run-1",
	"release --alloc $ --outcome RUN_FAILED",
	"release --alloc $ --outcome COMPLETED",
	"allocate --server hpc --pkg captioning --exp P1 --gpu-type h100 --min-hours 3",
	"link --alloc $ --job-id 7731002",
	"allocate --server atlas --pkg speech --exp S1 --gpu-ids 1 --wait --wait-timeout 1s",
	"disable --server desk --gpu-ids 1 --reason fan",
	"disable --server desk",
	"enable --server desk",
	"allocate --server atlas --pkg p --exp e --gpu-count 4",
	"allocate --server nowhere --pkg p --exp e",
	"allocate --pkg p --exp e --gpu-count many",
	"snapshot --server atlas --from servers.json",
	"token create --tokens tokens.json --user tester --role admin",
}

// questions change nothing.
var questions = []string{
	"list", "status", "status --check", "reconcile", "history", "history --pkg retrieval --limit 2", "verify",
	"recommend", "recommend --gpu-count 2 --min-mem-gb 40 --tag imagenet", "recommend --gpu-type none",
	"usage --month 2026-09 --by week,server", "cost --month 2026-09", "cost --month 2026-09 --by reef",
	"inventory list", "inventory show host-01 --month 2026-09", "inventory validate", "inventory show nothing",
	"token list --tokens tokens.json",
}

// exampleLab has the examples as 0.1.0 had them.
func exampleLab(t *testing.T, source string) *testkit.Lab {
	lab := testkit.NewLab(t)
	testkit.CopyTree(t, filepath.Join(source, "examples"), lab.Dir)
	testkit.Write(t, lab.Resource("allocations.jsonl"),
		string(testkit.Read(t, filepath.Join(lab.Dir, "september.jsonl"))))
	return lab
}

func decoded(got testkit.Result) (value any) {
	_ = json.Unmarshal([]byte(got.Stdout), &value) // a refusal prints none
	return value
}

// live gives what each step printed.
func live(lab *testkit.Lab) (steps []testkit.Result) {
	id := ""
	for _, command := range life {
		got := lab.Run(strings.Fields(strings.ReplaceAll(command, "$", id))...)
		if entry, isEntry := decoded(got).(map[string]any); isEntry && entry["alloc_id"] != nil {
			id = fmt.Sprint(entry["alloc_id"])
		}
		steps = append(steps, got)
	}
	return steps
}

func assertSameAnswers(t *testing.T, old, current *testkit.Lab) {
	for _, question := range questions {
		want, got := old.Run(strings.Fields(question)...), current.Run(strings.Fields(question)...)
		assert.Equal(t, want.Exit, got.Exit, "%s: %s", question, got.Stderr)
		testkit.Includes(t, question, decoded(want), decoded(got), slices.Concat(wording, clock)...)
	}
}

func TestWhatWasWrittenForOrByTheFirstRelease(t *testing.T) {
	source := testkit.FirstReleaseSource(t)
	first := testkit.NewLab(t).OnFirstRelease()

	t.Run("its scripts get the same fields and exit statuses", func(t *testing.T) {
		want, got := live(exampleLab(t, source).RunBy(first)), live(exampleLab(t, source))
		varying := slices.Concat(wording, []string{"alloc_id", "t", "expected_end", "token", "id", "created"})
		for i, command := range life {
			assert.Equal(t, want[i].Exit, got[i].Exit, "%s: %s", command, got[i].Stderr)
			testkit.Includes(t, command, decoded(want[i]), decoded(got[i]), varying...)
		}
	})

	for _, kind := range []string{"files", "postgres"} {
		t.Run("its store in "+kind+" gives the same answers, to its client of today's server too", func(t *testing.T) {
			lab := exampleLab(t, source)
			if kind == "postgres" {
				url := testkit.StartPostgres(t).Database()
				testkit.JSON[any](lab.RunBy(first), "store", "copy", "--to", url)
				lab = lab.With("BERTH_STORE=" + url)
			}
			old := lab.RunBy(first)
			live(old)
			require.Len(t, testkit.JSON[struct{ Open []any }](old, "status").Open, 2)
			assertSameAnswers(t, old, lab)

			token := old.Token("tester", "admin")
			server := lab.Berthd("--tokens", "tokens.json")
			client := old.With("BERTH_STORE=", "BERTH_URL="+server.URL, "BERTH_TOKEN="+token)
			assertSameAnswers(t, old, client)
			for i, got := range live(client) {
				assert.Less(t, got.Exit, 3, "%s: %s", life[i], got.Stderr)
			}
		})
	}

	t.Run("its runner and its JavaScript pass its cases on today's module", func(t *testing.T) {
		adapter := testkit.Need(t, "node") + " " + filepath.Join(source, "hosts", "wasm", "js", "adapter.js")
		var report conformance.Report
		got := first.Run("conformance", "--adapter", adapter+" "+testkit.Module(t))
		require.NoError(t, json.Unmarshal([]byte(got.Stdout), &report), got.Stderr)
		var failed []string
		for _, failure := range report.Failures {
			failed = append(failed, failure.Case)
		}
		assert.Equal(t, correctedCases, failed, "%v", report.Failures)
		assert.Equal(t, 148, report.Passed+report.Failed)
	})

	t.Run("its flags, routes and fields are all still listed", func(t *testing.T) {
		surface := func(checkout string) []string {
			list := testkit.Read(t, filepath.Join(checkout, "hosts", "cli", "testdata", "surface.txt"))
			return strings.Split(string(list), "\n")
		}
		assert.Subset(t, surface(testkit.Root()), surface(source))
	})
}
