// Package shape checks documents that people write, and reports each fault at its place.
// An absent value passes every check but Require. No message quotes a value, since that could be a secret.
package shape

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/reason"
)

// At is a value, which may be absent, and where it stands.
type At struct {
	*jsondoc.Value
	parent *At
	key    string
	index  int
	// offset is that of the key, or of the nearest thing that is there.
	offset int
}

// Root is the top of a document.
func Root(v *jsondoc.Value) At { return At{Value: v, offset: v.Offset} }

// Place is a position that is known by its pointer.
func Place(pointer string, offset int) At { return At{key: pointer, offset: offset} }

// Key goes down into an object.
func (a At) Key(key string) At {
	for _, m := range a.Fields() {
		if m.Key == key {
			return At{m.Value, &a, key, -1, m.Offset}
		}
	}
	return At{nil, &a, key, -1, a.offset}
}

// Each goes down into an array.
func (a At) Each() []At {
	items := make([]At, len(a.Elements()))
	for i, item := range a.Elements() {
		items[i] = At{item, &a, "", i, item.Offset}
	}
	return items
}

// OrAbsent treats null as absent.
func (a At) OrAbsent() At {
	if !a.Given() {
		a.Value = nil
	}
	return a
}

// Pointer is the JSON Pointer, with any secret in its keys redacted.
func (a At) Pointer() string {
	switch {
	case a.parent == nil:
		return a.key
	case a.index >= 0:
		return jsondoc.Index(a.parent.Pointer(), a.index)
	}
	return jsondoc.Pointer(a.parent.Pointer(), sensitive.Redact(a.key[:min(len(a.key), 256)]))
}

// Fault is one thing wrong. Its message starts with the field's name.
type Fault struct {
	reason.Reason
	Offset int
	Hint   string
}

// maxFaults keeps a report readable, and its cost in step with the document's size.
const maxFaults = 200

// Checker gathers the faults of one document.
type Checker struct{ Faults []Fault }

// Fault records one, and returns it so that the caller can add a hint.
func (c *Checker) Fault(at At, code reason.Code, format string, args ...any) *Fault {
	if len(c.Faults) >= maxFaults {
		return &Fault{}
	}
	pointer := at.Pointer()
	name := strings.TrimPrefix(pointer, "/")
	if name == "" {
		name = "the document"
	}
	message := strings.ToValidUTF8(name, "") + " " + fmt.Sprintf(format, args...)
	c.Faults = append(c.Faults, Fault{
		Reason: reason.Reason{Code: code, Message: message, Pointer: pointer}, Offset: at.offset,
	})
	return &c.Faults[len(c.Faults)-1]
}

// Is reports whether the value is there and of the kind.
func (c *Checker) Is(at At, kind jsondoc.Kind) bool {
	if at.Value != nil && at.Kind != kind {
		c.Fault(at, reason.InvalidField, "must be %s, not %s", kind, at.Kind)
	}
	return at.Is(kind)
}

// Object wants an object with no keys but the known ones.
func (c *Checker) Object(at At, known ...string) bool {
	for _, m := range at.Fields() {
		if slices.Contains(known, m.Key) || len(c.Faults) >= maxFaults {
			continue
		}
		here := At{m.Value, &at, m.Key, -1, m.Offset}
		nearest := suggest.Nearest(m.Key, known)
		switch {
		case nearest == "":
			c.Fault(here, reason.UnknownField, "is not a known field").
				Hint = "the fields here are " + strings.Join(known, ", ")
		case strings.EqualFold(nearest, m.Key) && at.Get(nearest) != nil:
			c.Fault(here, reason.UnknownField, "repeats %q in another letter case", nearest).
				Hint = fmt.Sprintf("keep only %q", nearest)
		default:
			c.Fault(here, reason.UnknownField, "is not a known field (did you mean %q?)", nearest).
				Hint = fmt.Sprintf("rename it to %q", nearest)
		}
	}
	return c.Is(at, jsondoc.Object)
}

// Require wants each key to be there.
func (c *Checker) Require(at At, keys ...string) {
	for _, key := range keys {
		if at.Get(key) == nil {
			c.Fault(at.Key(key), reason.MissingField, "is required")
		}
	}
}

// List wants an array, and returns its items.
func (c *Checker) List(at At) []At {
	c.Is(at, jsondoc.Array)
	return at.Each()
}

// Members wants an object, and returns its values.
func (c *Checker) Members(at At) (values []At) {
	c.Is(at, jsondoc.Object)
	for _, m := range at.Fields() {
		values = append(values, At{m.Value, &at, m.Key, -1, m.Offset})
	}
	return values
}

// Text wants a string that is not blank.
func (c *Checker) Text(at At) bool {
	if !c.Is(at, jsondoc.String) {
		return false
	}
	blank := strings.Trim(at.Text, " \t\r\n") == ""
	if blank {
		c.Fault(at, reason.InvalidField, "must not be blank")
	}
	return !blank
}

// NameCharacters are those of a name.
const NameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

// IsName reports whether s is safe as the name of a file.
func IsName(s string) bool {
	return s != "" && len(s) <= 200 && strings.Trim(s, NameCharacters) == "" && !strings.ContainsAny(s[:1], "._-")
}

// Name wants a string for which IsName holds.
func (c *Checker) Name(at At) bool {
	if c.Is(at, jsondoc.String) && !IsName(at.Text) {
		c.Fault(at, reason.InvalidField, "must start with a letter or digit, and go on with at most 199 letters, "+
			"digits, dots, underscores and hyphens")
	}
	return IsName(at.Str())
}

// OneOf wants one of the words, and returns it.
func (c *Checker) OneOf(at At, words ...string) string {
	if slices.Contains(words, at.Str()) {
		return at.Text
	}
	if at.Value != nil {
		c.Fault(at, reason.InvalidField, "must be one of %s%s", strings.Join(words, ", "),
			suggest.Hint(at.Scalar(), words))
	}
	return ""
}

// Whole wants a whole number within bounds, and returns it, or 0.
func (c *Checker) Whole(at At, least, most int) int {
	n, ok := at.Int()
	if ok && n >= least && n <= most {
		return n
	}
	if at.Value != nil {
		c.Fault(at, reason.InvalidField, "must be a whole number from %d to %d", least, most)
	}
	return 0
}

// Positive wants a number above zero.
func (c *Checker) Positive(at At) {
	if f, _ := at.Float(); at.Value != nil && f <= 0 {
		c.Fault(at, reason.InvalidField, "must be a number above 0")
	}
}

// Date wants a day of the calendar, and returns its start in UTC.
func (c *Checker) Date(at At) (time.Time, bool) {
	day, err := time.Parse(time.DateOnly, at.Str())
	if at.Value != nil && err != nil {
		c.Fault(at, reason.InvalidField, "must be a date").Hint = "write it as YYYY-MM-DD, such as 2026-09-01"
	}
	return day, err == nil
}

// IsGPUID reports whether a text could be an index or a UUID.
func IsGPUID(id string) bool {
	return id != "" && len(id) <= 128 && strings.Trim(id, NameCharacters+":/") == ""
}

// IsHex reports whether a text is so many hex digits, in lower case.
func IsHex(s string, digits int) bool {
	return len(s) == digits && strings.Trim(s, "0123456789abcdef") == ""
}
