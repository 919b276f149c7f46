package cost

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/phrase"
)

// A Section is a part of a statement as people read it, on a terminal or on paper.
type Section struct {
	Title string
	// Columns that start with > hold figures.
	Columns []string
	Rows    [][]string
	// Total is a last row, if there is one.
	Total []string
	Notes []string
}

// Title names the statement, with its first and last day.
func (s Statement) Title() string {
	from, _ := ParseTime(s.From)
	to, _ := ParseTime(s.To)
	return fmt.Sprintf("Statement of %s, %s to %s", cmp.Or(s.Budget, s.Consumer),
		from.Format(time.DateOnly), to.Add(-time.Millisecond).Format(time.DateOnly))
}

// Sections are in the order of the page.
func (s Statement) Sections() []Section {
	all := []Section{s.balances(), s.summary()}
	for _, m := range s.Months {
		all = append(all, s.charges(m))
	}
	all = append(all, s.bases(), s.rates(), s.unknown())
	return slices.DeleteFunc(all, func(one Section) bool { return one.Rows == nil && one.Notes == nil })
}

func (s Statement) balances() Section {
	section := Section{Title: "Balance", Columns: []string{"Budget", ">Opening", ">Charged", ">Closing", ""}}
	for _, b := range s.Balances {
		section.Rows = append(section.Rows, []string{b.Budget, b.Opening, b.Charged, b.Closing, b.Unit})
		section.Notes = append(section.Notes, fmt.Sprintf("%s has %s %s for %s.", b.Budget, b.Limit, b.Unit, b.Period))
		if b.Missing != nil {
			section.Notes = append(section.Notes,
				"Its balance leaves out some cost: "+strings.Join(b.Missing, "; ")+".")
		}
	}
	if len(s.Balances) == 0 {
		section.Notes = []string{s.Consumer + " has no budget of money in this time, and so no balance."}
	}
	return section
}

func (s Statement) summary() Section {
	section := Section{
		Title: "Months", Columns: []string{"Month", "State", ">Charged", ""},
		Total: []string{"Total", "", s.Charged, s.Unit},
	}
	for _, m := range s.Months {
		section.Rows = append(section.Rows, []string{m.Month, m.state(), m.Charged, s.Unit})
	}
	return section
}

func (m StatementMonth) state() string {
	if m.Closed {
		return fmt.Sprintf("closed on %.10s", m.ClosedAt)
	}
	return "open, and may change"
}

func (s Statement) charges(m StatementMonth) Section {
	section := Section{
		Title:   "Charges in " + m.Month,
		Columns: []string{"Resource", "Consumer", ">Share", ">GPU-hours", ">Rate", ">Amount", ">" + s.Unit},
		Total:   []string{"Total", "", "", "", "", "", m.Charged},
	}
	for _, l := range m.Lines {
		rate := l.Rate
		if l.OfResource != 0 {
			rate = percent(l.OfResource)
		}
		section.Rows = append(section.Rows, []string{
			cmp.Or(l.ResourceID, l.GPUType, "(no record)"), l.Consumer, percent(l.Share), hours(l.GPUHours), rate,
			strings.TrimSpace(l.Amount + " " + l.Currency), cmp.Or(l.Charged, "unknown"),
		})
	}
	return section
}

func percent(share float64) string { return phrase.Number(math.Round(share*1e4)/100) + "%" }

func hours(gpuHours float64) string {
	if gpuHours == 0 {
		return ""
	}
	return strconv.FormatFloat(gpuHours, 'f', 2, 64)
}

// bases names together the months in which a resource had the same one.
func (s Statement) bases() Section {
	section := Section{Title: "How each rate came about", Columns: []string{"Resource", "Months", "Basis"}}
	rowOf := map[Basis]int{}
	for _, m := range s.Months {
		for _, basis := range m.Bases {
			if i, isListed := rowOf[basis]; isListed {
				section.Rows[i][1] += ", " + m.Month
				continue
			}
			rowOf[basis] = len(section.Rows)
			section.Rows = append(section.Rows, []string{basis.ResourceID, m.Month, basis.Text})
		}
	}
	slices.SortStableFunc(section.Rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	section.Notes = []string{s.legend()}
	return section
}

func (s Statement) legend() string {
	const share = "Share is the part of a consumer's month that is charged here. "
	switch s.Unit {
	case GPUHours:
		return share + "GPU-hours run from a booking to its release."
	case ServiceUnits:
		return share + "A rate is the budget's weight: the service units of one GPU-hour of that type."
	}
	return share + "A rate is the price of one GPU-hour, or the consumer's part of a resource that has no GPUs. " +
		"Each resource is rounded once in each month."
}

func (r Rate) String() string { return fmt.Sprintf("1 %s = %s %s", r.From, r.Rate, r.To) }

func (s Statement) rates() Section {
	section := Section{Title: "Exchange rates", Columns: []string{"Month", "Rate", "As of"}}
	for _, m := range s.Months {
		for _, r := range m.Rates {
			section.Rows = append(section.Rows, []string{m.Month, r.String(), r.Date})
		}
	}
	return section
}

func (s Statement) unknown() Section {
	section := Section{Title: "Unknown, and in no total", Columns: []string{"Month", "What", ">GPU-hours", "Why"}}
	for _, m := range s.Months {
		for _, u := range m.Unknown {
			section.Rows = append(section.Rows, []string{m.Month, u.ResourceID + u.Server, hours(u.GPUHours), u.Reason})
		}
	}
	if section.Rows == nil {
		section.Notes = []string{"Nothing."}
	}
	return section
}
