package machine

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/berth/berth/hosts/internal/disk"
)

// A Note is the outcome of a command whose allocation berth-run could not release at once. It lies in its user's
// own folder, so that it outlasts a restart.
type Note struct {
	Outcome string `json:"outcome"`
	// EndedAt is 0 while some of the work still runs.
	EndedAt float64 `json:"ended_at,omitempty"`
	// Retrier is the process that is trying to deliver it.
	Retrier int `json:"courier,omitempty"`
}

func notePath(allocID string) (string, error) { return statePath("outcomes", allocID+".json") }

// ReadNote gives the zero Note if there is none.
func ReadNote(allocID string) (n Note) {
	if path, err := notePath(allocID); err == nil {
		data, _ := disk.ReadFile(path, 4096)
		_ = json.Unmarshal(data, &n)
	}
	return n
}

// Save replaces the allocation's note.
func (n Note) Save(allocID string) error {
	path, err := notePath(allocID)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	data, err := json.Marshal(n)
	_, failure := disk.Replace(disk.Real{}, filepath.Dir(path), path, bytes.NewReader(data))
	return errors.Join(err, failure)
}

// DropNote is for an allocation that has been released.
func DropNote(allocID string) {
	if path, err := notePath(allocID); err == nil {
		_ = os.Remove(path)
	}
}
