// Package calendar is what is booked for when, and its form as an iCalendar file (RFC 5545).
package calendar

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/proof"
)

// Event is an open allocation, or a reservation. It has the id of one or the other.
type Event struct {
	AllocID       string   `json:"alloc_id,omitempty"`
	ReservationID string   `json:"reservation_id,omitempty"`
	Server        string   `json:"server"`
	GPUCount      int      `json:"gpu_count"`
	GPUIDs        []string `json:"gpu_ids" ts:"string[] | null"`
	User          string   `json:"user"`
	Pkg           string   `json:"pkg"`
	Exp           string   `json:"exp_id"`
	StartsAt      float64  `json:"starts_at"`
	// ExpectedEnd is 0 for an allocation that has none.
	ExpectedEnd float64 `json:"expected_end,omitempty"`
	// InTheWay are the allocations on a reservation's GPUs that are not expected to have ended by its start,
	// and Unusable are those of its GPUs that are out of service.
	InTheWay []proof.Holder `json:"in_the_way,omitempty"`
	Unusable []string       `json:"unusable,omitempty"`
	// Strays are those of its GPUs on which work that no one has booked was last seen.
	Strays []string `json:"strays,omitempty"`
	// Sequence is higher for each later state of the event. A calendar takes a change only with a higher one.
	Sequence int `json:"-"`
}

// utcZone fills a calendar that has no event, since RFC 5545 wants at least one component.
const utcZone = "BEGIN:VTIMEZONE\r\nTZID:UTC\r\nBEGIN:STANDARD\r\nDTSTART:19700101T000000\r\n" +
	"TZOFFSETFROM:+0000\r\nTZOFFSETTO:+0000\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n"

// ICS shows an allocation whose end is not known as lasting until now.
func ICS(events []Event, now float64) string {
	var file strings.Builder
	write := func(name, value string) { file.WriteString(folded(name + ":" + value)) }
	write("BEGIN", "VCALENDAR")
	write("VERSION", "2.0")
	write("PRODID", "-//berth//berth//EN")
	if len(events) == 0 {
		file.WriteString(utcZone)
	}
	for _, e := range events {
		summary := fmt.Sprintf("%s of %s: %s, %s/%s", phrase.GPUs(e.GPUCount), e.Server, e.User, e.Pkg, e.Exp)
		switch {
		case e.ReservationID != "":
			summary = "Reserved, " + summary
		case e.ExpectedEnd <= now:
			summary += " (end unknown)"
		}
		id := cmp.Or(e.ReservationID, e.AllocID)
		write("BEGIN", "VEVENT")
		write("UID", escaped(id+"@berth"))
		write("DTSTAMP", stamp(now))
		write("SEQUENCE", strconv.Itoa(e.Sequence))
		write("DTSTART", stamp(e.StartsAt))
		write("DTEND", stamp(max(e.ExpectedEnd, now, e.StartsAt+1)))
		write("SUMMARY", escaped(summary))
		write("LOCATION", escaped(strings.TrimSpace(e.Server+" "+strings.Join(e.GPUIDs, ","))))
		write("DESCRIPTION", escaped(id))
		write("END", "VEVENT")
	}
	write("END", "VCALENDAR")
	return file.String()
}

func stamp(t float64) string {
	return strings.NewReplacer("-", "", ":", "").Replace(phrase.Time(max(0, t)))
}

// escaped is a value of the type TEXT, which can hold no control character.
func escaped(text string) string {
	text = strings.NewReplacer(`\`, `\\`, ";", `\;`, ",", `\,`, "\n", `\n`).Replace(text)
	return strings.Map(func(r rune) rune {
		if r < ' ' || 0x7f <= r && r < 0xa0 || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, text)
}

// folded is a line in pieces of at most 75 bytes, none of which cuts a character.
func folded(line string) string {
	var pieces []string
	for room := 75; len(line) > room; room = 74 {
		for !utf8.RuneStart(line[room]) {
			room--
		}
		pieces, line = append(pieces, line[:room]), line[room:]
	}
	return strings.Join(append(pieces, line), "\r\n ") + "\r\n"
}
