package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Simulate replays a demand on idle servers with nothing reserved.
func (d *Draft) Simulate(req placement.SimulateRequest) (result placement.Simulated, err error) {
	rent, err := billing.ReadRent(req.Rent)
	if req.Rent != "" && len(req.Add) == 0 {
		err = reason.New(reason.InvalidField, "rent is to be set against servers that are added").At("/rent").Refusal()
	}
	if err != nil {
		return result, err
	}
	jobs, err := d.jobsOf(req)
	if err != nil {
		return result, err
	}
	quote := d.quote(req.WhatIf, rent)
	setups, err := d.setups(req, quote)
	if err != nil {
		return result, err
	}
	runs, err := simulate.RunEach(jobs, setups, d.Progress)
	if err != nil {
		return result, err
	}

	result.Figures = runs[0].Figures
	if len(runs) > 1 {
		result.Today = &runs[1].Figures
	}
	if req.Schedule {
		result.Schedule = runs[0].Placements
	}
	if quote == nil {
		return result, nil
	}
	unadded := runs[len(runs)-1]
	gain := simulate.GainOf(jobs, unadded, runs[0], quote.Servers())
	if len(req.Without) > 0 {
		unadded = runs[1] // the rent of a server that is given up is what it is today
	}
	gain.Relieved = simulate.Relief(unadded, runs[0], quote.Servers())
	result.Purchase = quote.Against(gain)
	return result, nil
}

// quote is what some added servers would cost. If that is not known it is nil, with a warning if a cost was looked for.
func (d *Draft) quote(ask placement.WhatIf, rent cost.Price) *billing.Quote {
	added, _, err := registry.ReadInput(ask.Add)
	namesRecord := slices.ContainsFunc(added, func(e *registry.Entry) bool { return e.ResourceID != "" })
	asksNoCost := !namesRecord && rent.Amount == ""
	if err != nil || asksNoCost {
		return nil // the simulation itself refuses servers that cannot be read
	}
	p, err := d.soundInventoryIfAny()
	today := d.lab.Registry.Servers()
	var quote *billing.Quote
	if err == nil {
		quote, err = billing.QuoteOf(billing.Join(p.Resources(), added.Servers()), today, rent, d.Caller.Now)
	}
	if err == nil {
		givenUp := slices.Concat(ask.Without, quote.Servers())
		err = quote.AddRentals(billing.Join(p.Resources(), today), d.Papers, givenUp, d.Caller.Now)
	}
	if err != nil {
		d.warnAll(reason.Of(err))
		return nil
	}
	return quote
}

func (d *Draft) jobsOf(req placement.SimulateRequest) ([]*simulate.Job, error) {
	switch {
	case req.Trace == nil:
		return d.pastJobs(req.Period)
	case req.Period != cost.Period{}:
		return nil, reason.New(reason.InvalidField, "give a trace or a period, not both").At("/trace").Refusal()
	}
	return simulate.ReadTrace(req.Trace)
}

// pastJobs are the allocations that began in a period, but for those on a cluster that queues its jobs itself.
func (d *Draft) pastJobs(period cost.Period) ([]*simulate.Job, error) {
	from, to, err := billing.Bounds(period, d.Caller.Now+1)
	if err != nil {
		return nil, err
	}
	search := ledger.Search{From: float64(from) / 1000, To: float64(to) / 1000, Limit: simulate.MaxJobs}
	found, err := d.search(search, d.past())
	if err != nil {
		return nil, err
	}
	if found.Next != nil {
		return nil, reason.New(reason.TooLarge, "the period has more than %d allocations", simulate.MaxJobs).
			WithHint("take a shorter one").Refusal()
	}
	own := slices.DeleteFunc(found.Allocations, func(a ledger.Entry) bool {
		e := d.lab.Named(a.Server)
		return e != nil && e.Queues
	})
	return simulate.FromHistory(own, search.From, d.Caller.Now), nil
}

// usualRestartCost is in seconds.
const usualRestartCost = 600

// setups are the one that is asked for, and then today's if that differs. For a quote, the last is the first
// without the added servers.
func (d *Draft) setups(req placement.SimulateRequest, quote *billing.Quote) (setups []simulate.Setup, err error) {
	var f field.Faults
	today := simulate.Setup{Servers: d.lab.Registry}
	today.RestartCost = f.AmountOr("restart_cost", req.RestartCost, usualRestartCost)
	today.Rules, err = d.rules()
	f.Include(err)
	if f != nil {
		return nil, f.Err()
	}
	ask := req.WhatIf
	asks, unadded := []placement.WhatIf{ask}, ask
	unadded.Add = nil
	if asksWhatIf(ask) {
		asks = append(asks, placement.WhatIf{})
	}
	if quote != nil && asksWhatIf(unadded) {
		asks = append(asks, unadded)
	}
	for i, ask := range asks {
		setup, err := d.suppose(today, ask, quote)
		if err != nil {
			return nil, err
		}
		var leftOut []string
		setup.Servers, leftOut = d.simulable(setup.Servers)
		if i == 0 && leftOut != nil {
			d.warn(placement.CodeNotSimulated, "left out, as queueing its own jobs or being another server's cards: %s",
				phrase.Some(leftOut))
		}
		if i == 0 && len(setup.Servers) == 0 {
			d.Warnings = append(d.Warnings, noServers())
		}
		setups = append(setups, setup)
	}
	return setups, nil
}

func asksWhatIf(ask placement.WhatIf) bool {
	return ask.Order != "" || ask.NoBackfill || ask.IgnoreEstimates || ask.NoPreemption ||
		len(ask.Add)+len(ask.Without) > 0
}

func (d *Draft) suppose(setup simulate.Setup, ask placement.WhatIf, quote *billing.Quote) (simulate.Setup, error) {
	var f field.Faults
	rules := *setup.Rules
	rules.Order, rules.Backfill = cmp.Or(ask.Order, rules.Order), rules.Backfill && !ask.NoBackfill
	schedule.CheckOrder(&f, rules.Order)
	servers := slices.Clone(setup.Servers)
	for _, name := range ask.Without {
		gone, err := d.lab.Find(name)
		f.Include(err)
		servers = slices.DeleteFunc(servers, func(e *registry.Entry) bool { return e == gone })
	}
	if len(ask.Add) > 0 {
		added, _, err := registry.ReadInput(ask.Add)
		f.Include(err)
		for _, e := range added {
			servers = d.withAdded(servers, e, quote)
		}
	}
	setup.Servers, setup.Rules = servers, &rules
	setup.IgnoreEstimates, setup.NoPreemption = ask.IgnoreEstimates, ask.NoPreemption
	return setup, f.Err()
}

// withAdded gives a server the place of one with its name, as register does. Otherwise it goes before those that are
// rented, since of two equal servers the earlier is used.
func (d *Draft) withAdded(servers registry.Registry, added *registry.Entry, quote *billing.Quote) registry.Registry {
	if i := slices.Index(servers, d.lab.Named(added.Name)); i >= 0 {
		return slices.Replace(servers, i, i+1, added)
	}
	if i := slices.IndexFunc(servers, func(e *registry.Entry) bool { return quote.IsRented(e.Name) }); i >= 0 {
		return slices.Insert(servers, i, added)
	}
	return append(servers, added)
}

// simulable leaves out a cluster whose waits are Slurm's to decide, and the later of two twins.
func (d *Draft) simulable(servers registry.Registry) (kept registry.Registry, leftOut []string) {
	isKept := map[string]bool{}
	for _, e := range servers {
		isTwin := d.lab.Named(e.Name) == e &&
			slices.ContainsFunc(d.lab.Server(e).Twins, func(t cluster.Twin) bool { return isKept[t.Name] })
		if e.Queues || isTwin {
			leftOut = append(leftOut, e.Name)
		} else {
			kept, isKept[e.Name] = append(kept, e), true
		}
	}
	return kept, leftOut
}
