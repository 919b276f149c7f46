package reason

import (
	"math"
	"strings"
	"time"
)

// An Arg is a part of a message that stands for a value, so that no host has to parse a sentence to find it.
type Arg struct {
	Kind string `json:"kind" jsonschema:"time, term or alloc_id"`
	// Text is how the message spells it.
	Text string `json:"text"`
	// Seconds is a time's value, in Unix seconds.
	Seconds float64 `json:"seconds,omitempty"`
}

// String is its text.
func (a Arg) String() string { return a.Text }

// Time is spelt in UTC, since the core does not know its reader's zone.
func Time(seconds float64) Arg {
	seconds = math.Ceil(min(seconds, 1e11))
	return Arg{Kind: "time", Text: time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339), Seconds: seconds}
}

// Term is a word of the API, such as the name of a field.
func Term(name string) Arg { return Arg{Kind: "term", Text: name} }

// AllocID is the id of the allocation that a reason is about.
func AllocID(id string) Arg { return Arg{Kind: "alloc_id", Text: id} }

func termsIn(format string) (terms []Arg) {
	for {
		_, rest, _ := strings.Cut(format, "{")
		name, rest, isClosed := strings.Cut(rest, "}")
		if !isClosed {
			return terms
		}
		if name != "" && !strings.ContainsAny(name, ` "%`) {
			terms = append(terms, Term(name))
		}
		format = rest
	}
}

// unmarked is a format without the braces around its terms.
func unmarked(format string) string {
	for _, term := range termsIn(format) {
		format = strings.Replace(format, "{"+term.Text+"}", term.Text, 1)
	}
	return format
}

func argsAmong(values []any) (args []Arg) {
	for _, value := range values {
		if arg, isArg := value.(Arg); isArg {
			args = append(args, arg)
		}
	}
	return args
}
