package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/hosts/internal/remote"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/internal/testkit"
)

const gpus = 4

func scaled(short, soak int) int {
	if os.Getenv("BERTH_SOAK") != "" {
		return soak
	}
	return short
}

func newLab(t *testing.T, count int, env ...string) *testkit.Lab {
	lab := testkit.NewLab(t).With(env...)
	lab.Register(fmt.Sprintf(`{"name": "box", "kind": "local", "gpus": [{"type": "t", "count": %d}]}`, count))
	return lab
}

// A client returns a nil entry for a refusal.
type client struct {
	allocate func(count int) (*ledger.Entry, error)
	release  func(id string) (*ledger.Entry, error)
	open     func() ([]ledger.Entry, error)
}

func byCommand(lab *testkit.Lab) client {
	entry := func(args ...string) (*ledger.Entry, error) {
		got := lab.Run(args...)
		switch got.Exit {
		case 0:
			return new(ledger.ParseEntry(got.Stdout)), nil
		case 1:
			return nil, nil
		}
		return nil, errors.New(got.Stderr)
	}
	return client{
		func(n int) (*ledger.Entry, error) {
			return entry("allocate", "--pkg", "p", "--exp", "e", "--gpu-count", strconv.Itoa(n))
		},
		func(id string) (*ledger.Entry, error) { return entry("release", "--alloc", id, "--outcome", "ENDED") },
		func() ([]ledger.Entry, error) { return testkit.JSON[placement.Status](lab, "status").Open, nil },
	}
}

func byService(s *service.Service) client {
	ctx := context.Background()
	entry := func(a service.Answer[ledger.Entry], err error) (*ledger.Entry, error) {
		if reason.Of(err) != nil {
			return nil, nil
		}
		return &a.Result, err
	}
	return client{
		func(n int) (*ledger.Entry, error) {
			return entry(service.Do(ctx, s, service.Caller{}, core.Allocate, placement.AllocateRequest{
				Requirement: placement.Requirement{Pkg: "p", Exp: "e", GPUCount: &n},
			}))
		},
		func(id string) (*ledger.Entry, error) {
			return entry(service.Do(ctx, s, service.Caller{}, core.Release, placement.ReleaseRequest{
				Alloc: id, Outcome: ledger.Ended,
			}))
		},
		func() ([]ledger.Entry, error) {
			a, err := service.Do(ctx, s, service.Caller{}, core.Status, placement.StatusRequest{})
			return a.Result.Open, err
		},
	}
}

func byHTTP(t *testing.T, url, token string) client {
	server, err := remote.NewClient(url, token)
	require.NoError(t, err)
	return byService(&service.Service{Remote: server})
}

// holders is the model's state: the allocation on each GPU.
type holders [gpus]string

func (h holders) with(entries ...ledger.Entry) (next holders, legal bool) {
	for _, e := range entries {
		for _, id := range e.GPUIDs {
			if h[id[0]-'0'] != "" {
				return h, false
			}
			h[id[0]-'0'] = e.AllocID
		}
	}
	return h, true
}

// The input is a count to allocate, an id to release, or nil for status.
var model = porcupine.Model{
	Init: func() any { return holders{} },
	Step: func(state, input, output any) (bool, any) {
		h := state.(holders)
		switch input := input.(type) {
		case int:
			entry := output.(*ledger.Entry)
			if entry == nil {
				return len(slices.DeleteFunc(slices.Clone(h[:]), func(id string) bool { return id != "" })) < input, h
			}
			next, legal := h.with(*entry)
			return legal && len(entry.GPUIDs) == input, next
		case string:
			held := slices.Contains(h[:], input)
			for i := range h {
				if h[i] == input {
					h[i] = ""
				}
			}
			return held == (output.(*ledger.Entry) != nil), h
		}
		seen, legal := holders{}.with(output.([]ledger.Entry)...)
		return legal && seen == h, h
	},
}

// race leaves out a call that failed, and counts it.
func race(clients []client, steps int) (history []porcupine.Operation, failed []error) {
	var clock atomic.Int64
	var mu sync.Mutex
	var racing sync.WaitGroup
	for i, c := range clients {
		racing.Go(func() {
			r, held := rand.New(rand.NewPCG(uint64(i), 8)), ""
			for range steps {
				op := porcupine.Operation{ClientId: i, Call: clock.Add(1)}
				var err error
				switch count := 1 + r.IntN(2); {
				case r.IntN(4) == 0:
					op.Output, err = c.open()
				case held != "":
					op.Output, err = c.release(held)
					op.Input, held = held, ""
				default:
					var entry *ledger.Entry
					entry, err = c.allocate(count)
					if entry != nil {
						held = entry.AllocID
					}
					op.Input, op.Output = count, entry
				}
				op.Return = clock.Add(1)
				mu.Lock()
				if err == nil {
					history = append(history, op)
				} else {
					failed = append(failed, err)
				}
				mu.Unlock()
			}
		})
	}
	racing.Wait()
	return history, failed
}

func TestHistoriesAreLinearizable(t *testing.T) {
	check := func(t *testing.T, lab *testkit.Lab) {
		clients := []client{byCommand(lab), byCommand(lab), byCommand(lab)}
		for range 2 {
			server := lab.Serve()
			clients = append(clients, byHTTP(t, server.URL, server.Token), byHTTP(t, server.URL, server.Token))
		}
		history, failed := race(clients, scaled(40, 1000))
		require.Empty(t, failed)
		assert.True(t, porcupine.CheckOperations(model, history))
		t.Logf("%d operations", len(history))
	}
	t.Run("files", func(t *testing.T) { check(t, newLab(t, gpus)) })
	t.Run("postgres", func(t *testing.T) {
		check(t, newLab(t, gpus, "BERTH_STORE="+testkit.StartPostgres(t).Database()))
	})
}

// slow widens the time between deciding and appending.
type slow struct{ disk.Real }

func (slow) Write(f *os.File, p []byte) (int, error) {
	time.Sleep(5 * time.Millisecond)
	return f.Write(p)
}

func TestEitherLockIsEnoughAndTheCheckFailsWithNeither(t *testing.T) {
	for _, c := range []struct{ kernelLock, claim bool }{{true, false}, {false, true}, {false, false}} {
		lab := newLab(t, gpus)
		var clients []client
		for range 6 {
			outputs := filepath.Join(lab.Dir, "outputs")
			if !c.claim {
				// A folder of its own gives each client a claim of its own, on the same files.
				outputs = t.TempDir()
				require.NoError(t, os.Mkdir(filepath.Join(outputs, "_resources"), 0o755))
				for _, name := range []string{"servers.json", "allocations.jsonl"} {
					require.NoError(t, os.Link(lab.Resource(name), filepath.Join(outputs, "_resources", name)))
				}
			}
			s := files.Open(outputs)
			s.Disk = slow{}
			if !c.kernelLock {
				s.Lock = func(*os.File, bool) error { return nil }
			}
			clients = append(clients, byService(&service.Service{Engine: core.Native{}, Store: s}))
		}
		history, _ := race(clients, 40)
		assert.Equal(t, c.kernelLock || c.claim, porcupine.CheckOperations(model, history), "%+v", c)
	}
}

// audit reads a ledger by itself: no GPU is ever held twice, and each acknowledged entry is there, once.
func audit(t *testing.T, text string, acknowledged []string) {
	holder, count := map[string]string{}, map[string]int{}
	for line := range strings.Lines(text) {
		e := ledger.ParseEntry(line)
		count[e.Op+" "+e.AllocID]++
		for _, id := range e.GPUIDs {
			require.Empty(t, holder[id], "GPU %s is held twice", id)
			holder[id] = e.AllocID
		}
		if e.Op == "release" {
			maps.DeleteFunc(holder, func(_, id string) bool { return id == e.AllocID })
		}
	}
	require.NotEmpty(t, acknowledged)
	for _, entry := range acknowledged {
		require.Equal(t, 1, count[entry], entry)
	}
}
