package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/store"
)

// Evidence looks at whatever could prove an open allocation over.
func (s *Service) Evidence(ctx context.Context, caller Caller, req placement.PlanRequest) (placement.Plan, error) {
	plan, err := Do(ctx, s, caller, core.EvidencePlan, req)
	if err != nil {
		return placement.Plan{}, err
	}
	return s.Look(ctx, plan.Result), nil
}

// Wait asks until the request is granted, refused for good, or the context ends. Whatever else happens, the caller
// ends up holding neither GPUs nor a place. waiting hears of each try that has to be repeated.
func (s *Service) Wait(ctx context.Context, caller Caller, req placement.AllocateRequest, waiting func(placement.Turn)) (Answer[ledger.Entry], error) {
	ticket := Nonce()
	if s.Remote != nil && req.RequestID == "" {
		req.RequestID = ticket
	}
	// A try is never abandoned half way, or a grant could go unseen.
	steady := context.WithoutCancel(ctx)
	for {
		a, err := Do(steady, s, caller, core.Wait, placement.WaitRequest{AllocateRequest: req, Ticket: ticket})
		if entry := a.Result.Entry; entry != nil {
			if !errors.Is(ctx.Err(), context.Canceled) {
				return Answer[ledger.Entry]{*entry, a.Warnings, a.Notes}, nil
			}
			_, err = Do(steady, s, caller, core.Release, placement.ReleaseRequest{Alloc: entry.AllocID, Outcome: ledger.Skipped, Reason: "the wait was interrupted"})
			return Answer[ledger.Entry]{}, errors.Join(ctx.Err(), store.Unsure(err))
		}
		if err == nil {
			waiting(a.Result)
			select {
			case <-time.After(min(time.Second, time.Duration(a.Result.Place)*100*time.Millisecond)):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
			if errors.Is(err, context.DeadlineExceeded) {
				err = reason.Refuse(placement.CodeCapacity, "the wait timed out at place %d in the queue: %s", a.Result.Place, strings.Join(a.Result.Reasons, "; "))
			}
		}
		// If this fails, the lease runs out by itself.
		brief, cancel := context.WithTimeout(steady, 2*time.Second)
		_, _ = Do(brief, s, caller, core.Leave, placement.LeaveRequest{Ticket: ticket})
		cancel()
		return Answer[ledger.Entry]{}, err
	}
}
