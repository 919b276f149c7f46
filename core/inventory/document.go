package inventory

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// A document is one file being checked. Its root is absent when it does not parse.
type document struct {
	shape.Checker
	path, source string
	root         shape.At
	isView       bool
	// secrets are the offsets of the keys and values that hold one, and are not waived.
	secrets map[int]bool
	// unplaced are findings that have their line already.
	unplaced []Finding
}

func read(file File) *document {
	d := &document{path: file.Path, isView: strings.HasPrefix(file.Path, "reefs/")}
	var doc *jsondoc.Value
	err := reason.Refuse(reason.TooLarge, "the file is larger than %d MiB", MaxFileBytes>>20)
	if len(file.Content) <= MaxFileBytes {
		d.source, err = text.Decode(file.Content)
		if err == nil {
			doc, err = jsondoc.Parse(d.source)
		}
	}
	if err != nil {
		d.unreadable(reason.Of(sensitive.RedactRefusal(err))[0])
		return d
	}
	d.root = shape.Root(doc)
	if !strings.HasPrefix(file.Path, "resources/") && doc.Get("reef_id") != nil {
		d.isView = true
	}
	if d.isView {
		d.checkView()
	} else {
		d.checkResource()
	}
	d.checkInline()
	return d
}

// unreadable also looks for secrets line by line, so that one run reports them with the fault.
func (d *document) unreadable(why reason.Reason) {
	message, hint, _ := strings.Cut(why.Message, "; ")
	if IsYAML(d.source) {
		message, hint = "this is YAML, and berth reads records and views only as JSON", "convert it to JSON"
	}
	d.unplaced = append(d.unplaced, Finding{
		d.path,
		max(1, why.Line),
		max(1, why.Column),
		"",
		Error,
		why.Code,
		message,
		cmp.Or(hint, "the file must hold one JSON object"),
	})
	locator, at := text.NewLocator(d.source), 0
	for line := range strings.Lines(d.source) {
		for _, m := range sensitive.Scan("", line) {
			if m.Class == sensitive.Secret && len(d.unplaced) < 200 {
				row, column := locator.Locate(at + m.Start)
				d.unplaced = append(d.unplaced, Finding{
					d.path, row, column, "", Error, CodeInlineSecret, "the line holds " + m.What, secretHint,
				})
			}
		}
		at += len(line)
	}
}

// IsYAML reports whether a text is a record or a view in that format, which berth does not read.
func IsYAML(source string) bool {
	return slices.ContainsFunc([]string{"schema_version:", "resource_id:", "reef_id:"}, func(key string) bool {
		return strings.Contains("\n"+source, "\n"+key)
	})
}

func (d *document) idField() shape.At {
	if d.isView {
		return d.root.Key("reef_id")
	}
	return d.root.Key("resource_id")
}

// id falls back to the file's name, so that one broken file does not make every mention of it an error too.
func (d *document) id() string {
	return sensitive.Redact(cmp.Or(d.idField().Str(), strings.TrimSuffix(path.Base(d.path), ".json")))
}

func (d *document) findings() []Finding {
	all := slices.Clone(d.unplaced)
	locator := text.NewLocator(d.source)
	slices.SortStableFunc(d.Faults, func(a, b shape.Fault) int { return a.Offset - b.Offset })
	for _, f := range d.Faults {
		line, column := locator.Locate(f.Offset)
		switch f.Code {
		case reason.MissingField:
			f.Code = CodeSchema
			f.Hint = cmp.Or(f.Hint, missingHint(f.Pointer))
		case reason.InvalidField, reason.UnknownField:
			f.Code = CodeSchema
		}
		all = append(all, Finding{
			d.path,
			line,
			column,
			f.Pointer,
			severityOf(f.Code),
			f.Code,
			f.Message,
			cmp.Or(f.Hint, "correct the value; schemas/ gives each field's form"),
		})
	}
	return all
}

func missingHint(pointer string) string {
	switch key := path.Base(pointer); key {
	case "decision":
		return `add it; if no one knows why this was bought, write "decision": {"status": "gap", "reason": …}`
	case "operational_refs", "credential_handles":
		return `add it; if there is none yet, write "` + key + `": [{"name": …, "gap": …}]`
	case "consumers":
		return `add "consumers": {"potential": […], "actual": […]}; workload_ids does not stand in for it`
	default:
		return `add "` + key + `"`
	}
}
