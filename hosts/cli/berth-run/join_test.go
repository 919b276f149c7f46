//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

const twoMachines = `[{"name": "a", "kind": "ssh", "gpus": [{"type": "h100", "count": 2}]},
	{"name": "b", "kind": "ssh", "gpus": [{"type": "h100", "count": 2}]}]`

// A lab has two machines with one store. Each has a folder of its own for logs.
type lab struct{ box }

func newLab(t *testing.T) lab {
	l := testkit.NewLab(t)
	l.Register(twoMachines)
	return lab{box{testkit.Rig{Lab: l}, l.Wrapper(), t}}
}

func (l lab) sweepOn(machine string, more ...string) *testkit.Background {
	args := append([]string{"--each", "sweep", "--logs", machine + ".logs", "--no-probe"}, more...)
	return l.run.With("BERTH_HERE=" + machine).Background(args...)
}

// writeSweep has lines that wait for the file "go", and then note their numbers.
func (l lab) writeSweep(lines int) (numbers []string) {
	var text string
	for n := range lines {
		numbers = append(numbers, fmt.Sprintf("%03d", n))
		text += "until [ -e go ]; do sleep 0.02; done; echo " + numbers[n] + " >>ran\n"
	}
	testkit.Write(l.t, l.path("sweep"), text)
	return numbers
}

func (l lab) ran() []string { return slices.Sorted(strings.FieldsSeq(l.read("ran"))) }

func TestTwoMachinesRunEachLineOnce(t *testing.T) {
	l := newLab(t)
	numbers := l.writeSweep(150)
	first := l.sweepOn("a")
	first.Says("line 2 started")
	second := l.sweepOn("b")
	second.Says("joining the sweep")
	second.Says("line 4 started")
	assert.Contains(t, l.Run("status", "--format", "table").Stdout, "0 of 150 completed, 4 running")

	testkit.Write(t, l.path("go"), "")
	for _, got := range []testkit.Result{first.Result(), second.Result()} {
		assert.Zero(t, got.Exit, got.Stderr)
		assert.Regexp(t, `150 completed \(\d+ here\)`, got.Stderr)
	}
	assert.Equal(t, numbers, l.ran())
	job := l.status().Jobs[0]
	assert.Equal(t, []any{ledger.Completed, 150}, []any{job.Outcome, job.Sweep.Completed})
}

func TestANameJoinsOrSeparatesSweeps(t *testing.T) {
	l := newLab(t)
	l.writeSweep(1)
	first := l.sweepOn("a", "--sweep", "one")
	first.Says("started")
	apart := l.sweepOn("b", "--sweep", "two")
	apart.Says("started")
	l.writeSweep(2)
	longer := l.sweepOn("b", "--sweep", "one", "--pkg", "other", "--logs", "more.logs")
	longer.Says("line 2 started")

	testkit.Write(t, l.path("go"), "")
	assert.Zero(t, first.Result().Exit+apart.Result().Exit+longer.Result().Exit)
	assert.Equal(t, []string{"000", "000", "001"}, l.ran())
	history := l.history()
	assert.NotEqual(t, history[0].Try.Line, history[1].Try.Line, "each sweep salts its digests")
	assert.NotContains(t, l.read("outputs/_resources/allocations.jsonl"), "sleep")
}

func TestTheLinesOfAMachineThatLeavesAreTakenUp(t *testing.T) {
	l := newLab(t)
	numbers := l.writeSweep(2)
	leaving := l.sweepOn("a")
	leaving.Says("line 2 started")
	staying := l.sweepOn("b")
	staying.Says("joining")

	leaving.Send(syscall.SIGTERM)
	assert.Equal(t, 143, leaving.Result().Exit)
	testkit.Write(t, l.path("go"), "")
	assert.Zero(t, staying.Result().Exit)
	assert.Equal(t, numbers, l.ran())
	assert.Equal(t, 2, l.history()[3].Attempt)
}

func TestAStoppedSweepResumesOnAnotherMachine(t *testing.T) {
	l := newLab(t)
	testkit.Write(t, l.path("sweep"), "echo 1 >>ran\necho 2 >>ran; [ -e mended ] || sleep 600\necho 3 >>ran")
	first := l.sweepOn("a", "--max", "1")
	first.Says("line 2 started")
	testkit.JSON[any](l.Lab, "stop", l.status().Jobs[0].ID)
	assert.Contains(t, first.Result().Stderr, "1 completed, 1 halted (line 2), 1 not started")

	testkit.Write(t, l.path("mended"), "")
	assert.Contains(t, l.sweepOn("b", "--resume").Result().Stderr, "2 completed, 1 skipped")
	testkit.Write(t, l.path("sweep"), l.read("sweep")+"\necho 4 >>ran")
	assert.Contains(t, l.sweepOn("b", "--resume").Result().Stderr, "1 completed, 3 skipped")
	assert.Equal(t, []string{"1", "2", "2", "3", "4"}, l.ran())
}

func TestATerminalShowsTheTimeLeft(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("sweep"), "true\n"+lingers)
	term := b.Terminal()
	term.Type("TERM=xterm berth-run --each sweep; echo status $?\n")
	term.Shows("██████████░░░░░░░░░░ 1/2, about ")
	b.await("up")
	b.endLingering()
	term.Shows("2 completed")
	term.Shows("status 0")
}

func TestNoLineIsLostOrRunsTwiceAtOnceUnderFire(t *testing.T) {
	testkit.Need(t, "flock")
	t.Run("on a folder", func(t *testing.T) { newLab(t).sweepUnderFire(func() {}) })
	t.Run("through a server on PostgreSQL", func(t *testing.T) {
		base := testkit.NewLab(t).With("BERTH_STORE=" + testkit.StartPostgres(t).Database())
		base.Register(twoMachines)
		token, address := base.Token("tester", "user"), "127.0.0.1:"+testkit.FreePort(t)
		serve := func() testkit.Server { return base.Berthd("--tokens", "tokens.json", "--listen", address) }
		server := serve()
		client := base.With("BERTH_STORE=", "BERTH_URL="+server.URL, "BERTH_TOKEN="+token)
		lab{box{testkit.Rig{Lab: client}, client.Wrapper(), t}}.sweepUnderFire(func() {
			testkit.Kill(server.Cmd)
			server = serve()
		})
	})
}

// sweepUnderFire kills wrappers and starts others. One always lives, so that it is one sweep throughout.
func (l lab) sweepUnderFire(restartServer func()) {
	const lines, kills = 60, 12
	var text string
	for n := range lines {
		text += fmt.Sprintf("exec 9>>lock%d; flock -n 9 || touch twice; sleep 0.2; echo %[1]d >>ran\n", n)
	}
	testkit.Write(l.t, l.path("sweep"), text+"until [ -e go ]; do sleep 0.02; done")
	machines := []string{"a", "b", "a", "b"}
	wrappers := []*testkit.Background{l.sweepOn("a")}
	wrappers[0].Says("started")
	for _, machine := range machines[1:] {
		wrappers = append(wrappers, l.sweepOn(machine))
		wrappers[len(wrappers)-1].Says("joining")
	}

	random := rand.New(rand.NewPCG(26, 1))
	for range kills {
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		victim := random.IntN(len(wrappers))
		testkit.Kill(wrappers[victim].Cmd)
		if random.IntN(3) == 0 {
			restartServer()
		}
		wrappers[victim] = l.sweepOn(machines[victim])
		wrappers[victim].Says("joining")
	}
	testkit.Write(l.t, l.path("go"), "")
	for _, wrapper := range wrappers {
		got := wrapper.Result()
		assert.Zero(l.t, got.Exit, got.Stderr)
	}
	assert.False(l.t, l.has("twice"))
	assert.Len(l.t, slices.Compact(l.ran()), lines)
	assert.Contains(l.t, l.outcomes(), ledger.Ended, "some line had to be proved dead")
}
