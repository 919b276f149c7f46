package http

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// metrics are those of this process. The lab's own are read from the store at each scrape.
type metrics struct {
	registry     *prometheus.Registry
	requestTimes *prometheus.HistogramVec
}

func newMetrics() metrics {
	m := metrics{prometheus.NewRegistry(), prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "berth_http_request_duration_seconds", Help: "Time to answer a request.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
	}, []string{"route", "status"})}
	m.registry.MustRegister(
		m.requestTimes, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m metrics) countRequest(route string, status int, took time.Duration) {
	m.requestTimes.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// scrape reads the store each time, so that every replica tells the same.
func (s *server) scrape(w http.ResponseWriter, v authorized) {
	ctx, cancel := context.WithTimeout(v.Context(), 10*time.Second)
	defer cancel()
	lab := gauges{prometheus.NewRegistry()}
	up := lab.add("store_up", "Whether the store could be read.").WithLabelValues()
	if a, err := service.Do(ctx, s.Service, service.Caller{}, core.Status, placement.StatusRequest{}); err == nil {
		up.Set(1)
		lab.addServers(a.Result.Servers)
		lab.addCounts(a.Result)
	}
	promhttp.HandlerFor(prometheus.Gatherers{lab, s.metrics.registry}, promhttp.HandlerOpts{}).ServeHTTP(w, v.Request)
}

type gauges struct{ *prometheus.Registry }

func (g gauges) add(name, help string, labels ...string) *prometheus.GaugeVec {
	gauge := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "berth", Name: name, Help: help}, labels)
	g.MustRegister(gauge)
	return gauge
}

func (g gauges) addServers(servers []placement.ServerStatus) {
	total := g.add("gpus", "GPUs in the registry.", "server")
	held := g.add("gpus_held", "GPUs held by open allocations.", "server")
	age := g.add("snapshot_age_seconds", "Age of the last snapshot.", "server")
	for _, s := range servers {
		total.WithLabelValues(s.Name).Set(float64(s.TotalGPUs))
		held.WithLabelValues(s.Name).Set(float64(s.HeldGPUs))
		if s.SnapshotAge != nil {
			age.WithLabelValues(s.Name).Set(*s.SnapshotAge)
		}
	}
}

func (g gauges) addCounts(status placement.Status) {
	g.add("open_allocations", "Allocations not yet released.").WithLabelValues().Set(float64(len(status.Open)))
	g.add("waiters", "Requests in the queue.").WithLabelValues().Set(float64(len(status.Queue)))
	attention := g.add("attention", "Things that status lists as needing attention.", "kind")
	for _, kind := range placement.AttentionKinds() {
		attention.WithLabelValues(string(kind)).Set(0)
	}
	for _, item := range status.Attention {
		attention.WithLabelValues(string(item.Kind)).Inc()
	}
}
