//go:build unix

package files

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// openFlags keeps a pipe in the ledger's place from blocking the open.
const openFlags = unix.O_NONBLOCK

// lockFile uses flock, which belongs to the open file, and so excludes goroutines as well as processes.
func lockFile(f *os.File, exclusive, wait bool) error {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
		if option := localLocks(f); option != "" {
			return fmt.Errorf("its mount option %s keeps locks from other machines", option)
		}
	}
	if !wait {
		how |= unix.LOCK_NB
	}
	for {
		switch err := unix.Flock(int(f.Fd()), how); {
		case errors.Is(err, unix.EWOULDBLOCK):
			return errBusy
		case !errors.Is(err, unix.EINTR):
			return err
		}
	}
}

func unlockFile(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_UN) }

// stampOf changes with every change to the file. Unlike mtime, ctime cannot be set back.
func stampOf(f *os.File) (size int64, stamp string, err error) {
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return 0, "", err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return 0, "", fmt.Errorf("%s is not a regular file", f.Name())
	}
	return st.Size, fmt.Sprintf("%d-%d-%d-%d", st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()), nil
}
