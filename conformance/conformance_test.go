package conformance_test

import (
	"bytes"
	"context"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/conformance"
	"github.com/berth/berth/core"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/engines"
)

func TestNativeEngineConforms(t *testing.T) { engines.Conform(t, core.Native{}) }

func TestCasesCoverEveryOperationAndCode(t *testing.T) {
	cases, err := conformance.Cases()
	require.NoError(t, err)
	ops, expected := map[string]bool{}, ""
	for _, c := range cases {
		require.NotEmpty(t, c.Steps, c.Description)
		for _, step := range c.Steps {
			ops[step.Op] = true
			expected += `"` + strings.Join(append(step.Refused, step.Warnings...), `""`) + `"`
			expected += strings.Join(regexp.MustCompile(`"codes?": ?(\[[^\]]*|"[^"]*")`).
				FindAllString(string(step.Result), -1), "")
		}
	}
	for _, op := range core.Operations() {
		assert.True(t, ops[op.Name], "no case has the operation %s", op.Name)
	}
	codes := 0
	require.NoError(t, filepath.WalkDir(testkit.Root("core"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			for _, match := range regexp.MustCompile(`[ .]Code += ("\w+")`).FindAllSubmatch(testkit.Read(t, path), -1) {
				codes++
				assert.True(t, strings.Contains(expected, string(match[1])), "no case expects the code %s", match[1])
			}
		}
		return err
	}))
	assert.Greater(t, codes, 60)
}

func TestAnEngineThatIsSlightlyWrongFails(t *testing.T) {
	cases, err := conformance.Cases()
	require.NoError(t, err)
	for right, wrong := range map[string]string{
		`"confirmed-free"`: `"unknown"`,
		`"33.34"`:          `"33.33"`,
		`"gpu_held"`:       `"capacity"`,
		`"cut_tail":true`:  `"cut_tail":false`,
		`"ok":true`:        `"fine":true`,
		`"warnings"`:       `"x"`,
	} {
		engine := engines.Func(func(call []byte) ([]byte, error) {
			return bytes.ReplaceAll(core.Call(call), []byte(right), []byte(wrong)), nil
		})
		fails := func(c conformance.Case) bool {
			return !conformance.Run(context.Background(), engine, []conformance.Case{c}).OK
		}
		assert.True(t, slices.ContainsFunc(cases, fails), "%s for %s went unnoticed", wrong, right)
	}
}
