package wasm_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/internal/testkit"
)

// spelledOut has the types that write their own JSON, and what that is in TypeScript.
var spelledOut = map[reflect.Type]string{
	reflect.TypeFor[blob.Bytes]():           "Content",
	reflect.TypeFor[core.JSON]().Elem():     "object",
	reflect.TypeFor[json.RawMessage]():      "unknown",
	reflect.TypeFor[placement.Server]():     "Server",
	reflect.TypeFor[placement.Registered](): "Server | Server[]",
}

// renamed has the types whose name in TypeScript is not their name in Go.
var renamed = map[reflect.Type]string{
	reflect.TypeFor[ledger.State]():        "LedgerState",
	reflect.TypeFor[ledger.Holder]():       "MeterHolder",
	reflect.TypeFor[ledger.Record]():       "LedgerRecord",
	reflect.TypeFor[ledger.Job]():          "LedgerJob",
	reflect.TypeFor[ledger.Stop]():         "LedgerStop",
	reflect.TypeFor[ledger.Sweep]():        "LedgerSweep",
	reflect.TypeFor[inventory.File]():      "DataFile",
	reflect.TypeFor[placement.GPUStatus](): "Gpu",
	reflect.TypeFor[cost.Report]():         "Cost",
}

// typeScript collects an interface for each named struct that it meets.
type typeScript struct {
	t          *testing.T
	owners     map[string]reflect.Type
	interfaces map[string]string
}

func (ts typeScript) of(t reflect.Type) string {
	if spelling, ok := spelledOut[t]; ok {
		return spelling
	}
	switch t.Kind() {
	case reflect.Pointer:
		return ts.of(t.Elem())
	case reflect.Slice:
		return ts.of(t.Elem()) + "[]"
	case reflect.Map:
		return "Record<string, " + ts.of(t.Elem()) + ">"
	case reflect.Struct:
		return ts.ofStruct(t)
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	}
	require.True(ts.t, t.ConvertibleTo(reflect.TypeFor[float64]()), "%s has no type in TypeScript", t)
	return "number"
}

func (ts typeScript) ofStruct(t reflect.Type) string {
	name := cmp.Or(renamed[t], t.Name())
	if name == "" {
		return "{ " + strings.Join(ts.members(t), "; ") + " }"
	}
	if owner, met := ts.owners[name]; met {
		if owner != t {
			ts.t.Errorf("%s and %s share a name; add one to renamed", owner, t)
		}
		return name
	}
	ts.owners[name] = t
	ts.interfaces[name] = declaration(name, ts.members(t))
	return name
}

// members are the fields that encoding/json writes. A tag "ts" gives a field's type where Go's does not tell it.
func (ts typeScript) members(t reflect.Type) (members []string) {
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		spelling := ts.of(field.Type)
		if t == reflect.TypeFor[inventory.Change]() && name == "content" {
			spelling = "string" // what migration writes is always text
		}
		switch {
		case strings.Contains(options, "omit"):
			name += "?"
		case field.Type.Kind() == reflect.Pointer && field.Type != reflect.TypeFor[core.JSON]():
			spelling += " | null"
		}
		members = append(members, name+": "+cmp.Or(field.Tag.Get("ts"), spelling))
	}
	return members
}

func declaration(name string, members []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nexport interface %s {\n", name)
	for _, member := range members {
		fmt.Fprintf(&text, "  %s;\n", member)
	}
	return text.String() + "}\n"
}

func TestTheTypeScriptTypesAreThoseOfTheCore(t *testing.T) {
	ts := typeScript{t, map[string]reflect.Type{}, map[string]string{}}
	var results []string
	for _, op := range core.Operations() {
		results = append(results, op.Name+": "+ts.of(op.Result))
	}
	ts.of(reflect.TypeFor[reason.Reason]())

	want := "// Written by `make generate` from the types of the core. Do not edit.\n\n" +
		"import type { Content, Server } from \"./berth.js\";\n" + declaration("Results", results)
	for _, name := range slices.Sorted(maps.Keys(ts.interfaces)) {
		want += ts.interfaces[name]
	}
	path := testkit.Root("hosts", "wasm", "js", "results.d.ts")
	if os.Getenv("BERTH_UPDATE") != "" {
		testkit.Write(t, path, want)
	}
	require.Equal(t, want, string(testkit.Read(t, path)), "run `make generate`")
}
