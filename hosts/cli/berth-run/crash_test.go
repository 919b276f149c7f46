//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

// Each process of a job holds a lock on its GPU, so a second job there is seen however briefly the two overlap.
const lockingJob = `ulimit -c 0
exec 9>>gpu$CUDA_VISIBLE_DEVICES; flock -n 9 || touch shared
echo $$ >$0.next; mv $0.next $0.pid
sleep $1
touch $0.done; exit $2`

// A trial is one job, and what is done to it.
type trial struct {
	name   string
	exit   int
	signal syscall.Signal
	// victim is "wrapper", "job", "group", or "" for a job that is left alone.
	victim string
	// early strikes at any moment from the wrapper's start, and not once the job runs.
	early time.Duration

	wrapper syscall.WaitStatus
}

func TestTwoHundredJobsUnderFire(t *testing.T) {
	testkit.Need(t, "flock")
	b := newBox(t, 8)
	random := rand.New(rand.NewPCG(14, 200))
	signals := []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL,
		syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGSEGV,
	}
	trials := make([]trial, 200)
	var all sync.WaitGroup
	atOnce := make(chan struct{}, 20)
	for i := range trials {
		trials[i] = trial{
			name: "job" + strconv.Itoa(i), exit: 3 * random.IntN(2), signal: signals[random.IntN(len(signals))],
			victim: []string{"", "", "", "wrapper", "wrapper", "job", "group"}[random.IntN(7)],
		}
		if trials[i].victim != "job" && random.IntN(4) == 0 {
			trials[i].early = time.Duration(1+random.IntN(600)) * time.Millisecond
		}
		atOnce <- struct{}{}
		all.Go(func() {
			trials[i].run(b, "user"+strconv.Itoa(i%5))
			<-atOnce
		})
	}
	all.Wait()
	testkit.Until(t, "the last of the work to end", func() bool {
		for _, e := range b.status().Open {
			if survivorOf(e.AllocID) != 0 {
				return false
			}
		}
		return true
	})
	testkit.JSON[any](b.Lab, "reconcile", "--apply")
	assert.Empty(t, b.status().Open)
	assert.False(t, b.has("shared"), "two live jobs had one GPU")

	outcomes, counts := map[string]string{}, map[string]int{}
	for _, e := range b.history() {
		require.Empty(t, outcomes[e.ExpID], "%s was booked twice", e.ExpID)
		outcomes[e.ExpID] = e.Outcome
		counts[e.Outcome]++
	}
	for _, tr := range trials {
		assert.True(t, tr.victim != "" || b.has(tr.name+".done"), "%+v did not run", tr)
		if tr.hadLivingWrapper() && b.has(tr.name+".pid") {
			assert.Contains(t, tr.trueOutcomes(b), outcomes[tr.name], "%+v", tr)
		}
	}
	t.Log(counts)
	for _, outcome := range []string{ledger.Completed, ledger.RunFailed, ledger.RunHalted, ledger.Ended} {
		assert.Greater(t, counts[outcome], 5, outcome)
	}
}

func (tr *trial) run(b box, user string) {
	// A job that is to be struck while it runs lasts long enough for that.
	length := "0.05"
	if tr.victim != "" {
		length = "0.4"
	}
	cmd := b.run.With("BERTH_USER="+user).
		Command("--exp", tr.name, "sh", "-c", lockingJob, tr.name, length, strconv.Itoa(tr.exit))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !assert.NoError(b.t, cmd.Start()) {
		return
	}
	limit := time.AfterFunc(3*time.Minute, func() { _ = cmd.Process.Kill() })
	time.Sleep(tr.early)
	for began := time.Now(); tr.early == 0 && !b.has(tr.name+".pid") && time.Since(began) < 3*time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	switch tr.victim {
	case "wrapper":
		_ = cmd.Process.Signal(tr.signal)
	case "group":
		_ = syscall.Kill(-cmd.Process.Pid, tr.signal)
	case "job":
		text, _ := os.ReadFile(b.path(tr.name + ".pid"))
		if pid, _ := strconv.Atoi(strings.TrimSpace(string(text))); pid > 0 {
			_ = syscall.Kill(pid, tr.signal)
		}
	}
	_ = cmd.Wait()
	assert.True(b.t, limit.Stop(), fmt.Sprintf("%+v never ended", *tr))
	tr.wrapper = cmd.ProcessState.Sys().(syscall.WaitStatus)
}

func (tr trial) hadLivingWrapper() bool {
	return tr.victim == "" || tr.victim == "job" || tr.signal != syscall.SIGKILL && tr.signal != syscall.SIGSEGV
}

// trueOutcomes has two only where a signal and the job's own end may have come together.
func (tr trial) trueOutcomes(b box) []string {
	own := map[int]string{0: ledger.Completed, 3: ledger.RunFailed}[tr.exit]
	switch {
	case !b.has(tr.name+".done") || tr.wrapper.ExitStatus() != tr.exit:
		return []string{ledger.RunHalted}
	case tr.victim != "" && tr.exit != 0:
		return []string{own, ledger.RunHalted}
	}
	return []string{own}
}
