package core_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/internal/testkit/engines"
)

func TestCoreIsPure(t *testing.T) {
	allowed := strings.Fields(`bytes cmp context encoding/base64 encoding/binary encoding/csv encoding/json errors fmt hash/fnv iter maps math math/big math/bits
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

// filled gives every field a value, so that each tag is exercised.
func filled(v reflect.Value, depth int) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("é\"<\x00")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(7)
	case reflect.Float64:
		v.SetFloat(0.1)
	case reflect.Pointer:
		if v.Type() != reflect.TypeFor[core.JSON]() {
			v.Set(reflect.New(v.Type().Elem()))
			filled(v.Elem(), depth)
		}
	case reflect.Slice:
		if v.Set(reflect.MakeSlice(v.Type(), depth, depth)); depth > 0 {
			filled(v.Index(0), depth-1)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() && v.Type().Field(i).Tag.Get("json") != "-" {
				filled(v.Field(i), depth)
			}
		}
	}
}

func sameAsStandard[Request, Result any](t *testing.T, _ core.Op[Request, Result]) {
	for depth := range 3 {
		var both struct {
			Request Request `json:"request"`
			Result  Result  `json:"result"`
		}
		if depth > 0 {
			filled(reflect.ValueOf(&both).Elem(), depth)
		}
		want, err := json.Marshal(both)
		require.NoError(t, err)
		got, err := core.Indent(both)
		require.NoError(t, err)
		assert.JSONEq(t, string(want), string(got))
	}
}

func TestEncodingAgreesWithEncodingJSON(t *testing.T) {
	sameAsStandard(t, core.Status)
	sameAsStandard(t, core.Wait)
	sameAsStandard(t, core.Recommend)
	sameAsStandard(t, core.Snapshot)
	sameAsStandard(t, core.Fold)
	sameAsStandard(t, core.Cost)
	sameAsStandard(t, core.InventoryShow)
	sameAsStandard(t, core.Check)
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
