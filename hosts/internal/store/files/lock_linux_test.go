package files

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

func withLedger(t *testing.T) *Store {
	s := Open(t.TempDir())
	testkit.Write(t, s.path(ledgerName), "old\n")
	return s
}

func TestWithoutLocksItReadsButNeverWrites(t *testing.T) {
	for _, cause := range []error{syscall.ENOLCK, syscall.ENOSYS} {
		s := withLedger(t)
		s.Lock = func(*os.File, bool, bool) error { return cause }
		_, err := s.Begin(t.Context(), true)
		assert.ErrorContains(t, err, "never writes unlocked")
		tx, err := s.Begin(t.Context(), false)
		require.NoError(t, err)
		tx.Close()
	}
}

func TestALedgerReplacedDuringTheWaitIsOpenedAgain(t *testing.T) {
	s := withLedger(t)
	s.Lock = func(f *os.File, exclusive, wait bool) error {
		s.Lock = lockFile
		testkit.Write(t, filepath.Join(s.root, "new"), "replaced\n")
		require.NoError(t, os.Rename(filepath.Join(s.root, "new"), s.path(ledgerName)))
		return lockFile(f, exclusive, wait)
	}
	tx, err := s.Begin(t.Context(), true)
	require.NoError(t, err)
	defer tx.Close()
	_, size, _ := tx.Ledger(0)
	assert.EqualValues(t, len("replaced\n"), size)
}

func TestMountsWhoseLocksAreLocal(t *testing.T) {
	const mounts = `36 25 0:51 / /a rw - nfs4 host:/a rw,vers=4.2,local_lock=none,addr=192.0.2.1
37 25 0:52 / /b rw shared:1 - nfs host:/b rw,vers=3,nolock,local_lock=all
38 25 0:53 / /c rw - nfs host:/c rw,local_lock=flock
`
	for device, want := range map[string]string{"0:51": "", "0:52": "nolock", "0:53": "local_lock=flock", "0:5": ""} {
		assert.Equal(t, want, localLockOption(mounts, device))
	}
}
