package files

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

// useFolder has a folder for each day, with a file for each server.
const useFolder = "use"

// useDays are in order.
func (s *Store) useDays() (days []string, err error) {
	entries, err := os.ReadDir(s.path(useFolder))
	for _, entry := range entries {
		if _, err := time.Parse(time.DateOnly, entry.Name()); err == nil && entry.IsDir() {
			days = append(days, entry.Name())
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return days, err
}

// Use passes over what it cannot read, whose time is then unobserved.
func (t *tx) Use(wanted placement.Days, limit int) (files map[string]blob.Bytes, stopped bool, err error) {
	days, err := t.useDays()
	files = map[string]blob.Bytes{}
	for _, day := range slices.Backward(days) {
		if day < wanted.First || day > wanted.Last {
			continue
		}
		if limit < 0 {
			return files, true, nil
		}
		entries, _ := os.ReadDir(t.path(useFolder, day))
		for _, entry := range entries {
			if content, err := t.read(useFolder, day, entry.Name()); err == nil {
				files[day+"/"+entry.Name()] = content
				limit -= len(content)
			}
		}
	}
	return files, false, err
}

// addUse syncs only a copy of a whole history. A crash may cost the last lines of any other.
func (c *commit) addUse(changes store.Changes) error {
	isCopy := changes.KeepUseFrom == ""
	for _, name := range slices.Sorted(maps.Keys(changes.Use)) {
		if !filepath.IsLocal(name) {
			return &fs.PathError{Op: "append", Path: name, Err: fs.ErrInvalid}
		}
		if err := c.appendUse(c.path(useFolder, name), changes.Use[name], isCopy); err != nil {
			return err
		}
	}
	if len(changes.Use) == 0 {
		return nil
	}
	days, err := c.useDays()
	for _, day := range days {
		if day < changes.KeepUseFrom {
			err = errors.Join(err, os.RemoveAll(c.path(useFolder, day)))
		}
	}
	return err
}

func (c *commit) appendUse(path string, lines []byte, sync bool) (err error) {
	if err := disk.MakeFolder(c.Disk, filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|openFlags, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size, _, err := stampOf(f)
	if err != nil || size > store.MaxUseFile {
		return err
	}
	if size == 0 {
		disk.Share(f)
	}
	if _, err := c.Disk.Write(f, lines); err != nil {
		// The next line would run into a torn one.
		return errors.Join(err, c.Disk.Truncate(f, size))
	}
	if sync {
		return c.Disk.Sync(f)
	}
	return nil
}
