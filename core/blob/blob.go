// Package blob carries the content of a file through JSON.
package blob

import (
	"encoding/base64"
	"errors"
	"unicode/utf8"

	"github.com/berth/berth/core/internal/jsondoc"
)

// Bytes is a JSON string when the content is UTF-8, so that requests stay readable,
// and {"base64": "…"} when it is not. Either form is read, and so is any other object or list,
// which stands for its own JSON text.
type Bytes []byte

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	if utf8.Valid(b) {
		return jsondoc.Encode(string(b))
	}
	return []byte(`{"base64":"` + base64.StdEncoding.EncodeToString(b) + `"}`), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	v, err := jsondoc.ParseStored(string(data))
	if err != nil || !v.Given() {
		return err
	}
	return b.UnmarshalTree(v)
}

// UnmarshalTree is UnmarshalJSON for the core's own decoder.
func (b *Bytes) UnmarshalTree(v *jsondoc.Value) (err error) {
	switch {
	case v.Is(jsondoc.String):
		*b = Bytes(v.Text)
	case len(v.Members) == 1 && v.Get("base64").Is(jsondoc.String):
		*b, err = base64.StdEncoding.DecodeString(v.Get("base64").Text)
	case v.Is(jsondoc.Object) || v.Is(jsondoc.Array):
		*b = jsondoc.Style{}.Append(nil, v)
	default:
		err = errors.New(`give a string, a JSON document, or {"base64": "…"}`)
	}
	return err
}
