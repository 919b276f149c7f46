//go:build linux

package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

// detachOn starts a job, and stops its wrapper if the test leaves that running.
func detachOn(t *testing.T, lab *testkit.Lab, args ...string) accepted {
	job := testkit.JSON[accepted](lab.Wrapper(), append([]string{"--detach"}, args...)...)
	t.Cleanup(func() { lab.Run("stop", job.JobID) })
	return job
}

func jobIn(lab *testkit.Lab, id string) placement.Job {
	all := testkit.JSON[placement.Status](lab, "status", "--mine").Jobs
	return all[slices.IndexFunc(all, func(j placement.Job) bool { return j.ID == id })]
}

func awaitState(t *testing.T, lab *testkit.Lab, id string, state placement.JobState) (job placement.Job) {
	testkit.Until(t, id+" to be "+string(state), func() bool {
		job = jobIn(lab, id)
		return job.State == state
	})
	return job
}

// otherHome is the same user on a machine that does not share their home folder.
func (b box) otherHome() *testkit.Lab {
	return b.With("XDG_CONFIG_HOME="+b.path("far"), "XDG_STATE_HOME="+b.path("far"))
}

func TestADetachedJobOutlivesItsTerminal(t *testing.T) {
	b := newBox(t, 1)
	term := b.Terminal()
	id := regexp.MustCompile(`j-[0-9a-f]{12}`).FindString(
		term.Run("berth-run --detach sh -c 'echo $BERTH_JOB; " + lingers + "; echo done'"))
	b.await("up")
	term.Type("kill -HUP $$\n")
	following := b.Background("logs", id[2:8], "--follow")

	job := jobIn(b.Lab, id)
	assert.Equal(t, placement.JobRunning, job.State)
	info, err := os.Stat(job.Log)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	elsewhere := b.otherHome().Run("logs", id)
	assert.Equal(t, 1, elsewhere.Exit)
	assert.Contains(t, elsewhere.Stderr, "on rig, in "+job.Log)

	b.endLingering()
	assert.Equal(t, testkit.Result{Stdout: id + "\ndone\n"}, following.Result())
	assert.Equal(t, ledger.Completed, jobIn(b.Lab, id).Outcome)
}

func TestDetachRefusesWhatCouldNotRun(t *testing.T) {
	b := newBox(t, 1)
	testkit.JSON[any](b.Lab, "allocate", "--pkg", "p", "--exp", "e")
	for line, want := range map[string]int{
		"--gpus 2 true": 125, "--no-wait true": 125, "--after j-none true": 125,
		"--each missing": 125, "no-such": 127,
	} {
		got := b.run.Run(strings.Fields("--detach " + line)...)
		assert.Equal(t, want, got.Exit, line)
		assert.Empty(t, got.Stdout, line)
		assert.Contains(t, got.Stderr, "berth-run: ", line)
	}
	assert.Empty(t, testkit.Tree(t, b.path("state")))
}

func TestOnlyItsOwnAccountStopsAJobOnAFolder(t *testing.T) {
	b := newBox(t, 1)
	running := detachOn(t, b.Lab, "--retries", "3", "sh", "-c", "echo >>runs; "+lingers).JobID
	b.await("up")
	waiting := b.run.Background("touch", "ran")
	waiting.Says("waiting")
	queued := b.status().Queue[0].Job

	for _, id := range []string{running, queued} {
		assert.Contains(t, b.With("BERTH_USER=stranger").Run("stop", id).Stderr, "belongs to tester")
		assert.Contains(t, b.otherHome().Run("stop", id).Stderr, "cannot verify")
	}
	assert.Equal(t, ledger.RunHalted, testkit.JSON[placement.Job](b.Lab, "stop", queued).Outcome)
	assert.NotZero(t, waiting.Result().Exit)
	assert.False(t, b.has("ran"))

	testkit.JSON[any](b.Lab, "stop", running)
	job := awaitState(t, b.Lab, running, placement.JobEnded)
	assert.Equal(t, []string{ledger.RunHalted, "tester"}, []string{job.Outcome, job.StoppedBy})
	assert.Equal(t, "\n", b.read("runs"))
}

func TestAWrapperIgnoresAStopThatWasWrittenIntoTheLedger(t *testing.T) {
	b := newBox(t, 1)
	id := detachOn(t, b.Lab, "sh", "-c", lingers).JobID
	b.await("up")
	forged := `{"op": "job", "alloc_id": "` + id + `", "t": 1, "user": "tester", ` +
		`"stop": {"by": "tester", "vouched": true, "proofs": [""]}}`
	require.Zero(t, b.Shell("sh", "echo '"+forged+"' >>outputs/_resources/allocations.jsonl").Exit)

	time.Sleep(2 * checkInEvery)
	b.endLingering()
	assert.Equal(t, ledger.Completed, awaitState(t, b.Lab, id, placement.JobEnded).Outcome)
}

func TestThroughAServerItsOwnerOrAnAdminStopsAJob(t *testing.T) {
	b := newBox(t, 2)
	own, stranger, admin := b.Token("owner", "user"), b.Token("stranger", "user"), b.Token("admin", "admin")
	url := "BERTH_URL=" + b.Serve("--tokens", "tokens.json").URL
	as := func(token string) *testkit.Lab { return b.otherHome().With(url, "BERTH_TOKEN="+token) }
	owner := b.With(url, "BERTH_TOKEN="+own, "BERTH_HERE=rig")

	for token, by := range map[string]string{own: "owner", admin: "admin"} {
		id := detachOn(t, owner, "sleep", "600").JobID
		awaitState(t, owner, id, placement.JobRunning)
		assert.Equal(t, 1, as(stranger).Run("stop", id).Exit)
		testkit.JSON[any](as(token), "stop", id)
		assert.Equal(t, by, awaitState(t, owner, id, placement.JobEnded).StoppedBy)
	}
}

func TestAJobRunsAfterAnotherOnlyIfThatCompletes(t *testing.T) {
	b := newBox(t, 2)
	first := detachOn(t, b.Lab, "sh", "-c", lingers+"; touch first").JobID
	second := detachOn(t, b.Lab, "--after", first, "sh", "-c", "test -e first && exit 3").JobID
	third := b.run.Background("--after", second, "touch", "third")
	third.Says("waiting for " + second)
	b.await("up")
	assert.Empty(t, b.status().Queue)
	assert.Zero(t, b.run.Run("--no-wait", "true").Exit)

	b.endLingering()
	got := third.Result()
	assert.Equal(t, 125, got.Exit)
	assert.Contains(t, got.Stderr, second+", which ended as RUN_FAILED")
	assert.False(t, b.has("third"))
	assert.Zero(t, b.run.Run("--after", first, "true").Exit)
}

func TestOnlyAFailureIsRetried(t *testing.T) {
	b := newBox(t, 1)
	for script, want := range map[string]string{
		"exit 3": "1 2 3 ", "test $BERTH_ATTEMPT = 2": "1 2 ", "ulimit -c 0; kill -SEGV $$": "1 2 3 ", "kill $$": "1 ",
	} {
		script = `printf '%s ' $BERTH_ATTEMPT; ` + script
		assert.Equal(t, want, b.run.Run("--retries", "2", "sh", "-c", script).Stdout, script)
	}

	testkit.Write(t, b.path("sweep"), "echo a$BERTH_ATTEMPT >>ran; false\ntest $BERTH_ATTEMPT = 2")
	assert.Contains(t, b.run.Run("--retries", "1", "--each", "sweep").Stderr, "1 completed, 1 failed (line 1)")
	assert.Equal(t, "a1\na2\n", b.read("ran"))
}

func TestATimeLimitStopsAllOfTheWorkOnce(t *testing.T) {
	b := newBox(t, 1)
	const script = `echo ran; trap 'exit 0' TERM; (trap '' TERM; sleep 600) & wait`
	got := b.run.Run("--time-limit", "1s", "--grace", "0.2s", "--retries", "1", "sh", "-c", script)
	assert.Equal(t, exitTimedOut, got.Exit)
	assert.Equal(t, "ran\n", got.Stdout)
	e := b.history()[0]
	assert.Equal(t, ledger.RunHalted, e.Outcome)
	assert.InDelta(t, 1, e.ExpectedEnd-e.T, 0.01)
}

func TestAJobWhoseWrapperDiedIsLost(t *testing.T) {
	b := newBox(t, 1)
	testkit.JSON[any](b.Lab, "allocate", "--pkg", "p", "--exp", "e")
	id := detachOn(t, b.Lab, "true").JobID
	pid := ledger.State{}.Feed([]byte(b.read("outputs/_resources/allocations.jsonl"))).Job(id).Wrappers[0].PID
	require.Equal(t, placement.JobWaiting, jobIn(b.Lab, id).State)

	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	assert.Contains(t, awaitState(t, b.Lab, id, placement.JobLost).Reason, "is gone")
	assert.Contains(t, b.Run("status", "--mine", "--format", "table").Stdout, "lost")
}

// The daemon is a process apart from the wrapper, which gives its container the limit that the client has passed on.
func TestNothingIsReleasedOrRetriedBesideAContainer(t *testing.T) {
	prlimit := testkit.Need(t, "prlimit")
	b := newBox(t, 2)
	const client = `echo $BERTH_ATTEMPT >>attempts; [ $BERTH_ATTEMPT = 2 ] && exit
		echo $BERTH_DOCKER >next; mv next flags; until [ -e up ]; do sleep 0.02; done; exit 1`
	job := b.run.Background("--retries", "1", "sh", "-c", client)
	b.await("flags")
	flags := b.read("flags")
	assert.Regexp(t, `--gpus device=0 .*--ulimit locks=\d+ --init\n`, flags)
	container := exec.Command(prlimit, "--"+regexp.MustCompile(`locks=\d+`).FindString(flags), "sh", "-c", lingers)
	container.Dir = b.Dir
	testkit.Start(t, container)

	job.Says("has yet to")
	assert.Equal(t, "1\n", b.read("attempts"))
	assert.Len(t, b.status().Open, 1)
	b.endLingering()
	assert.Zero(t, job.Result().Exit)
	assert.Equal(t, "1\n2\n", b.read("attempts"))
}
