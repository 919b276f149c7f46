// Package compatibility_test holds this release to the first, and installs it as users do.
package compatibility_test

import (
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/berth/berth/internal/testkit"
)

// publicAPI is the packages of a checkout that another module can import.
func publicAPI(t *testing.T, dir string) *apidiff.Module {
	t.Helper()
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}
	loaded, err := packages.Load(config, "./...")
	require.NoError(t, err)
	require.NotEmpty(t, loaded)
	module := &apidiff.Module{Path: loaded[0].Module.Path}
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			module.Packages = append(module.Packages, p.Types)
		}
	}
	return module
}

func TestAProgramWrittenForTheFirstReleaseStillCompiles(t *testing.T) {
	released, current := publicAPI(t, testkit.FirstReleaseSource(t)), publicAPI(t, testkit.Root())
	for _, change := range apidiff.ModuleChanges(released, current).Changes {
		assert.True(t, change.Compatible || onlyMoved(change), change.Message)
	}
	kept := members(current)
	for _, member := range members(released) {
		assert.True(t, slices.Contains(kept, member), "%s is gone or changed", member)
	}
}

var (
	changedType = regexp.MustCompile(`: changed from (.*) to (.*)$`)
	qualifier   = regexp.MustCompile(`github\.com/[\w/-]+\.`)
)

// onlyMoved reports whether two types differ only in their package. apidiff takes an alias to another package
// for a change, and looks no further, so members makes that comparison.
func onlyMoved(change apidiff.Change) bool {
	sides := changedType.FindStringSubmatch(qualifier.ReplaceAllString(change.Message, ""))
	return sides != nil && sides[1] == sides[2]
}

// members lists the exported fields and methods of each exported type, with their own types.
func members(module *apidiff.Module) (all []string) {
	unqualified := func(*types.Package) string { return "" }
	for _, p := range module.Packages {
		for _, name := range p.Scope().Names() {
			owner, isType := p.Scope().Lookup(name).(*types.TypeName)
			if !isType || !owner.Exported() {
				continue
			}
			for _, member := range slices.Concat(fields(owner.Type()), methods(owner.Type())) {
				if member.Exported() {
					kind := types.TypeString(withoutNames(member.Type()), unqualified)
					all = append(all, p.Name()+"."+name+"."+member.Name()+" "+kind)
				}
			}
		}
	}
	return all
}

// withoutNames drops the names of a function's parameters and results, on which no caller depends.
func withoutNames(t types.Type) types.Type {
	signature, isFunction := t.(*types.Signature)
	if !isFunction {
		return t
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range tuple.Variables() {
			all = append(all, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(all...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()),
		signature.Variadic())
}

func fields(t types.Type) (all []types.Object) {
	if structure, ok := t.Underlying().(*types.Struct); ok {
		for field := range structure.Fields() {
			all = append(all, field)
		}
	}
	return all
}

func methods(t types.Type) (all []types.Object) {
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		all = append(all, method.Obj())
	}
	return all
}
