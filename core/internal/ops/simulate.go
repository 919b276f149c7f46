package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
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

// Simulated is a simulation, and what its added servers gained, if that was asked for.
type Simulated struct {
	Simulation
	Gain simulate.Gain
}

// Simulate starts from idle servers with nothing reserved. It tells progress how many of all the jobs are dealt with.
// The gain is that of the named servers, which are among those that it adds.
func Simulate(
	s *Site, jobs []*simulate.Job, ask WhatIf, weighed []string, progress func(done, total int64),
) (result Simulated, err error) {
	setups, err := s.setups(ask, weighed != nil)
	if err != nil {
		return result, err
	}
	done, total := int64(0), int64(len(jobs)*len(setups))
	step := func() {
		done++
		progress(done, total)
	}
	for i, setup := range setups {
		figures, placements, err := simulate.Run(jobs, setup, step)
		switch {
		case err != nil:
			return result, err
		case i == 0:
			result.Figures, result.Schedule = figures, placements
		case i == 1:
			result.Today = &figures
		}
		if weighed != nil && i == len(setups)-1 {
			result.Gain = simulate.GainOf(jobs, placements, result.Schedule, weighed)
		}
	}
	return result, nil
}

// setups are the one that is asked for, and then today's if that differs. For a gain, the last is the first
// without the added servers.
func (s *Site) setups(ask WhatIf, forGain bool) (setups []simulate.Setup, err error) {
	rules, err := s.rules()
	if err != nil {
		return nil, err
	}
	asks, unadded := []WhatIf{ask}, ask
	unadded.Add = nil
	if ask.differs() {
		asks = append(asks, WhatIf{})
	}
	if forGain && unadded.differs() {
		asks = append(asks, unadded)
	}
	for i, ask := range asks {
		setup, err := s.suppose(simulate.Setup{Servers: s.lab.Registry, Rules: rules}, ask)
		if err != nil {
			return nil, err
		}
		var leftOut []string
		setup.Servers, leftOut = s.simulable(setup.Servers)
		if i == 0 && leftOut != nil {
			s.warn(codes.NotSimulated, "left out, as queueing its own jobs or being another server's cards: %s",
				phrase.Some(leftOut))
		}
		if i == 0 && len(setup.Servers) == 0 {
			s.Warnings = append(s.Warnings, noServers())
		}
		setups = append(setups, setup)
	}
	return setups, nil
}

func (ask WhatIf) differs() bool {
	return ask.Order != "" || ask.NoBackfill || ask.IgnoreEstimates || len(ask.Add)+len(ask.Without) > 0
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
			slices.ContainsFunc(s.lab.Node(e).Twins, func(t cluster.Twin) bool { return isKept[t.Name] })
		if e.Queues || isTwin {
			leftOut = append(leftOut, e.Name)
		} else {
			kept, isKept[e.Name] = append(kept, e), true
		}
	}
	return kept, leftOut
}
