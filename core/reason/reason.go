// Package reason is how the core says no, and how it warns.
package reason

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Code names a kind of reason. Programs match it, so a code is never renamed or reused.
// Each package declares its own as constants of this type, and the conformance suite has a case for each.
type Code string

// Codes that any operation can give.
const (
	Syntax       Code = "syntax"
	DuplicateKey Code = "duplicate_key"
	Encoding     Code = "encoding"
	TooLarge     Code = "too_large"
	UnknownField Code = "unknown_field"
	MissingField Code = "missing_field"
	InvalidField Code = "invalid_field"
	Forbidden    Code = "forbidden"
)

// Reason is one cause of a refusal, a warning or a ranking.
type Reason struct {
	Code Code `json:"code"`
	// Message tells a person what is wrong, in words that make sense in any host. Its wording may change.
	Message string `json:"message"`
	// Args are the parts of the message that a host may put in its reader's own words.
	Args []Arg `json:"args,omitempty"`
	// Hint says what to do about it. Only a hint names flags and commands.
	Hint string `json:"hint,omitempty"`
	// Pointer is the JSON Pointer of the value at fault, within the request or the document that it carries.
	Pointer string `json:"pointer,omitempty"`
	// Line and Column count from 1; Column counts Unicode code points.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// ExpectedStart is set where GPUs are refused that should be free at that time, in Unix seconds.
	ExpectedStart float64 `json:"expected_start,omitempty"`
}

// New formats a reason. A term of the API is marked by braces, as in "{gpu_ids} names %d".
// Those terms, and the arguments that are of the type Arg, become its Args.
func New(code Code, format string, args ...any) Reason {
	return Reason{Code: code}.Continued(format, args...)
}

// Continued returns the reason with more at the end of its message, formatted as by New.
func (r Reason) Continued(format string, args ...any) Reason {
	r.Message += fmt.Sprintf(unmarked(format), args...)
	r.Args = slices.Concat(r.Args, termsIn(format), argsAmong(args))
	return r
}

// At returns the reason with its pointer set.
func (r Reason) At(pointer string) Reason {
	r.Pointer = pointer
	return r
}

// WithHint returns the reason with its hint set.
func (r Reason) WithHint(hint string) Reason {
	r.Hint = hint
	return r
}

// Refusal is a refusal with this one reason.
func (r Reason) Refusal() error { return Refusal{r} }

// String is the position, the message and the hint, as far as there are any.
func (r Reason) String() string {
	text := r.Message
	if r.Hint != "" {
		text += "; " + r.Hint
	}
	switch {
	case r.Column > 0:
		return fmt.Sprintf("line %d, column %d: %s", r.Line, r.Column, text)
	case r.Line > 0:
		return fmt.Sprintf("line %d: %s", r.Line, text)
	}
	return text
}

// Refusal is every reason why a request was turned down. It is the only error that the core returns,
// and it always means that nothing is to be written.
type Refusal []Reason

func (r Refusal) Error() string {
	return strings.Join(Sentences(r), "; ")
}

// Has reports whether any reason has the code.
func (r Refusal) Has(code Code) bool {
	for _, one := range r {
		if one.Code == code {
			return true
		}
	}
	return false
}

// Refuse is a refusal with one reason.
func Refuse(code Code, format string, args ...any) error {
	return Refusal{New(code, format, args...)}
}

// Err is a refusal with the reasons, or nil when there are none.
func Err(reasons []Reason) error {
	if len(reasons) == 0 {
		return nil
	}
	return Refusal(reasons)
}

// Of returns the reasons of a refusal, and nil for any other error.
func Of(err error) Refusal {
	refusal, _ := errors.AsType[Refusal](err)
	return refusal
}

// Sentences returns each reason as text. It is never nil, so it encodes as a list.
func Sentences(reasons []Reason) []string {
	out := make([]string, len(reasons))
	for i, r := range reasons {
		out[i] = r.String()
	}
	return out
}

// Codes returns each reason's code. It is never nil, so it encodes as a list.
func Codes(reasons []Reason) []Code {
	out := make([]Code, len(reasons))
	for i, r := range reasons {
		out[i] = r.Code
	}
	return out
}
