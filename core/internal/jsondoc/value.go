// Package jsondoc reads and writes JSON as a tree that keeps what encoding/json forgets: the order of
// keys, the spelling of numbers, and where each value stood.
package jsondoc

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Kind is the JSON type of a value.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String names the kind for a message, with its article.
func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// Value is one JSON value. The reading methods accept a nil *Value, which stands for an absent one.
type Value struct {
	Kind Kind
	// Text is a string's decoded content, a number as it was spelled, or "true" or "false".
	Text    string
	Items   []*Value
	Members []Member
	// Offset is where the value starts in the parsed text, in bytes.
	Offset int
}

// Member is one key of an object, with its value.
type Member struct {
	Key string
	// Offset is where the key starts.
	Offset int
	Value  *Value
}

// Str makes a string.
func Str(s string) *Value { return &Value{Kind: String, Text: s} }

// Int makes a number.
func Int(n int) *Value { return &Value{Kind: Number, Text: strconv.Itoa(n)} }

// List makes an array.
func List(items ...*Value) *Value { return &Value{Kind: Array, Items: items} }

// Obj makes an object.
func Obj(members ...Member) *Value { return &Value{Kind: Object, Members: members} }

// Is reports whether the value is present and of that kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Given reports whether the value is present and not null.
func (v *Value) Given() bool { return v != nil && v.Kind != Null }

// Get returns the value of a key, or nil.
func (v *Value) Get(key string) *Value {
	for _, m := range v.Fields() {
		if m.Key == key {
			return m.Value
		}
	}
	return nil
}

// Fields returns an object's members, and nil for anything else.
func (v *Value) Fields() []Member {
	if v == nil {
		return nil
	}
	return v.Members
}

// Elements returns an array's items, and nil for anything else.
func (v *Value) Elements() []*Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// Str returns a string's content, and "" for anything else.
func (v *Value) Str() string {
	if !v.Is(String) {
		return ""
	}
	return v.Text
}

// Scalar returns a string's content or a number's spelling, for ids that people write either way.
func (v *Value) Scalar() string {
	if v.Is(Number) {
		return v.Text
	}
	return v.Str()
}

// True reports whether the value is true.
func (v *Value) True() bool { return v.Is(Bool) && v.Text == "true" }

// Float returns a finite number.
func (v *Value) Float() (float64, bool) {
	if !v.Is(Number) {
		return 0, false
	}
	f, err := strconv.ParseFloat(v.Text, 64)
	if err != nil {
		return 0, false
	}
	return f, true
}

// OptionalFloat is Float, with nil for a value that is no number.
func (v *Value) OptionalFloat() *float64 {
	if f, ok := v.Float(); ok {
		return &f
	}
	return nil
}

// Int returns a whole number. As in JSON Schema, 2.0 is one.
func (v *Value) Int() (int, bool) {
	f, ok := v.Float()
	if !ok || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
		return 0, false
	}
	return int(f), true
}

// With returns a copy of the object in which key has the value: in its old place, or else last.
func (v *Value) With(key string, value *Value) *Value {
	members := slices.Clone(v.Fields())
	for i := range members {
		if members[i].Key == key {
			members[i].Value = value
			return Obj(members...)
		}
	}
	return Obj(append(members, Member{Key: key, Value: value})...)
}

// Without returns a copy of the object that lacks the key.
func (v *Value) Without(key string) *Value {
	return Obj(slices.DeleteFunc(slices.Clone(v.Fields()), func(m Member) bool { return m.Key == key })...)
}

// Pointer extends a JSON Pointer by one key.
func Pointer(parent, key string) string {
	return parent + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

// Index extends a JSON Pointer by one position.
func Index(parent string, i int) string {
	return parent + "/" + strconv.Itoa(i)
}

// Find follows a JSON Pointer. It is nil if nothing is there.
func (v *Value) Find(pointer string) *Value {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range strings.Split(pointer, "/")[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(v.Elements()) {
			v = v.Items[i]
		} else {
			v = v.Get(unescape.Replace(step))
		}
	}
	return v
}
