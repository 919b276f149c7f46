package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/hosts/internal/disk"
)

// Lock keeps others from changing the data folder between a read of it and a write that builds on that.
// The lock is a hidden file, which works on any file system and is gone again before anything is committed.
func Lock(ctx context.Context, root string, patience time.Duration) (unlock func(), err error) {
	if err := disk.MakeFolder(disk.Real{}, root); err != nil {
		return nil, err
	}
	path := filepath.Join(root, ".saving")
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err == nil {
			return func() { _, _ = f.Close(), os.Remove(path) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("another command is saving to %s; if none is, delete %s", root, path)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
