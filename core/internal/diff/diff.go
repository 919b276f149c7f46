// Package diff shows a change to a small file.
package diff

import (
	"fmt"
	"slices"
	"strings"
)

// Unified is one hunk over the whole file, which patch and git apply accept.
func Unified(path, before, after string) string {
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	var out strings.Builder
	fmt.Fprintf(&out, "--- a/%s\n+++ b/%[1]s\n@@ -1,%d +1,%d @@\n", path, len(a), len(b))
	emit := func(sign, line string) {
		if out.WriteString(sign + line); !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
	for len(a)+len(b) > 0 {
		i, j := nextMatch(a, b)
		for _, line := range a[:i] {
			emit("-", line)
		}
		for _, line := range b[:j] {
			emit("+", line)
		}
		for a, b = a[i:], b[j:]; len(a) > 0 && len(b) > 0 && a[0] == b[0]; a, b = a[1:], b[1:] {
			emit(" ", a[0])
		}
	}
	return out.String()
}

// nextMatch finds the nearest pair of equal lines. It looks only so far, so that its cost is bounded.
func nextMatch(a, b []string) (i, j int) {
	for distance := range min(len(a)+len(b), 64) {
		for i := max(0, distance-len(b)+1); i <= min(distance, len(a)-1); i++ {
			if a[i] == b[distance-i] {
				return i, distance - i
			}
		}
	}
	return len(a), len(b)
}
