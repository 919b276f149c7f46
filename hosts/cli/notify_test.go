package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

const hookKey = "madeUpHookKey"

// A chat is a webhook's receiver.
type chat struct {
	*httptest.Server
	url string
	// status is its answer. With 0 it gives none.
	status, tries atomic.Int64

	mu       sync.Mutex
	received []placement.Notice
	// times are those of all posts. turnsDown, when set, may answer one in the place of the status.
	times     []time.Time
	turnsDown func(http.ResponseWriter, placement.Notice) bool
}

func newChat(t *testing.T) *chat {
	c := &chat{}
	c.status.Store(http.StatusOK)
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n placement.Notice
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&n))
		assert.Equal(t, "/hooks/"+hookKey+" application/json", r.URL.Path+" "+r.Header.Get("Content-Type"))
		status := int(c.status.Load())
		c.tries.Add(1)
		c.mu.Lock()
		c.times = append(c.times, time.Now())
		c.mu.Unlock()
		if c.turnsDown != nil && c.turnsDown(w, n) {
			return
		}
		switch status {
		case 0:
			<-r.Context().Done()
		case http.StatusOK:
			c.mu.Lock()
			defer c.mu.Unlock()
			c.received = append(c.received, n)
		default:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}
	}))
	t.Cleanup(c.Close)
	c.url = c.URL + "/hooks/" + hookKey
	return c
}

func (c *chat) ids() (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.received {
		ids = append(ids, n.Covers()...)
	}
	return ids
}

// showStrays takes a snapshot of a server of 64 GPUs, of which the first few are busy.
func showStrays(t *testing.T, lab *testkit.Lab, busy int) {
	lab.Register(`{"name": "big", "kind": "ssh", "gpus": [{"type": "l4", "count": 64}]}`)
	var capture strings.Builder
	for i := range 64 {
		util := 0
		if i < busy {
			util = 90
		}
		fmt.Fprintf(&capture, "%d, 0, 23034, %d\n", i, util)
	}
	got := lab.Pipe(capture.String(), "snapshot", "--server", "big", "--from", "-")
	require.Zero(t, got.Exit, got.Stderr)
}

func TestNotifySendsEachNoticeOnceWhileItsCauseLasts(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	lab := testkit.NewLab(t).With("BERTH_NOTIFY=" + c.url)
	showStrays(t, lab, 1)
	assert.Contains(t, lab.Run("notify", "--dry-run").Stdout, "GPU 0 of big")
	assert.Zero(t, c.tries.Load())

	for _, status := range []int64{http.StatusServiceUnavailable, http.StatusTemporaryRedirect, http.StatusBadRequest} {
		c.status.Store(status)
		got := lab.Run("notify")
		assert.Equal(t, 3, got.Exit)
		assert.Contains(t, got.Stderr, "the next pass tries again")
	}
	assert.EqualValues(t, 3, c.tries.Load(), "no redirect is followed")
	c.status.Store(http.StatusOK)
	for _, busy := range []int{1, 2, 2, 1, 2} {
		showStrays(t, lab, busy)
		require.Zero(t, lab.Run("notify").Exit)
	}
	assert.Equal(t, []string{"stray/big/0/", "stray/big/1/", "stray/big/1/"}, c.ids())
	assert.Equal(t, "stray", c.received[0].Kind)
}

func TestAWebhooksAddressIsNeverShownOrStored(t *testing.T) {
	lab := testkit.NewLab(t)
	showStrays(t, lab, 1)
	for address, exit := range map[string]int{
		"http://127.0.0.1:" + testkit.FreePort(t) + "/hooks/" + hookKey: 3,
		"chat.example/hooks/" + hookKey:                                 2,
		"http://[" + hookKey:                                            2,
	} {
		got := lab.Run("notify", "--to", address)
		assert.Equal(t, exit, got.Exit, got.Stderr)
		assert.NotContains(t, fmt.Sprint(got, testkit.Tree(t, lab.Dir)), hookKey)
	}
	assert.NotContains(t, lab.With("BERTH_NOTIFY=http://h/"+hookKey).Run("notify", "--help").Stdout, hookKey)
}

func TestReplicasAndCronSendEachNoticeOnceBetweenThem(t *testing.T) {
	for name, store := range map[string]string{"files": "", "postgres": testkit.StartPostgres(t).Database()} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t)
			lab := testkit.NewLab(t).With("BERTH_NOTIFY="+c.url, "BERTH_STORE="+store)
			showStrays(t, lab, 60)
			cron := []*testkit.Background{lab.Background("notify"), lab.Background("notify")}
			replicas := []testkit.Server{lab.Serve(), lab.Berthd()}
			for _, pass := range cron {
				assert.Zero(t, pass.Result().Exit)
			}
			testkit.Until(t, "every notice", func() bool { return len(c.ids()) >= 60 })
			for _, replica := range replicas {
				require.NoError(t, replica.Cmd.Process.Signal(os.Interrupt))
				require.NoError(t, replica.Cmd.Wait())
			}

			showStrays(t, lab, 61)
			lab.Serve()
			testkit.Until(t, "the new notice", func() bool { return slices.Contains(c.ids(), "stray/big/60/") })
			assert.Len(t, c.ids(), 61)
			assert.EqualValues(t, 2, c.tries.Load(), "a burst is one digest")
		})
	}
}

func TestAReceiverThatHangsHoldsUpNoBooking(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.status.Store(0)
	lab := testkit.NewLab(t)
	showStrays(t, lab, 1)
	server := lab.Serve("--notify", c.url)
	testkit.Until(t, "a post", func() bool { return c.tries.Load() > 0 })
	for _, caller := range []*testkit.Lab{lab, lab.With("BERTH_URL="+server.URL, "BERTH_TOKEN="+server.Token)} {
		testkit.JSON[any](caller, "allocate", "--pkg", "p", "--exp", "e", "--lock-timeout", "1s")
	}
	c.status.Store(http.StatusOK)
	c.CloseClientConnections()
	testkit.Until(t, "the second try", func() bool { return len(c.ids()) == 1 })
	log := string(testkit.Read(t, server.Log))
	assert.Contains(t, log, "notices are not sent")
	assert.NotContains(t, log, hookKey)
}

func TestPostsKeepToTheReceiversPace(t *testing.T) {
	c := newChat(t)
	c.turnsDown = func(w http.ResponseWriter, _ placement.Notice) bool {
		if c.tries.Load() > 1 {
			return false
		}
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	}
	lab := testkit.NewLab(t).With("BERTH_NOTIFY=" + c.url)
	showStrays(t, lab, 2)
	assert.Zero(t, lab.Run("notify").Exit)

	assert.Len(t, c.ids(), 2)
	require.Len(t, c.times, 3)
	assert.GreaterOrEqual(t, c.times[1].Sub(c.times[0]), 2*time.Second)
	assert.GreaterOrEqual(t, c.times[2].Sub(c.times[1]), time.Second)
}

func TestARefusedNoticeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.turnsDown = func(w http.ResponseWriter, n placement.Notice) bool {
		isRefused := strings.Contains(n.Text, "GPU 0 of")
		if isRefused {
			w.WriteHeader(http.StatusBadRequest)
		}
		return isRefused
	}
	lab := testkit.NewLab(t).With("BERTH_NOTIFY=" + c.url)
	showStrays(t, lab, 6)
	assert.Equal(t, 3, lab.Run("notify").Exit)
	assert.Len(t, c.ids(), 5, "the digest was refused, and then only one of its notices")
}

func TestAJobThatAskedIsToldOfOnce(t *testing.T) {
	c := newChat(t)
	rig := testkit.NewRig(t)
	rig.Install("a")
	rig.Wrapper().Run("true")
	rig.Wrapper().Run("--notify", "false")
	for range 2 {
		require.Zero(t, rig.Run("notify", "--to", c.url).Exit)
	}
	require.Len(t, c.received, 1)
	assert.Contains(t, c.received[0].Text, "has ended as RUN_FAILED")
}
