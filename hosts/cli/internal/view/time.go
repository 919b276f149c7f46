package view

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

func local(t float64) time.Time { return time.Unix(int64(math.Round(min(t, 1e11))), 0) }

// moment is on the reader's own clock, whose zone it names.
func moment(t float64) string { return local(t).Format("Mon 2006-01-02 15:04 MST") }

// ends is an expected end, as seen from now.
func ends(end, now float64) cell {
	switch {
	case end == 0:
		return faint.of("unknown")
	case end <= now:
		return yellow.of(Span(now-end) + " ago")
	}
	return plain.of("in " + Span(math.Ceil(end-now)))
}

// starts is an expected start, as seen from now.
func starts(start *float64, now float64) cell {
	if start != nil && *start <= now {
		return green.of("now")
	}
	return ends(*cmp.Or(start, new(0.0)), now)
}

func sayStart(start placement.Start, now float64) string {
	return "expected start: " + starts(start.ExpectedStart, now).text + "; " + start.Basis
}

func reserved(s *Screen, e ledger.Entry) {
	var where []string
	for _, part := range partsOf(e) {
		where = append(where, holding(part)+" on "+part.Server)
	}
	s.tell(green, "Reserved %s: %s.", strings.Join(where, " and "), e.ReservationID)
	s.Say("From %s to %s.", moment(e.StartsAt), moment(e.ExpectedEnd))
	if e.WithUsers != nil {
		s.Say("It is also for %s.", strings.Join(e.WithUsers, ", "))
	}
	if e.Revision == 0 {
		s.Say("It lapses unless a job has drawn on it by %s:", moment(e.ClaimBy))
		s.command("berth-run --reservation " + e.ReservationID + " -- COMMAND")
	}
}

// Calendar draws each day's events.
func Calendar(s *Screen, c placement.Calendar) {
	if len(c.Events) == 0 {
		s.Say("Nothing is held or reserved until %s.", moment(c.To))
	} else {
		events(s, c.Events, c.From)
	}
	if c.Later > 0 {
		s.tell(faint, "%d more begin later; see --days.", c.Later)
	}
}

func events(s *Screen, all []placement.Event, now float64) {
	const layout = "Mon 01-02 15:04"
	t := newTable("ID", "FROM ("+local(now).Format("MST")+")", "TO", "SERVER", "GPUS", "USER")
	// A time is named with its zone where that is not today's.
	at := func(when float64) string {
		if zone := local(when).Format("MST"); zone != local(now).Format("MST") {
			return local(when).Format(layout + " MST")
		}
		return local(when).Format(layout)
	}
	for _, e := range all {
		id, to := cyan.of(e.ReservationID), plain.of(at(e.ExpectedEnd))
		if e.ReservationID == "" {
			id = plain.of(e.AllocID)
		}
		if e.ExpectedEnd <= now {
			to = ends(e.ExpectedEnd, now)
		}
		gpus := cmp.Or(strings.Join(e.GPUIDs, ","), strconv.Itoa(e.GPUCount)+" × any")
		r := t.add(id, plain.of(at(e.StartsAt)), to).text(e.Server, gpus, e.User)
		r.remark(join("; ", e.Pkg+"/"+e.Exp, aboutEvent(e, at)))
		for _, risk := range e.AtRisk {
			r.remark("at risk: " + risk)
		}
	}
	s.table(t)
}

// aboutEvent takes how to write a time.
func aboutEvent(e placement.Event, at func(float64) string) string {
	var said []string
	if e.ShareGB > 0 {
		said = append(said, figure(&e.ShareGB, " GB of the card"))
	}
	if e.GroupID != "" {
		said = append(said, "part of "+e.GroupID)
	}
	if e.With != nil {
		said = append(said, "with "+strings.Join(e.With, ", "))
	}
	switch {
	case e.ClaimBy == 0:
	case e.ClaimBy < e.ExpectedEnd:
		said = append(said, "lapses unless claimed by "+at(e.ClaimBy))
	default:
		said = append(said, "may be claimed until "+at(e.ClaimBy))
	}
	return strings.Join(said, "; ")
}

// Policy draws the order and the limits.
func Policy(s *Screen, p placement.Policy) {
	s.Say("Order: %s", p.Order)
	s.Say("Backfill: %s", map[bool]string{true: "on", false: "off"}[p.Backfill])
	s.Say("Longest booking: %s", cmp.Or(p.MaxFor, "no limit"))
	for _, first := range p.First {
		s.Say("First: %s, until %s", first.User, first.Until)
	}
	if len(p.Limits) == 0 {
		s.Say("GPUs at once: no limit")
		return
	}
	s.heading(bold, "GPUs at once")
	t := newTable("USER", "PACKAGE", ">GPUS")
	for _, l := range p.Limits {
		t.text(l.User, l.Pkg, count(l.GPUs))
	}
	s.table(t)
}

// Simulation draws what would be beside what is.
func Simulation(s *Screen, r placement.Simulated) {
	if r.Schedule != nil {
		t := newTable(">ROW", "SERVER", "GPUS", ">START", ">END")
		for _, p := range r.Schedule {
			t.text(strconv.Itoa(p.Row), p.Server, strings.Join(p.GPUIDs, ","), figure(&p.Start, ""), figure(&p.End, ""))
		}
		s.table(t)
		s.Say("")
	}
	t := newTable("SET-UP", ">JOBS", ">UNPLACEABLE", ">MEAN WAIT", ">P95 WAIT", ">MAX WAIT", ">GPU-HOURS")
	add := func(name string, f placement.Figures) {
		t.add(bold.of(name)).text(strconv.Itoa(f.Jobs), strconv.Itoa(f.Unplaceable),
			Span(f.MeanWait), Span(f.P95Wait), Span(f.MaxWait), fmt.Sprintf("%.1f", f.GPUHours))
	}
	add("today", *cmp.Or(r.Today, &r.Figures))
	if r.Today != nil {
		add("what if", r.Figures)
	}
	s.table(t)
	if r.Stops > 0 {
		s.Say("Preemptible jobs gave way %d times.", r.Stops)
	}
	if r.Purchase != nil {
		purchase(s, *r.Purchase)
	}
}
