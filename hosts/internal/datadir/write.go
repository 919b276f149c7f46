package datadir

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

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
		cannotRemove := s.old == "" && os.Remove(s.path) != nil
		cannotRestore := s.old != "" && os.Rename(s.old, s.path) != nil
		if cannotRemove || cannotRestore {
			cause = store.Unsure(cause)
		}
	}
	return cause
}
