package service

import (
	"context"
	"fmt"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/store"
)

// read decides a job on a view that holds no lock. Whatever the decision would write is dropped.
func (s *Service) read(ctx context.Context, j *job) error {
	lane := s.lanes().of(j)
	if err := lane.enter(ctx); err != nil {
		return err
	}
	defer lane.leave()
	if j.info.Needs&core.NeedsStore == 0 || s.Store == nil {
		empty := ledger.State{}.Feed(nil)
		return s.answer(ctx, j, core.World{Caller: s.callerAt(j, store.Facts{}), Ledger: empty}, nil)
	}

	tx, err := s.Store.Begin(ctx, false)
	if err != nil {
		return err
	}
	defer tx.Close()
	w, err := s.documents(tx, j.info.Needs)
	if err != nil {
		return err
	}
	if j.info.Needs&core.NeedsNoFold == 0 {
		f, err := s.catchUp(ctx, tx)
		if err != nil {
			return err
		}
		w.Ledger = withSpent(f.State, f.spent, j.requestIDs)
	}
	w.Caller = s.callerAt(j, tx.Facts())
	j.notes = tx.Facts().Notes
	return s.answer(ctx, j, w, tx)
}

// answer decides a job, and again for each thing that it asks for: the history of use, and a replay of the ledger.
// The view is nil for a command that works on a data folder alone.
func (s *Service) answer(ctx context.Context, j *job, w core.World, tx store.Tx) (err error) {
	w.Inventory, err = s.inventoryFor(j.info, w)
	if err == nil {
		w.Papers, err = s.papersFor(j.info)
	}
	if err != nil {
		return err
	}
	recalled, replayed := tx == nil, false
	for err = j.decide(ctx, w); err == nil; err = j.decide(ctx, w) {
		if days := j.effects.Recall; days != nil && !recalled {
			recalled = true
			w.Use, err = s.recall(j, tx, *days)
			if err != nil {
				return err
			}
			if len(w.Use) > 0 {
				continue
			}
		}
		switch {
		case j.effects.Replay == nil:
			return nil
		case s.lanes().of(j) == s.lanes().lookups:
			return errWrongLane
		case replayed:
			return fmt.Errorf("the engine asked for the ledger twice in %s", j.info.Name)
		}
		replayed, w.Ledger = true, j.effects.Replay.Feed(nil)
		if tx != nil {
			w.Ledger, err = s.replay(ctx, tx, j, w.Ledger)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// recall reads no more than one report can hold. Another engine than the native one is sent it with each call.
func (s *Service) recall(j *job, tx store.Tx, days placement.Days) (map[string]blob.Bytes, error) {
	limit := 64 << 20
	if _, isNative := j.engine.(core.Native); !isNative {
		limit = 8 << 20
	}
	files, stopped, err := tx.Use(days, limit)
	if stopped {
		j.notes = append(j.notes, fmt.Sprintf("warning: only the last %d MiB of the history of use were read, "+
			"and the days before count as unobserved; ask for a shorter period", limit>>20))
	}
	return files, err
}

// documents is the world of a view, without its ledger.
func (s *Service) documents(tx store.Tx, needs core.Needs) (core.World, error) {
	docs, err := tx.Documents(needs)
	facts := tx.Facts()
	return core.World{
		Documents:    docs,
		LedgerLost:   facts.Lost,
		LedgerAbsent: facts.Absent && docs.Servers != nil,
		Cache:        &s.cache,
		Progress:     s.Deciding,
	}, err
}

// inventoryFor gives a booking no records. It asks for its one record afterwards, by Consult.
func (s *Service) inventoryFor(op core.Info, w core.World) ([]inventory.File, error) {
	switch {
	case s.Inventory == nil:
	case op.Needs&core.NeedsInventory != 0:
		return s.Inventory.All()
	case op.Needs&core.LikesInventory != 0 && op.Access == core.Reads:
		return s.Inventory.Records(w.ResourceIDs()), nil
	}
	return nil, nil
}

// papersFor gives a ranking the budgets alone, and does without them if they cannot be read.
func (s *Service) papersFor(op core.Info) ([]inventory.File, error) {
	switch {
	case s.Inventory == nil:
	case op.Needs&core.NeedsPapers != 0:
		return s.Inventory.Papers()
	case op.Needs&core.LikesInventory != 0 && op.Access == core.Reads:
		budgets, _ := s.Inventory.Budgets()
		return budgets, nil
	}
	return nil, nil
}
