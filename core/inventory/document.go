package inventory

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/sorting"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// A document is one file being checked. Its root is absent when it does not parse.
type document struct {
	shape.Checker
	path, source string
	root         shape.At
	isView       bool
	hasSecret    bool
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

const secretHint = `treat it as leaked and rotate it; keep the new one in OpenBao, and add {"name": …, ` +
	`"ref": "secret:<scope>/<path>"} to credential_handles`

func (d *document) checkInline() {
	waivers, used := d.root.Key("waivers").Each(), map[string]bool{}
	waived := map[string]bool{}
	for _, w := range waivers {
		waived[w.Get("pointer").Str()] = true
	}
	sensitive.Walk(d.root.Value, func(f sensitive.Found) {
		at := shape.Place(f.Pointer, f.Offset)
		switch {
		case f.Class == sensitive.Secret:
			d.hasSecret = true
			d.Fault(at, CodeInlineSecret, "holds %s", f.What).Hint = secretHint
		case waived[f.Pointer]:
			used[f.Pointer] = true
		default:
			d.Fault(at, CodeInlineEndpoint, "holds %s", f.What).
				Hint = `move it to the reef that operates this, and write "reef:<reef>/` + d.id() +
				`.yaml#endpoint" in operational_refs; if it is no endpoint, add "waivers": [{"pointer": "` +
				f.Pointer + `", "reason": …}]`
		}
	})
	for _, w := range waivers {
		if pointer := w.Get("pointer").Str(); pointer != "" && !used[pointer] {
			d.Fault(w, CodeUnusedWaiver, "waives no endpoint").
				Hint = "remove it, or correct its pointer; a secret cannot be waived"
		}
	}
}

func (d *document) checkWaivers() {
	for _, w := range d.List(d.root.Key("waivers")) {
		if d.Object(w, "pointer", "reason") {
			d.Require(w, "pointer", "reason")
			d.Text(w.Key("pointer"))
			d.Text(w.Key("reason"))
		}
	}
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
	sorting.Stable(d.Faults, func(a, b shape.Fault) int { return a.Offset - b.Offset })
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

// redacted is the tree without its secrets, for the commands that show a record.
func (d *document) redacted() *jsondoc.Value {
	if !d.hasSecret {
		return d.root.Value
	}
	secret := map[int]bool{}
	sensitive.Walk(d.root.Value, func(f sensitive.Found) {
		secret[f.Offset] = secret[f.Offset] || f.Class == sensitive.Secret
	})
	var redact func(v *jsondoc.Value) *jsondoc.Value
	redact = func(v *jsondoc.Value) *jsondoc.Value {
		if secret[v.Offset] {
			return jsondoc.Str("[redacted]")
		}
		clean := &jsondoc.Value{Kind: v.Kind, Text: v.Text}
		for _, item := range v.Items {
			clean.Items = append(clean.Items, redact(item))
		}
		for _, m := range v.Members {
			clean.Members = append(clean.Members, jsondoc.Member{Key: sensitive.Redact(m.Key), Value: redact(m.Value)})
		}
		return clean
	}
	return redact(d.root.Value)
}
