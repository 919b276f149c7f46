package core

import (
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

func policy(site *ops.Site, _ Nothing) (placement.Policy, error) { return site.Policy() }

// MaxTraceBytes is the size of the largest trace.
const MaxTraceBytes = simulate.MaxTraceBytes

// SimulateRequest replays a trace, or else the allocations that began in a period.
type SimulateRequest struct {
	Trace blob.Bytes `json:"trace,omitempty" jsonschema:"CSV with submit, duration and gpus, and optionally estimate, user, pkg and gpu_type"`
	cost.Period
	placement.WhatIf
	Schedule bool   `json:"schedule,omitempty" jsonschema:"Also list where and when each job ran"`
	Rent     string `json:"rent,omitempty" jsonschema:"The price of a rented GPU-hour, to set the added servers against"`
}

// Simulated is a simulation, and for added servers that have priced records, whether they would have paid.
type Simulated struct {
	placement.Simulation
	Purchase *cost.Purchase `json:"purchase,omitempty"`
}

func simulation(s *scope, req SimulateRequest) (none Simulated, err error) {
	if err := s.open(); err != nil {
		return none, err
	}
	rent, err := billing.ReadRent(req.Rent)
	if req.Rent != "" && len(req.Add) == 0 {
		err = reason.New(reason.InvalidField, "rent is to be set against servers that are added").At("/rent").Refusal()
	}
	if err != nil {
		return none, err
	}
	jobs, err := s.demand(req)
	if err != nil || s.replay != nil {
		return none, err
	}
	progress := s.world.Progress
	if progress == nil {
		progress = func(int64, int64) {}
	}
	quote := s.quote(req.Add, rent)
	run, err := ops.Simulate(s.site, jobs, req.WhatIf, quote.Servers(), progress)
	if !req.Schedule {
		run.Schedule = nil
	}
	return Simulated{run.Simulation, quote.Against(run.Gain)}, err
}

// quote is nil if the cost of the added servers is not known. It warns of that where a cost was looked for.
func (s *scope) quote(servers []byte, rent placement.Price) *billing.Quote {
	added, _, err := registry.ReadInput(servers)
	namesRecord := slices.ContainsFunc(added, func(e *registry.Entry) bool { return e.ResourceID != "" })
	if err != nil || !namesRecord && rent.Amount == "" {
		return nil // the simulation itself refuses servers that cannot be read
	}
	p, err := s.soundIfAny()
	var quote *billing.Quote
	if err == nil {
		quote, err = billing.QuoteOf(billing.Join(p.Resources(), added.Servers()), s.site.Servers(), rent, s.world.Now)
	}
	s.warn(reason.Of(err)...)
	return quote
}

func (s *scope) demand(req SimulateRequest) ([]*simulate.Job, error) {
	switch {
	case req.Trace == nil:
		return s.pastDemand(req.Period)
	case req.Period != cost.Period{}:
		return nil, reason.New(reason.InvalidField, "give a trace or a period, not both").At("/trace").Refusal()
	}
	return simulate.ReadTrace(req.Trace)
}

// pastDemand asks for a replay of the ledger, unless the state has had it.
func (s *scope) pastDemand(period cost.Period) ([]*simulate.Job, error) {
	from, to, err := period.Bounds(s.world.Now + 1)
	if err != nil {
		return nil, err
	}
	search := &ledger.Search{From: float64(from) / 1000, To: float64(to) / 1000, Limit: simulate.MaxJobs}
	search.Renames = ops.PastOf(s.site).Renames
	if !search.SameQuery(s.state.Search) {
		s.replay = &ledger.State{Search: search}
		return nil, nil
	}
	past := s.state.History()
	if past.Next != nil {
		return nil, reason.New(reason.TooLarge, "the period has more than %d allocations", simulate.MaxJobs).
			WithHint("take a shorter one").Refusal()
	}
	return ops.PastDemand(s.site, past.Allocations, search.From), nil
}
