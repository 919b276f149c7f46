package sensitive

import "github.com/berth/berth/core/internal/jsondoc"

// Found is a match, and where in a tree it stands.
type Found struct {
	Match
	// Pointer is the JSON Pointer of the value, with any secret in its keys redacted.
	Pointer string
	// Offset is where the key or the value starts in the parsed text.
	Offset int
	// InKey tells that the match is in the key, not in its value.
	InKey bool
	// Field is the nearest key, redacted.
	Field string
}

// Walk scans every key and string of a tree, in the order of the document.
func Walk(v *jsondoc.Value, visit func(Found)) { walk(v, "", "", visit) }

func walk(v *jsondoc.Value, pointer, field string, visit func(Found)) {
	for _, m := range Scan(field, v.Str()) {
		visit(Found{m, pointer, v.Offset, false, Redact(field)})
	}
	for i, item := range v.Elements() {
		walk(item, jsondoc.Index(pointer, i), field, visit)
	}
	for _, member := range v.Fields() {
		at := jsondoc.Pointer(pointer, Redact(member.Key))
		for _, m := range Scan("", member.Key) {
			visit(Found{m, at, member.Offset, true, Redact(member.Key)})
		}
		walk(member.Value, at, member.Key, visit)
	}
}
