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
		s.Lock = func(*os.File, bool) error { return cause }
		_, err := s.Begin(t.Context(), true)
		assert.ErrorContains(t, err, "never writes unlocked")
		tx, err := s.Begin(t.Context(), false)
		require.NoError(t, err)
		tx.Close()
	}
}

func TestALedgerReplacedDuringTheWaitIsOpenedAgain(t *testing.T) {
	s := withLedger(t)
	s.Lock = func(f *os.File, exclusive bool) error {
		s.Lock = lockFile
		testkit.Write(t, filepath.Join(s.root, "new"), "replaced\n")
		require.NoError(t, os.Rename(filepath.Join(s.root, "new"), s.path(ledgerName)))
		return lockFile(f, exclusive)
	}
	tx, err := s.Begin(t.Context(), true)
	require.NoError(t, err)
	defer tx.Close()
	_, size, _ := tx.Ledger(0)
	assert.EqualValues(t, len("replaced\n"), size)
}

func TestMountsOnWhichNoLockHoldsAreRefused(t *testing.T) {
	const mounts = `36 25 0:51 / /a rw - nfs4 host:/a rw,vers=4.2,local_lock=none,addr=192.0.2.1
37 25 0:52 / /b rw shared:1 - nfs host:/b rw,vers=3,nolock,local_lock=all
38 25 0:53 / /c rw - nfs host:/c rw,local_lock=flock
39 25 0:54 / /d rw - fuse.sshfs lab@host:/d rw,user_id=0
40 25 0:55 / /e rw - fuse mountpoint-s3 rw,user_id=0
41 25 0:56 / /f rw - fuse /srv/rclone rw,user_id=0
42 25 0:57 / /g rw - fuse.glusterfs host:/g rw,user_id=0
`
	for device, want := range map[string]string{
		"0:52": "nolock", "0:53": "local_lock=flock", "0:54": "sshfs", "0:55": "mountpoint-s3",
	} {
		assert.ErrorContains(t, checkMountInfo(mounts, device), want)
	}
	for _, device := range []string{"0:51", "0:56", "0:57", "0:5"} {
		assert.NoError(t, checkMountInfo(mounts, device), device)
	}
}
