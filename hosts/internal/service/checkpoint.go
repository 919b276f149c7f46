package service

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"sync/atomic"
)

// A checkpoint is a header line with a checksum, the fold as a line of JSON, and its spent request ids as they are.
const (
	// checkpointFormat changes whenever the fold would give another state for the same bytes.
	checkpointFormat = "berth-checkpoint-9"
	// checkpointLag is how far the checkpoint may fall behind, and so the most that a command has to fold.
	checkpointLag = 32 << 10
)

// Codec reads and writes large JSON. It must give the same values as encoding/json.
type Codec interface {
	Marshal(value any) ([]byte, error)
	Unmarshal(data []byte, into any) error
}

type standardCodec struct{}

func (standardCodec) Marshal(value any) ([]byte, error) { return json.Marshal(value) }

func (standardCodec) Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into) }

// JSON is the service's Codec, or else encoding/json.
func (s *Service) JSON() Codec {
	if s.Codec == nil {
		return standardCodec{}
	}
	return s.Codec
}

// isWorthSaving lets a large checkpoint fall further behind, so that saving never costs more than folding.
func (f *fold) isWorthSaving() bool {
	return f.State.Offset-f.saved > max(checkpointLag, f.savedJSON, int64(len(f.spent)/64))
}

// checkpoint packs the fold's request ids away, and takes it to be saved.
func (f *fold) checkpoint(c Codec) []byte {
	f.spent, f.State.Released = f.spent.With(f.State.Released), nil
	if f.budgets != nil {
		f.Budgets = f.budgets.Load()
	}
	state, _ := c.Marshal(f) // a state holds only finite numbers
	f.saved, f.savedJSON = f.State.Offset, int64(len(state))
	return withHeader(slices.Concat(state, []byte("\n"), f.spent))
}

func headerOf(body []byte) []byte {
	return fmt.Appendf(nil, "%s %08x", checkpointFormat, crc32.ChecksumIEEE(body))
}

func withHeader(body []byte) []byte { return slices.Concat(headerOf(body), []byte("\n"), body) }

// readCheckpoint returns nil for one that is cut, changed or of another format.
func readCheckpoint(c Codec, data []byte) *fold {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	if len(body) == 0 || !bytes.Equal(header, headerOf(body)) {
		return nil
	}
	state, spent, _ := bytes.Cut(body, []byte("\n"))
	f := &fold{spent: spent, savedJSON: int64(len(state))}
	if c.Unmarshal(state, f) != nil || f.State.Offset < 0 {
		return nil
	}
	f.saved, f.budgets = f.State.Offset, new(atomic.Pointer[budgetStatus])
	f.budgets.Store(f.Budgets)
	return f
}
