package inventory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sheet"
)

// addCost changes the record's line that the row means, or else adds one if the row has an amount.
func (d *draft) addCost() {
	lines := slices.Clone(d.record.Get("costs").Elements())
	at := d.lineMeant(lines)
	if at < 0 && d.cells[amountColumn] == "" {
		return
	}
	line := jsondoc.Obj()
	if at >= 0 {
		line = lines[at]
	}
	number, sign := sheet.CutSign(d.cells[amountColumn])
	d.cells[currencyColumn] = d.currency(sign, line.Get("currency").Str())
	for i, c := range &columns {
		if c.field == "costs" && i != amountColumn && line.Get(c.key) == nil {
			d.cells[i] = cmp.Or(d.cells[i], d.defaults[i])
		}
	}
	if number != "" {
		line = line.With("amount", jsondoc.Str(d.amount(number)))
	}
	for i, c := range &columns {
		if c.field != "costs" || i == amountColumn {
			continue
		}
		if v := d.value(i); v != nil {
			line = line.With(c.key, v)
		}
	}
	if d.cells[toColumn] != "" && !day(line.Get("to")).IsZero() {
		line = line.With("to", jsondoc.Str(d.firstDayWithout(line).Format(time.DateOnly)))
	}
	if at >= 0 {
		lines[at] = line
	} else {
		line = d.fitIn(line, lines)
		lines = append(lines, line)
	}
	d.record = d.record.With("costs", jsondoc.List(lines...))
}

// lineMeant is the only line with the row's start and label, as far as it gives those, or -1.
func (d *draft) lineMeant(lines []*jsondoc.Value) int {
	from, _ := sheet.Date(d.cells[columnIndex("from")])
	label := d.cells[columnIndex("label")]
	isMeant := func(line *jsondoc.Value) bool {
		own := line.Get("label").Str()
		hasStart := from == "" || from == line.Get("from").Str()
		hasLabel := label == "" || own == "" || own == label
		return hasStart && hasLabel
	}
	at := slices.IndexFunc(lines, isMeant)
	if at >= 0 && slices.ContainsFunc(lines[at+1:], isMeant) {
		return -1
	}
	return at
}

// currency settles a row's from its own cell, the sign of its amount, what its line has, and the default.
func (d *draft) currency(sign, had string) string {
	given := d.cells[currencyColumn]
	if byCell := sheet.Currencies(given); len(byCell) == 1 {
		given = byCell[0]
	}
	possible := sheet.Currencies(sign)
	switch usual := cmp.Or(had, strings.ToUpper(d.defaults[currencyColumn])); {
	case sign == "" || slices.Contains(possible, given):
	case given != "":
		d.fault(amountColumn, "has a sign that is not that of "+given, "mend the one or the other")
	case slices.Contains(possible, usual):
		return usual
	case len(possible) > 1:
		d.fault(amountColumn, "has a sign that several currencies share", "give --default currency="+possible[0])
		return possible[0]
	default:
		return possible[0]
	}
	return given
}

// amount takes 1.250 for a fraction only where three decimals are usual: by the hour, or in a currency that has them.
func (d *draft) amount(number string) string {
	decimals, _ := money.Decimals(strings.ToUpper(d.cells[currencyColumn]))
	isFine := decimals >= 3 || strings.HasSuffix(strings.ToLower(d.cells[perColumn]), "hour")
	amount, err := sheet.Amount(number, d.pointIsDecimal && isFine)
	if err != nil {
		d.fault(amountColumn, err.Error(), "")
	}
	return amount
}

// firstDayWithout is the end of a line as a record has it. People write the last day that is paid for as often as
// the day after it, so this goes by where the date falls in the calendar month, or in the line's own.
func (d *draft) firstDayWithout(line *jsondoc.Value) time.Time {
	from, to := day(line.Get("from")), day(line.Get("to"))
	startsMonth := func(t time.Time) bool { return t.Day() == 1 || !from.IsZero() && t.Day() == from.Day() }
	next := to.AddDate(0, 0, 1)
	isLastDay := startsMonth(next) && !startsMonth(to)
	isDayAfter := startsMonth(to) && !startsMonth(next)
	isAsInRecords := d.cells[toColumn] == line.Get("to").Str()
	switch {
	case isLastDay && !isAsInRecords:
		return next
	case isDayAfter, d.hasOwnEnds, isAsInRecords && !isLastDay:
		return to
	}
	d.fault(toColumn, "could be the last day that is paid for, or the first that is not",
		"write the first that is not, such as "+next.Format(time.DateOnly)+", under the title cost_to")
	return to
}

// fitIn makes a new price follow the one before it, and end where the one after it starts.
// A purchase, or a line with a label of its own, is a further cost and no new price.
func (d *draft) fitIn(line *jsondoc.Value, lines []*jsondoc.Value) *jsondoc.Value {
	label, isClear := labelOfPrice(line, lines)
	if !isClear {
		d.fault(amountColumn, "could be the new price of several of the record's lines", "give the label of one")
		return line
	}
	if label != "" {
		line = line.With("label", jsondoc.Str(label))
	}
	from := line.Get("from").Str()
	for i, other := range lines {
		if !isSameKindOfPrice(line, other) || other.Get("label").Str() != label || !runTogether(line, other) {
			continue
		}
		if other.Get("from").Str() > from {
			line = line.With("to", other.Get("from"))
			continue
		}
		if line.Get("to") == nil && other.Get("to") != nil {
			line = line.With("to", other.Get("to"))
		}
		lines[i] = other.With("to", line.Get("from"))
	}
	return line
}

// labelOfPrice is that of the lines whose price a new one changes: its own, or else that of the only ones it meets.
func labelOfPrice(line *jsondoc.Value, lines []*jsondoc.Value) (label string, isClear bool) {
	own, met := line.Get("label").Str(), map[string]bool{}
	for _, other := range lines {
		if isSameKindOfPrice(line, other) && runTogether(line, other) {
			label = other.Get("label").Str()
			met[label] = true
		}
	}
	if own != "" || met[""] {
		return own, true
	}
	return label, len(met) <= 1
}

// isSameKindOfPrice reports whether two prices are both fixed, or both by the GPU-hour.
func isSameKindOfPrice(a, b *jsondoc.Value) bool {
	perA, perB := a.Get("per").Str(), b.Get("per").Str()
	return perA != "once" && perB != "once" && (perA == "gpu-hour") == (perB == "gpu-hour")
}

func runTogether(a, b *jsondoc.Value) bool {
	startsBeforeEnd := func(one, other *jsondoc.Value) bool {
		beginsBeforeItsEnd := other.Get("to") == nil || one.Get("from").Str() < other.Get("to").Str()
		return one.Get("from") != nil && beginsBeforeItsEnd
	}
	return startsBeforeEnd(a, b) && startsBeforeEnd(b, a)
}
