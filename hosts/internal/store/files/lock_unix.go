//go:build unix

package files

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// openFlags keeps a pipe in a file's place from blocking the open.
const openFlags = unix.O_NONBLOCK

const usesClaims = true

// lockFile uses flock, which belongs to the open file, and so excludes goroutines as well as processes.
func lockFile(f *os.File, exclusive bool) error {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return errBusy
	}
	return err
}

func unlockFile(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_UN) }

// renameFolder leaves the decision to the file system. os.Rename would first look, and could see a cached answer.
func renameFolder(from, to string) error {
	if err := unix.Rename(from, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// touchFile sets the time to now, which unlike any other time takes only the right to write.
func touchFile(path string) error { return unix.Utimes(path, nil) }

// stampOf changes with every change to the file. Unlike mtime, ctime cannot be set back.
func stampOf(f *os.File) (size int64, stamp string, err error) {
	_ = refresh(f) // mountOf refuses a writer where this matters and fails
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return 0, "", err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return 0, "", fmt.Errorf("%s is not a regular file", f.Name())
	}
	return st.Size, fmt.Sprintf("%d-%d-%d-%d", st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()), nil
}
