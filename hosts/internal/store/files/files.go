// Package files is the default store: the folder _resources, as the Python tool lays it out.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

const (
	ledgerName     = "allocations.jsonl"
	registryName   = "servers.json"
	queueName      = "queue.json"
	snapshotFolder = "snapshots"
	maxDocument    = 32 << 20
)

// Store is a folder.
type Store struct {
	// LockTimeout bounds a writer's wait for the lock.
	LockTimeout time.Duration
	Disk        disk.Disk
	// Lock takes the lock on the open ledger, and returns errBusy if it is held and wait is not set.
	Lock func(f *os.File, exclusive, wait bool) error

	root    string
	last    atomic.Pointer[lineage]
	created atomic.Bool
}

// Open names the store below an outputs folder. It touches nothing.
func Open(outputs string) *Store {
	if absolute, err := filepath.Abs(outputs); err == nil {
		outputs = absolute
	}
	return &Store{LockTimeout: 30 * time.Second, Disk: disk.Real{}, Lock: lockFile, root: outputs}
}

// Place implements store.Store.
func (s *Store) Place() string { return s.root }

// Close implements store.Store.
func (s *Store) Close() {}

func (s *Store) path(names ...string) string {
	return filepath.Join(append([]string{s.root, "_resources"}, names...)...)
}

// Begin implements store.Store. A store with no ledger yet has nothing to lock, so its view cannot commit.
func (s *Store) Begin(ctx context.Context, write bool) (store.Tx, error) {
	file, locked, err := s.lockLedger(ctx, write)
	t := &tx{Store: s, file: file, locked: locked}
	if err != nil || file == nil {
		return t, err
	}
	if t.size, t.stamp, err = stampOf(file); err != nil {
		t.Close()
	}
	return t, err
}

type tx struct {
	*Store
	file   *os.File
	locked bool
	size   int64
	stamp  string
}

func (t *tx) Close() {
	if t.file != nil {
		t.Yield()
		_ = t.file.Close() // whatever was written is synced
	}
}

func (t *tx) Yield() {
	if t.locked {
		unlockFile(t.file)
		t.locked = false
	}
}

func (t *tx) read(names ...string) (blob.Bytes, error) {
	data, err := disk.ReadFile(t.path(names...), maxDocument)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case len(data) > maxDocument:
		return nil, fmt.Errorf("%s is larger than %d MiB; restore it from a backup", t.path(names...), maxDocument>>20)
	}
	return data, err
}

func (t *tx) Documents(snapshots bool) (docs placement.Documents, err error) {
	if docs.Servers, err = t.read(registryName); err != nil {
		return docs, err
	}
	if docs.Queue, err = t.read(queueName); err != nil || !snapshots {
		return docs, err
	}
	entries, err := os.ReadDir(t.path(snapshotFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return docs, nil
	}
	docs.Snapshots = make(map[string]blob.Bytes, len(entries))
	for _, entry := range entries {
		if server, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			// One that cannot be read reaches the core empty, and counts as damaged.
			docs.Snapshots[server], _ = t.read(snapshotFolder, entry.Name())
		}
	}
	return docs, err
}

func (t *tx) Ledger(from int64) (io.Reader, int64, error) {
	if t.file == nil {
		return strings.NewReader(""), 0, nil
	}
	return io.NewSectionReader(t.file, from, max(0, t.size-from)), t.size, nil
}
