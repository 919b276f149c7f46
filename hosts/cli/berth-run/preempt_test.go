//go:build linux

package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

// firstAttempt runs a script in a job's first attempt. Every attempt is noted in the file "attempts".
func firstAttempt(script string) string {
	return `echo $BERTH_ATTEMPT >>attempts; [ $BERTH_ATTEMPT != 1 ] || { ` + script + `; }`
}

func (b box) read(name string) string { return string(testkit.Read(b.t, b.path(name))) }

func TestPreemptibleWorkSavesItselfAndRunsAgain(t *testing.T) {
	b := newBox(t, 1)
	job := b.run.Background("--preemptible", "sh", "-c", firstAttempt(`trap 'touch saved; exit 0' TERM; `+lingers))
	b.await("up")

	assert.Zero(t, b.run.With("BERTH_USER=other").Run("test", "-e", "saved").Exit)
	got := job.Result()
	assert.Zero(t, got.Exit)
	assert.Contains(t, got.Stderr, "gives way to other")
	assert.Equal(t, "1\n2\n", b.read("attempts"))
	assert.Equal(t, []string{ledger.RunHalted, ledger.Completed, ledger.Completed}, b.outcomes())
	assert.Equal(t, "other", b.history()[0].PreemptedBy)
}

func TestWorkThatIgnoresTermIsKilledBeforeItsGPUIsGivenAway(t *testing.T) {
	b := newBox(t, 1)
	// The command obeys, and leaves a worker of another session that does not.
	const worker = `setsid sh -c 'trap "" TERM; echo $$ >worker; touch up; while :; do sleep 0.02; done' & wait`
	job := b.run.Background("--preemptible", "--grace", "1s", "sh", "-c", firstAttempt(worker))
	b.await("up")

	const isGone = `state=$(cut -d' ' -f3 /proc/$(cat worker)/stat); [ "${state:-Z}" = Z ]`
	assert.Zero(t, b.run.With("BERTH_USER=other").Run("sh", "-c", isGone).Exit)
	assert.Zero(t, job.Result().Exit)
	assert.Equal(t, "1\n2\n", b.read("attempts"))
}

func TestAWrapperThatDoesNotAnswerKeepsItsGPU(t *testing.T) {
	b := newBox(t, 1)
	job := b.run.Background("--preemptible", "sh", "-c", lingers)
	b.await("up")
	job.Send(syscall.SIGSTOP)

	assert.Equal(t, 125, b.run.With("BERTH_USER=other").Run("--wait-timeout", "1s", "true").Exit)
	require.Len(t, b.status().Open, 1)
	job.Send(syscall.SIGCONT)
	b.endLingering()
	assert.Zero(t, job.Result().Exit)
	assert.Equal(t, []string{ledger.Completed}, b.outcomes())
}

func TestALineThatGaveWayRunsAgain(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("sweep"), firstAttempt(lingers)+"\ntrue\n")
	sweep := b.run.Background("--preemptible", "--each", "sweep")
	b.await("up")

	assert.Zero(t, b.run.With("BERTH_USER=other").Run("true").Exit)
	got := sweep.Result()
	assert.Zero(t, got.Exit)
	assert.Contains(t, got.Stderr, "2 completed;")
	assert.Equal(t, "1\n2\n", b.read("attempts"))
	assert.Equal(t, []string{ledger.RunHalted, ledger.Completed, ledger.Completed, ledger.Completed}, b.outcomes())
}
