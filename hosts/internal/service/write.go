package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/store"
)

// lock opens a view for writing. A long fold is done first, and outside the lock.
func (s *Service) lock(ctx context.Context) (store.Tx, error) {
	tx, err := s.Store.Begin(ctx, true)
	if err != nil || !s.isFarBehind(tx) {
		return tx, err
	}
	tx.Close()
	view, err := s.Store.Begin(ctx, false)
	if err != nil {
		return nil, err
	}
	_, err = s.catchUp(ctx, view)
	view.Close()
	if err != nil {
		return nil, err
	}
	return s.Store.Begin(ctx, true)
}

// commit decides a group's jobs in order, and makes their writes durable together.
func (s *Service) commit(ctx context.Context, tx store.Tx, group []*job) (err error) {
	// A group reads whatever any of its jobs needs, and skips only what all of them can do without.
	needs := core.NeedsNoQueue
	for _, j := range group {
		needs |= j.info.Needs & core.NeedsSnapshots
		if j.info.Needs&core.NeedsNoQueue == 0 {
			needs &^= core.NeedsNoQueue
		}
	}
	b := batch{facts: tx.Facts()}
	b.world, err = s.documents(tx, needs)
	if err != nil {
		return err
	}
	f, err := s.catchUp(ctx, tx)
	if err != nil {
		return err
	}
	b.world.Ledger, b.spent = f.State, f.spent
	if _, size, _ := tx.Ledger(0); sizeOf(b.world.Ledger) != size {
		return errors.New("the ledger could not be read to its end, so nothing is decided on it; try again")
	}
	answered := false
	for _, j := range group {
		j.err = j.ctx.Err()
		if j.err == nil {
			j.err = s.decide(ctx, j, &b)
		}
		isFinal := !j.effects.Pending && j.effects.Inquiry == nil
		if j.err == nil && isFinal {
			answered = true
		}
	}

	// An answer that appends nothing may repeat an entry whose writer died before its sync.
	if answered && b.entries == nil {
		if err := tx.Confirm(); err != nil {
			return err
		}
	}
	if b.writer == nil {
		return nil
	}
	if b.entries != nil {
		b.changes.Append = bytes.NewReader(b.entries)
	}
	b.writer.notes, err = tx.Commit(b.changes)
	return err
}

// A batch is the world as a group's jobs have left it so far, and what must be written to make it so.
type batch struct {
	world   core.World
	spent   ledger.Spent
	facts   store.Facts
	changes store.Changes
	entries []byte
	// fed is how much of entries the world's ledger has seen.
	fed    int
	writer *job
}

func (s *Service) decide(ctx context.Context, j *job, b *batch) (err error) {
	// This is no caller's goroutine, so a bug that one request trips would otherwise end the whole server.
	defer func() {
		if bug := recover(); bug != nil {
			err = fmt.Errorf("berth has a bug in %s: %v", j.info.Name, bug)
		}
	}()
	if b.fed < len(b.entries) {
		state, err := core.Feed(ctx, s.Engine, b.world.Ledger, b.entries[b.fed:])
		if err != nil {
			return err
		}
		b.world.Ledger, b.fed = state, len(b.entries)
	}
	w := b.world
	w.Ledger = withSpent(w.Ledger, b.spent, j.requestIDs)
	w.Caller = s.callerAt(j, b.facts)
	err = j.decide(ctx, w)
	switch {
	case err != nil:
		return err
	case j.effects.Replay != nil:
		return errors.New("the engine asked for the whole ledger in " + j.info.Name + ", which writes")
	case j.effects.Writes != nil:
		b.add(j, j.effects.Writes)
	}
	return nil
}

func (b *batch) add(j *job, w *core.Writes) {
	if b.writer == nil {
		b.writer = j
	}
	if tail := b.world.Ledger.Tail; w.CutTail && tail != nil {
		b.changes.Cut, b.world.Ledger.Tail = tail.Size, nil
	}
	store.Overlay(&b.world.Documents, w.Documents)
	store.Overlay(&b.changes.Documents, w.Documents)
	for server, content := range w.Snapshots {
		if len(content) == 0 {
			delete(b.world.Snapshots, server)
		}
	}
	for name, lines := range w.Use {
		if b.changes.Use == nil {
			b.changes.Use = map[string]blob.Bytes{}
		}
		b.changes.Use[name] = append(b.changes.Use[name], lines...)
		b.changes.KeepUseFrom = w.KeepUseFrom
	}
	b.entries = append(b.entries, w.Append...)
	b.changes.Drop = w.Drop
	b.changes.SyncQueue = b.changes.SyncQueue || w.SyncQueue
}
