// Package field checks the fields of a request, and gathers everything that is wrong with them.
package field

import (
	"math"
	"slices"
	"strings"

	"github.com/berth/berth/core/reason"
)

// MaxText is the length in bytes of the longest name or reason in a request.
const MaxText = 8192

const maxFaults = 50

// Faults are what is wrong with a request. They are nil for one that is in order.
type Faults []reason.Reason

// Add records a fault, and returns it so that the caller can give it a hint.
func (f *Faults) Add(code reason.Code, field, format string, args ...any) *reason.Reason {
	if len(*f) >= maxFaults {
		return &reason.Reason{}
	}
	fault := reason.New(code, format, args...).At("/" + field)
	if term := reason.Term(field); strings.HasPrefix(fault.Message, field+" ") && !slices.Contains(fault.Args, term) {
		fault.Args = slices.Insert(fault.Args, 0, term)
	}
	*f = append(*f, fault)
	return &(*f)[len(*f)-1]
}

// Include records the reasons of a refusal, if the error is one.
func (f *Faults) Include(err error) { *f = append(*f, reason.Of(err)...) }

// Err is a refusal with all the faults, or nil.
func (f *Faults) Err() error { return reason.Err(*f) }

// Text wants a text within the limit.
func (f *Faults) Text(field, value string) {
	if len(value) > MaxText {
		f.Add(reason.TooLarge, field, "%s is longer than %d bytes", field, MaxText).Hint = "shorten it"
	}
}

// Required wants a text that is not blank.
func (f *Faults) Required(field, value string) {
	f.Text(field, value)
	if strings.TrimSpace(value) == "" {
		f.Add(reason.MissingField, field, "%s is required", field)
	}
}

// Amount wants a number that is not negative, absurd or NaN.
func (f *Faults) Amount(field string, value float64) {
	const absurd = 1e11
	switch {
	case value >= absurd:
		f.Add(reason.InvalidField, field, "%s must be far smaller", field)
	case value < 0 || math.IsNaN(value):
		f.Add(reason.InvalidField, field, "%s must be a number, and not below 0", field)
	}
}

// AmountOr is Amount for a field that has a default. It returns the value to use.
func (f *Faults) AmountOr(field string, given *float64, otherwise float64) float64 {
	if given == nil {
		return otherwise
	}
	f.Amount(field, *given)
	return *given
}
