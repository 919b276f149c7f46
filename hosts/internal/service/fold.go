package service

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/store"
)

const (
	chunkSize = 1 << 20
	// checkpointLag is how far the checkpoint may fall behind, and so the most that a command has to fold.
	checkpointLag = 32 << 10
	// checkpointFormat changes whenever the fold would give another state for the same bytes.
	checkpointFormat = "berth-checkpoint-1"
)

// A fold is a state, and the store's mark for the bytes that it came from.
type fold struct {
	Mark  string       `json:"mark"`
	State ledger.State `json:"state"`
	// saved is the offset of the stored checkpoint, and savedSize its length.
	saved, savedSize int64
}

func (f *fold) encode() []byte {
	body, _ := json.Marshal(f) // a state holds only finite numbers
	return signed(body)
}

func signed(body []byte) []byte {
	return fmt.Appendf(nil, "%s %x\n%s", checkpointFormat, sha256.Sum256(body), body)
}

// decodeFold returns nil for a checkpoint that is cut, changed or of another format.
func decodeFold(data []byte) *fold {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	f := &fold{savedSize: int64(len(data))}
	if string(header) != fmt.Sprintf("%s %x", checkpointFormat, sha256.Sum256(body)) || json.Unmarshal(body, f) != nil || f.State.Offset < 0 {
		return nil
	}
	f.saved = f.State.Offset
	return f
}

func trusted(tx store.Tx, f *fold) bool {
	if f == nil {
		return false
	}
	_, size, err := tx.Ledger(0)
	mark, markErr := tx.Mark(f.State.Offset)
	return err == nil && markErr == nil && f.State.Offset <= size && mark == f.Mark
}

// bestFold is this process's last fold or the stored one, if either still holds, or else an empty one.
func (s *Service) bestFold(tx store.Tx) *fold {
	if own := s.fold.Load(); trusted(tx, own) {
		return own
	}
	if !s.NoCheckpoints {
		if stored := decodeFold(tx.Checkpoint()); trusted(tx, stored) {
			s.fold.Store(stored)
			return stored
		}
	}
	return &fold{}
}

// isFarBehind reports whether catching up would take more than a moment.
func (s *Service) isFarBehind(tx store.Tx) bool {
	_, size, _ := tx.Ledger(0)
	return size > chunkSize && size-s.bestFold(tx).State.Offset > chunkSize
}

// catchUp folds the rest of the ledger.
func (s *Service) catchUp(ctx context.Context, tx store.Tx) (ledger.State, error) {
	if s.isFarBehind(tx) {
		if err := s.lanes().coldFold.enter(ctx); err != nil {
			return ledger.State{}, err
		}
		defer s.lanes().coldFold.leave()
	}
	from := s.bestFold(tx)
	state, err := s.feed(ctx, tx, from.State)
	if err != nil {
		return state, err
	}
	next := *from
	if state.Offset != from.State.Offset {
		next.State = state
		next.State.Tail = nil
		if next.Mark, err = tx.Mark(state.Offset); err != nil {
			return state, err
		}
	}
	// Saving a large state is worth it only after as much ledger again.
	if state.Offset-next.saved > max(checkpointLag, next.savedSize) && !s.NoCheckpoints {
		data := next.encode()
		tx.SaveCheckpoint(data)
		next.saved, next.savedSize = state.Offset, int64(len(data))
	}
	s.fold.Store(&next)
	return state, nil
}

// feed gives a state the rest of the ledger.
func (s *Service) feed(ctx context.Context, tx store.Tx, state ledger.State) (ledger.State, error) {
	rest, size, err := tx.Ledger(state.Offset)
	if err != nil || size <= state.Offset {
		return state, err
	}
	var chunk []byte
	for done := state.Offset; done < size; {
		// Each chunk costs a pass over the state, so a large state gets large chunks.
		if want := min(size-done, max(chunkSize, min(16<<20, 512*int64(weight(state))))); int64(len(chunk)) < want {
			chunk = make([]byte, want)
		}
		n, err := io.ReadFull(rest, chunk)
		if errors.Is(err, io.EOF) {
			break // a writer has cut a torn line off since a reader took this view
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return state, err
		}
		if state, err = core.Feed(ctx, s.Engine, state, chunk[:n]); err != nil || ctx.Err() != nil {
			return state, cmp.Or(err, ctx.Err())
		}
		done += int64(n)
		if s.Progress != nil {
			s.Progress(done, size)
		}
	}
	return state, nil
}

func weight(state ledger.State) int {
	n := len(state.Open) + len(state.Released)
	if state.Meter != nil {
		n += len(state.Meter.Readings)
	}
	return n
}

// sizeOf is how many bytes a state has been fed.
func sizeOf(state ledger.State) int64 {
	if state.Tail == nil {
		return state.Offset
	}
	return state.Offset + state.Tail.Size
}
