package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/store"
)

const chunkSize = 1 << 20

// A fold is a state, and the store's mark for the bytes that it came from.
type fold struct {
	Mark  string       `json:"mark"`
	State ledger.State `json:"state"`
	// Budgets is only for the checkpoint. In memory, all the folds that follow from one share it as budgets.
	Budgets *budgetStatus `json:"standing,omitempty"`
	budgets *atomic.Pointer[budgetStatus]
	// spent is the older part of the state's Released.
	spent ledger.Spent
	// saved is the offset of the stored checkpoint, and savedJSON the size of its state.
	saved, savedJSON int64
}

// withSpent gives a state back those of its released request ids that one decision could ask for.
func withSpent(state ledger.State, spent ledger.Spent, requestIDs []string) ledger.State {
	for _, id := range requestIDs {
		if found := spent.Find(id); found != nil {
			state.Released = append(found, state.Released...)
		}
	}
	return state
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
		if stored := readCheckpoint(s.JSON(), tx.Checkpoint(store.OpenCheckpoint)); trusted(tx, stored) {
			s.fold.Store(stored)
			return stored
		}
	}
	return &fold{State: ledger.State{}.Feed(nil), budgets: new(atomic.Pointer[budgetStatus])}
}

// isFarBehind reports whether catching up would take more than a moment.
func (s *Service) isFarBehind(tx store.Tx) bool {
	_, size, _ := tx.Ledger(0)
	return size > chunkSize && size-s.bestFold(tx).State.Offset > chunkSize
}

// catchUp folds the rest of the ledger. The fold that it returns has the last line, even if that is unfinished.
func (s *Service) catchUp(ctx context.Context, tx store.Tx) (fold, error) {
	if s.isFarBehind(tx) {
		if err := s.lanes().coldFold.enter(ctx); err != nil {
			return fold{}, err
		}
		defer s.lanes().coldFold.leave()
	}
	from := s.bestFold(tx)
	state, err := s.feed(ctx, tx, from.State)
	if err != nil {
		return fold{}, err
	}
	next := *from
	if state.Offset != from.State.Offset {
		next.State = state
		next.State.Tail = nil
		next.Mark, err = tx.Mark(state.Offset)
		if err != nil {
			return fold{}, err
		}
	}
	if !s.NoCheckpoints && next.isWorthSaving() {
		tx.SaveCheckpoint(store.OpenCheckpoint, func() []byte { return next.checkpoint(s.JSON()) })
	}
	s.fold.Store(&next)
	current := next
	current.State.Tail = state.Tail
	return current, nil
}

// feed gives a state the rest of the ledger.
func (s *Service) feed(ctx context.Context, tx store.Tx, state ledger.State) (ledger.State, error) {
	rest, size, err := tx.Ledger(state.Offset)
	if err != nil || size <= state.Offset {
		return state.Feed(nil), err
	}
	var chunk []byte
	for done := state.Offset; done < size; {
		// Each chunk costs a pass over the state, so a large state gets large chunks.
		want := min(size-done, max(chunkSize, min(16<<20, 512*int64(weight(state)))))
		if 2*int64(len(chunk)) <= want {
			chunk = make([]byte, want)
		}
		n, err := io.ReadFull(rest, chunk)
		if errors.Is(err, io.EOF) {
			break // a writer has cut a torn line off since a reader took this view
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return state, err
		}
		state, err = core.Feed(ctx, s.Engine, state, chunk[:n])
		if err != nil || ctx.Err() != nil {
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
		n += state.Meter.LargestSpan() / 4 // readings are small, and a chunk copies only the spans that it adds to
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
