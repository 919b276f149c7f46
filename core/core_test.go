package core_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/internal/testkit/engines"
)

func TestCoreIsPure(t *testing.T) {
	allowed := strings.Fields(`bufio bytes cmp context crypto/sha256 io encoding/base64 encoding/binary encoding/csv encoding/json errors fmt hash/fnv iter maps math math/big math/bits
		path reflect slices sort strconv strings time unicode/utf16 unicode/utf8`)
	banned := strings.Fields(`time.Now time.Since time.Until time.Sleep time.After time.Local time.LoadLocation time.ParseInLocation fmt.Print fmt.Printf fmt.Println`)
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
