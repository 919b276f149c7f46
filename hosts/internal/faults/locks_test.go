package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func allocate(more ...string) []string {
	return append([]string{"allocate", "--pkg", "p", "--exp", "e"}, more...)
}

// mounted is the lab as another machine would see it on GPFS: the same files, and a flock of its own.
func mounted(t *testing.T, lab *testkit.Lab) *testkit.Lab {
	point := t.TempDir()
	got := testkit.Run(
		exec.Command(testkit.Need(t, "bindfs"), "--no-allow-other", filepath.Join(lab.Dir, "outputs"), point))
	if got.Exit != 0 {
		testkit.Missing(t, "FUSE: "+got.Stderr)
	}
	t.Cleanup(func() { assert.NoError(t, exec.Command("fusermount", "-uz", point).Run()) })
	return lab.With("BERTH_OUTPUTS_ROOT=" + point)
}

// grabAll has each lab's share of 64 processes race for the GPUs, and returns those that were granted.
func grabAll(t *testing.T, labs ...*testkit.Lab) (granted []string) {
	var mu sync.Mutex
	var racing sync.WaitGroup
	for i := range 64 {
		racing.Go(func() {
			got := labs[i%len(labs)].Run(allocate()...)
			assert.Contains(t, []int{0, 1}, got.Exit, got.Stderr)
			mu.Lock()
			defer mu.Unlock()
			granted = append(granted, ledger.ParseEntry(got.Stdout).GPUIDs...)
		})
	}
	racing.Wait()
	return granted
}

func requireEachOnce(t *testing.T, count int, granted []string) {
	require.Len(t, granted, count)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(granted))), count)
}

func TestMountsWhoseFlockIsLocalShareOneStore(t *testing.T) {
	t.Run("each GPU is granted once", func(t *testing.T) {
		lab := newLab(t, 44)
		requireEachOnce(t, 44, grabAll(t, mounted(t, lab), mounted(t, lab), lab))
		assert.Len(t, testkit.Tree(t, lab.Dir), 2, "no lock is left behind")
	})
	t.Run("histories are linearizable", func(t *testing.T) {
		lab := newLab(t, gpus)
		testkit.Write(t, lab.Resource("allocations.jsonl"), strings.Repeat(strings.Repeat(" ", 999)+"\n", 200))
		a, b := mounted(t, lab), mounted(t, lab)
		server := b.Serve()
		history, failed := race([]client{
			byCommand(a), byCommand(a), byCommand(b), byCommand(lab), byHTTP(t, server.URL, server.Token),
		}, scaled(40, 1000))
		require.Empty(t, failed)
		assert.True(t, porcupine.CheckOperations(model, history))
	})
	t.Run("no registration is lost", func(t *testing.T) {
		lab := newLab(t, 1)
		var racing sync.WaitGroup
		for i, mount := range []*testkit.Lab{mounted(t, lab), mounted(t, lab)} {
			racing.Go(func() {
				for k := range 15 {
					got := mount.Pipe(fmt.Sprintf(`{"name": "s%d-%d", "kind": "ssh"}`, i, k), "register")
					assert.Zero(t, got.Exit, got.Stderr)
				}
			})
		}
		racing.Wait()
		assert.Len(t, testkit.JSON[[]placement.Server](lab, "list"), 31)
	})
}

// stopHoldingTheClaim stops a server at a moment at which it has the store's lock.
func stopHoldingTheClaim(t *testing.T, lab *testkit.Lab, server testkit.Server) {
	c := byHTTP(t, server.URL, server.Token)
	var busy sync.WaitGroup
	stopped := make(chan struct{})
	t.Cleanup(func() { testkit.Kill(server.Cmd) })
	busy.Go(func() {
		for {
			select {
			case <-stopped:
				return
			default:
				_, _ = c.release("a-none")
			}
		}
	})
	defer close(stopped)
	testkit.Until(t, "the server to be caught with the lock", func() bool {
		require.NoError(t, server.Cmd.Process.Signal(syscall.SIGSTOP))
		requireStopped(t, server.Cmd.Process.Pid)
		if claims, _ := os.ReadDir(lab.Resource(".lock")); len(claims) > 0 {
			return true
		}
		require.NoError(t, server.Cmd.Process.Signal(syscall.SIGCONT))
		return false
	})
}

func requireStopped(t *testing.T, pid int) {
	testkit.Until(t, "the process to stop", func() bool { return testkit.ProcessFact(t, pid, "State") == "T" })
}

func TestAHolderOnAnotherMountStallsNoOneForLong(t *testing.T) {
	t.Run("killed", func(t *testing.T) {
		lab := newLab(t, 2)
		server := mounted(t, lab).Serve()
		stopHoldingTheClaim(t, lab, server)
		testkit.Kill(server.Cmd)
		testkit.JSON[any](mounted(t, lab), allocate("--lock-timeout", "2s")...)
	})
	t.Run("frozen", func(t *testing.T) {
		lab := newLab(t, 2)
		a, b := mounted(t, lab), mounted(t, lab)
		server := a.Serve()
		stopHoldingTheClaim(t, lab, server)
		got := b.Run(allocate("--lock-timeout", "0.2s")...)
		assert.Contains(t, got.Stderr, fmt.Sprintf("pid %d ", server.Cmd.Process.Pid))
		assert.Equal(t, []string{"0"}, testkit.JSON[ledger.Entry](b, allocate()...).GPUIDs)

		require.NoError(t, server.Cmd.Process.Signal(syscall.SIGCONT))
		entry, err := byHTTP(t, server.URL, server.Token).allocate(1)
		require.NoError(t, err)
		assert.Equal(t, []string{"1"}, entry.GPUIDs)
		assert.Equal(t, 2, testkit.JSON[placement.Verdict](lab, "verify").Open)
	})
}

// holdLock takes the ledger's flock, as a stopped writer would hold it.
func holdLock(t *testing.T, lab *testkit.Lab) (release func()) {
	f, err := os.Open(lab.Resource("allocations.jsonl"))
	require.NoError(t, err)
	require.NoError(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
	release = func() { _ = f.Close() }
	t.Cleanup(release)
	return release
}

func TestCtrlZNeverStopsAWaiterWithTheLock(t *testing.T) {
	check := func(t *testing.T, lab *testkit.Lab) {
		// Many servers make each try long, and so a likely moment for the signal.
		var servers []string
		for i := range 1500 {
			servers = append(servers, fmt.Sprintf(`{"name": "s%d", "kind": "ssh"}`, i))
		}
		lab.Register("[" + strings.Join(servers, ",") + "]")
		held := testkit.JSON[ledger.Entry](lab, allocate()...)
		waiter := lab.Background(allocate("--wait")...)
		waiter.Says("place 1")
		for round := range 25 {
			time.Sleep(time.Duration(round%5*round) * time.Millisecond)
			waiter.Send(syscall.SIGTSTP)
			requireStopped(t, waiter.Process.Pid)
			got := lab.Run("link", "--alloc", held.AllocID, "--run-id", "r", "--lock-timeout", "2s")
			require.Zero(t, got.Exit, got.Stderr)
			waiter.Send(syscall.SIGCONT)
		}
		testkit.JSON[any](lab, "release", "--alloc", held.AllocID, "--outcome", "ENDED")
		assert.Zero(t, waiter.Result().Exit)
	}
	t.Run("files", func(t *testing.T) { check(t, newLab(t, 1)) })
	t.Run("postgres", func(t *testing.T) { check(t, newLab(t, 1, "BERTH_STORE="+testkit.StartPostgres(t).Database())) })
}

func TestAStuckLockEndsNoWaitLateAndIsNamed(t *testing.T) {
	lab := newLab(t, 1, "BERTH_LOCK_TIMEOUT=1h")
	server := lab.Serve()
	remote := lab.With("BERTH_URL="+server.URL, "BERTH_TOKEN="+server.Token)
	holdLock(t, lab)
	holder := "pid " + strconv.Itoa(os.Getpid())

	for _, caller := range []*testkit.Lab{lab, remote} {
		got := caller.Background(allocate("--wait-timeout", "1s")...).Result()
		assert.Equal(t, 3, got.Exit)
		assert.Contains(t, got.Stderr, holder)
		assert.Contains(t, got.Stderr, "nothing was written")
	}
	waiter := lab.Background(allocate("--wait", "--lock-timeout", "0.1s")...)
	waiter.Says("still trying")
	waiter.Send(syscall.SIGTERM)
	assert.Equal(t, 130, waiter.Result().Exit)

	var askers sync.WaitGroup
	for range 200 {
		askers.Go(func() {
			res, err := http.Get(server.URL + "/healthz")
			if assert.NoError(t, err) {
				_, _ = io.Copy(io.Discard, res.Body)
				assert.NoError(t, res.Body.Close())
				assert.Equal(t, http.StatusOK, res.StatusCode)
			}
		})
	}
	askers.Wait()
	threads, err := strconv.Atoi(testkit.ProcessFact(t, server.Cmd.Process.Pid, "Threads"))
	require.NoError(t, err)
	assert.Less(t, threads, 20+4*runtime.NumCPU())
}
