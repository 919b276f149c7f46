package http

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

func newMetrics(s *service.Service) (*prometheus.Registry, *prometheus.HistogramVec) {
	registry := prometheus.NewRegistry()
	requests := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "berth_http_request_duration_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
	}, []string{"route", "status"})
	registry.MustRegister(requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), lab{s})
	return registry, requests
}

// A lab reads the store at each scrape, so that every replica tells the same.
type lab struct{ service *service.Service }

// Describe sends nothing, which makes the collector unchecked: its series come and go with the registry.
func (lab) Describe(chan<- *prometheus.Desc) {}

func (l lab) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("berth_"+name, help, nil, labels), prometheus.GaugeValue, value); err == nil {
			out <- metric
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	evidence, _ := l.service.Evidence(ctx, service.Caller{}, placement.PlanRequest{NoQueries: true})
	a, err := service.Do(ctx, l.service, service.Caller{}, core.Status, placement.StatusRequest{Evidence: evidence})
	gauge("store_up", "Whether the store could be read.", map[bool]float64{true: 1}[err == nil], nil)
	if err != nil {
		return
	}
	st := a.Result
	seen := map[string]bool{}
	for _, server := range st.Servers {
		if seen[server.Name] {
			continue // a hand edit has repeated it, and a series given twice would fail the whole scrape
		}
		seen[server.Name] = true
		labels := prometheus.Labels{"server": server.Name}
		gauge("gpus", "GPUs in the registry.", float64(server.TotalGPUs), labels)
		gauge("gpus_held", "GPUs held by open allocations.", float64(server.HeldGPUs), labels)
		if server.SnapshotAge != nil {
			gauge("snapshot_age_seconds", "Age of the last snapshot.", *server.SnapshotAge, labels)
		}
	}
	gauge("open_allocations", "Allocations not yet released.", float64(len(st.Open)), nil)
	gauge("waiters", "Requests in the queue.", float64(len(st.Queue)), nil)
	for kind, n := range map[string]int{"leak": len(st.Leaks), "conflict": len(st.Conflicts), "stray": len(st.Strays), "idle": len(st.Idle), "overdue": len(st.Overdue)} {
		gauge("attention", "Things that status lists as needing attention.", float64(n), prometheus.Labels{"kind": kind})
	}
}
