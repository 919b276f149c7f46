package files

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/berth/berth/core/blob"
)

// berth replaces a snapshot by a rename, which changes the time of the folder. So a large lab's snapshots are read
// again only once that time has changed, or a second has passed, in case another program has rewritten one in place.
const (
	largeLab   = 64
	trustedFor = time.Second
	// clockTick is more than the step of the clock that dates a folder. Two changes within one may get the same time.
	clockTick = 20 * time.Millisecond
)

// snapshots are those that were read at one time. The map is never changed.
type snapshots struct {
	byServer        map[string]blob.Bytes
	changed, readAt time.Time
}

// holdFor reports whether they are still those of a folder that was last changed at some time.
func (s *snapshots) holdFor(changed time.Time) bool {
	if s == nil || len(s.byServer) < largeLab {
		return false
	}
	wasAtRest := changed.Nanosecond() != 0 && s.readAt.Sub(changed) > clockTick
	return wasAtRest && changed.Equal(s.changed) && time.Since(s.readAt) < trustedFor
}

func (s *Store) readSnapshots() (map[string]blob.Bytes, error) {
	// To open the folder makes a shared file system ask its server about it.
	folder, err := os.Open(s.path(snapshotFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer folder.Close() //nolint:errcheck // it was only read
	info, err := folder.Stat()
	if err != nil {
		return nil, err
	}
	if last := s.lastSnapshots.Load(); last.holdFor(info.ModTime()) {
		return last.byServer, nil
	}

	read := &snapshots{byServer: map[string]blob.Bytes{}, changed: info.ModTime(), readAt: time.Now()}
	names, err := folder.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if server, ok := strings.CutSuffix(name, ".json"); ok {
			// One that cannot be read reaches the core empty, and counts as damaged.
			read.byServer[server], _ = s.read(snapshotFolder, name)
		}
	}
	s.lastSnapshots.Store(read)
	return read.byServer, nil
}
