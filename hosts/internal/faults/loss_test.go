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
		require.Zero(t, got.Exit, got.Stderr)
		assert.Contains(t, got.Stderr, notice)
	}
	require.Equal(t, 1, lab.Run("repair").Exit, "it asks first")
	require.Zero(t, lab.Run("repair", "--yes").Exit)
	assert.Equal(t, testkit.Result{}, testkit.Result{Stderr: lab.Run("status").Stderr, Exit: lab.Run("verify").Exit})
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
	t.Run("a small one, of which berth keeps no trace", func(t *testing.T) {
		lab := newLab(t, 2)
		testkit.JSON[any](lab, allocate()...)
		require.NoError(t, os.Remove(lab.Resource("allocations.jsonl")))
		assert.Contains(t, lab.Run("status").Stderr, "allocations.jsonl is missing")
		assert.Contains(t, lab.Run("verify").Stderr, "allocations.jsonl is missing")
	})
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
