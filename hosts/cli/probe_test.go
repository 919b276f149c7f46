package cli_test

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func TestFromNothingToABookedGPUInTwoCommands(t *testing.T) {
	r := testkit.NewRig(t)
	r.Shows("Ab")
	assert.Contains(t, r.Run("register", "--probe", "--dry-run").Stdout, `"GPU-b"`)
	assert.NoDirExists(t, filepath.Join(r.Dir, "outputs"))

	server := testkit.JSON[placement.Server](r.Lab, "register", "--probe")
	assert.Equal(t, "2 × h100 80 GB", server.Summary())
	got := r.Run(allocate("--format", "env")...)
	assert.Contains(t, got.Stdout, "export CUDA_VISIBLE_DEVICES=1\n")
	assert.Empty(t, got.Stderr)

	got = r.Run(allocate("--format", "env")...)
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "busy")
}

func TestNothingIsBookedHereWhileTheProbeFails(t *testing.T) {
	t.Parallel()
	r := testkit.NewRig(t)
	r.Install("Abc")
	assert.Equal(t, "busy", status(r.Lab).Servers[0].GPUs[0].State, "the probe that registers is a snapshot too")

	got := r.With("PATH=" + t.TempDir()).Run(allocate("--here")...)
	assert.Equal(t, 1, got.Exit, "the tool was there when it was registered")

	testkit.Write(t, filepath.Join(r.Dir, "gpus"), "Failed to initialize NVML: Driver/library version mismatch")
	got = r.Run(allocate("--format", "env")...)
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "version mismatch")
	assert.Equal(t, []string{"1"}, testkit.JSON[ledger.Entry](r.Lab, allocate("--here", "--no-probe")...).GPUIDs)

	waiter := r.Background(allocate("--here", "--wait")...)
	waiter.Says("the probe of rig fails")
	r.Shows("Abc")
	assert.Zero(t, waiter.Result().Exit)
}

func TestAMachineThatNeverHadTheToolIsBookedInSilence(t *testing.T) {
	got := labWith(t, 1).With("PATH=" + t.TempDir()).Run(allocate("--here")...)
	assert.Equal(t, []any{0, ""}, []any{got.Exit, got.Stderr})
}

func TestAWaiterKeepsItsPlaceThroughASlowProbe(t *testing.T) {
	t.Parallel()
	r := testkit.NewRig(t)
	r.Install("a")
	tool := filepath.Join(r.Dir, "bin", "nvidia-smi")
	hangs := strings.Replace(string(testkit.Read(t, tool)), "\n", "\nwhile [ -e slow ]; do sleep 0.05; done\n", 1)
	testkit.Write(t, tool, hangs)
	testkit.Write(t, filepath.Join(r.Dir, "slow"), "")
	waiter := r.Background(allocate("--here", "--wait")...)
	waiter.Says("slow")
	first := status(r.Lab).Queue[0]
	testkit.Until(t, "its lease to be renewed", func() bool { return status(r.Lab).Queue[0].Expires > first.Expires })
	assert.Contains(t, r.With("BERTH_USER=other").Run(allocate()...).Stderr, "has waited")
	require.NoError(t, os.Remove(filepath.Join(r.Dir, "slow")))
	assert.Zero(t, waiter.Result().Exit)
}

func TestAMachineWhoseOnlyCardWasReplacedIsNotFree(t *testing.T) {
	r := testkit.NewRig(t)
	r.Install("a")
	r.Shows("Z")
	assert.Equal(t, 1, r.Run(allocate("--here")...).Exit)
	assert.Equal(t, "unknown", status(r.Lab).Servers[0].GPUs[0].State)
}

func TestAContainerIsGivenOnlyItsOwnCardsAndByItsOwnNumbers(t *testing.T) {
	r := testkit.NewRig(t)
	r.Install("Abcd")
	testkit.JSON[any](r.Lab, "snapshot", "--server", "rig", "--probe")
	r.Shows("cd")
	got := r.With("NVIDIA_VISIBLE_DEVICES=2,3").Run(allocate("--format", "env")...)
	assert.Contains(t, got.Stdout, "export CUDA_VISIBLE_DEVICES=0\n")
	assert.Equal(t, []string{"GPU-c"}, status(r.Lab).Open[0].Devices)
	gpus := testkit.JSON[placement.Status](r.Lab, "status").Servers[0].GPUs
	assert.Equal(t, "busy", gpus[0].State)
	assert.Len(t, gpus[2].Holders, 1)

	r.Register(`{"name": "rig", "kind": "local", "gpus": [{"type": "h100", "count": 4}]}`)
	got = r.Run("snapshot", "--server", "rig", "--probe")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "no UUID tells which")
}

func TestAWaiterProbesUntilTheGPUIsFree(t *testing.T) {
	t.Parallel()
	r := testkit.NewRig(t)
	r.Install("A")
	waiter := r.Background(allocate("--server", "rig", "--wait")...)
	waiter.Says("was busy when last seen")
	r.Shows("a")
	assert.Zero(t, waiter.Result().Exit)
}

func TestAStrayAndAnIntruderAreNamed(t *testing.T) {
	testkit.Need(t, "ps")
	me, err := user.Current()
	require.NoError(t, err)
	r := testkit.NewRig(t)
	r.Install("ABC")
	// One holder has an account here, and the other is known only to the ledger.
	testkit.JSON[any](r.With("BERTH_USER=daemon"), allocate("--server", "rig", "--gpu-ids", "0")...)
	testkit.JSON[any](r.With("BERTH_USER=u1@lab.example"), allocate("--server", "rig", "--gpu-ids", "1")...)
	for _, shell := range []string{"sh", "zsh"} {
		got := r.Shell(testkit.Need(t, shell),
			shell+` -c "$(berth snapshot --server rig --print-command)" | berth snapshot --server rig --from -`)
		require.Equal(t, []any{0, ""}, []any{got.Exit, got.Stderr})
		assert.Contains(t, r.Run("status", "--format", "table").Stdout,
			fmt.Sprintf("GPU 2: %s, pid %d, python3, 7.4 GB", me.Username, os.Getpid()))
		intrusions := testkit.JSON[placement.Status](r.Lab, "status").Intrusions
		require.Len(t, intrusions, 1)
		assert.Equal(t, "daemon", intrusions[0].User)
	}
}

func TestARegisteredCaptureHasNoDrift(t *testing.T) {
	summaries := map[string]string{
		"rocm-smi-6x-mi100-rocm571.json": "6 × mi100 32 GB",
		"8x-h100-idle-550.txt":           "8 × h100 80 GB",
		"8x-gtx1080ti-390.txt":           "8 × gpu 11 GB",
		"h200-590-query-text.txt":        "1 × h200 141 GB",
		"2x-rtx2080ti-410.xml":           "2 × rtx2080ti 11 GB",
		"h100-mig-590.txt":               "1 × mig-40gb 40 GB, 1 × mig-20gb 20 GB, 2 × mig-10gb 10 GB",
	}
	paths, _ := filepath.Glob(testkit.Shared(t, "captures", "*", "*"))
	read := 0
	for _, path := range paths {
		if name := filepath.Base(path); strings.Contains(name, "compute-apps") || strings.HasPrefix(name, "sacct") {
			continue
		}
		lab := testkit.NewLab(t)
		server := testkit.JSON[placement.Server](lab, "register", "--name", "s", "--from", path)
		if want, known := summaries[filepath.Base(path)]; known {
			assert.Equal(t, want, server.Summary())
		}
		got := lab.Pipe(string(testkit.Read(t, path)), "snapshot", "--server", "s", "--from", "-")
		assert.Zero(t, got.Exit, path)
		assert.NotRegexp(t, "drift|missing|no pool", got.Stderr, path)
		read++
	}
	assert.Greater(t, read, 20)
}

func TestUseOverTimeOnBothStores(t *testing.T) {
	check := func(t *testing.T, env ...string) {
		lab := testkit.NewLab(t)
		lab.Register(`{"name": "box", "kind": "ssh", "gpus": [{"type": "h100", "count": 1}]}`)
		start := time.Now().Add(-30 * time.Hour).Unix()
		testkit.Write(t, lab.Resource("allocations.jsonl"), fmt.Sprintf(
			`{"op": "allocate", "alloc_id": "a", "server": "box", "pkg": "p", "gpu_ids": ["0"], "t": %d}
{"op": "release", "alloc_id": "a", "t": %d}
`, start, start+8*3600))
		if env != nil {
			testkit.JSON[any](lab, "store", "copy", "--to", strings.TrimPrefix(env[0], "BERTH_STORE="))
		}
		lab = lab.With(env...)
		for i := range int64(12) {
			capture := fmt.Sprintf("0, 61440, 81559, %d\n", 90-i/6*60)
			takenAt := fmt.Sprint(start + i*600)
			got := lab.Pipe(capture, "snapshot", "--server", "box", "--from", "-", "--taken-at", takenAt)
			require.Zero(t, got.Exit, got.Stderr)
		}
		testkit.JSON[any](lab, "rename", "--server", "box", "--to", "rig")
		for _, engine := range []string{"native", "wasm"} {
			usage := testkit.JSON[cost.Usage](lab,
				"usage", "--from", "2020-01-01", "--server", "rig", "--engine", engine)
			assert.Equal(t, cost.Utilisation{MeanUtil: new(60.0), ObservedShare: 0.25}, usage.Rows[0].Utilisation)
		}
		assert.Contains(t, lab.Run("history", "--format", "table").Stdout, "60% (25% observed)")
	}
	t.Run("files", func(t *testing.T) { check(t) })
	t.Run("postgres", func(t *testing.T) { check(t, "BERTH_STORE="+testkit.StartPostgres(t).Database()) })
}

func TestARemovedServerIsStillPaidFor(t *testing.T) {
	lab := exampleLab(t, "data")
	lab.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	testkit.Write(t, lab.Resource("allocations.jsonl"),
		string(testkit.Read(t, testkit.Root("examples", "september.jsonl"))))
	september := func() []cost.Row { return testkit.JSON[cost.Report](lab, "cost", "--month", "2026-09").Rows }
	before := september()
	testkit.JSON[any](lab, "rename", "--server", "atlas", "--to", "old")
	assert.Equal(t, before, september())
	testkit.JSON[any](lab, "remove", "--server", "old")
	assert.Equal(t, before, september())
}
