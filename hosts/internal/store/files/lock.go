package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

var errBusy = errors.New("the lock is held")

// readerPatience is how long a reader waits before it reads unlocked, which at worst shows a line as torn.
const readerPatience = 2 * time.Second

// lockLedger returns a nil file when there is no ledger.
func (s *Store) lockLedger(ctx context.Context, write bool) (f *os.File, locked bool, err error) {
	patience := s.LockTimeout
	if !write {
		patience = min(patience, readerPatience)
	}
	deadline := time.Now().Add(patience)
	for {
		if f, err = s.openLedger(write); f == nil {
			return nil, false, err
		}
		if err = s.acquire(ctx, f, write, deadline); err != nil {
			break
		}
		// git or a repair may have put another file there while this one was being waited for.
		held, _ := f.Stat()
		if named, _ := os.Stat(f.Name()); os.SameFile(held, named) {
			return f, true, nil
		}
		_ = f.Close()
	}
	switch {
	case ctx.Err() != nil:
		return nil, false, ctx.Err()
	case !write:
		f, err = s.openLedger(false)
		return f, false, err
	case errors.Is(err, errBusy):
		return nil, false, fmt.Errorf("another process has held the lock on %s for %s; end it, or wait longer with --lock-timeout", f.Name(), patience)
	}
	return nil, false, fmt.Errorf("%s cannot be locked (%w), and berth never writes unlocked; keep the store on a file system with working locks, or in PostgreSQL", f.Name(), err)
}

func (s *Store) openLedger(write bool) (*os.File, error) {
	flags := os.O_RDONLY
	if write {
		flags = os.O_RDWR | os.O_APPEND
	}
	for tries := 0; ; tries++ {
		f, err := os.OpenFile(s.path(ledgerName), flags|openFlags, 0)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case !errors.Is(err, fs.ErrPermission):
			return f, err
		case tries == 3:
			return nil, fmt.Errorf("%w; to share a store, make its folder and files writable by a group that you are in", err)
		}
		// Another user may have just created it, and be about to share it.
		time.Sleep(20 * time.Millisecond)
	}
}

// acquire closes the file if it fails. It waits in the kernel, which wakes waiters at once and roughly in turn.
func (s *Store) acquire(ctx context.Context, f *os.File, exclusive bool, deadline time.Time) error {
	err := s.Lock(f, exclusive, false)
	if errors.Is(err, errBusy) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		result := make(chan error)
		go func() {
			select {
			case result <- s.Lock(f, exclusive, true):
			case <-ctx.Done():
				_ = f.Close()
			}
		}()
		select {
		case err = <-result:
		case <-ctx.Done():
			return errBusy
		}
	}
	if err != nil {
		_ = f.Close()
	}
	return err
}
