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

	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

// A commit tracks how far it got, so that its error can say whether anything may have been written.
type commit struct {
	*tx
	wrote bool
	notes []string
}

// Commit writes the registry before the entries that rely on it, and the queue, which is disposable, last.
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
	if err == nil && changes.Queue != nil {
		if err = t.scribble(queueName, changes.Queue, false); changes.Append != nil {
			err = nil // the grant stands, and the lease that it leaves behind runs out by itself
		}
	}
	if err != nil && c.wrote {
		return nil, store.Unsure(err)
	}
	if err == nil && t.created.Swap(false) {
		c.notes = append(c.notes, "created a store in "+t.path())
	}
	return c.notes, err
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

func (c *commit) replace(content io.Reader, names ...string) error {
	done, err := disk.Replace(c.Disk, c.path(names...), content)
	c.wrote = c.wrote || done
	return err
}

func (c *commit) documents(changes store.Changes) error {
	if changes.Servers != nil {
		if err := c.replace(bytes.NewReader(changes.Servers), registryName); err != nil {
			return err
		}
	}
	for _, server := range slices.Sorted(maps.Keys(changes.Snapshots)) {
		if filepath.Base(server) != server {
			return fmt.Errorf("the server name %q cannot be a file's", server)
		}
		if err := disk.MakeFolder(c.Disk, c.path(snapshotFolder)); err != nil {
			return err
		}
		if err := c.replace(bytes.NewReader(changes.Snapshots[server]), snapshotFolder, server+".json"); err != nil {
			return err
		}
	}
	return nil
}

// saveAside keeps bytes of the ledger in a new file beside it.
func (c *commit) saveAside(kind string, content io.Reader) (string, error) {
	path := c.path(ledgerName + "." + kind + "-" + time.Now().UTC().Format("20060102T150405.000000000"))
	_, err := disk.Replace(c.Disk, path, content)
	return path, err
}

func (c *commit) extend(changes store.Changes) error {
	if _, stamp, err := stampOf(c.file); err != nil || stamp != c.stamp {
		return errors.Join(err, errors.New("a program that takes no lock changed the ledger meanwhile; try again, and stop using the Python tool on this store"))
	}
	size := c.size - changes.Cut
	if changes.Cut > 0 {
		path, err := c.saveAside("torn", io.NewSectionReader(c.file, size, changes.Cut))
		if err == nil {
			err = c.Disk.Truncate(c.file.Name(), size)
		}
		if err != nil {
			return err
		}
		c.notes = append(c.notes, "saved the torn line in "+path)
	}
	if changes.Append != nil {
		n, err := c.append(changes.Append, size)
		if size += n; err != nil {
			// A reader must not act on an entry whose writer was told that it failed.
			undone := c.Disk.Truncate(c.file.Name(), size-n) == nil && c.Disk.Sync(c.file) == nil
			c.wrote = c.wrote || !undone
			return err
		}
		c.wrote = true
	}
	c.descend(size)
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
	return c.replace(store.Without(io.NewSectionReader(c.file, 0, c.size), changes.Drop), ledgerName)
}
