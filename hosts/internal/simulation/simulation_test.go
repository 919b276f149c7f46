package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
)

// An outcome is what came of one seed.
type outcome struct {
	faults            map[fault]int
	failures, history []string
}

// scratch prefers a folder in memory, where the files' calls cost least.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "berth")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	return dir
}

func simulate(t *testing.T, seed uint64) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(seed, scratch(t))
		w.run()
		o.history = w.checkHistory()
		o.faults, o.failures = w.faults, w.failures
	})
	return o
}

func (w *world) newClient(number int, user string) *client {
	return &client{
		world: w, name: "c" + strconv.Itoa(number), user: user, remote: number%2 == 1,
		r: rand.New(rand.NewPCG(w.seed, uint64(number)+1)),
	}
}

func (w *world) run() {
	boss := w.newClient(0, admin)
	if _, err := do(boss, core.Register, placement.RegisterRequest{Servers: []byte(registry)}); err != nil {
		w.fail("the servers were not registered: %s", err)
		return
	}
	if _, err := do(boss, core.PolicySet, placement.PolicyRequest{Policy: []byte(w.policy())}); err != nil {
		w.fail("the policy was not set: %s", err)
		return
	}
	w.calm = time.Now().Add(time.Minute)

	var patient, others sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	serving, stopServing := context.WithCancel(context.Background())
	w.background.Go(func() { w.serve(serving) })
	others.Go(func() {
		for ctx.Err() == nil {
			boss.tidy()
		}
	})
	for number := 1; number <= 7; number++ {
		c := w.newClient(number, "u"+strconv.Itoa(number%3))
		c.greedy = number > 5
		if c.greedy {
			others.Go(func() {
				for job := 0; ctx.Err() == nil; job++ {
					c.job(job)
				}
			})
			continue
		}
		patient.Go(func() {
			for job := 0; job < 8 && !w.failed(); job++ {
				c.job(job)
			}
		})
	}
	patient.Wait()
	time.Sleep(time.Microsecond)
	stop()
	others.Wait()
	stopServing()
	w.background.Wait()
	w.checkStore()
}

// A tally is the faults of many seeds.
type tally struct {
	mu            sync.Mutex
	seeds, faults int
	byKind        map[fault]int
}

// next returns another seed, unless there have been faults enough.
func (s *tally) next(enough int) (seed uint64, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults >= enough {
		return 0, false
	}
	s.seeds++
	return uint64(s.seeds), true
}

func (s *tally) add(faults map[fault]int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind, n := range faults {
		s.faults += n
		s.byKind[kind] += n
	}
}

func (o outcome) report(seed uint64) string {
	return fmt.Sprintf("BERTH_SEED=%d\n%s", seed, strings.Join(o.failures, "\n"))
}

func TestSimulation(t *testing.T) {
	if seed, err := strconv.ParseUint(os.Getenv("BERTH_SEED"), 10, 64); err == nil {
		o := simulate(t, seed)
		t.Logf("%v\n%s", o.faults, strings.Join(o.history, "\n"))
		require.Empty(t, o.failures)
		return
	}
	enough := 5000
	if os.Getenv("BERTH_SOAK") != "" {
		enough = 1_000_000
	}
	if given, err := strconv.Atoi(os.Getenv("BERTH_FAULTS")); err == nil {
		enough = given
	}
	all := tally{byKind: map[fault]int{}}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed, more := all.next(enough); more && !t.Failed(); seed, more = all.next(enough) {
				o := simulate(t, seed)
				all.add(o.faults)
				if o.failures != nil {
					t.Error(o.report(seed))
				}
			}
		})
	}
	workers.Wait()
	t.Logf("%d faults from %d seeds: %v", all.faults, all.seeds, all.byKind)
	assert.Len(t, all.byKind, 9, "every kind of fault is injected")
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(3) {
		first := simulate(t, seed)
		require.NotEmpty(t, first.history)
		assert.Equal(t, first, simulate(t, seed), "seed %d", seed)
	}
}
