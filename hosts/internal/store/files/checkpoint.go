package files

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"github.com/berth/berth/hosts/internal/disk"
)

const (
	lineageName = ".lineage"
	// smallLedger is the size up to which folding costs less than keeping a cache.
	smallLedger = 128 << 10
)

// A lineage says that the ledger with this stamp grew from the one with the origin by berth's appends alone.
// Any other change leaves a stamp that no lineage knows, which becomes an origin of its own, and so every
// fold that was made before it is distrusted.
type lineage struct{ stamp, origin string }

func (l lineage) encode() []byte { return []byte(l.stamp + " " + l.origin + "\n") }

// size is the ledger's at that stamp, or 0 for no lineage.
func (l lineage) size() int64 {
	_, rest, _ := strings.Cut(l.stamp, "-")
	field, _, _ := strings.Cut(rest, "-")
	size, _ := strconv.ParseInt(field, 10, 64)
	return size
}

func (s *Store) readLineage() lineage {
	data, _ := s.read(lineageName)
	if fields := strings.Fields(string(data)); len(fields) == 2 {
		return lineage{fields[0], fields[1]}
	}
	return lineage{}
}

func (t *tx) originOf(recorded lineage) string {
	if last := t.last.Load(); last != nil && last.stamp == t.stamp {
		return last.origin
	}
	if recorded.stamp == t.stamp {
		return recorded.origin
	}
	return t.stamp
}

func (t *tx) Mark(int64) (string, error) { return t.origin, nil }

// recordOwnChange notes that the ledger, now of the given size, is this view's with only berth's own changes.
func (t *tx) recordOwnChange(size int64) {
	actual, stamp, err := stampOf(t.file)
	if err != nil || actual != size {
		return
	}
	next := lineage{stamp, t.origin}
	t.last.Store(&next)
	t.synced.Store(&stamp)
	if size > smallLedger {
		t.saveCache(lineageName, next.encode())
	}
}

// forgetLineage is for a ledger that is shorter than its lineage says, with berth's knowledge.
func (t *tx) forgetLineage() { _ = os.Remove(t.path(lineageName)) }

func (t *tx) Checkpoint(name string) []byte {
	if t.size <= smallLedger {
		return nil
	}
	data, _ := t.read("." + name)
	return data
}

func (t *tx) SaveCheckpoint(name string, encode func() []byte) {
	if !t.settled || t.size <= smallLedger {
		return
	}
	t.saveCache("."+name, encode())
	// A ledger that berth has only read gets a lineage too, by which to tell if it shrinks.
	// A writer's is never replaced.
	if f, err := os.OpenFile(t.path(lineageName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
		disk.Share(f)
		_, _ = f.Write(lineage{t.stamp, t.origin}.encode())
		_ = f.Close()
	}
}

// saveCache replaces a file on which nothing depends. It removes the old one first,
// since ext4 flushes a file that is renamed over another.
func (t *tx) saveCache(name string, data []byte) {
	temporary, err := disk.Stage(t.Disk, t.staging(), t.path(name), bytes.NewReader(data), false)
	if err != nil {
		return
	}
	_ = os.Remove(t.path(name))
	if t.fenced().Rename(temporary, t.path(name)) != nil {
		_ = os.Remove(temporary)
	}
}
