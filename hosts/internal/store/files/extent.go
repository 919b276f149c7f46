package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/disk"
)

// An extent is how far the ledger had come at berth's last write, by which to tell that it has lost entries.
//
// It is kept as the name of an empty folder. A small store must hold no other file than the Python tool's, and git
// neither tracks such a folder nor touches it when it checks out an older ledger.
type extent struct {
	size, entries int64
	// last is a digest of the last entry's op and id.
	last uint32
}

const extentFormat = ".ledger-%d-%d-%x"

func (e extent) name() string { return fmt.Sprintf(extentFormat, e.size, e.entries, e.last) }

func digestOf(line []byte) uint32 { return crc32.ChecksumIEEE([]byte(ledger.NameOf(string(line)))) }

// readExtents gives the furthest first. There are several only where one store was copied over another.
func (s *Store) readExtents() (all []extent) {
	entries, _ := os.ReadDir(s.path())
	for _, entry := range entries {
		var e extent
		_, err := fmt.Sscanf(entry.Name(), extentFormat, &e.size, &e.entries, &e.last)
		if err == nil && entry.Name() == e.name() && e.size > 0 {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b extent) int { return cmp.Compare(b.entries, a.entries) })
	return all
}

// lostSince is about how many bytes the ledger has lost of what it had at an extent, or 0.
// One that was only laid out anew, or mended by hand, has lost none.
func (t *tx) lostSince(known extent) (int64, error) {
	if t.endsAt(known) {
		t.reached = known
		return 0, nil
	}
	entries, hasLast := int64(0), false
	err := t.eachLine(0, t.size, func(line []byte) {
		entries++
		hasLast = hasLast || digestOf(line) == known.last
	})
	isWhole := hasLast && entries >= known.entries
	if err != nil || isWhole {
		return 0, err
	}
	return max(1, known.size-t.size), nil
}

// endsAt reports whether an extent's last entry is still in its place.
func (t *tx) endsAt(e extent) bool {
	const usualLine = 4 << 10
	if e.size > t.size {
		return false
	}
	for _, reach := range [...]int64{usualLine, ledger.MaxLine + 2} {
		tail := make([]byte, min(e.size, reach))
		_, err := t.file.ReadAt(tail, e.size-int64(len(tail)))
		tail, isWhole := bytes.CutSuffix(tail, []byte("\n"))
		if err == nil && isWhole && digestOf(tail[bytes.LastIndexByte(tail, '\n')+1:]) == e.last {
			return true
		}
	}
	return false
}

// eachLine visits the lines between two offsets that are not blank. It stops at one that is too long to be an entry.
func (t *tx) eachLine(from, to int64, visit func(line []byte)) error {
	if from >= to {
		return nil
	}
	lines := bufio.NewScanner(io.NewSectionReader(t.file, from, to-from))
	lines.Buffer(nil, ledger.MaxLine+2)
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) > 0 {
			visit(lines.Bytes())
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil
	}
	return lines.Err()
}

// recordExtent is for a ledger that is synced up to a size, so that no power cut leaves it short of its extent.
// If it fails, the earlier extent stays, and that is still true.
func (t *tx) recordExtent(size int64) {
	next := extent{size: size, entries: t.reached.entries}
	var last []byte
	err := t.eachLine(t.reached.size, size, func(line []byte) {
		next.entries++
		last = append(last[:0], line...)
	})
	if err != nil || last == nil {
		return
	}
	next.last = digestOf(last)
	if len(t.extents) > 0 {
		_ = os.Rename(t.path(t.extents[0].name()), t.path(next.name()))
	} else if t.checkClaim() == nil {
		_, _ = disk.MakeScratchFolder(t.path(next.name()))
	}
}

// forgetExtents looks again after each, since a writer that has been evicted may be renaming it.
func (t *tx) forgetExtents() error {
	t.reached = extent{}
	for t.extents = t.readExtents(); t.extents != nil; t.extents = t.readExtents() {
		if err := os.RemoveAll(t.path(t.extents[0].name())); err != nil {
			return err
		}
	}
	return nil
}
