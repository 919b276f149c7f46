package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/suspend"
)

// A writer takes two locks. The kernel's, on the ledger, excludes readers and release 0.1.0, but on many shared
// file systems it reaches only this machine. The claim (see claim.go) excludes writers on every machine.

var errBusy = errors.New("the lock is held")

// readerPatience is how long a reader waits before it reads unlocked, which at worst shows a line as torn.
const readerPatience = 2 * time.Second

func (s *Store) beginWrite(ctx context.Context) (*tx, error) {
	t, err := s.poll(ctx, s.LockTimeout, (*tx).lockToWrite)
	if errors.Is(err, errBusy) {
		return nil, store.Locked(s, s.LockTimeout)
	}
	return t, err
}

// beginRead holds the lock only while it looks, so that no reader holds a writer up.
func (s *Store) beginRead(ctx context.Context) (*tx, error) {
	patience := min(s.LockTimeout, readerPatience)
	if time.Now().UnixNano() < s.stuckUntil.Load() {
		patience = 0
	}
	t, err := s.poll(ctx, patience, (*tx).lockToRead)
	switch {
	case err == nil:
		s.stuckUntil.Store(0)
		t.unlock()
		return t, nil
	case !errors.Is(err, errBusy):
		return nil, err
	}
	s.stuckUntil.Store(time.Now().Add(readerPatience).UnixNano())
	t = &tx{Store: s}
	t.file, err = s.openLedger(false)
	if err == nil {
		err = t.lookToRead()
	}
	if err != nil {
		t.Close()
	}
	return t, err
}

// poll repeats an attempt for as long as it finds the lock busy. It never waits in the kernel: such a wait
// cannot be given up, keeps a thread, and could win the lock just as Ctrl-Z stops the process.
func (s *Store) poll(ctx context.Context, patience time.Duration, attempt func(*tx) error) (*tx, error) {
	// The pause grows, or hundreds of processes would use up the processors that the holder needs.
	const shortestPause, longestPause = 200 * time.Microsecond, 100 * time.Millisecond
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for pause := shortestPause; ; pause = min(pause*3/2, longestPause) {
		if err := s.takeTurn(ctx, timeout); err != nil {
			return nil, err
		}
		t := &tx{Store: s, held: []func(){func() { <-s.turn }, suspend.Postpone()}}
		err := attempt(t)
		if err == nil {
			return t, nil
		}
		t.Close()
		if !errors.Is(err, errBusy) {
			return nil, err
		}
		// The clock's last digits keep rivals out of step.
		jitter := time.Duration(time.Now().UnixMicro()%100) * pause / 100
		select {
		case <-time.After(pause/2 + jitter):
		case <-timeout.C:
			return nil, cmp.Or(ctx.Err(), errBusy)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Store) takeTurn(ctx context.Context, timeout *time.Timer) error {
	select {
	case s.turn <- struct{}{}:
		return nil // even no patience at all gets one attempt
	default:
	}
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-timeout.C:
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *tx) lockToRead() (err error) {
	t.file, err = t.openLedger(false)
	if err != nil {
		return err
	}
	if t.file != nil {
		err := t.lockLedger(false)
		if errors.Is(err, errBusy) {
			return err
		}
		t.settled = err == nil // where locks fail, berth still reads
	}
	if err := t.lookToRead(); err != nil {
		return err
	}
	// A writer on another machine is between its append and its lineage. To read now would be to fold it all again.
	if t.size > smallLedger && t.origin == t.stamp && t.isClaimed() {
		return errBusy
	}
	return nil
}

func (t *tx) lockToWrite() (err error) {
	t.file, err = t.openLedger(true)
	if err != nil {
		return err
	}
	if t.file == nil {
		return t.look()
	}
	mount, err := mountOf(t.file)
	if err == nil {
		err = t.lockLedger(true)
	}
	if errors.Is(err, errBusy) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s cannot be locked (%w), and berth never writes unlocked; "+
			"keep the store on a file system with working locks, or in PostgreSQL", t.file.Name(), err)
	}

	err = t.takeClaim()
	if errors.Is(err, fs.ErrPermission) && mount.sharesLocks {
		err = nil // the ledger is writable and its folder is not, and here the kernel's lock is enough
	}
	if err == nil {
		err = t.followLedger(mount)
	}
	if err != nil {
		return err
	}
	t.settled = true
	if err := t.look(); err != nil {
		return err
	}
	if t.claim != nil && t.claim.evicting {
		return t.fence()
	}
	return nil
}

func (t *tx) lockLedger(exclusive bool) error {
	file := t.file
	err := t.Lock(file, exclusive)
	if err == nil {
		t.held = append(t.held, func() { unlockFile(file) })
	}
	return err
}

// followLedger deals with another file that git or a repair may have put in the ledger's place since it was opened.
func (t *tx) followLedger(m mount) error {
	if !m.knowsFilesByName {
		opened, _ := t.file.Stat()
		named, _ := os.Stat(t.file.Name())
		if !os.SameFile(opened, named) {
			return errBusy
		}
		return nil
	}
	// Such a mount gives both files one identity, and so one lock. Only opening it again finds the new one.
	current, err := t.openLedger(true)
	if current == nil {
		return errors.Join(err, errBusy)
	}
	locked := t.file
	t.file = current
	t.held = append([]func(){func() { _ = locked.Close() }}, t.held...)
	return nil
}

// openLedger returns a nil file when there is no ledger.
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
			return nil, notShared(err)
		}
		// Another user may have just created it, and be about to share it.
		time.Sleep(20 * time.Millisecond)
	}
}

func notShared(err error) error {
	return fmt.Errorf("%w; to share a store, make its folder and files writable by a group that you are in", err)
}

// Holder implements store.Store.
func (s *Store) Holder(context.Context) string {
	if holder := kernelHolder(s.path(ledgerName)); holder != "" {
		return holder
	}
	if name, _ := s.readClaim(); name != "" {
		return parseOwner(name).String()
	}
	return ""
}
