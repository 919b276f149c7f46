package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

func count(n *int) string {
	if n == nil {
		return "unknown"
	}
	return strconv.Itoa(*n)
}

// Recommendation draws the ranking, with each server's reasons.
func Recommendation(s *Screen, r placement.Recommendation) {
	now := ledger.Seconds(time.Now())
	if r.Soonest != nil {
		t := newTable(">#", "SERVER", "EXPECTED START")
		for i, p := range r.Soonest {
			t.text(strconv.Itoa(i+1)).add(bold.of(p.Server), starts(p.ExpectedStart, now)).remark(p.Basis)
		}
		s.table(t)
		s.heading(bold, "With room now")
	}
	t := newTable(">#", "SERVER", "AVAILABILITY", ">FREE", ">MEMORY", "WOULD GET", "PER GPU-HOUR")
	for i, c := range r.Candidates {
		price := ""
		if c.CostPerGPUHour != nil {
			price = c.CostPerGPUHour.Amount + " " + c.CostPerGPUHour.Currency
		}
		tones := map[string]tone{placement.ConfirmedFree: green, placement.BusyNow: yellow}
		gpus := join(" ", c.GPUType, strings.Join(c.GPUIDs, ","))
		r := t.text(strconv.Itoa(i+1)).
			add(bold.of(c.Server), tones[c.Availability].of(c.Availability)).
			text(count(cmp.Or(c.FreeSeen, &c.FreeDeclared)), figure(c.FitMemGB, " GB"), gpus, price)
		r.remark(c.Reasons[0], strings.Join(c.Reasons[1:], "; "))
		if c.Sbatch != nil && c.Basis != "" {
			r.remark(sayStart(placement.Start{ExpectedStart: c.ExpectedStart, Basis: c.Basis}, now))
		}
		if c.Sbatch != nil {
			r.command = c.SbatchLine()
		}
	}
	if len(r.Candidates) == 0 {
		s.tell(yellow, "No server can take this now.")
	} else {
		s.table(t)
	}
	if len(r.Group) > 1 {
		s.Say("It would get %s.", strings.Join(r.Group, ", "))
	}
	if len(r.Blocked) > 0 {
		s.heading(bold, "Blocked")
		t = newTable("", "")
		for _, b := range r.Blocked {
			for i, why := range b.Reasons {
				t.add(red.of(first(i, b.Server)), plain.of(why))
			}
			if b.Basis != "" && b.Basis != placement.NeverFits {
				t.text("", sayStart(b.Start, now))
			}
		}
		s.table(t)
	}
}

// first is the text on a group's first row, and nothing on the others.
func first(row int, text string) string {
	if row > 0 {
		return ""
	}
	return text
}

func holding(e ledger.Entry) string {
	switch {
	case e.ShareGB > 0:
		return join(" ", e.GPUType, strings.Join(e.GPUIDs, ","), "("+figure(&e.ShareGB, " GB")+")")
	case len(e.GPUIDs) > 0:
		return join(" ", e.GPUType, strings.Join(e.GPUIDs, ","))
	case e.GPUCount == 0:
		return "no GPU"
	}
	return fmt.Sprintf("%d × %s", e.GPUCount, cmp.Or(e.GPUType, "any"))
}

func linked(e ledger.Entry) (work string) {
	if e.RunID != "" {
		work = "run " + e.RunID
	}
	if e.JobID != "" {
		work = join(", ", work, "job "+e.JobID)
	}
	if e.PID != 0 {
		work = join(", ", work, "pid "+strconv.Itoa(e.PID))
	}
	return work
}

// terms are what sets an allocation apart from an ordinary one.
func terms(e ledger.Entry) (said string) {
	if e.GroupID != "" {
		said = "part of " + e.GroupID
	}
	if e.ReservationID != "" {
		said = join("; ", said, "draws on "+e.ReservationID)
	}
	switch {
	case e.PreemptedBy != "":
		return join("; ", said, "gave way to "+e.PreemptedBy)
	case e.Preemption != nil && e.Preemption.By != "" && e.Outcome == "":
		return join("; ", said, "asked to give way to "+e.Preemption.By)
	case e.Preemptible:
		return join("; ", said, "preemptible")
	}
	return said
}

// partsOf is the entry itself, unless it stands for a group.
func partsOf(e ledger.Entry) []ledger.Entry {
	if e.Parts == nil {
		return []ledger.Entry{e}
	}
	parts := make([]ledger.Entry, len(e.Parts))
	for i, p := range e.Parts {
		parts[i].Header, parts[i].Booking, parts[i].Grant = p.Header, p.Booking, p.Grant
	}
	return parts
}

// Entry draws what was just written.
func Entry(s *Screen, e ledger.Entry) {
	switch {
	case e.Op == "link" && e.ExpectedEnd > 0:
		s.Say("%s is now expected to end at %s.", e.AllocID, moment(e.ExpectedEnd))
	case e.Op == "link":
		s.Say("Linked %s to %s.", e.AllocID, linked(e))
	case e.Op == "release":
		s.Say("Released %s: %s.", e.AllocID, e.Outcome)
	case e.Op == "reserve":
		reserved(s, e)
	case e.Op == "unreserve":
		s.Say("Gave up %s.", e.ReservationID)
	default:
		allocated(s, e)
	}
}

func allocated(s *Screen, whole ledger.Entry) {
	t := newTable("ALLOCATION", "SERVER", "GPUS", "WORK", "USER", ">ENDS")
	for _, e := range partsOf(whole) {
		r := t.add(green.of(e.AllocID)).text(e.Server, holding(e), e.Pkg+"/"+e.ExpID, e.User).
			add(ends(e.ExpectedEnd, e.T))
		r.remark(e.Reason)
		if e.Sbatch != nil {
			r.command = placement.Submission{Sbatch: e.Sbatch}.SbatchLine()
		}
	}
	s.table(t)
	if len(whole.Parts) > 1 {
		s.Say("On each of these servers, run:")
		s.command("berth-run --alloc " + whole.GroupID + " -- torchrun SCRIPT")
	}
}

// Released draws the releases of all that a user held.
func Released(s *Screen, releases []ledger.Entry) {
	if len(releases) == 0 {
		s.Say("You hold nothing.")
	}
	for _, e := range releases {
		Entry(s, e)
	}
}

// Reconciled draws the releases that evidence supports.
func Reconciled(s *Screen, r placement.Reconciled) {
	if len(r.Releases) == 0 {
		s.Say("No open allocation is proved to be over.")
		return
	}
	t := newTable("ALLOCATION", "OUTCOME", "EVIDENCE")
	for _, e := range r.Releases {
		t.add(plain.of(e.AllocID), outcome(e), plain.of(e.Evidence))
	}
	s.table(t)
	if r.Applied {
		s.heading(green, "Released.")
	} else {
		s.heading(yellow, "Nothing was written. Add --apply to release these.")
	}
}

func outcome(e ledger.Entry) cell {
	if e.ReleasedAt == 0 && e.Outcome == "" {
		return cyan.of("open")
	}
	tones := map[string]tone{ledger.Completed: green, ledger.RunFailed: red, ledger.RunHalted: yellow}
	return tones[e.Outcome].of(e.Outcome)
}

// History draws past allocations.
func History(s *Screen, h ledger.History) {
	if len(h.Allocations) == 0 {
		s.Say("No allocation matches.")
		return
	}
	t := newTable("ALLOCATION", "START (UTC)", ">LENGTH", "SERVER", "USER", "OUTCOME")
	for _, e := range h.Allocations {
		length := ""
		if e.ReleasedAt > 0 {
			length = Span(e.Length)
		}
		used := ""
		if e.MeanUtil != nil {
			used = "utilised " + utilised(e.MeanUtil, e.ObservedShare).text
		}
		if e.Waited >= 1 {
			used = join("; ", "waited "+Span(e.Waited), used)
		}
		if e.ReleasedAt == 0 && e.ExpectedEnd > 0 {
			used = join("; ", "expected to end "+clock(e.ExpectedEnd), used)
		}
		t.text(e.AllocID, clock(cmp.Or(e.StartedAt, e.T)), length, e.Server, e.User).add(outcome(e)).
			remark(join("; ", e.Pkg+"/"+e.ExpID+" on "+holding(e), e.Reason, terms(e), used))
	}
	s.table(t)
}

// Verdict draws the health of a store.
func Verdict(s *Screen, v placement.Verdict) {
	for _, p := range v.Problems {
		s.tell(red, "%s", p)
	}
	if v.OK {
		s.tell(green, "The store is sound: %d ledger lines, %d open allocations.", v.Lines, v.Open)
	}
}

// Repaired draws what a repair drops.
func Repaired(s *Screen, r placement.Repaired) {
	if r.LostBytes > 0 {
		s.tell(yellow, "The ledger lost at least %d bytes. A repair accepts it as it now is.", r.LostBytes)
	}
	if len(r.Drop) == 0 {
		s.Say("The ledger has no damaged line.")
		return
	}
	t := newTable(">LINE", ">BYTES", "WHY")
	for _, d := range r.Drop {
		t.text(strconv.Itoa(d.Line), strconv.FormatInt(d.Length, 10), d.Why).remark(d.Excerpt)
	}
	s.table(t)
	if r.Remaining > 0 {
		s.tell(yellow, "%d more damaged lines follow; run repair again for them.", r.Remaining)
	}
}
