// Package sorting keeps the WASM module small. Package slices compiles its sort anew for each type of struct,
// at 5 KB gzipped apiece, and package sort has one for all.
package sorting

import "sort"

// Stable is slices.SortStableFunc, for a list of structs that is short, or not sorted often.
func Stable[T any](list []T, compare func(a, b T) int) {
	sort.SliceStable(list, func(i, j int) bool { return compare(list[i], list[j]) < 0 })
}
