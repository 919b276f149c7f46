package engines

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
)

// Decision is a call of the conformance suite, in the types that a Go host has.
type Decision struct {
	Version int        `json:"version"`
	Op      string     `json:"op"`
	World   core.World `json:"world"`
	Request core.JSON  `json:"request"`
}

// Decisions are the Calls that reach an operation.
func Decisions(t testing.TB) (all []Decision) {
	t.Helper()
	for _, call := range Calls(t) {
		doc, err := core.ParseJSON(call)
		if err != nil {
			continue
		}
		d, err := core.Read[Decision](doc)
		if err == nil && slices.ContainsFunc(core.Operations(), d.names) {
			all = append(all, d)
		}
	}
	require.NotEmpty(t, all)
	return all
}

func (d Decision) names(op core.Untyped) bool { return op.Name == d.Op }

// On makes the decision with one of the operations.
func (d Decision) On(operations []core.Untyped) (core.Decision[json.RawMessage], error) {
	return operations[slices.IndexFunc(operations, d.names)].Decide(d.World, d.Request)
}
