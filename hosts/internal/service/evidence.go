package service

import (
	"context"

	"github.com/berth/berth/core"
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
	req.Evidence, err = s.Evidence(ctx, caller, placement.PlanRequest{Server: req.Server, QueueOnly: sacct != nil})
	if err != nil {
		return none, err
	}
	if sacct != nil {
		req.Evidence.Clusters = append(req.Evidence.Clusters, placement.Cluster{Server: req.Server, Output: sacct})
	}
	return Do(ctx, s, caller, core.Reconcile, req)
}
