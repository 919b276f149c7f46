package service

import (
	"bytes"
	"context"
	"errors"
	"maps"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/store"
)

const largestGroup = 256

// write commits in groups: the jobs that arrive during one sync share the next. It always waits for the
// outcome, so that a caller who is interrupted still learns whether it holds GPUs.
func (s *Service) write(j *job) error {
	j.done = make(chan struct{})
	s.mu.Lock()
	s.waiting = append(s.waiting, j)
	if !s.committing {
		s.committing = true
		go s.drain()
	}
	s.mu.Unlock()
	<-j.done
	return j.err
}

func (s *Service) drain() {
	for group := s.nextGroup(); group != nil; group = s.nextGroup() {
		err := store.ErrAgain
		for errors.Is(err, store.ErrAgain) {
			err = s.commit(group)
		}
		for _, j := range group {
			// A refusal may rest on an earlier write of the group, so it falls with it.
			if err != nil {
				j.err = err
			}
			close(j.done)
		}
	}
}

// nextGroup gives a repair a group of its own, since it replaces the ledger that the others decide on.
func (s *Service) nextGroup() (group []*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := min(1, len(s.waiting))
	for n < min(len(s.waiting), largestGroup) && s.waiting[0].info.Name != core.Repair.Name && s.waiting[n].info.Name != core.Repair.Name {
		n++
	}
	if n == 0 {
		s.committing, s.waiting = false, nil
		return nil
	}
	group, s.waiting = s.waiting[:n:n], s.waiting[n:]
	return group
}

func (s *Service) commit(group []*job) error {
	// A lone caller may give up waiting for the lock. Once it is held, nothing interrupts the commit.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	detach := func() bool { return true }
	if len(group) == 1 {
		detach = context.AfterFunc(group[0].ctx, cancel)
	}
	tx, err := s.Store.Begin(ctx, true)
	if detach(); err != nil {
		return err
	}
	defer tx.Close()
	var needs core.Needs
	for _, j := range group {
		needs |= j.info.Needs
	}
	b := batch{}
	if b.world, err = s.world(ctx, tx, needs); err != nil {
		return err
	}
	for _, j := range group {
		if j.err = j.ctx.Err(); j.err == nil {
			j.err = s.decide(ctx, j, &b)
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
	changes store.Changes
	entries []byte
	// fed is how much of entries the world's ledger has seen.
	fed    int
	writer *job
}

func (s *Service) decide(ctx context.Context, j *job, b *batch) (err error) {
	if b.fed < len(b.entries) {
		state, err := core.Feed(ctx, s.Engine, b.world.Ledger, b.entries[b.fed:])
		if err != nil {
			return err
		}
		b.world.Ledger, b.fed = state, len(b.entries)
	}
	w := b.world
	if w.Inventory, err = s.inventoryFor(j.info, w.Servers); err != nil {
		return err
	}
	w.Caller = j.caller.now()
	effects, err := j.decide(ctx, w)
	if err != nil || effects.Writes == nil {
		return err
	}
	if b.writer == nil {
		b.writer = j
	}
	if tail := b.world.Ledger.Tail; effects.Writes.CutTail && tail != nil {
		b.changes.Cut, b.world.Ledger.Tail = tail.Size, nil
	}
	overlay(&b.world.Documents, effects.Writes.Documents)
	overlay(&b.changes.Documents, effects.Writes.Documents)
	b.entries, b.changes.Drop = append(b.entries, effects.Writes.Append...), effects.Writes.Drop
	return nil
}

func overlay(docs *placement.Documents, changed placement.Documents) {
	if changed.Servers != nil {
		docs.Servers = changed.Servers
	}
	if changed.Queue != nil {
		docs.Queue = changed.Queue
	}
	if changed.Snapshots != nil && docs.Snapshots == nil {
		docs.Snapshots = map[string]blob.Bytes{}
	}
	maps.Copy(docs.Snapshots, changed.Snapshots)
}
