package core

import (
	"bytes"
	"io"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// Read gives a request its type. It is strict: an unknown key, or one in the wrong case, is refused.
func Read[Request any](doc JSON) (req Request, err error) {
	err = sensitive.RedactRefusal(jsondoc.Decode(doc, &req))
	return req, err
}

// JSON is a parsed JSON value.
type JSON = *jsondoc.Value

func encode[T any](value T) ([]byte, error) {
	data, err := jsondoc.Encode(value)
	if err != nil {
		return nil, reason.Refuse(reason.InvalidField, "%s", err)
	}
	return data, nil
}

// ParseJSON reads a request as people write it: duplicate keys and bad UTF-8 are refused, with line and column.
func ParseJSON(data []byte) (JSON, error) {
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	doc, err := jsondoc.Parse(source)
	return doc, sensitive.RedactRefusal(err)
}

// Indent writes a result as the Python tool printed its own: indented by 2, with keys sorted.
func Indent[Result any](result Result) ([]byte, error) {
	var out bytes.Buffer
	err := IndentTo(&out, result)
	return out.Bytes(), err
}

// IndentTo is Indent for a result that may be large. Its error is a refusal, or that of the writer.
func IndentTo[Result any](w io.Writer, result Result) error {
	data, err := encode(result)
	if err != nil {
		return err
	}
	return jsondoc.Style{Indent: "  ", SortKeys: true}.Restyle(w, data)
}

// Redact replaces each secret in a text, for hosts that quote what a user gave them.
func Redact(s string) string { return sensitive.Redact(s) }

// StorableUser is a user's name as a store keeps it: the name itself, or its digest if it holds a secret.
func StorableUser(name string) string { return sensitive.DigestIfSure(name) }

// Tree is the JSON of a typed request, or of a part of one. Its numbers must be finite.
func Tree[T any](value T) JSON { return jsondoc.From(value) }
