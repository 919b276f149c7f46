package testkit

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Includes asserts that decoded JSON has every field of another, with the same value unless its key is excepted.
func Includes(t testing.TB, at string, want, got any, except ...string) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		require.IsType(t, want, got, at)
		for key, value := range want {
			require.Contains(t, got, key, at)
			if !slices.Contains(except, key) {
				Includes(t, at+"/"+key, value, got.(map[string]any)[key], except...)
			}
		}
	case []any:
		require.Len(t, got, len(want), at)
		for i, item := range want {
			Includes(t, fmt.Sprint(at, "/", i), item, got.([]any)[i], except...)
		}
	default:
		assert.Equal(t, want, got, at)
	}
}
