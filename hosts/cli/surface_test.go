package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/schemas"
)

func flagsOf(path string, flags []cli.Flag, commands []*cli.Command) []string {
	all := []string{path}
	for _, f := range flags {
		for _, name := range f.Names() {
			if f.(cli.VisibleFlag).IsVisible() {
				all = append(all, path+" --"+name)
			}
		}
	}
	for _, c := range commands {
		all = append(all, flagsOf(path+" "+c.Name, c.Flags, c.Subcommands)...)
	}
	return all
}

func fieldsOf(path string, s *jsonschema.Schema) (all []string) {
	if s.Items != nil {
		return fieldsOf(path+"[]", s.Items)
	}
	for name, property := range s.Properties {
		all = append(all, fieldsOf(path+"."+name, property)...)
	}
	if all == nil {
		return []string{path}
	}
	return all
}

// isInTheManual tells whether the manual's code names every part of a field's path.
func isInTheManual(t *testing.T) func(path string) bool {
	pages, _ := filepath.Glob(testkit.Root("docs", "*.md"))
	named := map[string]bool{}
	word := regexp.MustCompile(`\w+`)
	for _, page := range pages {
		for _, code := range regexp.MustCompile("(?s)```.*?```|`[^`]+`").FindAll(testkit.Read(t, page), -1) {
			for _, name := range word.FindAll(code, -1) {
				named[string(name)] = true
			}
		}
	}
	return func(path string) bool {
		return !slices.ContainsFunc(word.FindAllString(path, -1)[1:], func(name string) bool { return !named[name] })
	}
}

// The public surface is every command, flag and route, and the fields that the manual names.
func TestNothingLeavesThePublicSurface(t *testing.T) {
	var api struct {
		Paths      map[string]map[string]any
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}
	require.NoError(t, json.Unmarshal([]byte(schemas.OpenAPI), &api))
	app := newApp()
	now := flagsOf("berth", app.Flags, app.Commands)
	for path, methods := range api.Paths {
		for method := range methods {
			now = append(now, strings.ToUpper(method)+" "+path)
		}
	}
	for name, schema := range api.Components.Schemas {
		now = append(now, fieldsOf(name, schema)...)
	}
	released := strings.FieldsFunc(string(testkit.Read(t, "testdata/surface.txt")), func(r rune) bool {
		return r == '\n'
	})
	if os.Getenv("BERTH_UPDATE") != "" {
		isNamed := isInTheManual(t)
		now = slices.DeleteFunc(now, func(line string) bool {
			return !strings.Contains(line, " ") && !isNamed(line) && !slices.Contains(released, line)
		})
		released = slices.Compact(slices.Sorted(slices.Values(slices.Concat(released, now))))
		testkit.Write(t, "testdata/surface.txt", strings.Join(released, "\n")+"\n")
	}
	require.Greater(t, len(released), 500)
	assert.Empty(t, slices.DeleteFunc(released, func(line string) bool {
		return slices.Contains(now, line)
	}), "these were released, and are gone")
}

func TestTheManualPagesAreCurrent(t *testing.T) {
	testkit.ManPageIsCurrent(t, newApp())
	testkit.ManPageIsCurrent(t, newServerApp(Server{}))
}

func TestOnlyBerthdLinksTheServer(t *testing.T) {
	linked := func(program string) string {
		return testkit.Run(exec.Command("go", "list", "-deps", "./"+program)).Stdout
	}
	for _, part := range []string{"berth/hosts/http\n", "bytedance/sonic", "prometheus/client_golang", "go-sdk"} {
		assert.Contains(t, linked("berthd"), part)
		assert.NotContains(t, linked("berth")+linked("berth-run"), part)
	}
}

func TestServeFindsBerthdOnThePathOrSaysThatThereIsNone(t *testing.T) {
	alone := filepath.Join(t.TempDir(), "berth")
	require.NoError(t, os.WriteFile(alone, testkit.Read(t, testkit.Berth(t)), 0o755))
	serve := func(path string) testkit.Result {
		cmd := exec.Command(alone, "--lock-timeout", "1s", "serve", "--rate", "0")
		cmd.Env = testkit.Env("PATH=" + path)
		return testkit.Run(cmd)
	}
	assert.Contains(t, serve("").Stderr, "found no berthd")
	assert.Contains(t, serve(filepath.Dir(testkit.Berth(t))).Stderr, "give a --rate of at least 1")
}
