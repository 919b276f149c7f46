package placement

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/ledger"
)

// some lists the first few names.
func some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func figure(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

func duration(seconds float64) string {
	switch seconds = math.Abs(seconds); {
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%.0f h", seconds/3600)
	}
	return fmt.Sprintf("%.0f days", seconds/86400)
}

func gpus(n int) string {
	if n == 1 {
		return "1 GPU"
	}
	return strconv.Itoa(n) + " GPUs"
}

func describe(a ledger.Allocation) string {
	return a.ID + " (" + strings.Join(slices.DeleteFunc([]string{a.User, a.Pkg}, func(s string) bool { return s == "" }), ", ") + ")"
}

func describeAll(open []ledger.Allocation) string {
	names := make([]string, len(open))
	for i, a := range open[:min(len(open), 8)] {
		names[i] = describe(a)
	}
	return some(names)
}
