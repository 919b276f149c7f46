package inventory

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// A table is a sheet that has been read, with what is wrong in it.
type table struct {
	// columns has, for each title, its index among the known columns, or else unknownColumn or leftOut.
	columns []int
	// titles are fit to print.
	titles    []string
	headerRow int
	rows      []row
	reader    rowReader
	faults    []cellFault
}

const (
	unknownColumn, leftOut = -1, -2
	maxFaults              = 200
)

// A row has a cell for each known column, and last the json one.
type row struct {
	number int
	cells  []string
	// hasTotalLabel is set if any cell of it, in any column, says "total".
	hasTotalLabel bool
	// hasUnknownAmount is set if its amount is a mark such as n/a, which is read as an empty cell.
	hasUnknownAmount bool
}

func isTotalLabel(cell string) bool {
	return slices.Contains([]string{"total", "totals", "subtotal", "grand total", "sum"},
		text.Fold(strings.TrimSuffix(cell, ":")))
}

// isTotal reports whether a row adds others up, and says nothing that a resource must.
func (r row) isTotal() bool {
	isGiven := func(column int) bool { return r.cells[column] != "" && !isTotalLabel(r.cells[column]) }
	required := []int{idColumn, columnIndex("name"), columnIndex("kind"), columnIndex("status"), restIndex}
	return r.hasTotalLabel && !slices.ContainsFunc(required, isGiven)
}

// gives reports whether any of its cells is about a field.
func (r row) gives(field string) bool {
	for i, c := range &columns {
		if c.field == field && r.cells[i] != "" {
			return true
		}
	}
	return strings.Contains(r.cells[restIndex], `"`+field+`"`)
}

type cellFault struct {
	reason.Reason
	row, column int
}

// fault returns the reason, so that the caller can give it a hint.
func (t *table) fault(code reason.Code, row, column int, format string, args ...any) *reason.Reason {
	return t.faultUnder(t.title(column), cellFault{reason.New(code, format, args...), row, column})
}

func (t *table) faultUnder(title string, f cellFault) *reason.Reason {
	if len(t.faults) >= maxFaults {
		return &reason.Reason{}
	}
	f.Message = fmt.Sprintf("row %d, column %s: %s", f.row, title, sensitive.Redact(f.Message))
	t.faults = append(t.faults, f)
	return &t.faults[len(t.faults)-1].Reason
}

// err has the faults in the order of their rows.
func (t *table) err() error {
	slices.SortStableFunc(t.faults, func(a, b cellFault) int { return a.row - b.row })
	var all []reason.Reason
	for _, f := range t.faults {
		all = append(all, f.Reason)
	}
	return reason.Err(all)
}

// title is a column's name as the sheet spells it.
func (t *table) title(column int) string {
	if at := slices.Index(t.columns, column); at >= 0 {
		return t.titles[at]
	}
	return columnNames()[column]
}

func readTable(req ImportRequest) (*table, error) {
	if len(req.CSV) > MaxSheetBytes {
		return nil, reason.Refuse(reason.TooLarge, "the sheet is larger than %d MiB; split it", MaxSheetBytes>>20)
	}
	m, err := readMapping(req)
	if err != nil {
		return nil, err
	}
	source, err := text.Decode(req.CSV)
	if err != nil {
		return nil, reason.Of(err)[0].
			WithHint("or name its encoding, as with --encoding windows-1252 for what Excel saves on Windows").Refusal()
	}
	grid := sheet.Open(source, m.columnOf)
	if grid == nil {
		return nil, reason.New(CodeBadCell,
			"the sheet has no header row; it needs at least the columns resource_id, name, kind and status").
			WithHint("if it has other titles for them, give --map 'TITLE=COLUMN'").Refusal()
	}
	t := &table{columns: grid.Columns, headerRow: grid.Line()}
	t.reader = rowReader{defaults: m.defaults, pointIsDecimal: grid.HasCommas()}
	t.readHeader(grid.Titles, req)
	if t.faults != nil && !req.DryRun {
		return nil, t.err()
	}
	return t, t.readRows(grid, m)
}

func (t *table) readHeader(titles []string, req ImportRequest) {
	for _, title := range titles[:len(t.columns)] {
		t.titles = append(t.titles, sensitive.Redact(strings.TrimSpace(title)))
	}
	for at, column := range t.columns {
		title := t.titles[at]
		switch {
		case column == unknownColumn && title == "":
		case column == unknownColumn && req.IgnoreUnknown:
			t.columns[at] = leftOut
		case column == unknownColumn:
			t.columns[at] = leftOut
			unknown := reason.New(reason.UnknownField, "no such column%s", suggest.Hint(title, columnNames()))
			t.faultUnder(title, cellFault{unknown, t.headerRow, leftOut}).
				Hint = "give --map 'TITLE=COLUMN', or --ignore-unknown"
		case column >= 0 && slices.Index(t.columns, column) < at:
			repeated := reason.New(reason.DuplicateKey, "repeats the column %s", t.title(column))
			t.faultUnder(title, cellFault{repeated, t.headerRow, column}).Hint = "leave one out, with --map 'TITLE='"
		}
	}
	for _, title := range slices.Sorted(maps.Keys(req.Map)) {
		if !slices.ContainsFunc(titles, func(own string) bool { return sheet.Name(own) == sheet.Name(title) }) {
			absent := reason.New(reason.UnknownField, "it is mapped, but not in the sheet%s",
				suggest.Hint(title, t.titles))
			t.faultUnder(sensitive.Redact(title), cellFault{absent, t.headerRow, leftOut})
		}
	}
	t.reader.hasOwnEnds = sheet.Name(t.title(toColumn)) == columns[toColumn].name
	// A title such as "Monthly cost" says what its amounts are per.
	first, _, _ := strings.Cut(sheet.Name(t.title(amountColumn)), "_")
	per := map[string]string{"hourly": "hour", "daily": "day", "monthly": "month", "yearly": "year", "annual": "year"}
	t.reader.defaults[perColumn] = cmp.Or(t.reader.defaults[perColumn], per[first])
}

func (t *table) readRows(grid *sheet.Table, m mapping) error {
	for {
		cells, err := grid.Next()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			t.faultUnder(strconv.Itoa(len(cells)+1),
				cellFault{reason.New(CodeBadCell, "%s", bad.Err), bad.StartLine, leftOut}).
				Hint = "put the cell in quotes, and double each quote inside it"
		}
		if err != nil {
			return nil //nolint:nilerr // the sheet has ended, or the fault is among the others
		}
		if len(t.rows) >= MaxFiles {
			return reason.Refuse(reason.TooLarge, "the sheet has more than %d rows", MaxFiles)
		}
		if r := t.rowOf(grid.Line(), cells, m); r.hasTotalLabel || strings.Join(r.cells, "") != "" {
			t.rows = append(t.rows, r)
			number, _ := sheet.CutSign(r.cells[amountColumn])
			t.reader.pointIsDecimal = t.reader.pointIsDecimal && !sheet.HasDecimalComma(number)
		}
	}
}

func (t *table) rowOf(number int, cells []string, m mapping) row {
	r := row{
		number:        number,
		cells:         make([]string, restIndex+1),
		hasTotalLabel: slices.ContainsFunc(cells, isTotalLabel),
	}
	for at, cell := range cells {
		column := unknownColumn
		if at < len(t.columns) {
			column = t.columns[at]
		}
		switch {
		case column >= 0:
			r.cells[column] = m.valueOf(column, cell)
			if column == amountColumn {
				r.hasUnknownAmount = r.cells[column] == "" && strings.TrimSpace(cell) != ""
			}
		case column == unknownColumn && tidy(cell) != "":
			stray := reason.New(CodeBadCell, "the cell has no column name above it")
			t.faultUnder(strconv.Itoa(at+1), cellFault{stray, number, leftOut}).
				Hint = "if a value holds the separator, put it in quotes"
		}
	}
	return r
}
