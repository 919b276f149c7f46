package sheet

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
)

// A Table is a CSV whose header has been read.
type Table struct {
	Titles []string
	// Columns has, for each title, the number that it is known by, or -1.
	Columns []int

	reader *csv.Reader
}

// Name is a title in lower case, with underscores between its words.
func Name(title string) string {
	isGap := func(r rune) bool { return strings.ContainsRune(" \t\n-.\u00a0", r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(title), isGap), "_")
}

// NewReader reads rows of any width, and passes over spaces before a cell.
func NewReader(source io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(source)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

// Open finds the separator and the header, which is the first row with several known columns, or else returns nil.
// It asks for the number of each title by its Name.
func Open(source string, numberOf func(name string) int) *Table {
	const mostRowsAbove, mostColumns = 20, 1000
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	for _, separator := range ",;\t|" {
		t := &Table{reader: NewReader(strings.NewReader(source), separator)}
		for range mostRowsAbove {
			t.Titles, _ = t.reader.Read()
			t.Columns = nil
			for _, title := range t.Titles[:min(len(t.Titles), mostColumns)] {
				t.Columns = append(t.Columns, numberOf(Name(title)))
			}
			if len(slices.DeleteFunc(slices.Clone(t.Columns), func(i int) bool { return i < 0 })) >= 2 {
				return t
			}
		}
	}
	return nil
}

// Next passes over empty rows, and repeats of the header. Its error is io.EOF or a *csv.ParseError.
func (t *Table) Next() (cells []string, err error) {
	for {
		cells, err = t.reader.Read()
		hasData := strings.TrimSpace(strings.Join(cells, "")) != "" && !slices.Equal(cells, t.Titles)
		if err != nil || hasData {
			return cells, err
		}
	}
}

// Line is where the row that was last read begins.
func (t *Table) Line() int {
	line, _ := t.reader.FieldPos(0)
	return line
}

// Separator is what parts its cells.
func (t *Table) Separator() rune { return t.reader.Comma }

// HasCommas reports whether commas separate its cells, in which case a point in a number is decimal.
func (t *Table) HasCommas() bool { return t.reader.Comma == ',' }
