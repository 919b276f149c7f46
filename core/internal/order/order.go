// Package order is the core's one sort. Each use of package slices' sorts would add its own copy to the WASM module.
package order

import (
	"maps"
	"slices"
	"sort"
	"strings"
)

// By sorts in place, and keeps equal elements in their order.
func By[E any](s []E, compare func(a, b E) int) []E {
	sort.SliceStable(s, func(i, j int) bool { return compare(s[i], s[j]) < 0 })
	return s
}

// Strings returns a sorted copy.
func Strings(s []string) []string { return By(slices.Clone(s), strings.Compare) }

// Keys returns a map's keys, sorted.
func Keys[V any](m map[string]V) []string { return By(slices.Collect(maps.Keys(m)), strings.Compare) }
