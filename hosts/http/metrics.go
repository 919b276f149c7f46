package http

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// The library is held at 1.35, which has no histogram of this kind. Later ones, and Prometheus's own,
// read files or build tables as the program starts, which would slow every command.

// requestBuckets are in seconds.
var requestBuckets = [...]float64{0.001, 0.004, 0.016, 0.064, 0.256, 1.024, 4.096, 16.384, math.Inf(1)}

// requestTimes has a histogram for each route and status.
type requestTimes struct {
	mu       sync.Mutex
	byLabels map[string]histogram
}

type histogram struct {
	// within counts the requests that took no longer than each bucket.
	within [len(requestBuckets)]int
	sum    float64
}

func (s *server) countRequest(route string, status int, took time.Duration) {
	labels := fmt.Sprintf(`route=%q,status="%d"`, route, status)
	s.requests.mu.Lock()
	defer s.requests.mu.Unlock()
	h := s.requests.byLabels[labels]
	h.sum += took.Seconds()
	for i, bound := range &requestBuckets {
		if took.Seconds() <= bound {
			h.within[i]++
		}
	}
	s.requests.byLabels[labels] = h
}

func (r *requestTimes) write(w io.Writer) {
	r.mu.Lock()
	all := maps.Clone(r.byLabels)
	r.mu.Unlock()
	const name = "berth_http_request_duration_seconds"
	describe(w, name, "histogram", "Time to answer a request.")
	for _, labels := range slices.Sorted(maps.Keys(all)) {
		h := all[labels]
		for i, bound := range &requestBuckets {
			fmt.Fprintf(w, "%s_bucket{%s,le=\"%g\"} %d\n", name, labels, bound, h.within[i])
		}
		fmt.Fprintf(w, "%s_sum{%s} %g\n", name, labels, h.sum)
		fmt.Fprintf(w, "%s_count{%s} %d\n", name, labels, h.within[len(h.within)-1])
	}
}

// scrape reads the store each time, so that every replica tells the same.
func (s *server) scrape(w http.ResponseWriter, v visitor) {
	ctx, cancel := context.WithTimeout(v.Context(), 10*time.Second)
	defer cancel()
	a, err := s.Service.Status(ctx, service.Caller{}, placement.StatusRequest{})

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	up := gauge(w, "store_up", "Whether the store could be read.")
	if err != nil {
		up("", 0)
	} else {
		up("", 1)
		writeServers(w, a.Result.Servers)
		writeCounts(w, a.Result)
	}
	s.requests.write(w)
	metrics.WriteProcessMetrics(w)
	metrics.WriteFDMetrics(w)
}

func describe(w io.Writer, name, kind, help string) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

// gauge describes a gauge, and returns the function that writes each of its values.
func gauge(w io.Writer, name, help string) func(labels string, value float64) {
	describe(w, "berth_"+name, "gauge", help)
	return func(labels string, value float64) { metrics.WriteGaugeFloat64(w, "berth_"+name+labels, value) }
}

// labelEscapes are the three that Prometheus's text format asks for.
var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string { return "{" + name + `="` + labelEscapes.Replace(value) + `"}` }

func writeServers(w io.Writer, servers []placement.ServerStatus) {
	total := gauge(w, "gpus", "GPUs in the registry.")
	for _, s := range servers {
		total(label("server", s.Name), float64(s.TotalGPUs))
	}
	held := gauge(w, "gpus_held", "GPUs held by open allocations.")
	for _, s := range servers {
		held(label("server", s.Name), float64(s.HeldGPUs))
	}
	age := gauge(w, "snapshot_age_seconds", "Age of the last snapshot.")
	for _, s := range servers {
		if s.SnapshotAge != nil {
			age(label("server", s.Name), *s.SnapshotAge)
		}
	}
}

func writeCounts(w io.Writer, status placement.Status) {
	gauge(w, "open_allocations", "Allocations not yet released.")("", float64(len(status.Open)))
	gauge(w, "waiters", "Requests in the queue.")("", float64(len(status.Queue)))
	attention := gauge(w, "attention", "Things that status lists as needing attention.")
	attention(label("kind", "leak"), float64(len(status.Leaks)))
	attention(label("kind", "conflict"), float64(len(status.Conflicts)))
	attention(label("kind", "stray"), float64(len(status.Strays)))
	attention(label("kind", "intrusion"), float64(len(status.Intrusions)))
	attention(label("kind", "idle"), float64(len(status.Idle)))
	attention(label("kind", "overdue"), float64(len(status.Overdue)))
}
