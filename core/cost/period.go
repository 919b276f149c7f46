package cost

import (
	"time"
)

// Period is a month, a quarter, or the time between two instants, in UTC. With nothing set it is this month.
type Period struct {
	Month   string `json:"month,omitempty" jsonschema:"YYYY-MM"`
	Quarter string `json:"quarter,omitempty" jsonschema:"YYYY-QN"`
	From    string `json:"from,omitempty" jsonschema:"A date, or a time in RFC 3339"`
	To      string `json:"to,omitempty" jsonschema:"Exclusive; the default is now"`
}

// Span is the time that a report covers.
type Span struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// ParseTime reads a date or an RFC 3339 time. One without a zone is UTC.
func ParseTime(s string) (time.Time, bool) {
	for _, layout := range [...]string{
		time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04",
	} {
		if t, err := time.Parse(layout, s); err == nil && t.Year() >= 1970 {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
