package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/core/cost"
)

// Cost draws a showback.
func Cost(s *Screen, r cost.Report) {
	s.heading(bold, "Cost, "+period(r.Span))
	costRows(s, r)
	if r.ClosedMonths != nil {
		s.tell(faint, "Closed: %s", strings.Join(r.ClosedMonths, ", "))
	}
	for _, rate := range r.Rates {
		s.tell(faint, "%s, as of %s", rate, rate.Date)
	}
	if r.AtPrice != nil {
		s.tell(faint, "At their recorded price, since they have no external_ids: %s", strings.Join(r.AtPrice, ", "))
	}
	for _, total := range r.Bills {
		s.tell(faint, "The saved bills: %s", billed(total))
	}
	drift(s, r)
	unknown(s, r.Unknown)
	gpuHourCosts(s, r.GPUHourCosts)
	if len(r.Renewals) > 0 {
		s.heading(bold, "Renewals")
		for _, renewal := range r.Renewals {
			s.Say("%s  %s", renewal.RenewsOn, renewal.ResourceID)
		}
	}
}

func costRows(s *Screen, r cost.Report) {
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
		if !isZero(total.Idle) {
			idle = ", of which " + total.Idle + " idle"
		}
		t.add(bold.of("total")).skip(len(r.By)).add(bold.of(total.Amount), bold.of(total.Currency+idle))
	}
	if t.rows != nil {
		s.table(t)
	}
	if r.PassesCostOnTo != nil {
		s.Say("%s", PassedOn(r))
	} else if t.rows == nil {
		s.Say("No known cost falls in this period.")
	}
}

// PassedOn says why a rollup has little or nothing for the consumer that was asked for.
func PassedOn(r cost.Report) string {
	return "This consumer is a resource, and passes its cost on to " + strings.Join(r.PassesCostOnTo, ", ") +
		". Leave out --rollup to see what it is charged."
}

func isZero(amount string) bool { return strings.Trim(amount, "0.") == "" }

// billed tells of the effective cost too, where that differs.
func billed(total cost.BillTotal) string {
	text := total.Billed + " " + total.Currency + " billed"
	if !isZero(total.Gap) {
		text += ", and " + total.Effective + " effective, which leaves a gap of " + total.Gap
	}
	return text
}

func drift(s *Screen, r cost.Report) {
	if len(r.Drift) == 0 {
		return
	}
	s.heading(yellow, "What today's records would change")
	t := newTable("MONTH", "WHAT", ">CLOSED", ">TODAY", ">CHANGE", "")
	for _, d := range r.Drift {
		what := join(", ", d.ResourceID, d.Consumer, d.Reef, d.Owner, d.Provider, d.Kind)
		t.text(d.Month, what, d.ClosedAmount, d.TodayAmount, d.Change, d.Currency)
	}
	s.table(t)
}

func unknown(s *Screen, all []cost.Unknown) {
	if len(all) == 0 {
		return
	}
	s.heading(yellow, "Unknown, and in no total")
	t := newTable("WHAT", ">GPU-HOURS", "WHY")
	for _, u := range all {
		t.text(u.ResourceID+u.Server, gpuHours(u.GPUHours), join(": ", join(" ", u.Amount, u.Currency), u.Reason))
	}
	s.table(t)
}

func orUnknown(amount *string) cell {
	if amount == nil {
		return faint.of("unknown")
	}
	return plain.of(*amount)
}

func gpuHourCosts(s *Screen, costs []cost.GPUHourCost) {
	if costs == nil {
		return
	}
	s.heading(bold, "What a GPU-hour really cost")
	t := newTable("RESOURCE", ">BOOKED", ">PER BOOKED", ">PER USED", "", "BOOKED BUT SEEN IDLE")
	for _, c := range costs {
		idle := faint.of("not observed")
		if c.SeenIdleGPUHours != nil {
			idle = plain.of(fmt.Sprintf("%.1f of %.1f observed hours: %s",
				*c.SeenIdleGPUHours, c.ObservedGPUHours, *c.SeenIdleAmount))
		}
		t.text(c.ResourceID, gpuHours(c.BookedGPUHours), c.PerBookedHour).
			add(orUnknown(c.PerUsedHour), plain.of(c.Currency), idle)
	}
	s.table(t)
}

// Closed tells what a month was closed at.
func Closed(s *Screen, c cost.ClosedFigures, path string) {
	s.Say("Closed %s at %s: wrote %s", c.Month, sumsOf(c.Totals), path)
	for _, total := range c.Bills {
		s.Say("Its bills: %s", billed(total))
	}
	if c.Bills != nil {
		s.Say("With them in the place of prices: %s", sumsOf(c.Actual))
	}
}

func sumsOf(totals []cost.Total) string {
	var sums []string
	for _, total := range totals {
		sums = append(sums, total.Amount+" "+total.Currency)
	}
	return cmp.Or(strings.Join(sums, " and "), "no known cost")
}

// Variance draws some bills against the records, and the files in which they were saved, if they were.
func Variance(s *Screen, v cost.Variance, written []string) {
	s.heading(bold, "Billed for "+strings.Join(v.Months, ", "))
	t := newTable("RESOURCE", ">PLANNED", ">BILLED", ">VARIANCE", "")
	for _, row := range v.Rows {
		t.text(row.ResourceID).add(orUnknown(row.Planned), plain.of(row.Billed),
			orUnknown(row.Variance)).text(row.Currency)
	}
	for _, total := range v.Totals {
		t.add(yellow.of("(unrecorded)")).skip(1).add(yellow.of(total.Unrecorded)).skip(1).add(yellow.of(total.Currency))
		t.add(bold.of("total")).skip(1).add(bold.of(total.Billed)).skip(1).add(bold.of(total.Currency))
	}
	s.table(t)
	for _, total := range v.Totals {
		if !isZero(total.Gap) {
			s.Say("%s. `berth cost --actual` charges the effective cost.", billed(total.BillTotal))
		}
	}
	unrecorded(s, v)
	if len(v.NotBilled) > 0 {
		s.heading(yellow, "Recorded, but on none of these bills")
		t = newTable("RESOURCE", ">PLANNED", "")
		for _, row := range v.NotBilled {
			t.text(row.ResourceID).add(orUnknown(row.Planned)).text(row.Currency)
		}
		s.table(t)
	}
	if written != nil {
		s.Say("")
		Written(s, "wrote", written)
	}
}

func unrecorded(s *Screen, v cost.Variance) {
	const shown = 10
	if len(v.Unrecorded) == 0 {
		return
	}
	s.heading(yellow, "Spend that no record claims, largest first")
	t := newTable(">BILLED", "", "PROVIDER", "SERVICE")
	for _, u := range v.Unrecorded[:min(len(v.Unrecorded), shown)] {
		t.text(u.Billed, u.Currency, u.Provider, u.Service).command = u.Command
	}
	s.table(t)
	if more := len(v.Unrecorded) - shown; more > 0 {
		s.tell(faint, "and %d more, which --format json lists", more)
	}
}

func prices(all []cost.Price) string {
	var texts []string
	for _, p := range all {
		texts = append(texts, p.Amount+" "+p.Currency)
	}
	return strings.Join(texts, ", ")
}

// Impact draws what depends on a resource.
func Impact(s *Screen, impact cost.Impact) {
	s.tell(bold, "What depends on %s", impact.ResourceID)
	t := newTable("RESOURCE", "STATUS", "THROUGH", "CONSUMERS", "SERVERS", "UNSPENT")
	for _, d := range impact.Dependants {
		t.text(d.ResourceID, d.Status, d.Via, strings.Join(d.Consumers, ", "),
			strings.Join(d.Servers, ", "), prices(d.Unspent))
	}
	if t.rows == nil {
		s.Say("No other resource does.")
	} else {
		s.table(t)
	}
	s.heading(bold, "In all, with its own")
	t = newTable("", "")
	t.add(faint.of("consumers")).text(cmp.Or(strings.Join(impact.Consumers, ", "), "none"))
	t.add(faint.of("servers")).text(cmp.Or(strings.Join(impact.Servers, ", "), "none"))
	t.add(faint.of("unspent")).text(cmp.Or(prices(impact.Unspent), "nothing"))
	s.table(t)
}

func purchase(s *Screen, p cost.Purchase) {
	s.heading(bold, "Buying "+strings.Join(p.ResourceIDs, ", "))
	t := newTable("", "")
	fact := func(name, format string, args ...any) { t.add(faint.of(name)).text(fmt.Sprintf(format, args...)) }
	fact("costs", "%s %s over these %s", p.Cost, p.Currency, Span(p.Hours*3600))
	fact("runs", "%.1f GPU-hours, which is %.1f%% use", p.GPUHours, p.Use*100)
	if p.RentSaved != "" {
		fact("spares", "%s %s of today's rent, which leaves a net cost of %s", p.RentSaved, p.Currency, p.NetCost)
	}
	fact("saves", "%.1f hours of waiting", p.SavedWaitHours)
	if p.CostPerSavedHour != nil {
		fact("", "at %s %s for each", *p.CostPerSavedHour, p.Currency)
	}
	if p.MoreJobs > 0 {
		fact("admits", "%d jobs that fit nowhere today", p.MoreJobs)
	}
	if p.RentCost != "" {
		fact("renting", "%s %s for those GPU-hours", p.RentCost, p.Currency)
	}
	if p.BreakEvenUse != nil {
		fact("break-even", "buying is cheaper above %.1f%% use", *p.BreakEvenUse*100)
	} else if p.RentCost != "" {
		fact("break-even", "none: renting is cheaper at any use")
	}
	s.table(t)
}
