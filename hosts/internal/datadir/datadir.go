// Package datadir reads and writes the inventory's folder.
package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

const maxBytes = 256 << 20

// Folders are those of a data folder.
var Folders = [...]string{"reefs", "resources"}

// isRecord leaves out the hidden files that editors and macOS scatter.
func isRecord(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(name, ".")
}

// Read returns the records and views. A folder that is not there has none, and the core says so.
func Read(root string) (files []inventory.File, err error) {
	size := 0
	for _, folder := range Folders {
		entries, err := os.ReadDir(filepath.Join(root, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if !isRecord(entry.Name()) {
				continue
			}
			content, err := disk.ReadFile(filepath.Join(root, folder, entry.Name()), inventory.MaxFileBytes)
			if err != nil {
				return nil, err
			}
			files = append(files,
				inventory.File{Path: folder + "/" + entry.Name(), Content: content})
			size += len(content)
			if len(files) > inventory.MaxFiles || size > maxBytes {
				return nil, fmt.Errorf("%s holds more than %d files or %d MiB; split the inventory", root,
					inventory.MaxFiles, maxBytes>>20)
			}
		}
	}
	return files, nil
}

// Folder is a data folder, as the service's inventory.
type Folder string

// All is Read.
func (root Folder) All() ([]inventory.File, error) { return Read(string(root)) }

// Records reads every file only if some record is not at its usual path. It does without what it cannot read.
func (root Folder) Records(ids []string) (files []inventory.File) {
	for _, id := range ids {
		path := inventory.PathOf(id)
		if content, err := disk.ReadFile(filepath.Join(string(root), path), inventory.MaxFileBytes); err == nil {
			files = append(files, inventory.File{Path: path, Content: content})
		}
	}
	if len(inventory.Elsewhere(files, ids)) == 0 {
		return files
	}
	if all, err := root.All(); err == nil {
		return inventory.Select(all, ids)
	}
	return files
}

// Files is an inventory that has been read already.
type Files []inventory.File

// All returns them.
func (f Files) All() ([]inventory.File, error) { return f, nil }

// Records picks among them.
func (f Files) Records(ids []string) []inventory.File { return inventory.Select(f, ids) }

// Locate is where a file of the inventory lies. One from outside the data folder has its own path.
func Locate(root, path string) string {
	if folder, _, _ := strings.Cut(path, "/"); folder == Folders[0] || folder == Folders[1] {
		return filepath.Join(root, path)
	}
	return path
}

// Write replaces all the files or none: it stages them all before it renames any, and puts back what it must.
func Write(d disk.Disk, root string, files []inventory.File) (err error) {
	var steps []step
	defer func() {
		for _, s := range steps {
			_, _ = os.Remove(s.next), os.Remove(s.old)
		}
	}()
	for _, file := range files {
		s, err := stage(d, Locate(root, file.Path), file.Content)
		steps = append(steps, s)
		if err != nil {
			return err
		}
	}
	folders := map[string]bool{}
	for i, s := range steps {
		if err := d.Rename(s.next, s.path); err != nil {
			return undo(steps[:i], err)
		}
		folders[filepath.Dir(s.path)] = true
	}
	for folder := range folders {
		if err := disk.SyncFolder(d, folder); err != nil {
			return undo(steps, err)
		}
	}
	return nil
}

// A step is a file's next content and its old one, each in a temporary file. old is "" for a new file.
type step struct{ path, next, old string }

func stage(d disk.Disk, path string, content []byte) (s step, err error) {
	s.path = path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		s.path = target
	}
	err = disk.MakeFolder(d, filepath.Dir(s.path))
	if err != nil {
		return s, err
	}
	if old, err := os.ReadFile(s.path); err == nil {
		s.old, err = disk.Stage(d, filepath.Dir(s.path), s.path, bytes.NewReader(old), true)
		if err != nil {
			return s, err
		}
	}
	s.next, err = disk.Stage(d, filepath.Dir(s.path), s.path, bytes.NewReader(content), true)
	return s, err
}

func undo(steps []step, cause error) error {
	for _, s := range steps {
		if s.old == "" && os.Remove(s.path) != nil || s.old != "" && os.Rename(s.old, s.path) != nil {
			cause = store.Unsure(cause)
		}
	}
	return cause
}
