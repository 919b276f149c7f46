package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
)

// A rowReader makes a record of a row's cells.
type rowReader struct {
	// defaults are by column.
	defaults map[int]string
	// pointIsDecimal is false for a sheet in which a point could be grouping thousands.
	pointIsDecimal bool
}

// A badCell is one that could not be read.
type badCell struct {
	column        int
	problem, hint string
}

// A draft is a record in the making.
type draft struct {
	rowReader
	cells  []string
	record *jsondoc.Value
	faults []badCell
}

// record lays the cells over a base, or with a nil base starts a record whose missing facets are gaps.
func (r rowReader) record(cells []string, base *jsondoc.Value) (*jsondoc.Value, []badCell) {
	d := &draft{rowReader: r, cells: slices.Clone(cells), record: cmp.Or(base, object("schema_version", "0.3"))}
	for i, c := range &columns {
		if i == amountColumn {
			d.addCost()
		}
		if c.field == "costs" {
			continue
		}
		if c.cell(base) == "" && !strings.Contains(cells[restIndex], `"`+c.field+`"`) {
			d.cells[i] = cmp.Or(d.cells[i], d.defaults[i])
		}
		if v := d.value(i); v != nil {
			d.record = c.set(d.record, v)
		}
	}
	d.addRest()
	if base != nil || d.record.Get("schema_version").Str() != "0.3" {
		return d.record, d.faults
	}
	return withGaps(d.record, "not in the imported sheet"), d.faults
}

func (d *draft) fault(column int, problem, hint string) {
	d.faults = append(d.faults,
		badCell{column, fmt.Sprintf("%.60q %s", sensitive.Redact(d.cells[column]), problem), hint})
}

// value is nil for a cell that is empty, or cannot be read.
func (d *draft) value(column int) *jsondoc.Value {
	if d.cells[column] == "" {
		return nil
	}
	v, err := columns[column].value(d.cells[column])
	if err != nil {
		d.fault(column, err.Error(), "")
		return nil
	}
	return v
}

// addCost changes the record's line that the row means, or else adds one if the row has an amount.
func (d *draft) addCost() {
	lines := slices.Clone(d.record.Get("costs").Elements())
	at := d.lineMeant(lines)
	if at < 0 && d.cells[amountColumn] == "" {
		return
	}
	if at < 0 {
		at, lines = len(lines), append(lines, jsondoc.Obj())
	}
	line := lines[at]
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
	lines[at] = line
	d.record = d.record.With("costs", jsondoc.List(lines...))
}

// lineMeant is the only line with the row's start and label, as far as it gives those, or -1.
func (d *draft) lineMeant(lines []*jsondoc.Value) int {
	from, _ := sheet.Date(d.cells[columnIndex("from")])
	label := d.cells[columnIndex("label")]
	isMeant := func(line *jsondoc.Value) bool {
		own := line.Get("label").Str()
		return (from == "" || from == line.Get("from").Str()) && (label == "" || own == "" || own == label)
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

func (d *draft) addRest() {
	rest, err := jsondoc.Parse(cmp.Or(d.cells[restIndex], "{}"))
	if err != nil || !rest.Is(jsondoc.Object) || len(rest.Members) > 1000 {
		d.faults = append(d.faults, badCell{restIndex, "the cell must be a JSON object of further fields", ""})
		return
	}
	own := row{cells: append(slices.Clone(d.cells[:restIndex]), "")}
	for _, m := range rest.Members {
		if own.gives(m.Key) {
			d.faults = append(d.faults,
				badCell{restIndex, m.Key + " is given both here and in its own column", "keep one"})
		}
		d.record = d.record.With(m.Key, m.Value)
	}
}
