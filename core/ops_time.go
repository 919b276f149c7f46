package core

import (
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/operations"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

func policy(site *operations.Site, _ Nothing) (placement.Policy, error) { return site.Policy() }

// MaxTraceBytes is the size of the largest trace.
const MaxTraceBytes = simulate.MaxTraceBytes

// SimulateRequest replays a trace, or else the allocations that began in a period.
type SimulateRequest struct {
	Trace blob.Bytes `json:"trace,omitempty" jsonschema:"CSV with submit, duration and gpus, and optionally estimate, user, pkg and gpu_type"`
	cost.Period
	placement.WhatIf
	Schedule bool `json:"schedule,omitempty" jsonschema:"Also list where and when each job ran"`
}

func simulation(s *scope, req SimulateRequest) (none placement.Simulation, err error) {
	if err := s.open(); err != nil {
		return none, err
	}
	var jobs []*simulate.Job
	switch {
	case req.Trace == nil:
		jobs, err = s.pastDemand(req.Period)
	case req.Period != cost.Period{}:
		err = reason.New(reason.InvalidField, "give a trace or a period, not both").At("/trace").Refusal()
	default:
		jobs, err = simulate.ReadTrace(req.Trace)
	}
	if err != nil || s.replay != nil {
		return none, err
	}
	progress := s.world.Progress
	if progress == nil {
		progress = func(int64, int64) {}
	}
	result, err := operations.Simulate(s.site, jobs, req.WhatIf, progress)
	if !req.Schedule {
		result.Schedule = nil
	}
	return result, err
}

// pastDemand asks for a replay of the ledger, unless the state has had it.
func (s *scope) pastDemand(period cost.Period) ([]*simulate.Job, error) {
	from, to, err := period.Bounds(s.world.Now + 1)
	if err != nil {
		return nil, err
	}
	search := &ledger.Search{From: float64(from) / 1000, To: float64(to) / 1000, Limit: simulate.MaxJobs}
	search.Renames = operations.PastOf(s.site).Renames
	if !search.SameQuery(s.state.Search) {
		s.replay = &ledger.State{Search: search}
		return nil, nil
	}
	past := s.state.History()
	if past.Next != nil {
		return nil, reason.New(reason.TooLarge, "the period has more than %d allocations", simulate.MaxJobs).
			WithHint("take a shorter one").Refusal()
	}
	return operations.PastDemand(s.site, past.Allocations, search.From), nil
}
