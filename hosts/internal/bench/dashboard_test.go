package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
)

// watch does what open dashboards do on the servers view: each listens to the events. It gives the way to close them.
func watch(b *testing.B, s testkit.Server, dashboards int) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	var listeners sync.WaitGroup
	for range dashboards {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/v1/events", nil)
		req.Header.Set("Authorization", "Bearer "+s.Token)
		res, err := client.Do(req)
		require.NoError(b, err)
		require.Equal(b, http.StatusOK, res.StatusCode)
		listeners.Go(func() { _, _ = io.Copy(io.Discard, res.Body) })
	}
	return func() { cancel(); listeners.Wait() }
}

// booker keeps some allocations open, so that each look at the store finds it changed.
type booker struct {
	b      *testing.B
	server testkit.Server
	open   []string
}

func (k *booker) bookFor(span time.Duration) (took times) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		took = append(took, interleaved(1, func() {
			entry := ledger.ParseEntry(post(k.b, k.server, "allocate", `{"pkg": "p", "exp": "e"}`))
			k.open = append(k.open, entry.AllocID)
		})[0]...)
		if len(k.open) > 40 {
			post(k.b, k.server, "release", `{"alloc": "`+k.open[0]+`", "outcome": "COMPLETED"}`)
			k.open = k.open[1:]
		}
	}
	return took
}

func BenchmarkDashboards(b *testing.B) {
	for _, servers := range []int{50, 1000} {
		lab := addRecords(b, storeOf(b, 10_000, servers), 1000)
		stopQueue := addQueue(b, lab)
		k := booker{b: b, server: lab.Serve()}
		var watched, alone times
		for range 4 {
			stop := watch(b, k.server, 100)
			watched = append(watched, k.bookFor(2*time.Second)...)
			stop()
			time.Sleep(2 * time.Second) // for the server to stop looking
			alone = append(alone, k.bookFor(2*time.Second)...)
		}
		stopQueue()
		slices.Sort(watched)
		slices.Sort(alone)
		ratio(b, fmt.Sprintf("%d servers: allocate with 100 dashboards / none", servers), watched, alone, 1.5)
	}
}

func BenchmarkServersView(b *testing.B) {
	// Each key is timed until the page is laid out again.
	const typing = `(async () => {
		const took = [];
		for (let i = 0; i < 41; i++) {
			const started = performance.now();
			$("[name=q]").value = ["g", "gp", "gpu", ""][i % 4];
			$("[name=q]").dispatchEvent(new Event("input"));
			await null;
			document.body.offsetHeight;
			took.push(performance.now() - started);
		}
		return took.sort((x, y) => x - y)[20];
	})()`
	key := map[int]float64{}
	for _, servers := range []int{50, 1000} {
		page := browser.New(b)
		page.Open(storeOf(b, 10_000, servers).Serve().Link)
		page.See("#view", fmt.Sprintf("Servers (%d)", servers))
		var err error
		key[servers], err = strconv.ParseFloat(page.Eval(typing), 64)
		require.NoError(b, err)
	}
	atMost(b, "a key in the filter: 1,000 servers / 50", key[1000]/key[50], 10,
		"%.3g ms against %.3g", key[1000], key[50])
}
