package service

import (
	"context"
	"fmt"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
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
		return s.answer(ctx, j, core.World{Caller: s.callerAt(j.caller, store.Facts{})}, emptyLedger)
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
	w.Caller = s.callerAt(j.caller, tx.Facts())
	j.notes = tx.Facts().Notes
	return s.answer(ctx, j, w, func(from ledger.State) (ledger.State, error) { return s.feed(ctx, tx, from) })
}

// emptyLedger is the replay of a command that works on a data folder alone.
func emptyLedger(from ledger.State) (ledger.State, error) { return from, nil }

// answer decides a job, and again after a replay of the ledger if it asks for one.
func (s *Service) answer(
	ctx context.Context, j *job, w core.World, replay func(ledger.State) (ledger.State, error),
) (err error) {
	w.Inventory, err = s.inventoryFor(j.info, w)
	if err != nil {
		return err
	}
	err = j.decide(ctx, w)
	if err != nil || j.effects.Replay == nil {
		return err
	}
	w.Ledger, err = replay(*j.effects.Replay)
	if err != nil {
		return err
	}
	err = j.decide(ctx, w)
	if j.effects.Replay != nil {
		return fmt.Errorf("the engine asked for the ledger twice in %s", j.info.Name)
	}
	return err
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

// consult gives only warnings, and none if it fails: the booking that it follows stands.
func (s *Service) consult(ctx context.Context, req *core.ConsultRequest) []reason.Reason {
	if req == nil || s.Inventory == nil {
		return nil
	}
	w := core.World{Inventory: s.Inventory.Records([]string{req.ResourceID})}
	d, _ := core.InventoryConsult.On(context.WithoutCancel(ctx), s.Engine, w, *req)
	return d.Warnings
}
