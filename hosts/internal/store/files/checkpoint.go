package files

import (
	"bytes"
	"os"
	"strings"

	"github.com/berth/berth/hosts/internal/disk"
)

const (
	checkpointName = ".checkpoint"
	lineageName    = ".lineage"
	// smallLedger is the size up to which folding costs less than keeping a cache.
	smallLedger = 128 << 10
)

// A lineage says that the ledger with this stamp grew from the one with the origin by berth's appends alone.
// Any other change leaves a stamp that no lineage knows, which becomes an origin of its own, and so every
// fold that was made before it is distrusted.
type lineage struct{ stamp, origin string }

func (t *tx) Mark(int64) (string, error) {
	if last := t.last.Load(); last != nil && last.stamp == t.stamp {
		return last.origin, nil
	}
	if t.size > smallLedger {
		data, _ := t.read(lineageName)
		if fields := strings.Fields(string(data)); len(fields) == 2 && fields[0] == t.stamp {
			return fields[1], nil
		}
	}
	return t.stamp, nil
}

// descend records that the ledger, now of the given size, is this view's with only berth's own changes.
func (t *tx) descend(size int64) {
	origin, _ := t.Mark(0)
	if actual, stamp, err := stampOf(t.file); err == nil && actual == size {
		if t.last.Store(&lineage{stamp, origin}); size > smallLedger {
			_ = t.scribble(lineageName, []byte(stamp+" "+origin+"\n"), true)
		}
	}
}

func (t *tx) Checkpoint() []byte {
	if t.size <= smallLedger {
		return nil
	}
	data, _ := t.read(checkpointName)
	return data
}

func (t *tx) SaveCheckpoint(data []byte) {
	if t.locked && t.size > smallLedger {
		_ = t.scribble(checkpointName, data, true)
	}
}

// scribble replaces a file that need not outlive a crash. Where it may be missing for a moment it is
// removed first, since ext4 flushes a file that is renamed over another.
func (t *tx) scribble(name string, data []byte, mayVanish bool) error {
	temporary, err := disk.Stage(t.Disk, t.path(name), bytes.NewReader(data), false)
	if err != nil {
		return err
	}
	if mayVanish {
		_ = os.Remove(t.path(name))
	}
	if err = t.Disk.Rename(temporary, t.path(name)); err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
