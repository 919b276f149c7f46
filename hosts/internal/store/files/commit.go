package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

// A commit tracks how far it got, so that its error can say whether anything may have been written.
type commit struct {
	*tx
	wrote bool
	notes []string
}

// Commit writes the documents before the entries that rely on them, and leases, which are disposable, last.
func (t *tx) Commit(changes store.Changes) ([]string, error) {
	if t.file == nil {
		return nil, t.create()
	}
	c := &commit{tx: t}
	err := c.documents(changes)
	switch {
	case err != nil:
	case changes.Drop != nil:
		err = c.repair(changes)
	case changes.Cut > 0 || changes.Append != nil:
		err = c.extend(changes)
	}
	for _, d := range store.Documents {
		if content := *d.Of(&changes.Documents); err == nil && content != nil && !mustLast(d, changes) {
			err = c.replaceUnsynced(d.File, content)
			if changes.Append != nil {
				err = nil // the grant stands, and the lease that it leaves behind runs out by itself
			}
		}
	}
	if err == nil {
		err = c.addUse(changes)
		// The snapshot stands without its line in the history.
		if err != nil && changes.KeepUseFrom != "" {
			c.notes, err = append(c.notes, "warning: the history of use was not added to: "+err.Error()), nil
		}
	}
	if lost := t.checkClaim(); lost != nil {
		return nil, store.Unsure(lost)
	}
	if err != nil && c.wrote {
		return nil, store.Unsure(err)
	}
	if err == nil && t.created.Swap(false) {
		c.notes = append(c.notes, "created a store in "+t.path())
	}
	return c.notes, err
}

func (t *tx) checkClaim() error {
	if t.claim != nil && t.claim.touch() != nil {
		return store.Unavailable(
			errors.New("this process stalled for so long that another took the store's lock from it"))
	}
	return nil
}

// Confirm syncs the ledger unless this process knows it to be synced. Its last writer may have died before doing so.
func (t *tx) Confirm() error {
	synced := t.synced.Load()
	isSynced := synced != nil && *synced == t.stamp
	if t.file == nil || isSynced {
		return t.checkClaim()
	}
	if err := t.Disk.Sync(t.file); err != nil {
		return err
	}
	t.synced.Store(&t.stamp)
	return t.checkClaim()
}

func mustLast(d store.Document, changes store.Changes) bool { return !d.Leases || changes.SyncQueue }

func (c *commit) replaceUnsynced(name string, content []byte) error {
	temporary, err := disk.Stage(c.Disk, c.staging(), c.path(name), bytes.NewReader(content), false)
	if err != nil {
		return err
	}
	err = c.fenced().Rename(temporary, c.path(name))
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

func (t *tx) create() error {
	if err := disk.MakeFolder(t.Disk, t.path()); err != nil {
		return err
	}
	f, err := os.OpenFile(t.path(ledgerName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		if _, err := os.Stat(t.path(ledgerName)); err != nil {
			return err // a link to nowhere
		}
		return store.ErrAgain
	}
	if err != nil {
		return err
	}
	disk.Share(f)
	if _, err := os.Stat(t.path(registryName)); err != nil {
		t.created.Store(true)
	}
	return errors.Join(f.Close(), store.ErrAgain)
}

func (c *commit) replace(staging, path string, content io.Reader) error {
	done, err := disk.Replace(c.fenced(), staging, path, content)
	c.wrote = c.wrote || done
	return err
}

func (c *commit) documents(changes store.Changes) error {
	for _, d := range store.Documents {
		if content := *d.Of(&changes.Documents); content != nil && mustLast(d, changes) {
			if err := c.replace(c.staging(), c.path(d.File), bytes.NewReader(content)); err != nil {
				return err
			}
		}
	}
	if changes.Manifest != nil && c.lost > 0 {
		c.forgetLineage()
		if err := c.forgetExtents(); err != nil {
			return err
		}
	}
	return c.snapshots(changes.Snapshots)
}

// snapshots are staged in their own folder, which may lie on another file system. A late one does no harm.
func (c *commit) snapshots(changed map[string]blob.Bytes) error {
	folder := c.path(snapshotFolder)
	for _, server := range slices.Sorted(maps.Keys(changed)) {
		if filepath.Base(server) != server {
			return fmt.Errorf("the server name %q cannot be a file's", server)
		}
		path := filepath.Join(folder, server+".json")
		if len(changed[server]) == 0 {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			continue
		}
		if err := disk.MakeFolder(c.Disk, folder); err != nil {
			return err
		}
		if err := c.replace(folder, path, bytes.NewReader(changed[server])); err != nil {
			return err
		}
	}
	return nil
}

// saveAside keeps bytes of the ledger in a new file beside it.
func (c *commit) saveAside(kind string, content io.Reader) (string, error) {
	path := c.path(ledgerName + "." + kind + "-" + time.Now().UTC().Format("20060102T150405.000000000"))
	_, err := disk.Replace(c.fenced(), c.staging(), path, content)
	return path, err
}

func (c *commit) extend(changes store.Changes) error {
	if _, stamp, err := stampOf(c.file); err != nil || stamp != c.stamp {
		return errors.Join(err, errors.New("a program that takes no lock changed the ledger meanwhile; "+
			"try again, and stop using the Python tool on this store"))
	}
	size := c.size - changes.Cut
	if changes.Cut > 0 {
		path, err := c.saveAside("torn", io.NewSectionReader(c.file, size, changes.Cut))
		if err == nil {
			c.forgetLineage()
			err = c.Disk.Truncate(c.file, size)
		}
		if err != nil {
			return err
		}
		c.notes = append(c.notes, "saved the torn line in "+path)
	}
	if changes.Append != nil {
		n, err := c.append(changes.Append, size)
		size += n
		if err != nil {
			// A reader must not act on an entry whose writer was told that it failed.
			undone := c.Disk.Truncate(c.file, size-n) == nil && c.Disk.Sync(c.file) == nil
			c.wrote = c.wrote || !undone
			return err
		}
		c.wrote = true
		c.recordOwnChange(size)
		c.recordExtent(size)
		return nil
	}
	if err := c.Disk.Sync(c.file); err != nil {
		return err
	}
	c.recordOwnChange(size)
	return nil
}

func (c *commit) append(entries io.Reader, size int64) (int64, error) {
	// Whoever created the ledger may not have lived to sync its name.
	if size == 0 {
		if err := disk.SyncFolder(c.Disk, c.path()); err != nil {
			return 0, err
		}
	}
	n, err := disk.Copy(c.Disk, c.file, entries)
	if err == nil {
		err = c.Disk.Sync(c.file)
	}
	return n, err
}

func (c *commit) repair(changes store.Changes) error {
	var dropped []io.Reader
	for _, d := range changes.Drop {
		dropped = append(dropped, io.NewSectionReader(c.file, d.Offset, d.Length))
	}
	original, err := c.saveAside("original", io.NewSectionReader(c.file, 0, c.size))
	if err != nil {
		return err
	}
	aside, err := c.saveAside("dropped", io.MultiReader(dropped...))
	if err != nil {
		return err
	}
	c.notes = append(c.notes, "moved the damaged bytes to "+aside, "kept the ledger as it was in "+original)
	c.forgetLineage()
	if err := c.forgetExtents(); err != nil {
		return err
	}
	return c.replace(c.staging(), c.path(ledgerName),
		store.Without(io.NewSectionReader(c.file, 0, c.size), changes.Drop))
}
