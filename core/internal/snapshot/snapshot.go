// Package snapshot makes, reads and writes the record of what one server's GPUs were doing.
package snapshot

import (
	"iter"
	"slices"
	"strconv"
	"sync"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const (
	// DefaultMaxAge is for how many seconds a snapshot is fresh.
	DefaultMaxAge = 600
	// ClockSkew is how many seconds ahead of now another machine may date something.
	ClockSkew = 60
	// maxBytes is room for 7,000 GPUs. Any user can take a snapshot, and every booking reads it.
	maxBytes = 1 << 20
)

// All yields the readings of cards, of slices, and the earlier ones.
func All(s *placement.Snapshot) iter.Seq[*placement.Reading] {
	return func(yield func(*placement.Reading) bool) {
		if s == nil {
			return
		}
		for _, list := range [...][]placement.Reading{s.GPUs, s.Slices, s.Earlier} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// Tenths rounds as Python's round(f, 1) does: to the even digit, on the exact binary value.
func Tenths(f float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', 1, 64), 64)
	return rounded
}

// Encode refuses a snapshot that is too large to store.
func Encode(s placement.Snapshot) ([]byte, error) {
	data := jsondoc.File(jsondoc.From(s))
	if len(data) > maxBytes {
		return nil, reason.New(reason.TooLarge, "the capture shows more GPUs or types than fit a snapshot of 1 MiB").
			WithHint("give the capture of one server").Refusal()
	}
	return data, nil
}

var reader = sync.OnceValue(jsondoc.Reader[placement.Snapshot])

// Read returns nil for a snapshot that is damaged. It ignores the fields of later releases.
func Read(data []byte) *placement.Snapshot {
	doc, err := jsondoc.ReadFile(data)
	if err != nil {
		return nil
	}
	s := &placement.Snapshot{}
	isDamage := func(r reason.Reason) bool { return r.Code != reason.UnknownField }
	if slices.ContainsFunc(reason.Of(reader()(doc, s)), isDamage) || !isSound(s) {
		return nil
	}
	for r := range All(s) {
		r.UUID, r.RuntimeID = capture.Identity(r.UUID), capture.Identity(r.RuntimeID)
	}
	return s
}

// isSound reports whether a capture could have given the snapshot.
func isSound(s *placement.Snapshot) bool {
	seen := make(map[int]bool, len(s.GPUs))
	for _, g := range s.GPUs {
		if g.Index < 0 || seen[g.Index] {
			return false
		}
		seen[g.Index] = true
	}
	for _, p := range s.Pools {
		isImpossible := p.Free != nil && (*p.Free < 0 || *p.Free > p.Total)
		if isImpossible {
			return false
		}
	}
	hasSoundUse := s.Recent == nil || s.Recent.IsSound()
	return hasSoundUse && s.T > 0 && s.T <= 1e11
}

// IsFresh reports whether a snapshot is recent enough to be evidence. The snapshot may be nil.
func IsFresh(s *placement.Snapshot, now, maxAge float64) bool {
	return s != nil && IsRecent(s.T, now, maxAge)
}

// IsRecent is IsFresh for a time.
func IsRecent(t, now, maxAge float64) bool { return now-t <= maxAge && t-now <= ClockSkew }

// Age is for messages: "3 min old".
func Age(s *placement.Snapshot, now float64) string {
	if s.T-now > ClockSkew {
		return "dated " + phrase.Duration(s.T-now) + " ahead"
	}
	return phrase.Duration(max(0, now-s.T)) + " old"
}
