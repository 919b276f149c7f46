package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func labWith(t *testing.T, gpus int) *testkit.Lab {
	lab := testkit.NewLab(t)
	lab.Register(
		fmt.Sprintf(`{"name": "box", "kind": "local", "gpus": [{"type": "a100", "count": %d, "mem_gb": 80}]}`, gpus))
	return lab
}

func allocate(more ...string) []string {
	return append([]string{"allocate", "--pkg", "p", "--exp", "e"}, more...)
}

func oldToolLab(t *testing.T) *testkit.Lab {
	lab := testkit.NewLab(t)
	testkit.CopyTree(t, testkit.Shared(t, "stores", "old-tool"), filepath.Join(lab.Dir, "outputs"))
	return lab
}

// This store is made up, in the Python tool's formats, so that the test needs nothing outside the clone.
func TestAStoreOfThePythonToolOpensWhole(t *testing.T) {
	lab := testkit.NewLab(t)
	testkit.CopyTree(t, filepath.Join("testdata", "python-tool"), filepath.Join(lab.Dir, "outputs"))
	before := testkit.Tree(t, lab.Dir)
	now := status(lab)
	require.Len(t, now.Open, 2)
	require.Len(t, now.Leaks, 1)
	assert.Equal(t, "a-00000002", now.Leaks[0].AllocID)
	assert.Equal(t, []int{1, 1}, []int{now.Servers[0].HeldGPUs, now.Servers[1].HeldGPUs})
	assert.NotNil(t, now.Servers[0].SnapshotAge)
	assert.Len(t, testkit.JSON[ledger.History](lab, "history").Allocations, 3)
	assert.Equal(t, before, testkit.Tree(t, lab.Dir), "reading changes nothing")

	released := testkit.JSON[placement.Reconciled](lab, "reconcile", "--apply").Releases
	require.Len(t, released, 1)
	assert.Equal(t, ledger.RunFailed, released[0].Outcome)
	assert.Equal(t, "birch", testkit.JSON[ledger.Entry](lab, allocate("--gpus", "4")...).Server)
}

func TestGivesTheOldToolsAnswers(t *testing.T) {
	lab := oldToolLab(t)
	before := testkit.Tree(t, lab.Dir)
	var answers []struct {
		Args   []string
		Exit   int
		Stdout any
	}
	// The one correction: GPU 2 of atlas is held twice, which leaves three free and not two.
	recorded := strings.ReplaceAll(string(testkit.Read(t, testkit.Shared(t, "stores", "old-tool.answers.json"))),
		`"free_declared": 2,`, `"free_declared": 3,`)
	require.NoError(t, json.Unmarshal([]byte(recorded), &answers))
	require.NotEmpty(t, answers)
	for _, answer := range answers {
		got := lab.Run(answer.Args...)
		require.Equal(t, answer.Exit, got.Exit, got.Stderr)
		if answer.Exit != 0 {
			assert.True(t, strings.HasPrefix(got.Stderr, "REJECTED: ") && got.Stdout == "", got)
			continue
		}
		var stdout any
		require.NoError(t, json.Unmarshal([]byte(got.Stdout), &stdout))
		testkit.Includes(t, strings.Join(answer.Args, " "), answer.Stdout, stdout, "reasons", "snapshot_age")
	}
	assert.Equal(t, before, testkit.Tree(t, lab.Dir))
}

func TestMainJobOnTheOldToolsStore(t *testing.T) {
	lab := oldToolLab(t)
	registry := testkit.Read(t, lab.Resource("servers.json"))
	got := lab.Pipe(string(testkit.Read(t, testkit.Shared(t, "captures", "nvidia-table", "8x-h100-idle-550.txt"))),
		"snapshot", "--server", "atlas", "--from-nvidia-smi", "-")
	require.Zero(t, got.Exit, got.Stderr)
	assert.Contains(t, got.Stderr, "drift")
	best := testkit.JSON[placement.Recommendation](lab, "recommend", "--gpu-count", "3").Candidates[0]
	assert.Equal(t, []string{"atlas", placement.ConfirmedFree}, []string{best.Server, best.Availability})
	entry := testkit.JSON[ledger.Entry](lab, allocate("--gpu-count", "3")...)
	assert.Equal(t, []string{"0", "1", "3"}, entry.GPUIDs)
	assert.Equal(t, ledger.Completed,
		testkit.JSON[ledger.Entry](lab, "release", "--alloc", entry.AllocID, "--outcome", "completed").Outcome)

	testkit.JSON[any](lab, "disable", "--server", "desk", "--reason", "fan")
	testkit.JSON[any](lab, "enable", "--server", "desk")
	assert.Equal(t, string(registry), string(testkit.Read(t, lab.Resource("servers.json"))),
		"berth lays the registry out as Python does")
	testkit.Need(t, "python3")
	got = lab.Shell("sh", `python3 -c 'import json,sys; sys.exit(any(json.dumps(json.loads(l), `+
		`sort_keys=True) + "\n" != l for l in open("outputs/_resources/allocations.jsonl")))'`)
	assert.Zero(t, got.Exit, "and the ledger too: %s", got.Stderr)
}

func TestALostGPUIsPassedOver(t *testing.T) {
	lab := labWith(t, 3)
	got := lab.Pipe(string(testkit.Read(t, testkit.Root("core", "capture", "testdata", "lost-gpu.csv"))), "snapshot",
		"--server", "box", "--from", "-")
	assert.Contains(t, got.Stderr, "GPU 1 is missing")
	assert.Equal(t, []string{"0", "2"}, testkit.JSON[ledger.Entry](lab, allocate("--gpu-count", "2")...).GPUIDs)
}

func TestRacingProcessesGetEachGPUOnce(t *testing.T) {
	lab := labWith(t, 8)
	results := make([]testkit.Result, 64)
	var racing sync.WaitGroup
	for i := range results {
		racing.Go(func() { results[i] = lab.Run(allocate("--server", "box")...) })
	}
	racing.Wait()
	var granted []string
	for _, got := range results {
		var entry ledger.Entry
		if got.Exit == 0 {
			require.NoError(t, json.Unmarshal([]byte(got.Stdout), &entry))
			granted = append(granted, entry.GPUIDs...)
		} else {
			require.Equal(t, 1, got.Exit, got.Stderr)
		}
	}
	assert.ElementsMatch(t, strings.Fields("0 1 2 3 4 5 6 7"), granted)
}

func TestARefusalChangesNothing(t *testing.T) {
	lab := testkit.NewLab(t)
	assert.Equal(t, 1, lab.Pipe(`{"name": "../../x", "kind": "ssh"}`, "register").Exit)
	assert.Equal(t, 1, lab.Run("status", "--check").Exit)
	assert.NoDirExists(t, filepath.Join(lab.Dir, "outputs"))

	got := lab.Pipe(`{"name": "box", "kind": "local", "gpus": [{"type": "a100", "count": 2}]}`, "register")
	assert.Contains(t, got.Stderr, lab.Resource())
	testkit.JSON[any](lab, allocate("--gpu-ids", "0", "--server", "box")...)
	assert.Len(t, testkit.Tree(t, lab.Dir), 2, "a small store is only its registry and its ledger")
	testkit.Write(t, lab.Resource("allocations.jsonl"),
		string(testkit.Read(t, lab.Resource("allocations.jsonl")))+`{"op": "rel`)
	before := testkit.Tree(t, lab.Dir)
	for want, args := range map[string][]string{
		"held by":            allocate("--server", "box", "--gpu-ids", "0"),
		`no GPU "2"`:         allocate("--server", "box", "--gpu-ids", "2"),
		"capacity":           allocate("--gpu-count", "2"),
		`did you mean "box"`: allocate("--server", "bxo"),
		"gpu_count":          allocate("--gpu-count", "2000000000"),
		"no open":            {"release", "--alloc", "a-none", "--outcome", "ENDED"},
		"../../x":            {"snapshot", "--server", "../../x", "--from", "-"},
		"cannot read":        {"snapshot", "--server", "box", "--from", "nowhere"},
	} {
		got := lab.Run(args...)
		assert.Equal(t, 1, got.Exit, args)
		assert.Contains(t, got.Stderr, want)
	}
	for _, args := range [][]string{
		{},
		{"alocate"},
		{"allocate", "--pkg", "p"},
		allocate("--gpu-cuont", "1"),
		allocate("--min-mem-gb", "NaN"),
		allocate("extra"),
		{"list", "--format", "yaml"},
		{"help", "x"},
	} {
		assert.Equal(t, 2, lab.Run(args...).Exit, args)
	}
	assert.Equal(t, before, testkit.Tree(t, lab.Dir))
}

func TestALaunchScriptStopsOnARefusal(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "zsh"} {
		lab := labWith(t, 3)
		launch := func(flags string) testkit.Result {
			return lab.With("CUDA_VISIBLE_DEVICES=7", "BERTH_ALLOC=stale").Shell(testkit.Need(t, shell),
				`trap 'echo "[${CUDA_VISIBLE_DEVICES-unset}] ${BERTH_ALLOC:+booked}"' EXIT; eval "$(berth allocate `+
					`--pkg p --exp e --format env `+flags+`)" || exit; echo started`)
		}
		assert.Equal(t, "started\n[0,1] booked\n", launch("--gpu-count 2").Stdout)
		assert.Equal(t, "started\n[] booked\n", launch("--gpu-count 0").Stdout)
		for _, flags := range []string{
			"--gpu-count 2", "--no-such-flag", "--outputs-root /dev/null/x", "--gpu-count 2 --wait-timeout 0.2s",
		} {
			got := launch(flags)
			assert.Equal(t, testkit.Result{Stdout: "[] \n", Stderr: got.Stderr, Exit: 1}, got, "%s: %s", shell, flags)
		}
	}
}

func TestProbe(t *testing.T) {
	lab := labWith(t, 1)
	got := lab.With("PATH="+lab.Dir).Run("snapshot", "--server", "box", "--probe")
	assert.Equal(t, 3, got.Exit)
	assert.Regexp(t, "no nvidia-smi.*--from", got.Stderr)

	tool := filepath.Join(lab.Dir, "bin", "nvidia-smi")
	testkit.Write(t, tool, "#!/bin/sh\necho 'index, memory.used [MiB], memory.total [MiB], utilization.gpu [%]\n0, "+
		"9 MiB, 81920 MiB, 50 %'\n")
	require.NoError(t, os.Chmod(tool, 0o755))
	assert.Contains(t, lab.Shell("sh", "berth snapshot --server box --probe").Stdout, `"util": 50`)
	assert.Contains(t,
		lab.Shell("sh",
			`sh -c "$(berth snapshot --server box --print-command)" | berth snapshot --server box --from -`).Stdout,
		`"util": 50`)
}

func TestStoredTextCannotSteerATerminal(t *testing.T) {
	lab := labWith(t, 1)
	testkit.JSON[any](lab, "allocate", "--pkg", "\x1b[2J\u202e", "--exp", "a\nb")
	for _, command := range []string{"status", "history", "usage"} {
		got := lab.Run(command, "--format", "table")
		assert.Contains(t, got.Stdout, `\x1b[2J\u202e`)
	}
	assert.NotContains(t, lab.Run(allocate()...).Stderr, "\x1b")
}

func TestATerminalGetsTablesAndColour(t *testing.T) {
	lab := labWith(t, 1).With("TERM=xterm", "NO_COLOR=")
	script := testkit.Need(t, "script") + " -qec 'berth status' /dev/null"
	assert.Contains(t, lab.Shell("sh", script).Stdout, "\x1b[1mbox")
	plain := lab.With("NO_COLOR=1").Shell("sh", script).Stdout
	assert.Contains(t, plain, "HELD BY")
	assert.NotContains(t, plain, "\x1b")
}

func TestCompletion(t *testing.T) {
	got := labWith(t, 1).Shell(testkit.Need(t, "bash"), `source <(berth completion bash)
		try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _berth; echo "${COMPREPLY[*]}"; }
		try berth allo; try berth allocate --gpu-c; try berth allocate --server ''; try berth inventory val`)
	assert.Equal(t, "allocate\n--gpu-count\nbox\nvalidate\n", got.Stdout, got.Stderr)
}
