package faults

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

type receipts struct {
	sync.Mutex
	entries []string
}

func (r *receipts) add(e ledger.Entry) int {
	r.Lock()
	defer r.Unlock()
	if e.AllocID != "" {
		r.entries = append(r.entries, e.Op+" "+e.AllocID)
	}
	return len(r.entries)
}

func TestWritersKilledAtRandom(t *testing.T) {
	lab := newLab(t, 8)
	// Long enough for a checkpoint, so that its upkeep is killed too.
	testkit.Write(t, lab.Resource("allocations.jsonl"), strings.Repeat(strings.Repeat(" ", 999)+"\n", 200))
	var acknowledged receipts
	var killed atomic.Int64
	var writers sync.WaitGroup
	for seed := range uint64(3) {
		writers.Go(func() {
			r, life := rand.New(rand.NewPCG(seed, 9)), 20*time.Millisecond
			for killed.Load() < int64(scaled(150, 3000)) || acknowledged.add(ledger.Entry{}) < 20 {
				args := []string{"allocate", "--pkg", "p", "--exp", "e"}
				if open := testkit.JSON[placement.Status](lab, "status").Open; len(open) > 3 {
					args = []string{"release", "--alloc", open[r.IntN(len(open))].AllocID, "--outcome", "ENDED"}
				}
				var stdout bytes.Buffer
				cmd := lab.Command(args...)
				cmd.Stdout = &stdout
				assert.NoError(t, cmd.Start())
				// The delay homes in on the end of a writer's life, which is when it writes.
				timer := time.AfterFunc(life*time.Duration(80+r.IntN(40))/100, func() { _ = cmd.Process.Kill() })
				_ = cmd.Wait()
				timer.Stop()
				if cmd.ProcessState.Exited() {
					life -= life / 10
					assert.LessOrEqual(t, cmd.ProcessState.ExitCode(), 1)
				} else {
					life += life / 20
					killed.Add(1)
				}
				acknowledged.add(ledger.ParseEntry(stdout.String()))
			}
		})
	}
	writers.Wait()
	assert.True(t, testkit.JSON[placement.Verdict](lab, "verify").OK)
	text := string(testkit.Read(t, lab.Resource("allocations.jsonl")))
	audit(t, text, acknowledged.entries)
	t.Logf("%d kills, %d of them after the entry was written; %d acknowledged entries", killed.Load(),
		strings.Count(text, "alloc_id")-len(acknowledged.entries), len(acknowledged.entries))
}

func TestThreeReplicasOutliveAKillAndADatabaseCrash(t *testing.T) {
	database := testkit.StartPostgres(t)
	lab := newLab(t, 16, "BERTH_STORE="+database.Database())
	token := lab.Token("u", "user")
	var replicas []testkit.Server
	for range 3 {
		replicas = append(replicas, lab.Serve("--tokens", "tokens.json"))
	}
	var acknowledged receipts
	var stop atomic.Bool
	var clients sync.WaitGroup
	for i := range 64 {
		c := byHTTP(t, replicas[i%3].URL, token)
		clients.Go(func() {
			for !stop.Load() {
				entry, err := c.allocate(1)
				if entry != nil && err == nil {
					acknowledged.add(*entry)
					entry, err = c.release(entry.AllocID)
					assert.True(t, entry != nil, "an acknowledged allocation was not there to release")
				}
				if entry != nil && err == nil {
					acknowledged.add(*entry)
				} else {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	progress := func() {
		target := acknowledged.add(ledger.Entry{}) + scaled(150, 5000)
		testkit.Until(t, "more writes", func() bool { return acknowledged.add(ledger.Entry{}) >= target })
	}
	progress()
	// It comes back where it was, so that its clients' retries are put to the test.
	testkit.Kill(replicas[0].Cmd)
	lab.Serve("--tokens", "tokens.json", "--listen", strings.TrimPrefix(replicas[0].URL, "http://"))
	progress()
	database.Crash()
	progress()
	stop.Store(true)
	clients.Wait()

	require.Zero(t, lab.Run("store", "copy", "--to", "copy").Exit)
	audit(t, string(testkit.Read(t, filepath.Join(lab.Dir, "copy", "_resources", "allocations.jsonl"))),
		acknowledged.entries)
	t.Logf("%d acknowledged entries", len(acknowledged.entries))
}
