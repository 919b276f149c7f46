package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/reason"
)

// MigrateRequest says what to migrate.
type MigrateRequest struct {
	Only []string `json:"only,omitempty" jsonschema:"Only the files with these paths"`
	// AllOrNone is for a caller that will write the changes.
	AllOrNone bool `json:"all_or_none,omitempty" jsonschema:"Refuse if any record is blocked"`
}

// Migration is the new content of each 0.2 record. The core writes nothing.
type Migration struct {
	Changes []Change `json:"changes"`
	// Blocked is why some records cannot be migrated until a person mends them.
	Blocked []reason.Reason `json:"blocked"`
}

// Change is a file's new content, and how it differs.
type Change struct {
	File
	Diff string `json:"diff"`
}

// Migrate rewrites 0.2 records as 0.3. It invents nothing and drops nothing.
func Migrate(files []File, req MigrateRequest) (Migration, error) {
	m := Migration{[]Change{}, []reason.Reason{}}
	if len(files) == 0 {
		return m, reason.Err(Load(nil).Unsound())
	}
	for _, file := range files {
		if req.Only != nil && !slices.Contains(req.Only, file.Path) {
			continue
		}
		d := read(file)
		isCurrent := d.root.Value != nil && !d.isOld()
		if d.isView || isCurrent {
			continue
		}
		against := errorsOf(d.findings())
		if against == nil {
			after := d.rewrite(upgraded(d.root.Value))
			next := File{file.Path, []byte(after)}
			against = errorsOf(read(next).findings())
			if against == nil {
				m.Changes = append(m.Changes, Change{
					next, udiff.Unified("a/"+file.Path, "b/"+file.Path, d.source, after),
				})
			}
		}
		m.Blocked = append(m.Blocked, against...)
	}
	if req.AllOrNone && len(m.Blocked) > 0 {
		none := reason.New(reason.InvalidField, "nothing was migrated").
			WithHint("mend these, or name the files to migrate")
		return Migration{}, append(reason.Refusal(m.Blocked), none)
	}
	return m, nil
}

func object(pairs ...string) *jsondoc.Value {
	v := jsondoc.Obj()
	for pair := range slices.Chunk(pairs, 2) {
		v = v.With(pair[0], jsondoc.Str(pair[1]))
	}
	return v
}

// withGaps fills each facet that a record lacks with an explicit gap.
func withGaps(record *jsondoc.Value, why string) *jsondoc.Value {
	defaults := []*jsondoc.Value{
		record.Get("name"),
		object("status", "gap", "reason", why),
		jsondoc.List(object("name", "endpoint", "gap", why)),
		jsondoc.List(object("name", "access", "gap", why)),
		jsondoc.Obj().With("potential", jsondoc.List()).With("actual", jsondoc.List()),
	}
	for i, facet := range facets {
		if record.Get(facet) == nil && defaults[i] != nil {
			record = record.With(facet, defaults[i])
		}
	}
	return record
}

// upgraded is a 0.2 record as 0.3. A field with a facet's name but not its form is kept under extra.
func upgraded(old *jsondoc.Value) *jsondoc.Value {
	record := jsondoc.Obj()
	extra := jsondoc.Obj(slices.Clone(old.Get("extra").Fields())...)
	taken := map[string]bool{}
	for _, m := range extra.Members {
		taken[m.Key] = true
	}
	for _, m := range old.Fields() {
		var trial document
		trial.checkFacet(shape.Root(m.Value), m.Key)
		if slices.Contains(resourceFields, m.Key) && trial.Faults == nil {
			record.Members = append(record.Members, m)
			continue
		}
		for taken[m.Key] {
			m.Key += "_0.2"
		}
		extra.Members = append(extra.Members, m)
		taken[m.Key] = true
	}
	record = withGaps(record.With("schema_version", jsondoc.Str("0.3")), "not recorded in schema 0.2")
	list := "potential"
	if hasRun(old.Get("status").Str()) {
		list = "actual"
	}
	consumers := record.Get("consumers")
	names := slices.Clone(consumers.Get(list).Items)
	listed := consumerNames(consumers.Get(list))
	for _, id := range old.Get("workload_ids").Elements() {
		if !slices.Contains(listed, id.Str()) {
			names = append(names, id)
		}
	}
	if len(names) > len(consumers.Get(list).Items) {
		record = record.With("consumers", consumers.With(list, jsondoc.List(names...)))
	}
	if len(extra.Members) > len(old.Get("extra").Fields()) {
		record = record.With("extra", extra)
	}
	return record
}

// rewrite lays the record out like the document, whose unchanged fields keep their text, so that the diff is small.
func (d *document) rewrite(record *jsondoc.Value) string {
	old := d.root.Members
	opening := d.source[d.root.Offset+1 : old[0].Offset]
	breakAt := strings.LastIndexByte(opening, '\n')
	if breakAt < 0 {
		return layOut(record)
	}
	newline, indent := "\n", opening[breakAt+1:]
	if strings.Contains(opening, "\r") {
		newline = "\r\n"
	}
	var fields []string
	for _, m := range record.Members {
		isUnchanged := func(o jsondoc.Member) bool { return o.Value == m.Value && o.Key == m.Key }
		if i := slices.IndexFunc(old, isUnchanged); i >= 0 {
			end := strings.LastIndexByte(d.source, '}')
			if i+1 < len(old) {
				end = old[i+1].Offset
			}
			fields = append(fields, strings.TrimRight(d.source[m.Offset:end], ", \t\r\n"))
			continue
		}
		value := string(jsondoc.Style{}.Append(nil, m.Value))
		if len(value) > 100 {
			value = string(jsondoc.Style{Indent: cmp.Or(indent, "  ")}.Append(nil, m.Value))
			value = strings.ReplaceAll(value, "\n", newline+indent)
		}
		fields = append(fields, `"`+m.Key+`": `+value)
	}
	return "{" + newline + indent + strings.Join(fields, ","+newline+indent) + newline + "}" + newline
}

func layOut(record *jsondoc.Value) string {
	return string(jsondoc.Style{Indent: "  "}.Append(nil, record)) + "\n"
}
