package view

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/hosts/internal/inert"
)

// Budgets draws how much of each is used: first those with dates, and then the limits.
func Budgets(s *Screen, all cost.Budgets) {
	if len(all.Budgets) == 0 {
		s.Say("There is no budget. `berth budget set --help` shows how to write one.")
		return
	}
	dated := newTable("BUDGET", ">USED", ">OF", ">LEFT", "", "RUNS OUT")
	limits := newTable("CONSUMER", "PERIOD", ">USED", ">OF", ">LEFT", "", "RUNS OUT")
	for _, b := range all.Budgets {
		var r *row
		if b.Per == "" {
			r = dated.add(bold.of(b.Title()))
			r.remark(burnDown(b, s.width), outlook(b))
		} else {
			r = limits.add(bold.of(b.Title())).text(b.Period)
		}
		r.text(b.Used, b.Limit, b.Left, b.Unit).add(runsOut(b)).remark(notCounted(b)...)
	}
	if dated.rows != nil {
		s.table(dated)
	}
	if dated.rows != nil && limits.rows != nil {
		s.Say("")
	}
	if limits.rows != nil {
		s.table(limits)
	}
	uncovered(s, all.Uncovered)
}

func runsOut(b cost.Budget) cell {
	switch {
	case b.Spent:
		return red.of("spent")
	case b.RunsOut != nil:
		return yellow.of(*b.RunsOut)
	case b.Missing != nil:
		return yellow.of("unknown")
	case b.Per != "":
		return green.of("not this " + b.Per)
	case *b.DaysLeft == 0:
		return faint.of("has ended")
	}
	return green.of("it lasts")
}

func outlook(b cost.Budget) string {
	switch {
	case isZero(b.Unspent):
		return ""
	case *b.DaysLeft == 0:
		return b.Unspent + " " + b.Unit + " expired unspent"
	}
	return "at this pace, " + b.Unspent + " " + b.Unit + " would be left unspent"
}

// burnDown draws what is left after each month. A mark parts the months that are over from those projected.
func burnDown(b cost.Budget, width int) string {
	levels := []rune("_▁▂▃▄▅▆▇█")
	limit, _ := strconv.ParseFloat(b.Limit, 64)
	room := max(8, width-len(indent)-len(b.From+"  |"+b.Until))
	step := (len(b.BurnDown) + room - 1) / room
	var over, projected []rune
	for months := range slices.Chunk(b.BurnDown, step) {
		last := months[len(months)-1]
		left, _ := strconv.ParseFloat(last.Left, 64)
		level := levels[0]
		if left > 0 {
			level = levels[int(math.Ceil(min(1, left/limit)*8))]
		}
		if last.Projected {
			projected = append(projected, level)
		} else {
			over = append(over, level)
		}
	}
	return b.From + " " + string(over) + "|" + string(projected) + " " + b.Until
}

func notCounted(b cost.Budget) (remarks []string) {
	if len(b.Uncounted) > 0 {
		remarks = append(remarks, "not counted: "+prices(b.Uncounted))
	}
	if b.UnpricedGPUHours > 0 {
		remarks = append(remarks, "not counted: "+gpuHours(b.UnpricedGPUHours)+" GPU-hours of unknown cost")
	}
	return append(remarks, b.Missing...)
}

func uncovered(s *Screen, all []cost.Uncovered) {
	if all == nil {
		return
	}
	s.heading(yellow, "Cost that no grant covers")
	t := newTable("CONSUMER", ">AMOUNT", "")
	for _, u := range all {
		t.text(u.Consumer, u.Amount, u.Currency)
	}
	s.table(t)
}

// Statement draws the sections of its page.
func Statement(s *Screen, statement cost.Statement) {
	s.heading(bold, statement.Title())
	for _, section := range statement.Sections() {
		s.heading(bold, section.Title)
		t := newTable()
		for _, column := range section.Columns {
			t.titles = append(t.titles, strings.ToUpper(column))
		}
		for _, cells := range section.Rows {
			t.text(cells...)
		}
		if t.rows != nil && section.Total != nil {
			total := t.add()
			for _, text := range section.Total {
				total.add(bold.of(text))
			}
		}
		if t.rows != nil {
			s.table(t)
		}
		for _, note := range section.Notes {
			for _, line := range wrap(inert.Text(note), s.width) {
				s.tell(faint, "%s", line)
			}
		}
	}
}
