//go:build linux

package main

import (
	"fmt"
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

// A box is a machine with idle GPUs.
type box struct {
	testkit.Rig
	run *testkit.Lab
	t   *testing.T
}

func newBox(t *testing.T, gpus int) box {
	rig := testkit.NewRig(t)
	rig.Install("abcdefgh"[:gpus])
	return box{rig, rig.Wrapper(), t}
}

func (b box) status() placement.Status { return testkit.JSON[placement.Status](b.Lab, "status") }

// history is oldest first.
func (b box) history() []ledger.Entry {
	all := testkit.JSON[ledger.History](b.Lab, "history", "--limit", "1000").Allocations
	slices.Reverse(all)
	return all
}

func (b box) outcomes() (outcomes []string) {
	for _, e := range b.history() {
		outcomes = append(outcomes, e.Outcome)
	}
	return outcomes
}

func (b box) path(name string) string { return filepath.Join(b.Dir, name) }

func (b box) has(name string) bool {
	_, err := os.Stat(b.path(name))
	return err == nil
}

func (b box) await(name string) { testkit.Until(b.t, name, func() bool { return b.has(name) }) }

func (b box) awaitRelease() {
	testkit.Until(b.t, "the release", func() bool { return len(b.status().Open) == 0 })
	testkit.Until(b.t, "the retrier to end", func() bool {
		notes, _ := os.ReadDir(b.path("state/berth/outcomes"))
		return len(notes) == 0
	})
}

// lingers is a script that runs from the file "up" until the test removes that.
const lingers = `touch up; while [ -e up ]; do sleep 0.02; done`

func (b box) endLingering() { require.NoError(b.t, os.Remove(b.path("up"))) }

func TestTheStatusAndTheOutcomeAreTheCommands(t *testing.T) {
	b := newBox(t, 2)
	for script, want := range map[string]ending{
		"exit 0":        {outcome: ledger.Completed, status: 0},
		"exit 3":        {outcome: ledger.RunFailed, status: 3},
		"exit 125":      {outcome: ledger.RunFailed, status: 125},
		"kill -TERM $$": {outcome: ledger.RunHalted, status: 143},
		"kill -KILL $$": {outcome: ledger.RunHalted, status: 137},
	} {
		got := b.run.Run("--", "sh", "-c", script)
		outcomes := b.outcomes()
		assert.Equal(t, want, ending{outcome: outcomes[len(outcomes)-1], status: got.Exit}, script)
		assert.Empty(t, got.Stdout+got.Stderr, script)
	}
	assert.Equal(t, 10, strings.Count(string(testkit.Read(t, b.Resource("allocations.jsonl"))), "\n"),
		"a booking and its link are one write")
}

func TestTheCommandGetsItsGPUsAndItsPipesAndNothingOfItIsStored(t *testing.T) {
	b := newBox(t, 3)
	b.Shows("Abc")
	got := b.Shell("bash", `mkdir -p vision/.git vision/src; cd vision/src; ln -s ../../gpus ../../apps .
		echo in | HIP_VISIBLE_DEVICES=7 berth-run --outputs-root ../../outputs --gpus 2 --for 6h \
		sh -c 'cat - $1; echo $CUDA_VISIBLE_DEVICES ${HIP_VISIBLE_DEVICES-unset}' --password=hunter2 <(echo piped)`)
	assert.Equal(t, "in\npiped\n1,2 unset\n", got.Stdout, got.Stderr)
	e := b.history()[0]
	assert.Equal(t, "vision/sh", e.Pkg+"/"+e.ExpID)
	assert.InDelta(t, 6*3600, e.ExpectedEnd-e.T, 0.01)
	for name, content := range testkit.Tree(t, b.path("outputs")) {
		assert.NotContains(t, content, "hunter2", name)
	}
	b.run.With("BERTH_PKG=speech").Run("true")
	assert.Equal(t, "speech", b.history()[1].Pkg)
}

func TestWhatCannotStartHasItsOwnStatusAndHoldsNothing(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("plain"), "echo ran")
	for line, want := range map[string]int{
		"": 125, "--gpu 1 true": 125, "--gpus 2 true": 125, "--max 2 true": 125, "--alloc a-none true": 125,
		"--each missing": 125, "./plain": 126, "./bin": 126, "no-such-program": 127, "TOKEN=hunter2 true": 127,
	} {
		got := b.run.Run(strings.Fields(line)...)
		assert.Equal(t, want, got.Exit, line)
		assert.Empty(t, got.Stdout, line)
		assert.Contains(t, got.Stderr, "berth-run: ", line)
		assert.NotContains(t, got.Stderr, "hunter2")
	}
	assert.Empty(t, b.history())

	require.NoError(t, os.Chmod(b.path("plain"), 0o755))
	assert.Equal(t, "ran\n", b.run.Run("./plain").Stdout, "a script needs no #!")
	testkit.Write(t, b.path("plain"), "#!/no/such/python")
	assert.Equal(t, 127, b.run.Run("./plain").Exit)
	assert.Equal(t, []string{ledger.Completed, ledger.Skipped}, b.outcomes())
}

func TestItWaitsItsTurnUnlessToldNotTo(t *testing.T) {
	b := newBox(t, 1)
	first := b.run.Background("sh", "-c", lingers)
	b.await("up")
	assert.Equal(t, 125, b.run.Run("--no-wait", "touch", "ran").Exit)
	assert.Equal(t, 125, b.run.Run("--wait-timeout", "0.2s", "touch", "ran").Exit)
	impatient := b.run.Background("touch", "ran")
	impatient.Says("waiting")
	impatient.Send(syscall.SIGTERM)
	assert.Equal(t, 143, impatient.Result().Exit)
	assert.Empty(t, b.status().Queue)
	assert.False(t, b.has("ran"))

	second := b.run.Background("true")
	second.Says("waiting")
	b.endLingering()
	assert.Zero(t, first.Result().Exit)
	const said = "berth-run: waiting, place 1 in the queue: 0 of 1 GPUs free on rig; start unknown\n"
	assert.Equal(t, testkit.Result{Stderr: said},
		second.Result())
}

func TestSignalsReachTheCommand(t *testing.T) {
	b := newBox(t, 1)
	job := b.run.Background("sh", "-c", `trap 'touch saved' USR1; trap 'exit 1' TERM; `+lingers)
	b.await("up")
	job.Send(syscall.SIGUSR1)
	b.await("saved")
	job.Send(syscall.SIGTERM)
	assert.Equal(t, 1, job.Result().Exit)
	assert.Equal(t, []string{ledger.RunHalted}, b.outcomes())

	got := b.Shell("sh", `nohup berth-run sh -c 'kill -HUP $PPID $$; sleep 0.1; echo lived'`)
	assert.Equal(t, "lived\n", got.Stdout)
	b.Shell("sh", `berth-run --for 5s yes 2>&1 | true`)
	assert.Equal(t, []string{ledger.RunHalted, ledger.Completed, ledger.RunHalted}, b.outcomes())
}

func TestWorkOutlivesAKilledWrapperAndThenBlocksNoOne(t *testing.T) {
	testkit.Need(t, "setsid")
	b := newBox(t, 1)
	// The worker hides as well as it can.
	job := b.run.Background("sh", "-c", `exec env -i setsid sh -c '`+lingers+`'`)
	b.await("up")
	testkit.Kill(job.Cmd)
	assert.Empty(t, testkit.JSON[placement.Reconciled](b.Lab, "reconcile", "--apply").Releases)
	assert.Empty(t, b.status().Leaks)

	waiter := b.run.With("BERTH_USER=other").Background("sh", "-c", "[ ! -e up ]")
	waiter.Says("waiting")
	b.endLingering()
	got := waiter.Result()
	assert.Zero(t, got.Exit)
	assert.Contains(t, got.Stderr, "released "+b.history()[0].AllocID)
	release := ledger.ParseEntry(
		slices.DeleteFunc(strings.Split(string(testkit.Read(t, b.Resource("allocations.jsonl"))), "\n"),
			func(line string) bool { return !strings.Contains(line, `"release"`) })[0])
	assert.Equal(t, "other ENDED", release.User+" "+release.Outcome)
	assert.Contains(t, release.Evidence, "process "+strconv.Itoa(job.Process.Pid))
}

func TestARefusalSaysThatTheHolderIsOver(t *testing.T) {
	b := newBox(t, 1)
	b.run.Run("sh", "-c", "kill -KILL $PPID")
	got := b.run.With("BERTH_USER=other").Run("--no-wait", "true")
	assert.Equal(t, 125, got.Exit)
	assert.Contains(t, got.Stderr, "is gone; `berth reconcile --apply` releases it")
	testkit.JSON[any](b.With("BERTH_USER=other"), "reconcile", "--apply")
	assert.Empty(t, b.status().Open)
}

func TestWorkersKeepTheGPUsAndTheOutcomeWaitsForThem(t *testing.T) {
	testkit.Need(t, "setsid")
	b := newBox(t, 1)
	got := b.run.Run("sh", "-c", `setsid sh -c '`+lingers+`' >/dev/null 2>&1 & exit 3`)
	assert.Equal(t, 3, got.Exit)
	assert.Contains(t, got.Stderr, "stays held until process")
	b.await("up")
	assert.Empty(t, testkit.JSON[placement.Reconciled](b.Lab, "reconcile", "--apply").Releases)
	b.endLingering()
	b.awaitRelease()
	assert.Equal(t, []string{ledger.RunFailed}, b.outcomes())
}

func TestAWorkerThatHasLoggedInAnewKeepsTheGPUs(t *testing.T) {
	if os.Getuid() != 0 {
		testkit.Missing(t, "root")
	}
	runuser := testkit.Need(t, "runuser")
	for _, how := range [][]string{{"sh", "job.sh"}, {"--each", "job.sh"}} {
		b := newBox(t, 1)
		testkit.Write(t, b.path("worker.sh"), "cd "+b.Dir+"; "+lingers)
		testkit.Write(t, b.path("job.sh"),
			runuser+" -l root -s /bin/sh -c 'sh "+b.path("worker.sh")+" >/dev/null 2>&1 &'")
		assert.Contains(t, b.run.Run(how...).Stderr, "stays held until process")
		b.await("up")
		assert.Empty(t, testkit.JSON[placement.Reconciled](b.Lab, "reconcile", "--apply").Releases)
		assert.Len(t, b.status().Open, 1)
		b.endLingering()
		b.awaitRelease()
		assert.Equal(t, []string{ledger.Completed}, b.outcomes())
	}
}

func TestOrphansOfARunningCommandAreClearedAway(t *testing.T) {
	got := newBox(t, 1).run.Background("sh", "-c", `pid=$(true & echo $!); while kill -0 $pid; do sleep 0.02; done`)
	assert.Zero(t, got.Result().Exit)
}

func TestLinkedWorkKeepsTheGPUsAfterTheCommand(t *testing.T) {
	b := newBox(t, 1)
	worker := exec.Command("sleep", "600")
	testkit.Start(t, worker)
	job := fmt.Sprintf("berth link --alloc $BERTH_ALLOC --pid %d; exit 3", worker.Process.Pid)
	got := b.Shell("sh", "berth-run sh -c '"+job+"'")
	assert.Contains(t, got.Stderr, "keeps its GPUs")
	assert.Len(t, b.status().Open, 1)
	testkit.Kill(worker)
	b.awaitRelease()
	assert.Equal(t, []string{ledger.RunFailed}, b.outcomes())
}

func TestARevokedTokenLeavesTheReleaseToTheMachine(t *testing.T) {
	for _, workersOutliveIt := range []bool{false, true} {
		b := newBox(t, 1)
		own := testkit.JSON[struct{ ID, Token string }](b.Lab,
			"token", "create", "--tokens", "tokens.json", "--user", "leaver", "--role", "user")
		machineToken := b.MachineToken("rig")
		remote := b.With("BERTH_URL="+b.Serve("--tokens", "tokens.json").URL, "BERTH_HERE=rig")
		script := lingers
		if workersOutliveIt {
			script = "(" + lingers + ") &"
		}
		remote.With("BERTH_TOKEN="+own.Token).Wrapper().Background("sh", "-c", script)
		b.await("up")
		require.Zero(t, b.Run("token", "revoke", "--tokens", "tokens.json", own.ID).Exit)
		b.endLingering()
		remote.With("BERTH_TOKEN="+machineToken).
			Background("snapshot", "--server", "rig", "--probe", "--every", "1s", "--reconcile").Says("released")
	}
}

func TestABookingThatExistsGetsAContainersOwnNumbers(t *testing.T) {
	b := newBox(t, 3)
	book := func(gpu string) string {
		return testkit.JSON[ledger.Entry](b.Lab,
			"allocate", "--pkg", "p", "--exp", "e", "--server", "rig", "--gpu-ids", gpu).AllocID
	}
	outside, inside := book("0"), book("2")
	b.Shows("bc")
	assert.Equal(t, "1\n", b.run.Run("--alloc", inside, "printenv", "CUDA_VISIBLE_DEVICES").Stdout)
	assert.Contains(t, b.run.Run("--alloc", outside, "true").Stderr, "cannot be seen")

	testkit.Write(t, b.path("gpus"), "Failed to initialize NVML: Driver/library version mismatch")
	assert.Equal(t, 125, b.run.Run("--alloc", outside, "true").Exit)
	assert.Equal(t, 125, b.run.Run("--no-wait", "true").Exit)
	assert.Zero(t, b.run.Run("--alloc", outside, "--no-probe", "true").Exit)
}

func TestTheOutcomeReachesAStoreThatWasAway(t *testing.T) {
	t.Run("a folder", func(t *testing.T) {
		b := newBox(t, 1)
		got := b.run.Run("sh", "-c", "mv outputs away; exit 3")
		assert.Equal(t, 3, got.Exit)
		assert.Contains(t, got.Stderr, "will be released as RUN_FAILED")
		require.NoError(t, os.Rename(b.path("away"), b.path("outputs")))
		b.awaitRelease()
		assert.Equal(t, []string{ledger.RunFailed}, b.outcomes())
	})
	t.Run("a server", func(t *testing.T) {
		b := newBox(t, 1)
		token, address := b.Token("tester", "user"), "127.0.0.1:"+testkit.FreePort(t)
		server := b.Serve("--tokens", "tokens.json", "--listen", address)
		remote := b.run.With("BERTH_URL="+server.URL, "BERTH_TOKEN="+token, "BERTH_HERE=rig")
		job := remote.Background("sh", "-c", lingers)
		b.await("up")
		testkit.Kill(server.Cmd)
		b.endLingering()
		assert.Zero(t, job.Result().Exit)
		assert.Len(t, b.status().Open, 1)
		b.Serve("--tokens", "tokens.json", "--listen", address)
		b.awaitRelease()
		e := b.history()[0]
		assert.Equal(t, ledger.Completed, e.Outcome)
		assert.Less(t, e.EndedAt, e.ReleasedAt)
	})
	t.Run("the retrier is killed too", func(t *testing.T) {
		b := newBox(t, 1)
		id := strings.TrimSpace(b.run.Run("sh", "-c", "mv outputs away; echo $BERTH_ALLOC; exit 3").Stdout)
		require.NoError(t, syscall.Kill(survivorOf(id), syscall.SIGKILL))
		testkit.Until(t, "its death", func() bool { return survivorOf(id) == 0 })
		require.NoError(t, os.Rename(b.path("away"), b.path("outputs")))
		testkit.JSON[any](b.Lab, "reconcile", "--apply")
		b.awaitRelease()
		assert.Equal(t, []string{ledger.RunFailed}, b.outcomes())
	})
}

func TestItRunsOnABookingThatExists(t *testing.T) {
	b := newBox(t, 2)
	b.Register(`{"name": "far", "kind": "ssh", "gpus": [{"type": "t4", "count": 1}]}`)
	book := func(server, gpu string) string {
		return testkit.JSON[ledger.Entry](b.Lab,
			"allocate", "--pkg", "p", "--exp", "e", "--server", server, "--gpu-ids", gpu).AllocID
	}
	here, far := book("rig", "1"), book("far", "0")
	assert.Contains(t, b.run.Run("--alloc", far, "true").Stderr, "not this machine")
	assert.Contains(t, b.run.With("BERTH_USER=other").Run("--alloc", here, "true").Stderr, "belongs to tester")

	job := b.run.Background("--alloc", here, "sh", "-c", "echo $CUDA_VISIBLE_DEVICES; "+lingers)
	b.await("up")
	assert.Contains(t, b.run.Run("--alloc", here, "true").Stderr, "is in use by process")
	b.endLingering()
	assert.Equal(t, testkit.Result{Stdout: "1\n"}, job.Result())
	assert.Equal(t, []string{ledger.Completed, ""}, b.outcomes())
}

func TestThroughAServerOnlyTheMachineReleasesAnothersCrash(t *testing.T) {
	b := newBox(t, 1)
	tokens := []string{b.Token("first", "user"), b.Token("second", "user"), b.MachineToken("rig")}
	server := b.Serve("--tokens", "tokens.json")
	as := func(i int) *testkit.Lab {
		return b.With("BERTH_URL="+server.URL, "BERTH_TOKEN="+tokens[i], "BERTH_HERE=rig")
	}
	as(0).Wrapper().Run("sh", "-c", "kill -KILL $PPID")

	assert.Equal(t, 125, as(1).Wrapper().Run("--wait-timeout", "0.5s", "true").Exit)
	assert.Contains(t, as(1).Wrapper().Run("--no-wait", "true").Stderr, "ask its holder or an admin")
	assert.Empty(t, testkit.JSON[placement.Status](as(1), "status").Leaks[0].Fix)

	as(2).Background("snapshot", "--server", "rig", "--probe", "--every", "1s", "--reconcile").Says("released")
	assert.Zero(t, as(1).Wrapper().Run("--no-wait", "true").Exit)
	assert.Equal(t, 125, as(2).Wrapper().Run("true").Exit, "a machine books nothing")
}

// pidIn reads a pid that a job has written.
func (b box) pidIn(name string) int {
	pid, err := strconv.Atoi(strings.Fields(string(testkit.Read(b.t, b.path(name))))[0])
	require.NoError(b.t, err)
	return pid
}

func (b box) jobState() string { return testkit.ProcessFact(b.t, b.pidIn("pid"), "State") }
