package service

import (
	"context"
	"slices"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/machine"
)

// Evidence looks at whatever could prove an open allocation over.
func (s *Service) Evidence(ctx context.Context, caller Caller, req placement.PlanRequest) (placement.Plan, error) {
	req.Machine = machine.Named()
	plan, err := Do(ctx, s, caller, core.EvidencePlan, req)
	if err != nil {
		return placement.Plan{}, err
	}
	if len(plan.Result.Files) > 0 {
		if err := s.lanes().evidence.enter(ctx); err != nil {
			return placement.Plan{}, err
		}
		defer s.lanes().evidence.leave()
	}
	return s.Look(ctx, plan.Result), nil
}

// Status gathers the evidence, and then asks.
func (s *Service) Status(
	ctx context.Context, caller Caller, req placement.StatusRequest,
) (none Answer[placement.Status], err error) {
	req.Machine = machine.This()
	req.Evidence, err = s.Evidence(ctx, caller, placement.PlanRequest{})
	if err != nil {
		return none, err
	}
	return Do(ctx, s, caller, core.Status, req)
}

// Reconcile gathers the evidence, and then asks. Unless sacct is nil, it is that program's output on the
// request's server, and at most its queue is asked.
func (s *Service) Reconcile(
	ctx context.Context, caller Caller, req placement.ReconcileRequest, sacct []byte,
) (none Answer[placement.Reconciled], err error) {
	req.Evidence, err = s.Evidence(ctx, caller,
		placement.PlanRequest{Server: req.Server, Allocs: req.Allocs, QueueOnly: sacct != nil})
	if err != nil {
		return none, err
	}
	if sacct != nil {
		req.Evidence.Clusters = append(req.Evidence.Clusters, placement.Cluster{Server: req.Server, Output: sacct})
	}
	return s.reconcile(ctx, caller, req)
}

func (s *Service) reconcile(
	ctx context.Context, caller Caller, req placement.ReconcileRequest,
) (Answer[placement.Reconciled], error) {
	a, err := Do(ctx, s, caller, core.Reconcile, req)
	if a.Result.Applied && len(req.Evidence.Remnants) > 0 {
		for _, release := range a.Result.Releases {
			machine.DropNote(release.AllocID)
		}
	}
	return a, err
}

// evidenceOn is nil if there is none to be had, since what it is wanted for goes on without it.
func (s *Service) evidenceOn(ctx context.Context, caller Caller, allocs ...string) *placement.Plan {
	if s.Look == nil {
		return nil
	}
	plan, err := s.Evidence(ctx, caller, placement.PlanRequest{Allocs: allocs})
	if err != nil || len(plan.Files)+len(plan.Clusters)+len(plan.Processes) == 0 {
		return nil
	}
	return &plan
}

// Release gathers the evidence, and then releases. Without evidence, no allocation with a linked process would be.
// The pids are of processes that started the caller, and are no longer its ancestors.
func (s *Service) Release(
	ctx context.Context, caller Caller, req placement.ReleaseRequest, starters ...int,
) (none Answer[ledger.Entry], err error) {
	plan, err := s.Evidence(ctx, caller, placement.PlanRequest{Allocs: []string{req.Alloc}})
	if err != nil {
		return none, err
	}
	for i, sighting := range plan.Processes {
		plan.Processes[i].Ancestor = sighting.Ancestor || slices.Contains(starters, sighting.PID)
	}
	req.Evidence = &plan
	return Do(ctx, s, caller, core.Release, req)
}

// releaseDead releases those of some allocations that this machine can prove over, and that the caller may.
// It takes the lock only once it has found one.
func (s *Service) releaseDead(ctx context.Context, caller Caller, allocs []string) (released []ledger.Entry) {
	evidence := s.evidenceOn(ctx, caller, allocs...)
	if evidence == nil {
		return nil
	}
	req := placement.ReconcileRequest{Allocs: allocs, Evidence: *evidence}
	if found, _ := Do(ctx, s, caller, core.Reconcile, req); len(found.Result.Releases) == 0 {
		return nil
	}
	req.Apply = true
	done, _ := s.reconcile(ctx, caller, req)
	return done.Result.Releases
}
