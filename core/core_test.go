package core_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/internal/testkit/engines"
)

func TestCoreIsPure(t *testing.T) {
	allowed := strings.Fields(`bufio bytes cmp context crypto/sha256 io sync sync/atomic regexp net/netip
		hash/crc32 encoding/xml github.com/aymanbagabas/go-udiff encoding/base64
		encoding/binary encoding/csv encoding/hex encoding/json errors fmt hash hash/fnv html iter maps
		math math/big math/bits
		path reflect slices sort strconv strings time unicode unicode/utf16 unicode/utf8 unique
		golang.org/x/text/encoding/unicode golang.org/x/text/transform github.com/arran4/golang-ical`)
	banned := strings.Fields(`time.Now time.Since time.Until time.Sleep time.After time.Local time.LoadLocation ` +
		`time.ParseInLocation fmt.Print fmt.Printf fmt.Println`)
	files := 0
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		files++
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.ImportSpec:
				if name := strings.Trim(n.Path.Value, `"`); !strings.Contains(name, "/berth/core") {
					assert.Contains(t, allowed, name, path)
				}
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", path)
			case *ast.SelectorExpr:
				if pkg, ok := n.X.(*ast.Ident); ok {
					assert.NotContains(t, banned, pkg.Name+"."+n.Sel.Name, path)
				}
			}
			return true
		})
		return err
	}))
	assert.Greater(t, files, 50)
}

func TestIndentTakesAnyValueThatJSONCanHold(t *testing.T) {
	got, err := core.Indent(map[string]any{"b": []any{uint8(1), nil}, "a": map[int]string{2: "<"}})
	require.NoError(t, err)
	assert.Equal(t, "{\n  \"a\": {\n    \"2\": \"<\"\n  },\n  \"b\": [\n    1,\n    null\n  ]\n}\n", string(got))

	_, err = core.Indent(map[string]any{"f": func() {}})
	assert.Error(t, err)
}

func FuzzCall(f *testing.F) {
	for _, call := range engines.Calls(f) {
		if len(call) < 2000 {
			f.Add(call)
		}
	}
	f.Fuzz(func(t *testing.T, call []byte) {
		before := slices.Clone(call)
		answer := core.Call(call)
		require.True(t, json.Valid(answer), "%s", answer)
		require.Equal(t, string(answer), string(core.Call(call)), "the same call must give the same bytes")
		require.Equal(t, before, call)
	})
}

func TestNothingIsWrittenThatCouldNotBeReadBack(t *testing.T) {
	world := core.World{Ledger: ledger.State{}.Feed(nil)}
	world.User, world.Nonce = strings.Repeat("\x01", 200_000), "000000000001"
	world.Servers = []byte(`[{"name": "s", "kind": "ssh", "gpus": [{"type": "t", "count": 1}]}]`)
	_, err := core.Allocate.Decide(world, placement.AllocateRequest{
		Requirement: placement.Requirement{Pkg: "p", Exp: "e"},
	})
	assert.ErrorContains(t, err, "could not read this entry back")

	// Alone it is within the limit of 100 levels, and in the registry's list it would not be.
	deep := `{"name": "s", "kind": "ssh", "env": ` + strings.Repeat(`{"a": `, 99) + "1" + strings.Repeat("}", 100)
	_, err = core.Register.Answer(core.World{}, nil, placement.RegisterRequest{Servers: []byte(deep)})
	assert.ErrorContains(t, err, "could not be read back")
}

func TestHistoryAnswersItsOwnQueryOnAStateThatWasKept(t *testing.T) {
	entries := []byte(`{"op": "allocate", "alloc_id": "a-1", "server": "s", "pkg": "one", "t": 1}
{"op": "release", "alloc_id": "a-1", "t": 2}
{"op": "allocate", "alloc_id": "a-2", "server": "s", "pkg": "two", "t": 3}
{"op": "release", "alloc_id": "a-2", "t": 4}
`)
	var world core.World
	for _, pkg := range []string{"one", "two"} {
		d, err := core.History.Decide(world, core.HistoryRequest{Pkg: pkg})
		require.ErrorIs(t, err, core.ErrReplay)
		world.Ledger = d.Replay.Feed(entries)
		d, err = core.History.Decide(world, core.HistoryRequest{Pkg: pkg})
		require.NoError(t, err)
		require.Len(t, d.Result.Allocations, 1)
		assert.Equal(t, pkg, d.Result.Allocations[0].Pkg)
	}
}

func TestACacheChangesNoAnswer(t *testing.T) {
	cache := new(core.Cache)
	for _, c := range engines.Decisions(t) {
		want, wantErr := c.On(core.Operations())
		c.World.Cache = cache
		for range 2 {
			got, err := c.On(core.Operations())
			require.Equal(t, wantErr, err)
			require.Equal(t, want, got)
		}
	}
}

func TestOnlyAHintNamesAFlagOrACommand(t *testing.T) {
	hints := 0
	for _, call := range engines.Calls(t) {
		var answer struct{ Reasons, Warnings []reason.Reason }
		require.NoError(t, json.Unmarshal(core.Call(call), &answer))
		for _, r := range slices.Concat(answer.Reasons, answer.Warnings) {
			assert.NotRegexp(t, "(^|[ (`])--[a-z]|`berth ", r.Message)
			if r.Hint != "" {
				hints++
			}
		}
	}
	assert.NotZero(t, hints)
}

func TestAnswerReplaysTheLedgerForAReport(t *testing.T) {
	entries := []byte(`{"op": "allocate", "alloc_id": "a-1", "server": "s", "pkg": "p", "gpu_count": 2, "t": 3600}
{"op": "release", "alloc_id": "a-1", "t": 9000}
`)
	var world core.World
	world.Now = 10_000
	d, err := core.Usage.Answer(world, entries, cost.UsageRequest{Period: cost.Period{Month: "1970-01"}})
	require.NoError(t, err)
	assert.Nil(t, d.Replay)
	assert.InDelta(t, 3, d.Result.GPUHours, 1e-9)
}

func TestALedgerThatIsLeftOutIsNotTakenForAnEmptyOne(t *testing.T) {
	var world core.World
	world.Servers = []byte(`[{"name": "s", "kind": "ssh", "gpus": [{"type": "t", "count": 1}]}]`)
	world.Nonce = "5c01be77d2f0"
	booking := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e"}}
	_, err := core.Allocate.Decide(world, booking)
	assert.True(t, reason.Of(err).Has(core.CodeNoLedger))

	asBytes := engines.Func(func(call []byte) ([]byte, error) { return core.Call(call), nil })
	asked, err := core.Usage.On(t.Context(), asBytes, world, cost.UsageRequest{})
	require.ErrorIs(t, err, core.ErrReplay)
	world.Ledger = *asked.Replay
	_, err = core.Usage.Decide(world, cost.UsageRequest{})
	assert.True(t, reason.Of(err).Has(core.CodeNoLedger), "a replay that was not folded")

	world.Ledger = ledger.State{}.Feed(nil)
	_, err = core.Allocate.Decide(world, booking)
	assert.NoError(t, err)
}

func TestEveryOperationIsInTheTable(t *testing.T) {
	source, err := os.ReadFile("ops.go")
	require.NoError(t, err)
	var declared, listed []string
	for _, match := range regexp.MustCompile(`\bName: +"(\w+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, string(match[1]))
	}
	for _, op := range core.Operations() {
		listed = append(listed, op.Name)
		if op.Access != core.Reads {
			assert.Zero(t, op.Needs&core.NeedsNoFold, "%s writes, and so must decide on the whole fold", op.Name)
		}
	}
	assert.Equal(t, declared, listed)
}
