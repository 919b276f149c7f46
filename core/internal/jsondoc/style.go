package jsondoc

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Style is a way to lay JSON out. The zero Style is one line, spaced as Python's json.dumps spaces it.
type Style struct {
	// Indent, when set, puts each item on its own line.
	Indent   string
	SortKeys bool
	// ASCII escapes everything else, so that Python reads the file rightly under any locale.
	ASCII bool
}

// Append writes the value, with no final newline.
func (s Style) Append(out []byte, v *Value) []byte {
	return s.value(out, v, 0)
}

func (s Style) value(out []byte, v *Value, depth int) []byte {
	switch {
	case !v.Given():
		return append(out, "null"...)
	case v.Kind == String:
		return s.quote(out, v.Text)
	case v.Kind == Array:
		out = append(out, '[')
		for i, item := range v.Items {
			out = s.value(s.before(out, i, depth+1), item, depth+1)
		}
		return s.close(out, ']', len(v.Items), depth)
	case v.Kind == Object:
		members := v.Members
		if s.SortKeys {
			members = slices.Clone(members)
			slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		}
		out = append(out, '{')
		for i, m := range members {
			out = append(s.quote(s.before(out, i, depth+1), m.Key), ": "...)
			out = s.value(out, m.Value, depth+1)
		}
		return s.close(out, '}', len(members), depth)
	}
	return append(out, v.Text...)
}

func (s Style) before(out []byte, i, depth int) []byte {
	if i > 0 {
		out = append(out, ',')
	}
	if s.Indent != "" {
		out = append(out, '\n')
		for range depth {
			out = append(out, s.Indent...)
		}
	} else if i > 0 {
		out = append(out, ' ')
	}
	return out
}

func (s Style) close(out []byte, closer byte, items, depth int) []byte {
	if items > 0 {
		out = s.before(out, 0, depth)
	}
	return append(out, closer)
}

func (s Style) quote(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r >= '\b' && r <= '\r' && r != '\v':
			out = append(out, '\\', "btn.fr"[r-'\b'])
		case r >= ' ' && r < 0x7F, r >= 0xA0 && !s.ASCII:
			out = utf8.AppendRune(out, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				const hex = "0123456789abcdef"
				out = append(out, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
			}
		}
	}
	return append(out, '"')
}

// MarshalJSON lets a tree stand in a struct that encoding/json writes.
func (v *Value) MarshalJSON() ([]byte, error) {
	return Style{}.Append(nil, v), nil
}

// UnmarshalJSON lets a tree stand in a struct that encoding/json reads.
func (v *Value) UnmarshalJSON(data []byte) error {
	parsed, err := ParseOwn(string(data))
	if err == nil {
		*v = *parsed
	}
	return err
}
