package service

import (
	"context"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
)

// Evidence looks at whatever could prove an open allocation over.
func (s *Service) Evidence(ctx context.Context, caller Caller, req placement.PlanRequest) (placement.Plan, error) {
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
