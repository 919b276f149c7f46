package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/internal/testkit"
)

// A slowDisk takes a second for each write, so that the jobs that come meanwhile form the next group.
type slowDisk struct {
	disk.Real
	writes atomic.Int64
	// failAt is the number of the write that fails.
	failAt int64
}

func (d *slowDisk) Write(f *os.File, p []byte) (int, error) {
	time.Sleep(time.Second)
	if d.writes.Add(1) == d.failAt {
		return 0, syscall.ENOSPC
	}
	return f.Write(p)
}

// onBubbleTime gives a store the clock of testing/synctest, which its file system does not have.
type onBubbleTime struct{ store.Store }

type bubbleTx struct{ store.Tx }

func (s onBubbleTime) Begin(ctx context.Context, write bool) (store.Tx, error) {
	tx, err := s.Store.Begin(ctx, write)
	return bubbleTx{tx}, err
}

func (bubbleTx) Facts() store.Facts { return store.Facts{Now: time.Now()} }

func serviceWithThreeGPUs(t *testing.T, d disk.Disk) *Service {
	outputs := t.TempDir()
	testkit.Write(t, filepath.Join(outputs, "_resources", "allocations.jsonl"), "")
	testkit.Write(t, filepath.Join(outputs, "_resources", "servers.json"),
		`[{"name": "s", "kind": "ssh", "gpus": [{"type": "t", "count": 3}]}]`)
	s := files.Open(outputs)
	s.Disk = d
	return &Service{Engine: core.Native{}, Store: onBubbleTime{s}}
}

type allocateOp = core.Op[placement.AllocateRequest, ledger.Entry]

// inOrder runs the first call alone, and the others as one group. It tells what each got.
func inOrder(ctx context.Context, s *Service, ops ...allocateOp) []string {
	got := make([]string, len(ops))
	var callers sync.WaitGroup
	for i, op := range ops {
		callers.Go(func() {
			req := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e"}}
			switch a, err := Do(ctx, s, Caller{}, op, req); {
			case reason.Of(err) != nil:
				got[i] = "refused"
			case err != nil:
				got[i] = "failed"
			default:
				got[i] = a.Result.GPUIDs[0]
			}
		})
		time.Sleep(time.Millisecond)
	}
	callers.Wait()
	return got
}

func TestAGroupIsDecidedInOrderAndWrittenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &slowDisk{}
		got := inOrder(t.Context(), serviceWithThreeGPUs(t, d), core.Allocate, core.Allocate, core.Allocate,
			core.Allocate)
		assert.Equal(t, []string{"0", "1", "2", "refused"}, got)
		assert.EqualValues(t, 2, d.writes.Load())
	})
}

func TestAGroupFailsAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serviceWithThreeGPUs(t, &slowDisk{failAt: 2})
		got := inOrder(t.Context(), s, core.Allocate, core.Allocate, core.Allocate, core.Allocate)
		assert.Equal(t, []string{"0", "failed", "failed", "failed"}, got,
			"even a refusal rested on what was not written")
		assert.Equal(t, []string{"1"}, inOrder(t.Context(), s, core.Allocate))
	})
}

func TestAnOperationThatNeedsNoFoldTakesNoneFromItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		careless := core.Allocate
		careless.Needs |= core.NeedsNoFold
		got := inOrder(t.Context(), serviceWithThreeGPUs(t, &slowDisk{}), core.Allocate, core.Allocate, careless)
		assert.Equal(t, []string{"0", "1", "2"}, got)
	})
}

func TestACallerInLineCanGiveUpAndOneBeingWrittenLearnsItsOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serviceWithThreeGPUs(t, &slowDisk{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		require.Equal(t, []string{"0", "failed"}, inOrder(ctx, s, core.Allocate, core.Allocate))
		assert.Equal(t, []string{"1"}, inOrder(t.Context(), s, core.Allocate))
	})
}

func TestARequestIDIsRememberedThroughACheckpoint(t *testing.T) {
	s := serviceWithThreeGPUs(t, disk.Real{})
	var entries strings.Builder
	for i := range 2000 {
		now := time.Now().Unix()
		fmt.Fprintf(&entries, `{"op": "allocate", "alloc_id": "a-%d", "server": "s", "request_id": "<%[1]d", "t": %d}
{"op": "release", "alloc_id": "a-%[1]d", "outcome": "ENDED", "request_id": "end %[1]d", "t": %[2]d}
`, i, now)
	}
	testkit.Write(t, filepath.Join(s.Store.Place(), "_resources", "allocations.jsonl"), entries.String())
	// The first service folds the ledger, and the second reads the checkpoint that it left.
	for _, s := range []*Service{s, {Engine: core.Native{}, Store: files.Open(s.Store.Place())}} {
		req := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e"}, RequestID: "<17"}
		_, err := Do(t.Context(), s, Caller{}, core.Allocate, req)
		assert.ErrorContains(t, err, "was used for a-17,")
		require.Empty(t, s.fold.Load().State.Released)

		release := core.Tree(placement.ReleaseRequest{Alloc: "a-1999", Outcome: "ENDED", RequestID: "end 1999"})
		_, err = Do(t.Context(), s, Caller{}, core.Release.Untyped(), release)
		assert.NoError(t, err, "a repeat gets the first answer")
	}
}
