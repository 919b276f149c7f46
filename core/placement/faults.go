package placement

import (
	"strings"

	"github.com/berth/berth/core/reason"
)

// faults gathers everything that is wrong with a request.
type faults []reason.Reason

func (f *faults) add(code reason.Code, field, format string, args ...any) {
	if len(*f) < 50 {
		*f = append(*f, reason.New(code, format, args...).At("/"+field))
	}
}

// maxText is the length of the longest name or reason in a request, which keeps an entry far below ledger.MaxLine.
const maxText = 8192

func (f *faults) text(field, value string) {
	if len(value) > maxText {
		f.add(reason.TooLarge, field, "%s is longer than %d bytes; shorten it", field, maxText)
	}
}

func (f *faults) required(field, value string) {
	if f.text(field, value); strings.TrimSpace(value) == "" {
		f.add(reason.MissingField, field, "%s is required", field)
	}
}

func (f *faults) amount(field string, value float64) {
	if !(value >= 0 && value < 1e11) {
		f.add(reason.InvalidField, field, "%s must be a number from 0 to 1e11", field)
	}
}
