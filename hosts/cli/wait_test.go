package cli_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func status(lab *testkit.Lab) placement.Status { return testkit.JSON[placement.Status](lab, "status") }

func joinQueue(t *testing.T, lab *testkit.Lab, exp string, gpus int) *exec.Cmd {
	cmd := lab.Command("allocate", "--server", "box", "--pkg", "p", "--exp", exp, "--gpu-count",
		strconv.Itoa(gpus), "--wait")
	testkit.Start(t, cmd)
	testkit.Until(t, exp+" to queue", func() bool {
		return slices.ContainsFunc(status(lab).Queue, func(w placement.Waiter) bool { return w.Exp == exp })
	})
	return cmd
}

func TestTwentyWaitersAreServedInOrder(t *testing.T) {
	t.Parallel()
	lab := labWith(t, 4)
	// With backfill, two waiters that fit side by side may be served in either order.
	require.Zero(t, lab.Pipe(`{"backfill": false}`, "policy", "set").Exit)
	testkit.JSON[any](lab, allocate("--gpu-count", "4")...)
	var waiters []*exec.Cmd
	for i := range 20 {
		waiters = append(waiters, joinQueue(t, lab, strconv.Itoa(i), []int{4, 1, 2, 1, 3}[i%5]))
	}
	want := []string{"e"}
	for i, cmd := range waiters {
		switch i {
		case 0, 9, 16:
			testkit.Kill(cmd)
		case 3, 12:
			require.NoError(t, cmd.Process.Signal(os.Interrupt))
			require.Error(t, cmd.Wait())
			assert.False(t, slices.ContainsFunc(status(lab).Queue, func(w placement.Waiter) bool {
				return w.Exp == strconv.Itoa(i)
			}), "an interrupted waiter leaves at once")
		default:
			want = append(want, strconv.Itoa(i))
		}
	}
	testkit.Until(t, "the queue to drain", func() bool {
		st := status(lab)
		require.Empty(t, st.Conflicts)
		if len(st.Open) > 0 {
			testkit.JSON[any](lab, "release", "--alloc", st.Open[0].AllocID, "--outcome", "COMPLETED")
		}
		return len(st.Open)+len(st.Queue) == 0
	})
	var served []string
	holder := map[string]string{}
	for line := range strings.Lines(string(testkit.Read(t, lab.Resource("allocations.jsonl")))) {
		entry := ledger.ParseEntry(line)
		for _, id := range entry.GPUIDs {
			require.Empty(t, holder[id], "GPU %s is held twice", id)
			holder[id] = entry.AllocID
		}
		if entry.Op == "allocate" {
			served = append(served, entry.ExpID)
		} else {
			maps.DeleteFunc(holder, func(_, id string) bool { return id == entry.AllocID })
		}
	}
	assert.Equal(t, want, served)
}

func TestWaitingThroughAServer(t *testing.T) {
	home := labWith(t, 2)
	server := home.Serve()
	lab := testkit.NewLab(t).With("BERTH_URL="+server.URL, "BERTH_TOKEN="+server.Token)
	first := testkit.JSON[ledger.Entry](home, allocate()...)
	waiter := joinQueue(t, lab, "big", 2)
	got := home.Run(allocate()...)
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "p/big")
	assert.Contains(t, lab.Run(allocate("--wait-timeout", "0.3s")...).Stderr, "place 2")
	testkit.JSON[any](lab, "release", "--alloc", first.AllocID, "--outcome", "ENDED")
	require.NoError(t, waiter.Wait())
	assert.Equal(t, "big", status(home).Open[0].ExpID)
	assert.NoDirExists(t, filepath.Join(lab.Dir, "outputs"))
}

func TestALinkedProcessOrRunThatEndsIsReleased(t *testing.T) {
	lab := labWith(t, 2)
	process := exec.Command("sleep", "600")
	testkit.Start(t, process)
	byProcess, byRun := testkit.JSON[ledger.Entry](lab, allocate()...), testkit.JSON[ledger.Entry](lab, allocate()...)
	testkit.JSON[any](lab, "link", "--alloc", byProcess.AllocID, "--pid", strconv.Itoa(process.Process.Pid))
	testkit.JSON[any](lab, "link", "--alloc", byRun.AllocID, "--run-id", "r1", "--runs-root", "elsewhere")
	require.NoError(t, process.Process.Signal(syscall.SIGSTOP))
	assert.Zero(t, lab.Run("status", "--check").Exit)

	testkit.Kill(process)
	testkit.Write(t, filepath.Join(lab.Dir, "elsewhere", "p", "runs", "r1", "status.json"), `{"status": "RUN_FAILED"}`)
	assert.Equal(t, 1, lab.Run("status", "--check", "--mine").Exit)
	assert.Equal(t, 1, lab.Run("link", "--alloc", byRun.AllocID, "--pid", strconv.Itoa(process.Process.Pid)).Exit)
	releases := testkit.JSON[placement.Reconciled](lab, "reconcile", "--apply").Releases
	require.Len(t, releases, 2)
	assert.Equal(t, []string{ledger.Ended, ledger.RunFailed}, []string{releases[0].Outcome, releases[1].Outcome})
	assert.Zero(t, lab.Run("status", "--check").Exit)
}
