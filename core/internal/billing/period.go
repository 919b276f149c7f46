package billing

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

const hour = 3_600_000 // milliseconds, in which all time here is counted

func utc(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

func spanOf(from, to int64) cost.Span {
	return cost.Span{From: utc(from).Format(time.RFC3339), To: utc(to).Format(time.RFC3339)}
}

// Bounds returns the period as Unix milliseconds.
func Bounds(p cost.Period, now float64) (from, to int64, err error) {
	if p.From != "" || p.To != "" {
		return boundsBetween(p, now)
	}
	if p.Quarter != "" {
		return boundsOfQuarter(p)
	}
	start := floor("month", utc(ledger.Millis(now)))
	if p.Month != "" {
		var ok bool
		start, ok = cost.ParseTime(p.Month + "-01")
		if !ok {
			err = reason.Refusal{invalid("month", "must be a month such as 2026-09")}
		}
	}
	return start.UnixMilli(), next("month", start).UnixMilli(), err
}

func boundsOfQuarter(p cost.Period) (from, to int64, err error) {
	year, number, _ := strings.Cut(strings.ToUpper(p.Quarter), "-Q")
	firstMonth := map[string]string{"1": "01", "2": "04", "3": "07", "4": "10"}[number]
	start, ok := cost.ParseTime(year + "-" + firstMonth + "-01")
	switch {
	case p.Month != "":
		err = invalid("quarter", "does not go with month; give one or the other").Refusal()
	case !ok:
		err = invalid("quarter", "must be a quarter such as 2026-Q3").Refusal()
	}
	return start.UnixMilli(), next("quarter", start).UnixMilli(), err
}

func boundsBetween(p cost.Period, now float64) (from, to int64, err error) {
	var against []reason.Reason
	instant := func(field, text string, otherwise int64) int64 {
		if text == "" {
			return otherwise
		}
		t, ok := cost.ParseTime(text)
		if !ok {
			against = append(against,
				invalid(field, "must be a date such as 2026-09-01, or a time such as 2026-09-01T08:00:00Z"))
		}
		return t.UnixMilli()
	}
	from = instant("from", p.From, 0)
	to = instant("to", p.To, ledger.Millis(now))
	switch {
	case p.Month != "":
		against = append(against, invalid("month", "does not go with from and to; give one or the other"))
	case p.Quarter != "":
		against = append(against, invalid("quarter", "does not go with from and to; give one or the other"))
	case against != nil:
	case to <= from:
		against = append(against, invalid("to", "must come after from; it is the first moment outside the period"))
	case to-from > 200*366*24*hour:
		against = append(against, invalid("to", "must lie within 200 years of from"))
	}
	return from, to, reason.Err(against)
}

func invalid(field, message string) reason.Reason {
	return reason.New(reason.InvalidField, "%s %s", field, message).At("/" + field)
}

// floor is the start of the day, week, month, quarter or year that holds t. Weeks start on Monday.
func floor(unit string, t time.Time) time.Time {
	year, month, day := t.Date()
	switch unit {
	case "week":
		day -= (int(t.Weekday()) + 6) % 7
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "year":
		month, day = 1, 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func next(unit string, start time.Time) time.Time {
	switch unit {
	case "week":
		return start.AddDate(0, 0, 7)
	case "month":
		return start.AddDate(0, 1, 0)
	case "quarter":
		return start.AddDate(0, 3, 0)
	case "year":
		return start.AddDate(1, 0, 0)
	}
	return start.AddDate(0, 0, 1)
}

// cuts is from, to, and each start of a unit between them.
func cuts(unit string, from, to int64) []int64 {
	all := []int64{from}
	for t := next(unit, floor(unit, utc(from))); unit != "" && t.UnixMilli() < to; t = next(unit, t) {
		all = append(all, t.UnixMilli())
	}
	return append(all, to)
}

func ascending(instants []int64) []int64 {
	return slices.Compact(slices.Sorted(slices.Values(instants)))
}

// elapsed is the time from one instant to another in hours, days, or calendar months or years.
func elapsed(unit string, from, to int64) *big.Rat {
	switch unit {
	case "hour":
		return big.NewRat(to-from, hour)
	case "day":
		return big.NewRat(to-from, 24*hour)
	}
	position := func(ms int64) *big.Rat {
		start := floor(unit, utc(ms))
		whole := int64(start.Year())
		length := next(unit, start).UnixMilli() - start.UnixMilli()
		if unit == "month" {
			whole = whole*12 + int64(start.Month())
		}
		return big.NewRat(whole*length+ms-start.UnixMilli(), length)
	}
	return new(big.Rat).Sub(position(to), position(from))
}

// hours gives GPU-milliseconds as GPU-hours, to nine decimals.
func hours(ms float64) float64 { return math.Round(ms/hour*1e9) / 1e9 }

func monthOf(ms int64) string { return utc(ms).Format("2006-01") }

// quarterOf takes a month as YYYY-MM.
func quarterOf(month string) string {
	start, _ := time.Parse("2006-01", month)
	return fmt.Sprintf("%d-Q%d", start.Year(), (start.Month()+2)/3)
}

func dayOf(ms int64) string { return utc(ms).Format(time.DateOnly) }

func isMonthStart(ms int64) bool { return floor("month", utc(ms)).UnixMilli() == ms }

// A stretch is the time from one Unix millisecond up to another.
type stretch struct{ from, to int64 }

const forever = math.MaxInt64

// stretchOf takes a zero time for no bound.
func stretchOf(from, to time.Time) stretch {
	s := stretch{from.UnixMilli(), forever}
	if !to.IsZero() {
		s.to = to.UnixMilli()
	}
	return s
}

func (s stretch) holds(t int64) bool { return s.from <= t && t < s.to }

func (s stretch) within(other stretch) stretch {
	return stretch{max(s.from, other.from), min(s.to, other.to)}
}

func (s stretch) length() int64 {
	if s.to <= s.from {
		return 0
	}
	return s.to - s.from
}

func (s stretch) overlaps(other stretch) bool { return s.within(other).length() > 0 }

// cutAt cuts it at those of the instants that lie within it.
func (s stretch) cutAt(instants []int64) (pieces []stretch) {
	bounds := ascending(append(slices.DeleteFunc(instants, func(t int64) bool { return !s.holds(t) }), s.from, s.to))
	for i := range len(bounds) - 1 {
		pieces = append(pieces, stretch{bounds[i], bounds[i+1]})
	}
	return pieces
}
