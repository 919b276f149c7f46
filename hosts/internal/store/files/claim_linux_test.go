package files

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/internal/testkit"
)

// elsewhere is the store as another machine has it, which the kernel's lock does not reach.
func elsewhere(s *Store) *Store {
	other := Open(s.root)
	other.Lock = func(*os.File, bool) error { return nil }
	return other
}

func appendLine(t *testing.T, s *Store, line string) {
	tx, err := s.Begin(t.Context(), true)
	require.NoError(t, err)
	defer tx.Close()
	_, err = tx.Commit(store.Changes{Append: strings.NewReader(line)})
	require.NoError(t, err)
}

func TestNothingThatAnEvictedWriterStillWritesCanLand(t *testing.T) {
	for name, late := range map[string]store.Changes{
		"an entry":   {Append: strings.NewReader("late\n")},
		"a cut":      {Cut: 2},
		"a registry": {Documents: placement.Documents{Servers: []byte("late")}},
		"a queue":    {Documents: placement.Documents{Queue: []byte("late")}},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := withLedger(t)
			frozen, err := elsewhere(s).beginWrite(t.Context())
			require.NoError(t, err)
			frozen.claim.stopPulse()
			appendLine(t, s, "new\n")

			// It is past its last look at the ledger, which would have warned it.
			_, frozen.stamp, err = stampOf(frozen.file)
			require.NoError(t, err)
			_, err = frozen.Commit(late)
			frozen.Close()
			assert.True(t, store.IsUnsure(err), "%s: %v", name, err)
			assert.Equal(t, map[string]string{"/_resources/allocations.jsonl": "old\nnew\n"},
				testkit.Tree(t, s.root), name)
		})
	}
}

func TestAWriterThatIsOnlySlowKeepsItsClaim(t *testing.T) {
	s := withLedger(t)
	slow, err := elsewhere(s).beginWrite(t.Context())
	require.NoError(t, err)
	defer slow.Close()
	s.LockTimeout = maxSilence + 2*time.Second
	_, err = s.Begin(t.Context(), true)
	assert.True(t, store.IsLocked(err), err)
	assert.NoError(t, slow.checkClaim())
}

func TestAnEvictionThatItsOwnerLeftHalfDoneIsFinished(t *testing.T) {
	s := withLedger(t)
	before, err := os.Stat(s.path(ledgerName))
	require.NoError(t, err)
	dead := thisProcess()
	dead.life, dead.evicting = digest("an earlier process with this pid"), true
	testkit.Write(t, s.path(claimFolder, dead.newName()), "")
	testkit.Write(t, s.path(claimFolder, ".tmp-staged"), "by the evicted")

	s.LockTimeout = maxSilence / 2
	appendLine(t, s, "new\n")
	after, err := os.Stat(s.path(ledgerName))
	require.NoError(t, err)
	assert.False(t, os.SameFile(before, after))
	assert.Equal(t, map[string]string{"/_resources/allocations.jsonl": "old\nnew\n"}, testkit.Tree(t, s.root))
}

func TestAnEvictedWriterCannotRenameOutOfTheNextWritersClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withLedger(t)
		frozen, err := elsewhere(s).beginWrite(t.Context())
		require.NoError(t, err)
		defer frozen.Close()
		frozen.claim.stopPulse()
		next, err := s.beginWrite(t.Context())
		require.NoError(t, err)

		_, err = frozen.Commit(store.Changes{Documents: placement.Documents{Servers: []byte("late")}})
		assert.True(t, store.IsUnsure(err), err)
		next.Close()
		assert.Equal(t, map[string]string{"/_resources/allocations.jsonl": "old\n"}, testkit.Tree(t, s.root))
	})
}

func TestWhatAnEvictedWriterStagedAndLeftBlocksNoOne(t *testing.T) {
	s := withLedger(t)
	testkit.Write(t, s.path(claimFolder, ".tmp-staged"), "by the evicted")
	s.LockTimeout = maxSilence / 2
	appendLine(t, s, "new\n")
	assert.Equal(t, map[string]string{"/_resources/allocations.jsonl": "old\nnew\n"}, testkit.Tree(t, s.root))
}
