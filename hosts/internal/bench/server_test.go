package bench

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/core"
	berthhttp "github.com/berth/berth/hosts/http"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/hosts/internal/tokens"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func post(b *testing.B, s testkit.Server, op, body string) string {
	req, _ := http.NewRequest(http.MethodPost, s.URL+"/v1/"+op, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+s.Token)
	res, err := client.Do(req)
	if !assert.NoError(b, err) {
		return ""
	}
	answer, err := io.ReadAll(res.Body)
	assert.NoError(b, errors.Join(err, res.Body.Close()))
	assert.Equal(b, http.StatusOK, res.StatusCode, "%s", answer)
	return string(answer)
}

// bareAppends is the milliseconds that each append and fsync of an entry takes.
func bareAppends(b *testing.B, d disk.Disk) times {
	f, err := os.OpenFile(filepath.Join(b.TempDir(), "bare"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	require.NoError(b, err)
	t := interleaved(1000, func() {
		_, err := f.Write(make([]byte, 200))
		require.NoError(b, errors.Join(err, d.Sync(f)))
	})
	require.NoError(b, f.Close())
	return t[0]
}

func writes(b *testing.B, s testkit.Server) (perSecond float64, latency times) {
	all := make([]times, 64)
	var clients sync.WaitGroup
	started := time.Now()
	for i := range all {
		clients.Go(func() {
			var id string
			all[i] = slices.Concat(interleaved(50, func() {
				request := fmt.Sprintf(`{"pkg": "p", "exp": "e", "server": "gpu%04d"}`, i%firstFull)
				id = ledger.ParseEntry(post(b, s, "allocate", request)).AllocID
			}, func() { post(b, s, "release", `{"alloc": "`+id+`", "outcome": "COMPLETED"}`) })...)
		})
	}
	clients.Wait()
	latency = slices.Sorted(slices.Values(slices.Concat(all...)))
	return float64(len(latency)) / time.Since(started).Seconds(), latency
}

func BenchmarkServer(b *testing.B) {
	database := testkit.StartPostgres(b)
	for _, kind := range []string{"files", "postgres"} {
		serve := func(lines, servers int) (s testkit.Server, stopQueue func()) {
			lab := addRecords(b, storeOf(b, lines, servers), 1000)
			if kind == "postgres" {
				url := database.Database()
				run(b, lab.Command("store", "copy", "--to", url))
				lab = lab.With("BERTH_STORE=" + url)
			}
			s = lab.Serve()
			return s, addQueue(b, lab.With("BERTH_STORE=", "BERTH_URL="+s.URL, "BERTH_TOKEN="+s.Token))
		}
		recommend := func(rounds int, large, small testkit.Server) []times {
			return interleaved(rounds,
				func() { post(b, large, "recommend", "") }, func() { post(b, small, "recommend", "") })
		}

		long, stopLong := serve(million, 50)
		empty, stopEmpty := serve(0, 50)
		t := recommend(1000, long, empty)
		ratio(b, kind+": recommend at 1M lines / at none", t[0], t[1], 1.2)
		stopLong()
		reportWrites(b, kind, empty, disk.Real{})
		stopEmpty()

		large, stopLarge := serve(0, 1000)
		small, stopSmall := serve(0, 100)
		t = recommend(200, large, small)
		ratio(b, kind+": recommend at 1,000 servers / at 100", t[0], t[1], 12)
		stopLarge()
		stopSmall()
	}
}

// slowDisk stands in for a disk whose fsync takes a millisecond or more, where the machine has none.
type slowDisk struct{ disk.Real }

func (slowDisk) Sync(f *os.File) error {
	time.Sleep(time.Millisecond)
	return f.Sync()
}

func BenchmarkGroupCommit(b *testing.B) {
	s := files.Open(filepath.Join(storeOf(b, 0, 50).Dir, "outputs"))
	s.Disk = slowDisk{}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	token, keeper := tokens.Single("u")
	config := berthhttp.Config{
		Service: &service.Service{Engine: core.Native{}, Store: s},
		Tokens:  keeper,
		Log:     slog.New(slog.DiscardHandler),
		Rate:    million,
	}
	go func() { _ = berthhttp.Serve(b.Context(), listener, config) }()
	reportWrites(b, "slowed files", testkit.Server{URL: "http://" + listener.Addr().String(), Token: token}, s.Disk)
}

func reportWrites(b *testing.B, kind string, s testkit.Server, d disk.Disk) {
	bare, limit := bareAppends(b, d), math.Inf(1)
	if kind != "postgres" && bare.median() >= 1 {
		limit = 2
	}
	rate, latency := writes(b, s)
	atMost(b, kind+": bare fsync rate / writes by 64 clients", 1000/bare.median()/rate, limit,
		"%.0f writes/s, median %.3g ms, p99 %.3g; an fsync takes %.3g ms", rate, latency.median(), latency.p99(),
		bare.median())
}
