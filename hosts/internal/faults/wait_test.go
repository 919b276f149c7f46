package faults

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/hosts/internal/store/postgres"
	"github.com/berth/berth/internal/testkit"
)

// interruptedWait runs a wait through a server, and interrupts it once the server has answered its first try.
func interruptedWait(t *testing.T, lab *testkit.Lab, args ...string) testkit.Result {
	server := lab.Serve()
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	waiter := make(chan *testkit.Background, 1)
	proxy := httputil.NewSingleHostReverseProxy(target)
	interrupt := sync.OnceFunc(func() {
		assert.NoError(t, (<-waiter).Process.Signal(os.Interrupt))
		time.Sleep(300 * time.Millisecond) // the signal arrives before the answer
	})
	proxy.ModifyResponse = func(*http.Response) error {
		interrupt()
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()
	command := lab.With("BERTH_URL="+front.URL, "BERTH_TOKEN="+server.Token).Background(allocate(args...)...)
	waiter <- command
	return command.Result()
}

func openIn(lab *testkit.Lab) []ledger.Entry {
	return testkit.JSON[placement.Status](lab, "status").Open
}

func TestAnInterruptedWaitUndoesOnlyItsOwnGrant(t *testing.T) {
	lab := newLab(t, 1)
	for _, own := range [][]string{{"--wait"}, {"--wait", "--request-id", "new"}} {
		got := interruptedWait(t, lab, own...)
		assert.Equal(t, 130, got.Exit)
		assert.Contains(t, got.Stderr, "nothing is held")
		assert.Empty(t, openIn(lab))
	}

	running := testkit.JSON[ledger.Entry](lab, allocate("--request-id", "R")...)
	got := interruptedWait(t, lab, "--wait", "--request-id", "R")
	assert.Equal(t, 130, got.Exit)
	assert.Contains(t, got.Stderr, running.AllocID+" stays open")
	assert.Len(t, openIn(lab), 1)
	assert.Equal(t, 1, lab.Run(allocate()...).Exit, "the running job's GPU goes to no one else")
}

// onDecision is the native engine, with a hook after each call.
type onDecision func()

func (hook onDecision) Call(_ context.Context, call []byte) ([]byte, error) {
	defer hook()
	return core.Call(call), nil
}

func TestAnInterruptedRepeatOnTheStoreItselfReleasesNothing(t *testing.T) {
	lab := newLab(t, 1)
	testkit.JSON[any](lab, allocate("--request-id", "R")...)
	ctx, interrupt := context.WithCancel(t.Context())
	s := &service.Service{Engine: core.Native{}, Store: files.Open(filepath.Join(lab.Dir, "outputs"))}
	_, err := service.Do(ctx, s, service.Caller{}, core.List, core.Nothing{}) // so that no later call is a fold
	require.NoError(t, err)
	decisions := 0
	s.Engine = onDecision(func() {
		decisions++
		if decisions == 2 { // the first is a trial, without the lock
			interrupt()
		}
	})
	req := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e"}, RequestID: "R"}
	_, err = s.Wait(ctx, service.Caller{User: "tester"}, req, func(service.Progress) {})
	require.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "stays open")
	assert.Len(t, openIn(lab), 1)
}

func TestAWaitOutlastsTheStoresFailures(t *testing.T) {
	outlasts := func(t *testing.T, lab *testkit.Lab, outage func(during func())) {
		held := testkit.JSON[ledger.Entry](lab, allocate()...)
		waiter := lab.Background(allocate("--wait-timeout", "2h", "--lock-timeout", "0.2s")...)
		waiter.Says("place 1")
		outage(func() { waiter.Says("still trying") })
		testkit.JSON[any](lab, "release", "--alloc", held.AllocID, "--outcome", "ENDED")
		got := waiter.Result()
		assert.Zero(t, got.Exit, got.Stderr)
		assert.Len(t, openIn(lab), 1)
	}
	t.Run("a lock time-out", func(t *testing.T) {
		lab := newLab(t, 1)
		outlasts(t, lab, func(during func()) {
			defer holdLock(t, lab)()
			during()
		})
	})
	t.Run("a restart of PostgreSQL", func(t *testing.T) {
		database := testkit.StartPostgres(t)
		outlasts(t, newLab(t, 1, "BERTH_STORE="+database.Database()), database.Outage)
	})
}

func TestAWaiterWhoseClockIsWrongStillHoldsItsPlace(t *testing.T) {
	check := func(t *testing.T, open func() store.Store) {
		req := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e", GPUCount: new(2)}}
		small := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e"}}
		withClock := func(off time.Duration) *service.Service {
			clock := func() time.Time { return time.Now().Add(off) }
			return &service.Service{Engine: core.Native{}, Store: open(), Clock: clock}
		}
		_, err := service.Do(t.Context(), withClock(-time.Hour), service.Caller{}, core.Allocate, small)
		require.NoError(t, err)
		for _, off := range []time.Duration{-11 * time.Second, -time.Hour, time.Hour} {
			waiter := withClock(off)
			_, err := service.Do(t.Context(), waiter, service.Caller{}, core.Wait,
				placement.WaitRequest{AllocateRequest: req, Ticket: "t"})
			require.NoError(t, err)
			_, err = service.Do(t.Context(), withClock(0), service.Caller{}, core.Allocate, small)
			assert.True(t, reason.Of(err).Has(placement.CodeQueuedAhead), "%s: %v", off, err)
			_, err = service.Do(t.Context(), waiter, service.Caller{}, core.Leave, placement.LeaveRequest{Ticket: "t"})
			require.NoError(t, err)
		}
	}
	t.Run("files", func(t *testing.T) {
		lab := newLab(t, 2)
		check(t, func() store.Store { return files.Open(filepath.Join(lab.Dir, "outputs")) })
	})
	t.Run("postgres", func(t *testing.T) {
		url := testkit.StartPostgres(t).Database()
		newLab(t, 2, "BERTH_STORE="+url)
		check(t, func() store.Store {
			s, err := postgres.Open(url, time.Minute)
			require.NoError(t, err)
			t.Cleanup(s.Close)
			return s
		})
	})
}
