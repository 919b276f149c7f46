// Package files is the default store: the folder _resources, as the Python tool lays it out.
package files

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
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
	snapshotFolder = "snapshots"
	maxDocument    = 32 << 20
)

// Store is a folder.
type Store struct {
	// LockTimeout bounds a writer's wait for the lock.
	LockTimeout time.Duration
	Disk        disk.Disk
	// Lock takes the kernel's lock on the open ledger, or returns errBusy at once.
	Lock func(f *os.File, exclusive bool) error

	root string
	// turn lines up this process's own users of the lock, so that they need not poll against one another.
	turn chan struct{}
	// rival belongs to whoever has the turn.
	rival silence
	// stuckUntil is the Unix time, in nanoseconds, until which readers take the lock to be stuck.
	stuckUntil atomic.Int64
	// skew is how far the file system's clock was ahead of this machine's at the last write.
	skew    atomic.Int64
	last    atomic.Pointer[lineage]
	synced  atomic.Pointer[string]
	created atomic.Bool
	// lastRead is the content of each of store.Documents.
	lastRead      []atomic.Pointer[blob.Bytes]
	lastSnapshots atomic.Pointer[snapshots]
}

// Open names the store below an outputs folder. It touches nothing there.
func Open(outputs string) *Store {
	if absolute, err := filepath.Abs(outputs); err == nil {
		outputs = absolute
	}
	return &Store{
		LockTimeout: 30 * time.Second, Disk: disk.Real{}, Lock: lockFile,
		root: outputs, turn: make(chan struct{}, 1),
		lastRead: make([]atomic.Pointer[blob.Bytes], len(store.Documents)),
	}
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
	begin := s.beginRead
	if write {
		begin = s.beginWrite
	}
	t, err := begin(ctx)
	if err != nil {
		return nil, err
	}
	return t, nil
}

type tx struct {
	*Store
	// file is nil when there is no ledger.
	file  *os.File
	claim *claim
	// settled is set when no write was under way as the view was taken.
	settled bool
	// held lets go of the locks, last first.
	held []func()

	size  int64
	stamp string
	// origin is the stamp from which the ledger has grown by berth's own appends.
	origin string
	// extents are those on record, and reached is the furthest if the ledger still has its last entry in its place.
	extents []extent
	reached extent
	lost    int64
	// docs is set for a reader, who has read them before letting go of the lock.
	docs *placement.Documents
}

func (t *tx) unlock() {
	for _, release := range slices.Backward(t.held) {
		release()
	}
	t.held = nil
}

func (t *tx) Close() {
	t.unlock()
	if t.file != nil {
		_ = t.file.Close() // whatever was written is synced
	}
}

// look notes where the ledger ends, and how it came to be so.
func (t *tx) look() (err error) {
	// These are read first. They are written after the ledger, so they can then only be behind it.
	recorded := t.readLineage()
	t.extents = t.readExtents()
	if t.file != nil {
		t.size, t.stamp, err = stampOf(t.file)
		if err != nil {
			return err
		}
	}
	t.origin = t.originOf(recorded)
	if len(t.extents) == 0 {
		t.lost = max(0, recorded.size()-t.size)
		return nil
	}
	t.lost, err = t.lostSince(t.extents[0])
	return err
}

// lookToRead reads all that must be of one moment. The ledger's bytes and the snapshots can follow without the lock.
func (t *tx) lookToRead() error {
	if err := t.look(); err != nil {
		return err
	}
	docs, err := t.readDocuments(0)
	t.docs = &docs
	return err
}

func (t *tx) Ledger(from int64) (io.Reader, int64, error) {
	if t.file == nil {
		return strings.NewReader(""), 0, nil
	}
	return io.NewSectionReader(t.file, from, max(0, t.size-from)), t.size, nil
}

func (t *tx) Facts() store.Facts {
	return store.Facts{Now: time.Now().Add(time.Duration(t.skew.Load())), Lost: t.lost, Absent: t.file == nil}
}
