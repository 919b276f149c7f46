package http

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// The library is held at 1.35. Later ones, and Prometheus's own, read files or build tables as the program
// starts, which would slow every command.

const requestTimes = "berth_http_request_duration_seconds"

var requestBuckets = [...]float64{0.001, 0.004, 0.016, 0.064, 0.256, 1.024, 4.096, 16.384, math.Inf(1)}

func (s *server) countRequest(route string, status int, took time.Duration) {
	add := func(suffix, bucket string, amount float64) {
		series := fmt.Sprintf(`%s_%s{route=%q,status="%d"%s}`, requestTimes, suffix, route, status, bucket)
		s.requests.GetOrCreateFloatCounter(series).Add(amount)
	}
	for _, bound := range &requestBuckets {
		within := 0.0
		if took.Seconds() <= bound {
			within = 1
		}
		add("bucket", fmt.Sprintf(`,le="%g"`, bound), within)
	}
	add("sum", "", took.Seconds())
	add("count", "", 1)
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
	describe(w, requestTimes, "histogram", "Time to answer a request.")
	s.requests.WritePrometheus(w)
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

// label escapes the three characters that Prometheus's text format asks to.
func label(name, value string) string {
	return "{" + name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"}`
}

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
	attention(label("kind", "idle"), float64(len(status.Idle)))
	attention(label("kind", "overdue"), float64(len(status.Overdue)))
}
