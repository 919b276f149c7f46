// Package calendar is what is booked for when, and its form as an iCalendar file (RFC 5545).
package calendar

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	ics "github.com/arran4/golang-ical"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// ICS shows an allocation whose end is not known as lasting until now.
func ICS(events []placement.Event, now float64) string {
	file := ics.NewCalendar()
	file.SetProductId("-//berth//berth//EN")
	if len(events) == 0 {
		addUTC(file) // RFC 5545 wants at least one component
	}
	for _, e := range events {
		id := printable(cmp.Or(e.ReservationID, e.AllocID))
		event := file.AddEvent(id + "@berth")
		event.SetDtStampTime(timeOf(now))
		event.SetSequence(e.Sequence)
		event.SetStartAt(timeOf(e.StartsAt))
		event.SetEndAt(timeOf(max(e.ExpectedEnd, now, e.StartsAt+1)))
		event.SetSummary(printable(summaryOf(e, now)))
		event.SetLocation(printable(strings.TrimSpace(e.Server + " " + strings.Join(e.GPUIDs, ","))))
		event.SetDescription(printable(descriptionOf(id, e)))
	}
	return file.Serialize(ics.WithNewLineWindows)
}

func summaryOf(e placement.Event, now float64) string {
	summary := fmt.Sprintf("%s of %s: %s, %s/%s", phrase.GPUs(e.GPUCount), e.Server, e.User, e.Pkg, e.Exp)
	switch {
	case e.ReservationID != "":
		return "Reserved, " + summary
	case e.ExpectedEnd <= now:
		return summary + " (end unknown)"
	}
	return summary
}

func descriptionOf(id string, e placement.Event) string {
	lines := []string{id}
	if e.ClaimBy > 0 && e.ClaimBy < e.ExpectedEnd {
		lines = append(lines, "It lapses at "+reason.Time(e.ClaimBy).Text+" unless it is drawn on.")
	}
	if e.AtRisk != nil {
		lines = append(lines, "At risk: "+phrase.Some(e.AtRisk)+".")
	}
	return strings.Join(lines, "\n")
}

func addUTC(file *ics.Calendar) {
	zone := file.AddTimezone("UTC").AddStandard()
	zone.SetProperty(ics.ComponentPropertyDtStart, "19700101T000000")
	zone.SetProperty(ics.ComponentProperty(ics.PropertyTzoffsetfrom), "+0000")
	zone.SetProperty(ics.ComponentProperty(ics.PropertyTzoffsetto), "+0000")
}

// timeOf keeps within the years that a calendar can write.
func timeOf(seconds float64) time.Time { return time.Unix(int64(min(max(0, seconds), 1e11)), 0) }

// printable has a space for each control character but a newline, since the library escapes only that one.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}
