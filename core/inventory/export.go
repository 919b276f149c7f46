package inventory

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sheet"
)

// Sheet is the records as a spreadsheet.
type Sheet struct {
	CSV string `json:"csv"`
}

// Export writes a row for each record. Importing it gives the same records.
func (p *Portfolio) Export() (Sheet, error) {
	rows := [][]string{columnNames()}
	for _, r := range p.Resources() {
		rows = append(rows, rowOf(r.Record))
	}
	return Sheet{sheet.CSV(rows)}, p.Err()
}

func columnNames() (names []string) {
	for _, c := range &columns {
		names = append(names, c.name)
	}
	return append(names, restColumn)
}

func rowOf(record *jsondoc.Value) []string {
	row := make([]string, len(columns)+1)
	asRead := make([]string, len(row))
	for i, c := range &columns {
		row[i] = c.cell(record)
		asRead[i] = tidy(strings.ReplaceAll(sheet.Guard(row[i]), "\r\n", "\n"))
	}
	back, _ := rowReader{pointIsDecimal: true}.record(asRead, object("schema_version", "0.3"))
	if record.Get("schema_version").Str() == "0.3" && back.Get("consumers") == nil {
		back = back.With("consumers", withGaps(back, "").Get("consumers"))
	}
	rest := jsondoc.Obj(slices.DeleteFunc(slices.Clone(record.Members), func(m jsondoc.Member) bool {
		return same(m.Value, back.Get(m.Key))
	})...)
	for i, c := range &columns {
		if rest.Get(c.field) != nil {
			row[i] = ""
		}
	}
	if len(rest.Members) > 0 {
		row[len(columns)] = string(jsondoc.Style{}.Append(nil, rest))
	}
	return row
}

func same(a, b *jsondoc.Value) bool {
	style := jsondoc.Style{SortKeys: true}
	return (a == nil) == (b == nil) && string(style.Append(nil, a)) == string(style.Append(nil, b))
}
