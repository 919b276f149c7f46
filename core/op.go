package core

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// Access is what an operation may do to a store.
type Access uint8

// The kinds of access, from least to most.
const (
	Reads Access = iota
	// Books writes what any user may.
	Books
	// Administers is refused to a restricted caller.
	Administers
)

// Needs is the parts of a World that an operation reads, besides the caller.
type Needs uint8

// The parts of a World.
const (
	// NeedsStore is the registry, the ledger and the queue.
	NeedsStore Needs = 1 << iota
	NeedsSnapshots
	NeedsInventory
	// LikesInventory reads it only for servers that name a resource, and does without if it cannot be read.
	LikesInventory
	// NeedsNoFold lets the world's ledger start empty: the operation asks for a Replay if it wants one.
	NeedsNoFold
	// NeedsApply writes only when its request says "apply".
	NeedsApply
)

// Info describes an operation to the hosts that offer it.
type Info struct {
	Name, Summary   string
	Access          Access
	Needs           Needs
	Request, Result reflect.Type
}

// ReadsInventory reports whether the inventory could matter, given the registry.
func (i Info) ReadsInventory(servers []byte) bool {
	if i.Needs&LikesInventory == 0 {
		return i.Needs&NeedsInventory != 0
	}
	registry := text.Repair(servers)
	return strings.Contains(registry, "resource_id") || hasEscapedLetter(registry)
}

// hasEscapedLetter reports whether JSON spells a lower-case letter or an underscore as an escape.
func hasEscapedLetter(s string) bool {
	return strings.Contains(s, `\u005`) || strings.Contains(s, `\u006`) || strings.Contains(s, `\u007`)
}

// Op is one operation. Each is declared once, and every host is a view of them.
type Op[Request, Result any] struct {
	Info
	decide func(*scope, Request) (Result, error)
}

func declare[Request, Result any](name, summary string, access Access, needs Needs, decide func(*scope, Request) (Result, error)) Op[Request, Result] {
	return Op[Request, Result]{Info{name, summary, access, needs, reflect.TypeFor[Request](), reflect.TypeFor[Result]()}, decide}
}

// Decide runs the operation natively. The only error is a reason.Refusal.
func (op Op[Request, Result]) Decide(w World, req Request) (d Decision[Result], err error) {
	s, err := enter(op.Info, w)
	if err == nil {
		d.Result, err = op.decide(s, req)
	}
	if err == nil {
		d.Effects, err = s.effects()
	}
	if err != nil {
		return Decision[Result]{}, err
	}
	return d, nil
}

// Writes reports whether a request could write, and so needs the store's lock.
func (op Op[Request, Result]) Writes(req Request) bool {
	if op.Needs&NeedsApply == 0 {
		return op.Access != Reads
	}
	data, _ := encode(req)
	doc, _ := jsondoc.ParseOwn(string(data))
	return doc.Get("apply").True()
}

// Read gives a request its type. It is strict: an unknown key, or one in the wrong case, is refused.
func Read[Request any](doc JSON) (req Request, err error) {
	err = sensitive.RedactRefusal(jsondoc.Decode(doc, &req))
	return req, err
}

// JSON is a parsed JSON value.
type JSON = *jsondoc.Value

// Untyped is an operation whose request and result are JSON.
type Untyped = Op[JSON, json.RawMessage]

// Untyped is the operation for hosts that only pass JSON on.
func (op Op[Request, Result]) Untyped() Untyped {
	return Untyped{op.Info, func(s *scope, doc JSON) (json.RawMessage, error) {
		req, err := Read[Request](doc)
		if err != nil {
			return nil, err
		}
		result, err := op.decide(s, req)
		if err != nil || s.replay != nil {
			return nil, err
		}
		return encode(result)
	}}
}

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
	data, err := encode(result)
	if err != nil {
		return nil, err
	}
	doc, err := jsondoc.ParseOwn(string(data))
	return append(jsondoc.Style{Indent: "  ", SortKeys: true}.Append(nil, doc), '\n'), err
}

// Redact replaces each secret in a text, for hosts that quote what a user gave them.
func Redact(s string) string { return sensitive.Redact(s) }

// StorableUser is a user's name as a store keeps it: the name itself, or its digest if it holds a secret.
func StorableUser(name string) string { return sensitive.DigestIfSure(name) }

// Tree is the JSON of a typed request, or of a part of one. Its numbers must be finite.
func Tree[T any](value T) JSON { return jsondoc.From(value) }
