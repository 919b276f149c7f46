//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

func TestASweepLogsEachLineAndResumes(t *testing.T) {
	b := newBox(t, 2)
	lines := "echo a >>ran\n\n# a comment\necho a >>ran\necho why >&2; [ -e mended ] && echo b >>ran\n"
	testkit.Write(t, b.path("sweep"), lines)
	got := b.run.Run("--each", "sweep")
	assert.Equal(t, 1, got.Exit)
	assert.Empty(t, got.Stdout)
	assert.Contains(t, got.Stderr, "[3/3] line ")
	assert.Contains(t, got.Stderr, "2 completed, 1 failed (line 5); the logs are in sweep.logs")
	logs, _ := filepath.Glob(b.path("sweep.logs/005-*.log"))
	require.Len(t, logs, 1)
	assert.Equal(t, "why\n", string(testkit.Read(t, logs[0])))
	assert.Equal(t, []string{ledger.Completed, ledger.Completed, ledger.RunFailed}, b.outcomes())

	testkit.Write(t, b.path("sweep"), "touch mended\n"+lines)
	got = b.run.Run("--each", "sweep", "--resume", "--max", "1")
	assert.Zero(t, got.Exit)
	assert.Contains(t, got.Stderr, "2 completed, 2 skipped")
	assert.Zero(t, b.run.Run("--each", "sweep", "--resume").Exit)
	assert.Equal(t, "a\na\nb\n", string(testkit.Read(t, b.path("ran"))))
	assert.Contains(t, b.run.Run("--each", "sweep").Stderr, "4 completed;")
	assert.NotContains(t, string(testkit.Read(t, b.Resource("allocations.jsonl"))), "echo")
}

func TestASweepKeepsOnePlaceInTheQueue(t *testing.T) {
	b := newBox(t, 2)
	testkit.Write(t, b.path("up"), "")
	testkit.Write(t, b.path("sweep"), strings.Repeat("while [ -e up ]; do sleep 0.02; done\n", 12))
	sweep := b.run.Background("--each", "sweep")
	testkit.Until(t, "the sweep to wait", func() bool { return len(b.status().Queue) == 1 })
	assert.Contains(t, b.run.Run("--each", "sweep", "--pkg", "other").Stderr, "another sweep is using")
	// It asks for both GPUs, since waiters that fit side by side may start in either order.
	single := b.run.With("BERTH_USER=other").Background("--gpus", "2", "true")
	single.Says("place 2")
	b.endLingering()
	assert.Zero(t, single.Result().Exit)
	assert.Zero(t, sweep.Result().Exit)
	assert.Equal(t, "other", b.history()[3].User)
}

func TestALineThatOutlivedItsSweepIsNotRunTwice(t *testing.T) {
	b := newBox(t, 2)
	const line = "exec >/dev/null 2>&1; " + lingers
	testkit.Write(t, b.path("sweep"), line)
	sweep := b.run.Background("--each", "sweep")
	b.await("up")
	testkit.Kill(sweep.Cmd)
	got := b.run.Run("--each", "sweep", "--resume")
	assert.Equal(t, 125, got.Exit)
	assert.Contains(t, got.Stderr, "still runs from an earlier sweep")

	testkit.Write(t, b.path("sweep"), "true\n"+line+"\ntouch last")
	got = b.run.Run("--each", "sweep", "--resume")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "2 completed, 1 still running (line 2)")
	assert.Len(t, b.history(), 3)
}

func TestALineThatWasAskedToStopIsResumed(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("sweep"), "echo run >>runs; [ -e up ] && exit 0; trap 'exit 0' TERM; "+lingers)
	sweep := b.run.Background("--each", "sweep")
	b.await("up")
	sweep.Send(syscall.SIGTERM)
	assert.Equal(t, 143, sweep.Result().Exit)
	assert.Zero(t, b.run.Run("--each", "sweep", "--resume").Exit)
	assert.Equal(t, []string{ledger.RunHalted, ledger.Completed}, b.outcomes())
}

func TestASweepDestroysNoLogAndNoJournal(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("sweep"), "cat input")
	for _, word := range []string{"first", "second", "third"} {
		testkit.Write(t, b.path("input"), word)
		require.Zero(t, b.run.Run("--each", "sweep").Exit)
	}
	assert.Equal(t, "third first second", b.Shell("sh", "echo $(paste -s sweep.logs/001-*)").Stdout[:18])
	assert.FileExists(t, b.path("sweep.logs/completed.2"))

	assert.Equal(t, 125, b.run.Run("--each", "sweep", "--gpus", "9").Exit)
	assert.Contains(t, b.run.Run("--each", "sweep", "--resume").Stderr, "1 skipped")
}

func TestALineCannotAskAtTheTerminal(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("sweep"), "read answer </dev/tty")
	assert.Contains(t, b.Terminal().Run("berth-run --each sweep"), "1 failed")
}

func TestASweepOutlastsAStoreThatIsAway(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("sweep"), "mv outputs away\ntouch second")
	sweep := b.run.Background("--each", "sweep", "--max", "1")
	sweep.Says("still trying")
	require.NoError(t, os.Rename(b.path("away"), b.path("outputs")))
	assert.Zero(t, sweep.Result().Exit)
	assert.True(t, b.has("second"))
	b.awaitRelease()
}

func TestASweepsFileIsReadAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sweep")
	read := func(text string) ([]*line, error) {
		testkit.Write(t, path, text)
		return readLines(path)
	}
	want, err := read("echo é\n\ntrue\n")
	require.NoError(t, err)
	require.Len(t, want, 2)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("echo é\r\n\r\ntrue")
	for _, saved := range []string{"\uFEFFecho é \r\n\t\r\ntrue", "echo é\r\rtrue\r", wide} {
		got, err := read(saved)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, why := range map[string]string{
		"# only this": "no command", "a\x00b": "not text", "python train.py \\\n--lr 1": "join it",
		strings.Repeat("x", maxLineBytes+1): "put it in a script", strings.Repeat("\n", maxSweepBytes+1): "larger",
		strings.Repeat("x\n", ledger.MaxSweepLines+1): "split it",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, why)
	}
}

func TestAReleasedSweepResumes(t *testing.T) {
	journals, _ := filepath.Glob("../testdata/release-*/sweep")
	require.NotEmpty(t, journals)
	for _, journal := range journals {
		b := newBox(t, 1)
		require.NoError(t, os.CopyFS(b.Dir, os.DirFS(journal)))
		testkit.Write(t, b.path("mended"), "")
		assert.Contains(t, b.run.Run("--each", "sweep", "--resume").Stderr, "1 completed, 2 skipped", journal)
		assert.Equal(t, "b\n", string(testkit.Read(t, b.path("ran"))), journal)
	}
}
