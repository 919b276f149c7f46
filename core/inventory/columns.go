package inventory

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sheet"
)

// A form is how a cell spells its value.
type form uint8

const (
	plain form = iota
	lowered
	uppered
	date
	whole
	list
	entries
)

// A column holds a field, or a key of it. For costs that is a key of the first line.
type column struct {
	name, field, key string
	form             form
	// aliases are parted by spaces.
	aliases string
}

// restColumn holds, as JSON, each field that the other columns cannot hold exactly.
const restColumn = "json"

var columns = [...]column{
	{"resource_id", "resource_id", "", plain, "id"},
	{"name", "name", "", plain, ""},
	{"kind", "kind", "", plain, "type"},
	{"provider", "provider", "", plain, "vendor"},
	{"owner", "owner", "", plain, ""},
	{"status", "status", "", lowered, ""},
	{"description", "description", "", plain, ""},
	{"decision_status", "decision", "status", lowered, "decision"},
	{"decision_by", "decision", "by", plain, ""},
	{"decision_date", "decision", "date", date, ""},
	{"decision_rationale", "decision", "rationale", plain, "rationale"},
	{"decision_reason", "decision", "reason", plain, ""},
	{"operational_refs", "operational_refs", "", entries, ""},
	{"credential_handles", "credential_handles", "", entries, ""},
	{"potential_consumers", "consumers", "potential", list, "consumers_potential"},
	{"actual_consumers", "consumers", "actual", list, "consumers_actual consumers"},
	{"cost_amount", "costs", "amount", plain, "amount cost"},
	{"cost_currency", "costs", "currency", uppered, "currency"},
	{"cost_per", "costs", "per", lowered, "per"},
	{"cost_months", "costs", "months", whole, "months"},
	{"cost_from", "costs", "from", date, "from"},
	{"cost_to", "costs", "to", date, "to"},
	{"cost_label", "costs", "label", plain, "label"},
	{"renews_on", "renews_on", "", date, ""},
	{"depends_on", "depends_on", "", list, ""},
	{"workload_ids", "workload_ids", "", list, ""},
	{"links", "links", "", list, ""},
}

const restIndex = len(columns)

// The columns that have rules of their own.
var (
	idColumn       = columnIndex("resource_id")
	amountColumn   = columnIndex("cost_amount")
	currencyColumn = columnIndex("cost_currency")
	perColumn      = columnIndex("cost_per")
	toColumn       = columnIndex("cost_to")
)

// columnIndex is -1 for a name that is no column's.
func columnIndex(name string) int {
	if name == restColumn {
		return restIndex
	}
	return slices.IndexFunc(columns[:], func(c column) bool {
		return c.name == name || slices.Contains(strings.Fields(c.aliases), name)
	})
}

// columnHolding is the first column that holds a field, or a part of it.
func columnHolding(pointer string) int {
	if rest, isCost := strings.CutPrefix(pointer, "/costs/"); isCost {
		_, key, _ := strings.Cut(rest, "/")
		pointer = strings.TrimSuffix("/costs/0/"+key, "/")
	}
	for i, c := range &columns {
		if strings.HasPrefix(pointer+"/", c.pointer()+"/") || strings.HasPrefix(c.pointer(), pointer+"/") {
			return i
		}
	}
	return restIndex
}

func (c column) pointer() string {
	return strings.TrimSuffix("/"+strings.Replace(c.field, "costs", "costs/0", 1)+"/"+c.key, "/")
}

func (c column) cell(record *jsondoc.Value) string {
	v := record.Get(c.field)
	if c.field == "costs" && len(v.Elements()) > 0 {
		v = v.Items[0]
	}
	if c.key != "" {
		v = v.Get(c.key)
	}
	switch c.form {
	case list:
		return strings.Join(texts(v), "; ")
	case entries:
		var lines []string
		for _, e := range v.Elements() {
			for _, m := range e.Without("name").Members {
				lines = append(lines, e.Get("name").Str()+" = "+strings.TrimPrefix(m.Key+": ", "ref: ")+m.Value.Str())
			}
		}
		return strings.Join(lines, "; ")
	}
	return v.Scalar()
}

func (c column) value(cell string) (*jsondoc.Value, error) {
	var err error
	switch c.form {
	case lowered:
		cell = strings.ToLower(cell)
	case uppered:
		cell = strings.ToUpper(cell)
	case date:
		cell, err = sheet.Date(cell)
	case whole:
		n, err := strconv.Atoi(strings.TrimSuffix(cell, ".0"))
		if err != nil {
			return nil, errors.New("is not a whole number")
		}
		return jsondoc.Int(n), nil
	case list, entries:
		if c.field == "consumers" {
			return weighted(c.items(cell), c.key == "actual")
		}
		return c.items(cell), nil
	}
	return jsondoc.Str(cell), err
}

func (c column) items(cell string) *jsondoc.Value {
	separators := ";\n"
	if c.form == list && c.field != "links" {
		separators += ",|"
	}
	items := jsondoc.List()
	for item := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		v := jsondoc.Str(item)
		if c.form == entries {
			v = entryOf(item)
		}
		items.Items = append(items.Items, v)
	}
	return items
}

// entryOf reads "name = reef:…", "name = gap: why" and "name = none: why". The name may be left out.
func entryOf(item string) *jsondoc.Value {
	name, value, named := strings.Cut(item, "=")
	if !named || strings.Contains(name, ":") {
		name, value = "", item
	}
	name = cmp.Or(strings.TrimSpace(name), "main")
	value = strings.TrimSpace(value)
	if key, why, _ := strings.Cut(value, ":"); key == "gap" || key == "none" {
		return object("name", name, key, strings.TrimSpace(why))
	}
	return object("name", name, "ref", value)
}

// set gives a record the column's value. The columns of a cost line are set elsewhere.
func (c column) set(record, v *jsondoc.Value) *jsondoc.Value {
	field := record.Get(c.field)
	switch {
	case c.key == "":
		return record.With(c.field, v)
	case c.field == "consumers" && field == nil:
		field = jsondoc.Obj().With("potential", jsondoc.List()).With("actual", jsondoc.List())
	case c.field == "consumers":
		v = withTermsKept(v, field.Get(c.key))
	}
	return record.With(c.field, field.With(c.key, v))
}
