package files

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/hosts/internal/disk"
)

const (
	claimFolder = ".lock"
	// heartbeat is how often an owner touches its claim, and maxSilence how long others put up with one that does not.
	heartbeat  = time.Second
	maxSilence = 5 * time.Second
)

// A claim is the lock that holds across machines: the folder .lock, with one file in it that names its owner.
// It is taken by renaming a prepared folder into place, which a file system's server does for one caller only.
//
// The kernel does not free it when its owner dies, so others do. If they cannot tell that the owner is dead,
// they evict it, and make sure that nothing it still writes can land:
//   - It stages its documents in .lock, which its evictor empties, and renames none unless its claim is still there.
//   - It appends to an open file, so the ledger is replaced by a copy.
//   - It renames the ledger's extent, so that is removed, until the next write.
//   - It reports no commit as done unless its claim is still there afterwards.
type claim struct {
	// path is the owner's file.
	path string
	// evicting is set until the ledger has been replaced. Meanwhile the claim must outlast its owner,
	// so that the next writer finishes the job.
	evicting bool
	// stopPulse ends its heartbeat.
	stopPulse func()
}

// silence is for how long this process has seen a claim stay untouched, by its own clock.
type silence struct {
	name           string
	touched, since time.Time
}

func (s *silence) observe(path string) time.Duration {
	var touched time.Time
	if info, err := os.Stat(path); err == nil {
		touched = info.ModTime()
	}
	if s.name != path || !s.touched.Equal(touched) {
		*s = silence{name: path, touched: touched, since: time.Now()}
	}
	return time.Since(s.since)
}

// readClaim lists the folder of claims. Whatever is there besides the owner's name has been staged.
func (s *Store) readClaim() (name string, staged []string) {
	entries, _ := os.ReadDir(s.path(claimFolder))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), disk.TemporaryPrefix) {
			staged = append(staged, s.path(claimFolder, entry.Name()))
		} else {
			name = entry.Name()
		}
	}
	return name, staged
}

func removeAll(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

func (s *Store) isClaimed() bool {
	name, _ := s.readClaim()
	return name != "" && !parseOwner(name).isDead()
}

// takeClaim returns errBusy if the caller should try again.
func (t *tx) takeClaim() error {
	if !usesClaims {
		return nil
	}
	name, staged := t.readClaim()
	if name == "" {
		_ = removeAll(staged...) // an evicted writer left them; if they stay, the folder counts as busy
		return t.makeClaim()
	}
	path, holder := t.path(claimFolder, name), parseOwner(name)
	switch dead := holder.isDead(); {
	case dead && !holder.evicting:
		// It may have died between a rename and the sync of the folder.
		if err := errors.Join(disk.SyncFolder(t.Disk, t.path()), removeAll(append(staged, path)...)); err != nil {
			return err
		}
		return t.makeClaim()
	case dead || t.rival.observe(path) > maxSilence:
		return t.evict(path)
	}
	return errBusy
}

func (t *tx) makeClaim() error {
	name := thisProcess().newName()
	prepared := t.path(disk.TemporaryPrefix + rand.Text())
	made, err := disk.MakeScratchFolder(prepared)
	if err == nil {
		err = disk.MakeScratchFile(filepath.Join(prepared, name))
	}
	if err == nil {
		err = t.moveIntoPlace(prepared)
	}
	if err != nil {
		_ = os.RemoveAll(prepared)
		if errors.Is(err, fs.ErrPermission) {
			return notShared(err)
		}
		return err
	}
	t.noteSkew(time.Until(made))
	t.hold(&claim{path: t.path(claimFolder, name)})
	return nil
}

func (t *tx) moveIntoPlace(prepared string) error {
	err := renameFolder(prepared, t.path(claimFolder))
	if errors.Is(err, fs.ErrExist) {
		// If it is empty it is no one's, but not every file system renames over an empty folder.
		_ = os.Remove(t.path(claimFolder))
		return errBusy
	}
	return err
}

// noteSkew ignores what could be only the coarseness of a file's time.
func (s *Store) noteSkew(skew time.Duration) {
	if skew.Abs() < 2*time.Second {
		skew = 0
	}
	s.skew.Store(int64(skew))
}

// evict takes a claim over. Of several who try, one rename succeeds.
func (t *tx) evict(path string) error {
	me := thisProcess()
	me.evicting = true
	mine := t.path(claimFolder, me.newName())
	err := renameFolder(path, mine)
	if errors.Is(err, fs.ErrNotExist) {
		return errBusy
	}
	if err != nil {
		return err
	}
	t.hold(&claim{path: mine, evicting: true})
	return nil
}

// fence ends an eviction, and returns errBusy so that the caller starts again on the new ledger.
func (t *tx) fence() error {
	_, staged := t.readClaim()
	err := removeAll(staged...)
	if err == nil && t.lost == 0 {
		err = t.forgetExtents()
	}
	if err == nil {
		_, err = disk.Replace(t.fenced(), t.staging(), t.path(ledgerName), io.NewSectionReader(t.file, 0, t.size))
	}
	if err != nil {
		return err
	}
	t.claim.evicting = false
	return errBusy
}

// hold keeps a claim alive until the view is closed.
func (t *tx) hold(c *claim) {
	t.claim = c
	stopped := make(chan struct{})
	pulse := time.AfterFunc(heartbeat, func() {
		for c.touch() == nil {
			select {
			case <-time.After(heartbeat):
			case <-stopped:
				return
			}
		}
	})
	c.stopPulse = sync.OnceFunc(func() {
		pulse.Stop()
		close(stopped)
	})
	t.held = append(t.held, func() {
		c.stopPulse()
		if !c.evicting && os.Remove(c.path) == nil {
			_ = os.Remove(t.path(claimFolder)) // it fails if the next writer is in already
		}
	})
}

// touch fails if the claim has been taken away. Unlike a look at it, this reaches the file system's server.
func (c *claim) touch() error { return touchFile(c.path) }

// staging is the folder in which to prepare a file that only the holder of the lock may put in place.
func (t *tx) staging() string {
	if t.claim == nil {
		return t.path()
	}
	return t.path(claimFolder)
}

// fenced is the disk on which to stage such a file and put it in place.
func (t *tx) fenced() disk.Disk { return fencedDisk{t.Disk, t} }

type fencedDisk struct {
	disk.Disk
	holder *tx
}

// Rename looks at the claim once the file is staged. If the claim is lost after that, the evictor finds the file.
func (d fencedDisk) Rename(from, to string) error {
	if err := d.holder.checkClaim(); err != nil {
		return err
	}
	return d.Disk.Rename(from, to)
}
