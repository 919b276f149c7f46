package files

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

const openFlags = 0

// usesClaims tells whether a writer needs a claim beside the lock. It does not here, because
// LockFileEx reaches a share's server, and an open file cannot be replaced.
const usesClaims = false

func renameFolder(string, string) error { return errors.ErrUnsupported }

func touchFile(string) error { return errors.ErrUnsupported }

// lockedByte lies past any real ledger, because on Windows a lock also stops reads of what it covers.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

func lockFile(f *os.File, exclusive bool) error {
	var flags uint32 = windows.LOCKFILE_FAIL_IMMEDIATELY
	if exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, lockedByte())
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errBusy
	}
	return err
}

func unlockFile(f *os.File) { _ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, lockedByte()) }

func stampOf(f *os.File) (size int64, stamp string, err error) {
	var info windows.ByHandleFileInformation
	err = windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info)
	size = int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow)
	return size, fmt.Sprintf("%d.%d-%d-%d", info.FileIndexHigh, info.FileIndexLow, size,
		info.LastWriteTime.Nanoseconds()), err
}
