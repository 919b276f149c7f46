package option

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/machine"
)

// Moment reads a time to come, and gives it in RFC 3339. One without a zone is local. It is "" for a flag not given.
func (r *Reader) Moment(name string) string {
	if !r.IsSet(name) {
		return ""
	}
	t, err := parseMoment(strings.TrimSpace(r.String(name)), time.Now())
	if err != nil {
		r.Complain("--%s %q %s", name, r.String(name), err)
	}
	return t.Format(time.RFC3339Nano)
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	now = now.Truncate(time.Millisecond)
	length, isFromNow := strings.CutPrefix(text, "+")
	if seconds, err := placement.ParseDuration(length); isFromNow && err == nil {
		return now.Add(time.Duration(seconds * float64(time.Second))), nil
	}
	if text == "now" {
		return now, nil
	}
	const earliestUnix = 1e9 // a smaller number is a mistake, such as an hour
	if unix, err := strconv.ParseFloat(text, 64); err == nil && unix >= earliestUnix && unix < 1e11 {
		return time.UnixMilli(int64(unix * 1000)).In(now.Location()), nil
	}
	text = strings.Replace(withDate(text, now), " ", "T", 1)
	for _, layout := range [...]string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		for _, zone := range [...]string{"Z07:00", "Z0700", " Z07:00", " Z0700", " UTC"} {
			if t, err := time.Parse(layout+zone, text); err == nil {
				return t, nil
			}
		}
		if wall, err := time.Parse(layout, text); err == nil {
			if _, err := machine.Zone(); err != nil {
				return now, fmt.Errorf("has no zone, and %w; mend that, or add an offset such as +01:00", err)
			}
			return onLocalClock(wall, now.Location())
		}
	}
	return now, errors.New("is not a time; write it like 2026-09-01T08:00, 14:30, 'tomorrow 9:00' or +2h")
}

// withDate puts the day in the place of "today" or "tomorrow". A time of day alone is the next such.
func withDate(text string, now time.Time) string {
	day, clock, _ := strings.Cut(text, " ")
	tomorrow := now.AddDate(0, 0, 1)
	switch alone, err := time.Parse("15:04", text); {
	case day == "today":
		return now.Format(time.DateOnly) + " " + clock
	case day == "tomorrow":
		return tomorrow.Format(time.DateOnly) + " " + clock
	case err != nil:
		return text
	case alone.Format("15:04") < now.Format("15:04"):
		return tomorrow.Format(time.DateOnly) + " " + text
	}
	return now.Format(time.DateOnly) + " " + text
}

// onLocalClock refuses a time that a change of the clocks skips or repeats.
func onLocalClock(wall time.Time, zone *time.Location) (time.Time, error) {
	year, month, day := wall.Date()
	t := time.Date(year, month, day, wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone)
	shows := func(t time.Time) bool { return t.Format(time.DateTime) == wall.Format(time.DateTime) }
	if !shows(t) || shows(t.Add(time.Hour)) || shows(t.Add(-time.Hour)) {
		return t, errors.New("is skipped or repeated when the clocks change; add its offset, such as +01:00")
	}
	return t, nil
}
