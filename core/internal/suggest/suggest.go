// Package suggest finds the name that someone meant to type.
package suggest

import (
	"strconv"
	"strings"
)

// longest bounds the quadratic comparison; nobody mistypes a longer name.
const longest = 128

// Nearest returns the known name closest to word, or "" when none is close. The first wins a tie.
func Nearest(word string, known []string) string {
	if len(word) > longest {
		return ""
	}
	typed := []rune(strings.ToLower(word))
	best, bestDistance := "", max(2, len(typed)/3)+1
	for _, name := range known {
		if len(name) > longest {
			continue
		}
		candidate := []rune(strings.ToLower(name))
		d := distance(typed, candidate)
		if len(typed) >= 3 && strings.HasPrefix(string(candidate), string(typed)) {
			d = min(d, 2)
		}
		if d < bestDistance && d < max(len(typed), len(candidate)) {
			best, bestDistance = name, d
		}
	}
	return best
}

// Hint is a clause to end a message with, or "" when no known name is close.
func Hint(word string, known []string) string {
	if name := Nearest(word, known); name != "" {
		return " (did you mean " + strconv.Quote(name) + "?)"
	}
	return ""
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	older := make([]int, len(b)+1)
	previous := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := previous[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(substitution, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
