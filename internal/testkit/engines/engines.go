// Package engines runs the conformance suite for tests.
package engines

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/conformance"
	"github.com/berth/berth/core"
)

// Func is a function as an engine.
type Func func(call []byte) ([]byte, error)

// Call implements core.Engine.
func (f Func) Call(_ context.Context, call []byte) ([]byte, error) { return f(call) }

// Conform holds an engine to the conformance suite.
func Conform(t testing.TB, engine core.Engine) {
	t.Helper()
	cases, err := conformance.Cases()
	require.NoError(t, err)
	report := conformance.Run(context.Background(), engine, cases)
	require.Empty(t, report.Failures)
	require.True(t, report.OK)
}

// Calls is every call of the conformance suite, but for its folds of small chunks.
func Calls(t testing.TB) (calls [][]byte) {
	t.Helper()
	cases, err := conformance.Cases()
	require.NoError(t, err)
	for i := range cases {
		cases[i].Chunks = nil
	}
	conformance.Run(context.Background(), Func(func(call []byte) ([]byte, error) {
		calls = append(calls, slices.Clone(call))
		return core.Call(call), nil
	}), cases)
	return calls
}
