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

// Usage draws GPU-hours with bars.
func Usage(s *Screen, u cost.Usage) {
	s.tell(bold, "GPU-hours, %s", period(u.Span))
	t := newTable(titles(u.By, ">GPU-HOURS", ">FAILED", "")...)
	most := 1e-9
	for _, row := range u.Rows {
		most = max(most, row.GPUHours)
	}
	for _, row := range u.Rows {
		var keys []string
		for _, name := range u.By {
			keys = append(keys, row.Key(name))
		}
		t.add(append(cells(append(keys, gpuHours(row.GPUHours), gpuHours(row.FailedGPUHours))...),
			cyan.of(bar(row.GPUHours/most)))...)
	}
	total := make([]cell, len(u.By))
	total[0] = bold.of("total")
	t.add(append(total, bold.of(gpuHours(u.GPUHours)), plain.of(gpuHours(u.FailedGPUHours)))...)
	s.table(t)
	t = newTable("SERVER", ">BOOKED", ">CAPACITY", ">SHARE", "")
	for _, server := range u.Servers {
		if share := server.BookedShare; share != nil {
			t.add(append(cells(server.Server, gpuHours(server.GPUHours), gpuHours(server.CapacityGPUHours),
				fmt.Sprintf("%.1f%%", *share*100)), cyan.of(bar(*share)))...)
		}
	}
	if t.rows != nil {
		s.heading(bold, "Capacity booked")
		s.table(t)
	}
}

// Cost draws a showback.
func Cost(s *Screen, r cost.Report) {
	s.heading(bold, "Cost, "+period(r.Span))
	t := newTable(titles(r.By, ">GPU-HOURS", ">AMOUNT", "")...)
	for _, row := range r.Rows {
		var line []cell
		for _, name := range r.By {
			line = append(line, plain.of(row.Key(name)))
		}
		line = append(line, cells(gpuHours(row.GPUHours), row.Amount, row.Currency)...)
		for i := range line {
			if row.Consumer == cost.Idle {
				line[i].tone = yellow
			}
		}
		t.add(line...)
	}
	for _, total := range r.Totals {
		line, idle := make([]cell, len(r.By)+1), ""
		line[0] = bold.of("total")
		if strings.Trim(total.Idle, "0.") != "" {
			idle = ", of which " + total.Idle + " idle"
		}
		t.add(append(line, bold.of(total.Amount), bold.of(total.Currency+idle))...)
	}
	if t.rows == nil {
		s.Say("No known cost falls in this period.")
	} else {
		s.table(t)
	}
	if len(r.Unknown) > 0 {
		s.heading(yellow, "Unknown, and in no total")
		t = newTable("WHAT", ">GPU-HOURS", "WHY")
		for _, u := range r.Unknown {
			t.add(cells(u.ResourceID+u.Server, gpuHours(u.GPUHours), u.Reason)...)
		}
		s.table(t)
	}
	if len(r.Renewals) > 0 {
		s.heading(bold, "Renewals")
		for _, renewal := range r.Renewals {
			s.Say("%s  %s", renewal.RenewsOn, renewal.ResourceID)
		}
	}
}
