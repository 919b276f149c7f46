package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

func labWithRuns(t *testing.T, runs ...string) (lab *testkit.Lab, log string) {
	lab = labWith(t, len(runs))
	for _, run := range runs {
		testkit.JSON[any](lab, "link", "--alloc", testkit.JSON[ledger.Entry](lab, allocate()...).
			AllocID, "--run-id", run)
	}
	return lab, filepath.Join(lab.Dir, "outputs", "_live", "runs.jsonl")
}

func leakedRuns(lab *testkit.Lab) (runs []string) {
	for _, leak := range status(lab).Leaks {
		runs = append(runs, leak.RunID)
	}
	return runs
}

func TestNoRunIDHidesAnothersLeakInALongLog(t *testing.T) {
	lab, path := labWithRuns(t, "1", "実験", "plain", "again", "17", `a"b`)
	var log strings.Builder
	for i := range 70_000 {
		fmt.Fprintf(&log, `{"op": "terminal", "run_id": "other-1%d", "final_status": "COMPLETED"}`+"\n", i)
	}
	log.WriteString(`{"op": "terminal", "run_id": "\u5b9f\u9a13", "final_status": "FAILED"}
{"op": "launched", "run_id": "huge", "config": "` + strings.Repeat("x", 5<<20) + `"}
{"parent": {"run_id": "1"}, "op":"terminal","run_id":"plain","final_status":"COMPLETED"}
{"op": "terminal", "run_id": "again", "final_status": "FAILED"}
{"op": "launched", "run_id": "again"}
{"op": "terminal", "run_id": "a\"b", "final_status": "FAILED"}` + "\r" + `
{"op": "terminal", "run_id": 17, "final_status": "COMPLETED"}`)
	for _, saved := range []string{log.String(), "\uFEFF" + log.String(), inUTF16(log.String())} {
		testkit.Write(t, path, saved)
		assert.Equal(t, []string{"実験", "plain", "17", `a"b`}, leakedRuns(lab))
		assert.Empty(t, lab.Run("status").Stderr)
	}
}

func TestEvidenceThatCannotBeReadIsAWarningAndReleasesNothing(t *testing.T) {
	lab, path := labWithRuns(t, "torn", "fine", "cut")
	testkit.Write(t, path, `{"op": "terminal", "run_id": "torn", "final_status": "FAILED"}
{"op": "terminal", "run_id": "fine", "final_status": "FAILED"}
{"run_id": "torn", "op": "laun`)
	testkit.Write(t, filepath.Join(lab.Dir, "outputs", "p", "runs", "cut", "status.json"), `{"status": "COMPLE`)
	assert.Equal(t, []string{"fine"}, leakedRuns(lab))
	for _, command := range []string{"status", "reconcile"} {
		got := lab.Run(command)
		assert.Zero(t, got.Exit)
		assert.Contains(t, got.Stderr, "line 3, on run torn")
		assert.Contains(t, got.Stderr, "p/runs/cut/status.json (it is not JSON)")
	}
}
