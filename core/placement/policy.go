package placement

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/blob"
)

// PolicyRequest replaces the policy.
type PolicyRequest struct {
	Policy blob.Bytes `json:"policy" jsonschema:"An object with any of order, backfill, max_for, limits and first, or the text of a file that holds one"`
}

// The orders in which waiters can be served.
const (
	Arrival  = "arrival"
	Fair     = "fair"
	Shortest = "shortest"
)

// Policy is how a store's GPUs are shared.
type Policy struct {
	Order    string       `json:"order" jsonschema:"arrival, fair or shortest"`
	Backfill bool         `json:"backfill" jsonschema:"Whether others may use what the first waiter does not need"`
	MaxFor   string       `json:"max_for,omitempty" jsonschema:"The longest that an allocation may be booked for, such as 72h"`
	Limits   []Limit      `json:"limits,omitempty"`
	First    []Precedence `json:"first,omitempty"`
}

// Precedence has a user's waiters served before all others for a time, as before a deadline.
type Precedence struct {
	User  string `json:"user"`
	Until string `json:"until" jsonschema:"The last day, in UTC, or a time in RFC 3339"`
}

// Limit bounds the GPUs that one user, or one package, holds at once.
// The name * is for each that has no limit of its own.
type Limit struct {
	User string `json:"user,omitempty"`
	Pkg  string `json:"pkg,omitempty"`
	GPUs *int   `json:"gpus" ts:"number"`
}

// ParseDuration reads 90s, 6h, 1h30m or 2d, as seconds.
func ParseDuration(s string) (float64, error) {
	days, rest, hasDays := strings.Cut(s, "d")
	if !hasDays {
		days, rest = "0", s
	}
	d, badRest := time.ParseDuration(cmp.Or(rest, "0"))
	n, badDays := strconv.ParseFloat(days, 64)
	seconds := float64(n*86400) + d.Seconds()
	isInRange := seconds >= 0 && seconds <= 9e9
	if badRest != nil || badDays != nil || s == "" || !isInRange {
		return 0, errors.New("not a duration")
	}
	return seconds, nil
}
