package view

import (
	"fmt"
	"strings"

	"github.com/berth/berth/core/cost"
)

func period(p cost.Span) string {
	short := strings.NewReplacer("T00:00:00Z", "", "T", " ", "Z", "")
	return short.Replace(p.From) + " to " + short.Replace(p.To) + ", UTC"
}

func titles(keys []string, more ...string) []string {
	return append(strings.Fields(strings.ToUpper(strings.ReplaceAll(strings.Join(keys, " "), "_id", ""))), more...)
}

func gpuHours(h float64) string {
	if h == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", h)
}

func utilised(mean *float64, observedShare float64) cell {
	if mean == nil {
		return faint.of("unknown")
	}
	return plain.of(fmt.Sprintf("%.0f%% (%.0f%% observed)", *mean, max(1, observedShare*100)))
}

// Usage draws GPU-hours with bars.
func Usage(s *Screen, u cost.Usage) {
	s.tell(bold, "GPU-hours, %s", period(u.Span))
	t := newTable(titles(u.By, ">GPU-HOURS", ">FAILED", "UTILISED", "")...)
	most := 1e-9
	for _, row := range u.Rows {
		most = max(most, row.GPUHours)
	}
	for _, row := range u.Rows {
		r := t.add()
		for _, name := range u.By {
			r.text(row.Key(name))
		}
		r.text(gpuHours(row.GPUHours), gpuHours(row.FailedGPUHours)).
			add(utilised(row.MeanUtil, row.ObservedShare), cyan.of(bar(row.GPUHours/most)))
	}
	t.add(bold.of("total")).skip(len(u.By) - 1).add(bold.of(gpuHours(u.GPUHours))).text(gpuHours(u.FailedGPUHours)).
		add(utilised(u.MeanUtil, u.ObservedShare))
	s.table(t)
	t = newTable("SERVER", ">BOOKED", ">CAPACITY", ">SHARE", "")
	for _, server := range u.Servers {
		if share := server.BookedShare; share != nil {
			t.text(server.Server, gpuHours(server.GPUHours), gpuHours(server.CapacityGPUHours)).
				text(fmt.Sprintf("%.1f%%", *share*100)).
				add(cyan.of(bar(*share)))
		}
	}
	if t.rows != nil {
		s.heading(bold, "Capacity booked")
		s.table(t)
	}
}
