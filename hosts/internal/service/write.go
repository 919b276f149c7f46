package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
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
	var snapshots bool
	for _, j := range group {
		snapshots = snapshots || j.info.Needs&core.NeedsSnapshots != 0
	}
	b := batch{facts: tx.Facts()}
	b.world, err = documents(tx, snapshots)
	if err != nil {
		return err
	}
	// Whatever one operation needs, its neighbours decide on the whole ledger.
	b.world.Ledger, err = s.catchUp(ctx, tx)
	if err != nil {
		return err
	}
	if _, size, _ := tx.Ledger(0); sizeOf(b.world.Ledger) != size {
		return errors.New("the ledger could not be read to its end, so nothing is decided on it; try again")
	}
	answered := false
	for _, j := range group {
		j.err = j.ctx.Err()
		if j.err == nil {
			j.err = s.decide(ctx, j, &b)
		}
		answered = answered || j.err == nil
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
	w.Inventory, err = s.inventoryFor(j.info, w.Servers)
	if err != nil {
		return err
	}
	w.Caller = s.callerAt(j.caller, b.facts)
	effects, err := j.decide(ctx, w)
	switch {
	case err != nil:
		return err
	case effects.Replay != nil:
		return errors.New("the engine asked for the whole ledger in " + j.info.Name + ", which writes")
	case effects.Writes != nil:
		b.add(j, effects.Writes)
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
	overlay(&b.world.Documents, w.Documents)
	overlay(&b.changes.Documents, w.Documents)
	b.entries = append(b.entries, w.Append...)
	b.changes.Drop = w.Drop
	b.changes.SyncQueue = b.changes.SyncQueue || w.SyncQueue
}

func overlay(docs *placement.Documents, changed placement.Documents) {
	if changed.Servers != nil {
		docs.Servers = changed.Servers
	}
	if changed.Queue != nil {
		docs.Queue = changed.Queue
	}
	if changed.Manifest != nil {
		docs.Manifest = changed.Manifest
	}
	if changed.Snapshots != nil && docs.Snapshots == nil {
		docs.Snapshots = map[string]blob.Bytes{}
	}
	maps.Copy(docs.Snapshots, changed.Snapshots)
}
