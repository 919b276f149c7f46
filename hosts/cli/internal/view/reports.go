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

// Cost draws a showback.
func Cost(s *Screen, r cost.Report) {
	s.heading(bold, "Cost, "+period(r.Span))
	t := newTable(titles(r.By, ">GPU-HOURS", ">AMOUNT", "")...)
	for _, row := range r.Rows {
		shade := plain
		if row.Consumer == cost.Idle {
			shade = yellow
		}
		line := t.add()
		for _, name := range r.By {
			line.add(shade.of(row.Key(name)))
		}
		line.add(shade.of(gpuHours(row.GPUHours)), shade.of(row.Amount), shade.of(row.Currency))
	}
	for _, total := range r.Totals {
		idle := ""
		if strings.Trim(total.Idle, "0.") != "" {
			idle = ", of which " + total.Idle + " idle"
		}
		t.add(bold.of("total")).skip(len(r.By)).add(bold.of(total.Amount), bold.of(total.Currency+idle))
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
			t.text(u.ResourceID+u.Server, gpuHours(u.GPUHours), u.Reason)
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
