package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
)

// A rowReader makes a record of a row's cells.
type rowReader struct {
	// defaults are by column.
	defaults map[int]string
	// pointIsDecimal is false for a sheet in which a point could be grouping thousands.
	pointIsDecimal bool
	// hasOwnEnds is set if the column of ends has the title that an export gives it, and so berth's meaning.
	hasOwnEnds bool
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

// value reads a cell. It is nil if that is empty, or cannot be read.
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
