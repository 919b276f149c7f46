// Package phrase words the figures and lists that many messages share.
package phrase

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/berth/berth/core/ledger"
)

// listed is how many items a list spells out.
const listed = 8

// Some lists the first few names, and counts the rest.
func Some(names []string) string { return list(names[:min(len(names), listed)], len(names)) }

func list(first []string, total int) string {
	if total > len(first) {
		return fmt.Sprintf("%s and %d more", strings.Join(first, ", "), total-len(first))
	}
	return strings.Join(first, ", ")
}

// Number has no exponent, and no more digits than it needs.
func Number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// Duration is rounded to the unit that suits it.
func Duration(seconds float64) string {
	seconds = math.Abs(seconds)
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%.0f h", seconds/3600)
	}
	return fmt.Sprintf("%.0f days", seconds/86400)
}

// GPUs is "1 GPU" or "2 GPUs".
func GPUs(n int) string {
	if n == 1 {
		return "1 GPU"
	}
	return strconv.Itoa(n) + " GPUs"
}

// Allocation is its id, with its user and package.
func Allocation(a *ledger.Allocation) string {
	if a.User == "" || a.Pkg == "" {
		return a.ID + " (" + a.User + a.Pkg + ")"
	}
	return a.ID + " (" + a.User + ", " + a.Pkg + ")"
}

// Allocations is Some for allocations.
func Allocations(all []*ledger.Allocation) string {
	var first []string
	for _, a := range all[:min(len(all), listed)] {
		first = append(first, Allocation(a))
	}
	return list(first, len(all))
}
