package sensitive

import (
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/reason"
)

// Found is a match, and where in a tree it stands.
type Found struct {
	Match
	// Pointer is the JSON Pointer of the value, with any secret in its keys redacted.
	Pointer string
	// Offset is where the key or the value starts in the parsed text.
	Offset int
	// Text is all of that key or value. It is for a digest, and never to be shown.
	Text string
}

// Walk scans every key and string of a tree, in the order of the document.
func Walk(v *jsondoc.Value, visit func(Found)) {
	w := walker{visit: visit}
	w.walk(v, "", "")
}

type walker struct {
	visit func(Found)
	path  []step
}

// A step is a key, or a position when the key is empty and the index is not negative.
type step struct {
	key   string
	index int
}

func (w *walker) walk(v *jsondoc.Value, parent, key string) {
	isPIN := v.Is(jsondoc.Number) && nameOf(key) == namesPassword
	if v.Is(jsondoc.String) || isPIN {
		w.scan(parent+"/"+key, v.Text, v.Offset)
	}
	for i, item := range v.Elements() {
		w.path = append(w.path, step{index: i})
		w.walk(item, parent, key)
		w.path = w.path[:len(w.path)-1]
	}
	for _, member := range v.Fields() {
		w.path = append(w.path, step{member.Key, -1})
		w.scan("", member.Key, member.Offset)
		w.walk(member.Value, tail(key), tail(member.Key))
		w.path = w.path[:len(w.path)-1]
	}
}

// tail keeps a huge key from being read again for every value below it.
func tail(key string) string { return key[max(0, len(key)-64):] }

func (w *walker) scan(field, text string, offset int) {
	matches := Scan(field, text)
	if len(matches) == 0 {
		return
	}
	pointer := ""
	for _, s := range w.path {
		if s.index >= 0 {
			pointer = jsondoc.Index(pointer, s.index)
		} else {
			pointer = jsondoc.Pointer(pointer, Redact(s.key[:min(len(s.key), 256)]))
		}
	}
	for _, m := range matches {
		w.visit(Found{m, pointer, offset, text})
	}
}

// RedactRefusal redacts the reasons of a refusal that quotes its input.
func RedactRefusal(err error) error {
	reasons := slices.Clone(reason.Of(err))
	for i, r := range reasons {
		reasons[i].Message, reasons[i].Pointer = Redact(r.Message), Redact(r.Pointer)
		reasons[i].Hint = Redact(r.Hint)
	}
	return reason.Err(reasons)
}
