package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// A mapping is how a team's own sheet differs from berth's.
type mapping struct {
	// columns are by the sheet.Name of a title, and values by column and folded cell.
	columns  map[string]int
	values   map[int]map[string]string
	defaults map[int]string
}

func readMapping(req ImportRequest) (mapping, error) {
	m := mapping{map[string]int{}, map[int]map[string]string{}, map[int]string{}}
	var against []reason.Reason
	find := func(field, name string) int {
		column := columnIndex(sheet.Name(name))
		if column < 0 && len(against) < 20 {
			against = append(against, reason.New(reason.UnknownField, "%s names the column %.60q, which there is not%s",
				field, sensitive.Redact(name), suggest.Hint(name, columnNames())).
				At("/"+field).WithHint("`berth inventory export` shows every column"))
		}
		return column
	}
	for _, title := range slices.Sorted(maps.Keys(req.Map)) {
		m.columns[sheet.Name(title)] = leftOut
		if name := req.Map[title]; name != "" {
			m.columns[sheet.Name(title)] = find("map", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(req.Values)) {
		values := map[string]string{}
		for _, cell := range slices.Sorted(maps.Keys(req.Values[name])) {
			values[text.Fold(cell)] = req.Values[name][cell]
		}
		m.values[find("values", name)] = values
	}
	for _, name := range slices.Sorted(maps.Keys(req.Defaults)) {
		m.defaults[find("defaults", name)] = req.Defaults[name]
	}
	if req.Merge && req.Overwrite {
		against = append(against, reason.New(reason.InvalidField, "give merge or overwrite, not both").At("/merge"))
	}
	return m, reason.Err(against)
}

func (m mapping) columnOf(name string) int {
	if column, isMapped := m.columns[name]; isMapped {
		return column
	}
	return columnIndex(name)
}

func (m mapping) valueOf(column int, cell string) string {
	if value, isMapped := m.values[column][text.Fold(cell)]; isMapped {
		return strings.TrimSpace(value)
	}
	return tidy(cell)
}

// tidy is "" for the ways in which people say that a cell is empty.
func tidy(cell string) string {
	cell = strings.TrimSpace(sheet.Unguard(cell))
	if slices.Contains([]string{"n/a", "#n/a", "-", "–", "—"}, strings.ToLower(cell)) {
		return ""
	}
	return cell
}
