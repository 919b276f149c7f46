package http

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// requestBuckets run from a millisecond to 16 seconds.
var requestBuckets = metrics.ExponentialBuckets(0.001, 4, 8)

func (s *server) countRequest(route string, status int, took time.Duration) {
	name := fmt.Sprintf(`berth_http_request_duration_seconds{route=%q,status="%d"}`, route, status)
	s.requests.GetOrCreatePrometheusHistogramExt(name, requestBuckets).Update(took.Seconds())
}

// scrape reads the store each time, so that every replica tells the same.
func (s *server) scrape(w http.ResponseWriter, v visitor) {
	ctx, cancel := context.WithTimeout(v.Context(), 10*time.Second)
	defer cancel()
	a, err := s.Service.Status(ctx, service.Caller{}, placement.StatusRequest{})
	lab := metrics.NewSet()
	up := lab.GetOrCreateGauge("berth_store_up", nil)
	if err == nil {
		up.Set(1)
		setGauges(lab, a.Result)
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	metrics.ExposeMetadata(true)
	lab.WritePrometheus(w)
	s.requests.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
	metrics.WriteFDMetrics(w)
}

// labelValue escapes the three characters that Prometheus's text format asks to.
var labelValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func setGauges(lab *metrics.Set, status placement.Status) {
	set := func(series string, value float64) {
		if metrics.ValidateMetric("berth_"+series) == nil {
			lab.GetOrCreateGauge("berth_"+series, nil).Set(value)
		}
	}
	for _, server := range status.Servers {
		labels := `{server="` + labelValue.Replace(server.Name) + `"}`
		set("gpus"+labels, float64(server.TotalGPUs))
		set("gpus_held"+labels, float64(server.HeldGPUs))
		if server.SnapshotAge != nil {
			set("snapshot_age_seconds"+labels, *server.SnapshotAge)
		}
	}
	set("open_allocations", float64(len(status.Open)))
	set("waiters", float64(len(status.Queue)))
	for kind, count := range map[string]int{
		"leak": len(status.Leaks), "conflict": len(status.Conflicts), "stray": len(status.Strays),
		"idle": len(status.Idle), "overdue": len(status.Overdue),
	} {
		set(`attention{kind="`+kind+`"}`, float64(count))
	}
}
