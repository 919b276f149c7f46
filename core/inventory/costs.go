package inventory

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
)

// CostLine is one price. To is zero when the line has no end.
type CostLine struct {
	Amount        *big.Rat
	Currency, Per string
	Months        int
	From, To      time.Time

	label string
	// index is its place among the record's costs.
	index int
}

// Costs is the record's valid cost lines.
func (r Resource) Costs() []CostLine { return costLines(r.Record) }

func costLines(record *jsondoc.Value) (lines []CostLine) {
	for i, v := range record.Get("costs").Elements() {
		line := CostLine{
			Currency: v.Get("currency").Str(), Per: v.Get("per").Str(), To: day(v.Get("to")),
			label: v.Get("label").Str(), index: i,
		}
		line.Amount, _ = money.Parse(v.Get("amount").Str())
		line.Months, _ = v.Get("months").Int()
		var err error
		line.From, err = time.Parse(time.DateOnly, v.Get("from").Str())
		if err == nil && line.Amount != nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// end is the first moment that the line does not cover.
func (l CostLine) end() time.Time {
	end := time.Date(20000, 1, 1, 0, 0, 0, 0, time.UTC)
	if l.Per == "once" {
		end = l.From.AddDate(0, l.Months, 0)
	}
	if !l.To.IsZero() && l.To.Before(end) {
		return l.To
	}
	return end
}

// Hourly is what an hour costs on average while the line runs, with a year at 365 days. It is 0 for a GPU-hour's price.
func (l CostLine) Hourly() *big.Rat {
	const hoursInMonth = 730
	hours := map[string]int64{
		"hour": 1, "day": 24, "month": hoursInMonth, "year": 12 * hoursInMonth, "once": int64(l.Months) * hoursInMonth,
	}[l.Per]
	if hours <= 0 {
		return new(big.Rat)
	}
	return new(big.Rat).Quo(l.Amount, big.NewRat(hours, 1))
}

func byStart(lines []CostLine) []CostLine {
	sorted := slices.Clone(lines)
	slices.SortStableFunc(sorted, func(a, b CostLine) int { return a.From.Compare(b.From) })
	return sorted
}

// A Lapse is a time between two cost lines for which a record gives no price.
type Lapse struct {
	From, To time.Time
	// next is the line that ends it.
	next int
}

// Lapses are those of a resource that is in use, or has been.
func (r Resource) Lapses() []Lapse { return lapses(r.Record) }

func lapses(record *jsondoc.Value) []Lapse {
	if !hasRun(record.Get("status").Str()) {
		return nil
	}
	lines := byStart(costLines(record))
	// What was bought outright has a known cost ever after, which in the end is 0.
	outright := slices.IndexFunc(lines, func(l CostLine) bool { return l.Per == "once" })
	found := lapsesBetween(lines)
	if outright >= 0 {
		found = lapsesBetween(lines[:outright+1])
	}
	recurring := map[string][]CostLine{}
	for _, l := range lines {
		if l.Per != "once" {
			recurring[l.label] = append(recurring[l.label], l)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(recurring)) {
		found = append(found, lapsesBetween(recurring[label])...)
	}
	slices.SortStableFunc(found, func(a, b Lapse) int { return cmp.Compare(a.next, b.next) })
	return slices.CompactFunc(found, func(a, b Lapse) bool { return a.next == b.next })
}

// lapsesBetween takes the lines in order of their starts.
func lapsesBetween(lines []CostLine) (found []Lapse) {
	var covered time.Time
	for i, l := range lines {
		if i > 0 && l.From.After(covered) {
			found = append(found, Lapse{covered, l.From, l.index})
		}
		if i == 0 || l.end().After(covered) {
			covered = l.end()
		}
	}
	return found
}
