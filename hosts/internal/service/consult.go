package service

import (
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/store"
)

// A booking is warned of its budget. To work budgets out takes the ledger and the inventory, and no booking may pay
// for reading those whole. So the readings are kept and only brought up to date, and the result is shared for a while.

const (
	// budgetPatience is how long a booking's answer waits to hear how its budget stands.
	budgetPatience = 5 * time.Second
	// A status is shared for shareFactor times as long as it took to work out, but no longer than longestShare.
	shareFactor  = 200
	longestShare = time.Minute
)

// A budgetStatus is how the budgets stood a moment ago. It goes with a fold, and so ends when that is distrusted.
type budgetStatus struct {
	// Digest is that of the budgets' file.
	Digest   uint32       `json:"digest"`
	From     time.Time    `json:"from"`
	Until    time.Time    `json:"until"`
	Warnable cost.Budgets `json:"warnable"`
}

func (st *budgetStatus) holdsFor(digest uint32) bool {
	now := time.Now()
	return st != nil && st.Digest == digest && !now.Before(st.From) && now.Before(st.Until)
}

// consult gives only warnings, and none if it fails: the booking that it follows stands.
func (s *Service) consult(ctx context.Context, req *cost.ConsultRequest) (warnings []reason.Reason) {
	if req == nil || s.Inventory == nil {
		return nil
	}
	if req.ResourceID != "" {
		w := core.World{Inventory: s.Inventory.Records([]string{req.ResourceID})}
		d, _ := core.InventoryConsult.On(context.WithoutCancel(ctx), s.Engine, w, *req)
		warnings = d.Warnings
	}
	if files, _ := s.Inventory.Budgets(); len(files) > 0 {
		budgets := s.warnableBudgets(ctx, crc32.ChecksumIEEE(files[0].Content))
		warnings = append(warnings, budgets.WarningsFor(*req)...)
	}
	return warnings
}

// warnableBudgets is the budgets that are spent, or nearly.
func (s *Service) warnableBudgets(ctx context.Context, digest uint32) cost.Budgets {
	slot := s.fold.Load().budgets
	last := slot.Load()
	switch {
	case last.holdsFor(digest):
		return last.Warnable
	case last == nil || last.Digest != digest:
		s.weighing.Lock()
	case !s.weighing.TryLock():
		return last.Warnable // another booking is bringing it up to date
	}
	defer s.weighing.Unlock()
	if latest := slot.Load(); latest.holdsFor(digest) {
		return latest.Warnable
	}
	ctx, cancel := context.WithTimeout(ctx, budgetPatience)
	defer cancel()
	next := &budgetStatus{Digest: digest, From: time.Now()}
	all, _ := Do(ctx, s, Caller{keepsReadings: true}, core.Budget, cost.BudgetRequest{})
	next.Warnable.AsOf = all.Result.AsOf
	next.Warnable.Budgets = slices.DeleteFunc(all.Result.Budgets, func(b cost.Budget) bool { return b.Warning == nil })
	next.Until = time.Now().Add(min(shareFactor*time.Since(next.From), longestShare))
	slot.Store(next)
	s.saveBudgetStatus(context.WithoutCancel(ctx))
	return next.Warnable
}

// saveBudgetStatus writes the checkpoint anew, so that the next command finds the status in it.
func (s *Service) saveBudgetStatus(ctx context.Context) {
	tx, err := s.Store.Begin(ctx, false)
	if err != nil {
		return
	}
	defer tx.Close()
	if f := *s.bestFold(tx); !s.NoCheckpoints {
		tx.SaveCheckpoint(store.OpenCheckpoint, func() []byte { return f.checkpoint(s.JSON()) })
	}
}

// replay folds the whole ledger from the state that a job has asked for. For a caller that keeps its readings,
// it starts where the last such replay ended, if that measured the same.
func (s *Service) replay(ctx context.Context, tx store.Tx, j *job, asked ledger.State) (ledger.State, error) {
	if !j.caller.keepsReadings || s.NoCheckpoints {
		return s.feed(ctx, tx, asked)
	}
	from := asked
	if kept := readCheckpoint(s.JSON(), tx.Checkpoint(store.ReadingsCheckpoint)); trusted(tx, kept) {
		from = kept.State.Resuming(asked)
	}
	state, err := s.feed(ctx, tx, from)
	if err != nil {
		return state, err
	}
	next := fold{State: state}
	next.State.Tail, next.State.Released = nil, nil
	next.Mark, err = tx.Mark(state.Offset)
	if err == nil {
		tx.SaveCheckpoint(store.ReadingsCheckpoint, func() []byte { return next.checkpoint(s.JSON()) })
	}
	return state, err
}
