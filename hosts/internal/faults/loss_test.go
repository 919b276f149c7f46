package faults

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

func requireLossIsReportedUntilRepaired(t *testing.T, lab *testkit.Lab) {
	const notice = "vanished or shrunk"
	for range 2 {
		assert.Contains(t, lab.Run("status").Stderr, notice)
		assert.Equal(t, 1, lab.Run("status", "--check").Exit)
		got := lab.Run("verify")
		assert.Equal(t, 1, got.Exit)
		assert.Contains(t, got.Stdout, notice)
		got = lab.Run(allocate("--gpu-count", "0")...)
		assert.Equal(t, 3, got.Exit, "nothing is booked")
		assert.Contains(t, got.Stderr, notice)
	}
	require.Equal(t, 1, lab.Run("repair").Exit, "it asks first")
	require.Zero(t, lab.Run("repair", "--yes").Exit)
	assert.Equal(t, testkit.Result{}, testkit.Result{Stderr: lab.Run("status").Stderr, Exit: lab.Run("verify").Exit})
	assert.Zero(t, lab.Run(allocate("--gpu-count", "0")...).Exit)
}

func TestALedgerThatHasVanishedOrShrunkIsReported(t *testing.T) {
	half := strings.Repeat(strings.Repeat(" ", 999)+"\n", 200)
	for name, lose := range map[string]func(path string) error{
		"removed": os.Remove,
		"emptied": func(path string) error { return os.Truncate(path, 0) },
		"halved":  func(path string) error { return os.Truncate(path, int64(len(half))) },
	} {
		for _, lastUse := range [][]string{allocate(), {"status"}} {
			t.Run(name+" after "+lastUse[0], func(t *testing.T) {
				lab := newLab(t, 2)
				testkit.Write(t, lab.Resource("allocations.jsonl"), half+half)
				testkit.JSON[any](lab, lastUse...)
				require.NoError(t, lose(lab.Resource("allocations.jsonl")))
				requireLossIsReportedUntilRepaired(t, lab)
			})
		}
	}
	t.Run("one to which berth has never appended", func(t *testing.T) {
		lab := newLab(t, 2)
		require.NoError(t, os.Remove(lab.Resource("allocations.jsonl")))
		assert.Contains(t, lab.Run("status").Stderr, "allocations.jsonl is missing")
		assert.Contains(t, lab.Run("verify").Stderr, "allocations.jsonl is missing")
	})
}

func TestASmallLedgerIsKnownByItsEntriesAndNotItsBytes(t *testing.T) {
	other := `{"op": "link", "alloc_id": "a-0", "t": 1, "run_id": "` + strings.Repeat("x", 500) + `"}` + "\n"
	for name, c := range map[string]struct {
		change func(first, second string) string
		isLoss bool
	}{
		"an older version":        {func(first, _ string) string { return first }, true},
		"its first entry dropped": {func(_, second string) string { return second }, true},
		"a longer, other branch":  {func(first, _ string) string { return first + other + other }, true},
		"saved with CRLF": {func(first, second string) string {
			return strings.ReplaceAll(first+second, "\n", "\r\n")
		}, false},
		"laid out more tightly": {func(first, second string) string {
			return strings.ReplaceAll(first+second, `": `, `":`)
		}, false},
		"added to by another tool": {func(first, second string) string { return first + second + other }, false},
	} {
		t.Run(name, func(t *testing.T) {
			lab := newLab(t, 3)
			path := lab.Resource("allocations.jsonl")
			testkit.JSON[any](lab, allocate()...)
			testkit.JSON[any](lab, allocate()...)
			whole := string(testkit.Read(t, path))
			assert.Len(t, testkit.Tree(t, lab.Resource()), 2, "the Python tool's tests expect no other file")
			lines := strings.SplitAfter(whole, "\n")
			require.NoError(t, os.Remove(path))
			testkit.Write(t, path, c.change(lines[0], lines[1]))
			if !c.isLoss {
				assert.Zero(t, lab.Run(allocate()...).Exit)
				return
			}
			assert.Equal(t, 3, lab.Run(allocate()...).Exit)
			testkit.Write(t, path, whole)
			assert.Zero(t, lab.Run("verify").Exit, "restoring it is enough")
			testkit.Write(t, path, c.change(lines[0], lines[1]))
			requireLossIsReportedUntilRepaired(t, lab)
		})
	}
}

func TestAStoreOfALaterReleaseIsReadAndCopiedButNotWritten(t *testing.T) {
	lab := newLab(t, 2)
	testkit.Write(t, lab.Resource("store.json"), `{"features": ["teleport"]}`)
	url := testkit.StartPostgres(t).Database()
	testkit.JSON[any](lab, "store", "copy", "--to", url)
	for _, store := range []*testkit.Lab{lab, lab.With("BERTH_STORE=" + url)} {
		got := store.Run(allocate()...)
		assert.Equal(t, 3, got.Exit)
		assert.Contains(t, got.Stderr, "upgrade berth")
		assert.Zero(t, store.Run("status").Exit)
	}
}
