package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/store"
)

func (t *tx) readDocuments(needs core.Needs) (docs placement.Documents, err error) {
	for i, d := range store.Documents {
		if needs&d.SkippedBy != 0 {
			continue
		}
		*d.Of(&docs), err = t.readAgain(&t.lastRead[i], d.File)
		isDispensable := d.Leases && errors.Is(err, errTooLarge)
		if err != nil && !isDispensable {
			return docs, err
		}
	}
	return docs, nil
}

var errTooLarge = fmt.Errorf("is larger than %d MiB; restore it from a backup", maxDocument>>20)

// read returns nil for a file that does not exist.
func (s *Store) read(names ...string) (blob.Bytes, error) { return s.readInto(nil, names...) }

// buffers spare a busy server the garbage of reading the same documents a thousand times a second.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// readAgain is read for a file that is mostly as it was. It then returns the very bytes that it did before.
func (s *Store) readAgain(last *atomic.Pointer[blob.Bytes], name string) (blob.Bytes, error) {
	previous := last.Load()
	if previous == nil {
		data, err := s.read(name)
		last.Store(&data)
		return data, err
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	data, err := s.readInto(*buffer, name)
	if data == nil || err != nil {
		return nil, err
	}
	*buffer = data
	if *previous == nil || !bytes.Equal(*previous, data) {
		previous = new(slices.Clone(data))
		last.Store(previous)
	}
	return *previous, nil
}

func (s *Store) readInto(buffer []byte, names ...string) (blob.Bytes, error) {
	f, err := os.OpenFile(s.path(names...), os.O_RDONLY|openFlags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	size, _, err := stampOf(f)
	if err != nil {
		return nil, err
	}
	if size > maxDocument {
		return nil, fmt.Errorf("%s %w", f.Name(), errTooLarge)
	}
	data := slices.Grow(buffer[:0], int(size)+1)[:size] // never nil, even for an empty file
	_, err = io.ReadFull(f, data)
	return data, err
}

func (t *tx) Documents(needs core.Needs) (docs placement.Documents, err error) {
	if t.docs != nil {
		docs = *t.docs
	} else {
		docs, err = t.readDocuments(needs)
	}
	if err != nil || needs&core.NeedsSnapshots == 0 {
		return docs, err
	}
	docs.Snapshots, err = t.readSnapshots()
	return docs, err
}
