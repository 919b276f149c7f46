package cli_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/internal/testkit"
)

// elsewhere stands in for the machines that the examples imagine.
var elsewhere = map[string]string{
	"ssh":        `host=$1; shift; HOST=$host sh -c "$*"`,
	"nvidia-smi": `cat captures/${HOST:-desk}.csv`,
	"sinfo":      `cat captures/hpc.txt`,
	"sacct":      `cat captures/sacct.txt`,
	"sbatch":     `echo 7731002`,
	"man":        `cat`,
}

var varies = regexp.MustCompile(`a-[0-9a-f]{12}|\d+ s old|0\.\d+ EUR`)

func steady(s string) string {
	return strings.Join(strings.Fields(varies.ReplaceAllString(s, "_")), " ")
}

// manualsLab is a copy of examples/, with those stand-ins.
func manualsLab(t *testing.T) *testkit.Lab {
	lab := testkit.NewLab(t).With("BERTH_USER=demo", "NO_COLOR=1")
	testkit.CopyTree(t, testkit.Root("examples"), lab.Dir)
	testkit.Write(t, filepath.Join(lab.Dir, "train.sh"), "sleep 3")
	require.NoError(t, os.Mkdir(filepath.Join(lab.Dir, "bin"), 0o755))
	for name, body := range elsewhere {
		require.NoError(t, os.WriteFile(filepath.Join(lab.Dir, "bin", name), []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	}
	return lab
}

func runExamples(t *testing.T, page string) (commands int) {
	script, shown := "", map[int][]string{}
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			command, isCommand := strings.CutPrefix(line, "$ ")
			if !isCommand {
				shown[commands] = append(shown[commands], line)
				continue
			}
			commands++
			_, exit, _ := strings.Cut(strings.TrimSpace(command), "# exits ")
			script += fmt.Sprintf("echo ==next\n%s[ $? = %s ] || exit 9\n", command, cmp.Or(exit, "0"))
		}
	}
	lab := manualsLab(t)
	testkit.Write(t, filepath.Join(lab.Dir, "page.sh"), script+"echo ==next\n")
	got := lab.With("SHELL=/bin/sh").Shell("sh", "script -qec 'bash page.sh' /dev/null")
	outputs := strings.Split(got.Stdout, "==next\r\n")
	require.Len(t, outputs, commands+2, "command %d failed: %.2000s", len(outputs)-1, outputs[len(outputs)-1])
	for i, lines := range shown {
		for _, line := range lines {
			assert.Contains(t, steady(outputs[i]), steady(line))
		}
	}
	return commands
}

func TestTheDocsCommandsRunAndTheirLinksLead(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "script")
	commands := 0
	for _, pattern := range []string{"*.md", "docs/*.md", "*/README.md", "hosts/skill/*/*.md", "hosts/skill/*/*/*.md"} {
		paths, _ := filepath.Glob(testkit.Root(pattern))
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				testkit.CheckLinks(t, path)
				commands += runExamples(t, string(testkit.Read(t, path)))
			})
		}
	}
	assert.Greater(t, commands, 80)
}

func TestTheManualListsEveryOperation(t *testing.T) {
	page := string(testkit.Read(t, testkit.Root("docs", "embedding.md")))
	for _, op := range core.Operations() {
		assert.True(t, strings.Contains(page, "`"+op.Name+"`"), op.Name)
	}
}
