// Package order is the core's one sort. Each use of package slices' sorts would add its own copy to the WASM module.
package order

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// By sorts in place, and keeps equal elements in their order.
func By[E any](s []E, compare func(a, b E) int) []E {
	if len(s) > 1 {
		unsorted := slices.Clone(s)
		for to, from := range positions(len(s), func(i, j int) int { return compare(unsorted[i], unsorted[j]) }) {
			s[to] = unsorted[from]
		}
	}
	return s
}

func positions(n int, compare func(i, j int) int) []int {
	at := make([]int, n)
	for i := range at {
		at[i] = i
	}
	slices.SortFunc(at, func(i, j int) int { return cmp.Or(compare(i, j), i-j) })
	return at
}

// Strings returns a sorted copy.
func Strings(s []string) []string { return By(slices.Clone(s), strings.Compare) }

// Keys returns a map's keys, sorted.
func Keys[V any](m map[string]V) []string { return By(slices.Collect(maps.Keys(m)), strings.Compare) }
