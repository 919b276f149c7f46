package jsondoc

import (
	"bytes"
	"io"
	"slices"
)

// Restyle lays out what Encode has written, as Append would lay out its tree. It builds none, since the tree of a
// large report would take ten times the memory of its text. It ends the last line, and each write is of whole values.
func (s Style) Restyle(w io.Writer, encoded []byte) error {
	r := restyler{Style: s, w: w}
	r.value(encoded, 0)
	r.out = append(r.out, '\n')
	r.flush()
	return r.err
}

func (r *restyler) flush() {
	if r.err == nil {
		_, r.err = r.w.Write(r.out)
	}
	r.out = r.out[:0]
}

type restyler struct {
	Style
	w   io.Writer
	out []byte
	err error
	// members are those of the objects that are being written, outermost first.
	members []encodedMember
}

// An encodedMember is a member's key and value as they were written, and the name that the key spells.
type encodedMember struct{ key, value, name []byte }

// value writes the value that a text starts with, and returns what follows it.
func (r *restyler) value(text []byte, depth int) (rest []byte) {
	switch text[0] {
	case '[':
		return r.array(text[1:], depth)
	case '{':
		return r.object(text[1:], depth)
	}
	scalar, rest := cutValue(text)
	if scalar[0] == '"' && !isPlain(scalar) {
		r.out = r.quote(r.out, unquoted(scalar))
	} else {
		r.out = append(r.out, scalar...)
	}
	return rest
}

func (r *restyler) array(text []byte, depth int) (rest []byte) {
	r.out = append(r.out, '[')
	n := 0
	for ; text[0] != ']'; n++ {
		r.out = r.before(r.out, n, depth+1)
		text = skipComma(r.value(text, depth+1))
		if len(r.out) > 64<<10 {
			r.flush()
		}
	}
	r.out = r.close(r.out, ']', n, depth)
	return text[1:]
}

func (r *restyler) object(text []byte, depth int) (rest []byte) {
	first := len(r.members)
	for text[0] != '}' {
		var m encodedMember
		m.key, text = cutValue(text)
		m.value, text = cutValue(text[len(":"):])
		m.name = m.key[1 : len(m.key)-1]
		if !isPlain(m.key) {
			m.name = []byte(unquoted(m.key))
		}
		r.members, text = append(r.members, m), skipComma(text)
	}
	own := r.members[first:]
	if r.SortKeys {
		slices.SortStableFunc(own, func(a, b encodedMember) int { return bytes.Compare(a.name, b.name) })
	}
	r.out = append(r.out, '{')
	for i, m := range own {
		r.out = r.before(r.out, i, depth+1)
		r.value(m.key, depth+1)
		r.out = append(r.out, ": "...)
		r.value(m.value, depth+1)
	}
	r.out, r.members = r.close(r.out, '}', len(own), depth), r.members[:first]
	return text[1:]
}

func skipComma(text []byte) []byte {
	if text[0] == ',' {
		return text[1:]
	}
	return text
}

// cutValue parts the value or the key that a text starts with from what follows it.
func cutValue(text []byte) (value, rest []byte) {
	open := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			open++
		case ']', '}':
			if open == 0 {
				return text[:i], text[i:]
			}
			open--
		case ',', ':':
			if open == 0 {
				return text[:i], text[i:]
			}
		}
	}
	return text, nil
}

// isPlain reports whether every style writes a string as it stands.
func isPlain(quoted []byte) bool {
	return !slices.ContainsFunc(quoted, func(c byte) bool { return c == '\\' || c >= 0x7F })
}

func unquoted(quoted []byte) string {
	v, _ := ParseOwn(string(quoted))
	return v.Str()
}
