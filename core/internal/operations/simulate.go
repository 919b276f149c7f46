package operations

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/ledger"
)

// WhatIf is how a simulation differs from the store as it is.
type WhatIf struct {
	Order           string     `json:"order,omitempty" jsonschema:"arrival, fair or shortest"`
	NoBackfill      bool       `json:"no_backfill,omitempty"`
	IgnoreEstimates bool       `json:"ignore_estimates,omitempty"`
	Add             blob.Bytes `json:"add,omitempty" jsonschema:"Servers, as for register"`
	Without         []string   `json:"without,omitempty" jsonschema:"Names of servers"`
}

// Simulation is how a demand would have fared.
type Simulation struct {
	simulate.Figures
	// Today is the same on the store as it is. It is there if the request asks "what if".
	Today    *simulate.Figures    `json:"today,omitempty"`
	Schedule []simulate.Placement `json:"schedule,omitzero"`
}

// PastDemand leaves out the allocations on a cluster that queues its jobs itself.
func PastDemand(s *Site, allocations []ledger.Entry, from float64) []*simulate.Job {
	return simulate.FromHistory(slices.DeleteFunc(allocations, func(a ledger.Entry) bool {
		e := s.lab.Named(a.Server)
		return e != nil && e.Queues
	}), from, s.caller.Now)
}

// Simulate starts from idle servers with nothing reserved. It tells progress how many of all the jobs are dealt with.
func Simulate(s *Site, jobs []*simulate.Job, ask WhatIf, progress func(done, total int64)) (Simulation, error) {
	rules, err := s.rules()
	if err != nil {
		return Simulation{}, err
	}
	today := simulate.Setup{Servers: s.lab.Registry, Rules: rules}
	asked, err := s.suppose(today, ask)
	if err != nil {
		return Simulation{}, err
	}
	var leftOut []string
	asked.Servers, leftOut = s.simulable(asked.Servers)
	today.Servers, _ = s.simulable(today.Servers)
	if leftOut != nil {
		s.warn(codes.NotSimulated, "left out, as queueing its own jobs or being another server's cards: %s",
			phrase.Some(leftOut))
	}
	if len(asked.Servers) == 0 {
		s.Warnings = append(s.Warnings, noServers())
	}

	asksWhatIf := ask.Order != "" || ask.NoBackfill || ask.IgnoreEstimates || len(ask.Add)+len(ask.Without) > 0
	done, total := int64(0), int64(len(jobs))
	if asksWhatIf {
		total *= 2
	}
	step := func() {
		done++
		progress(done, total)
	}
	var result Simulation
	result.Figures, result.Schedule, err = simulate.Run(jobs, asked, step)
	if err == nil && asksWhatIf {
		result.Today = &simulate.Figures{}
		*result.Today, _, err = simulate.Run(jobs, today, step)
	}
	return result, err
}

func (s *Site) suppose(setup simulate.Setup, ask WhatIf) (simulate.Setup, error) {
	var f field.Faults
	rules := *setup.Rules
	rules.Order, rules.Backfill = cmp.Or(ask.Order, rules.Order), rules.Backfill && !ask.NoBackfill
	schedule.CheckOrder(&f, rules.Order)
	servers := slices.Clone(setup.Servers)
	for _, name := range ask.Without {
		gone, err := s.lab.Find(name)
		f.Include(err)
		servers = slices.DeleteFunc(servers, func(e *registry.Entry) bool { return e == gone })
	}
	if len(ask.Add) > 0 {
		added, _, err := registry.ReadInput(ask.Add)
		f.Include(err)
		// As in register, one with a name that there is already takes that one's place.
		for _, e := range added {
			if i := slices.Index(servers, s.lab.Named(e.Name)); i >= 0 {
				servers[i] = e
			} else {
				servers = append(servers, e)
			}
		}
	}
	return simulate.Setup{Servers: servers, Rules: &rules, IgnoreEstimates: ask.IgnoreEstimates}, f.Err()
}

// simulable leaves out a cluster whose waits are Slurm's to decide, and the later of two twins.
func (s *Site) simulable(servers registry.Registry) (kept registry.Registry, leftOut []string) {
	isKept := map[string]bool{}
	for _, e := range servers {
		isTwin := s.lab.Named(e.Name) == e &&
			slices.ContainsFunc(s.lab.Node(e).Twins, func(t lab.Twin) bool { return isKept[t.Name] })
		if e.Queues || isTwin {
			leftOut = append(leftOut, e.Name)
		} else {
			kept, isKept[e.Name] = append(kept, e), true
		}
	}
	return kept, leftOut
}
