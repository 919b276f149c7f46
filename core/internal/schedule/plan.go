package schedule

import "slices"

// A Planner plans for a request that must let some waiters go first.
type Planner struct {
	timeline *Timeline
	// ahead are those waiters, in the order of service.
	ahead []*Waiter
	// claims and forecast are nil until they are asked for.
	claims   *claims
	forecast *forecast
}

// Behind takes waiters who are in the order of service.
func (t *Timeline) Behind(ahead []*Waiter) *Planner { return &Planner{timeline: t, ahead: ahead} }

// A Plan is what a demand would be given now, or why it would be given nothing.
type Plan struct {
	// Parts are the servers that would take each part, best first. There are none unless every part has one.
	Parts []*Verdict

	planner  *Planner
	demand   *Demand
	verdicts []*Verdict
}

// Plan weighs only the servers that could be among the best, so a large lab costs little more than a small one.
func (p *Planner) Plan(d *Demand) *Plan {
	t := p.timeline
	var best []*Verdict
	for _, position := range t.positionsFor(d) {
		isOutranked := len(best) == d.Parts && !t.couldOutrank(position, d, best[d.Parts-1])
		if isOutranked || t.mostFreeOn(position) < d.Count || p.isClaimed(position, d) {
			continue
		}
		if v := p.weigh(t.at(position), d); !v.IsBlocked() {
			best = keepBest(best, v, d.Parts, ByPreference)
		}
		if len(best) == d.Parts && t.isUnbeatable(best[d.Parts-1]) {
			break
		}
	}
	if len(best) < d.Parts {
		best = nil
	}
	return &Plan{Parts: best, planner: p, demand: d}
}

// keepBest adds an item to a sorted list, after those that are as good, and cuts the list to a length.
func keepBest[T any](best []T, item T, most int, compare func(a, b T) int) []T {
	at := len(best)
	for at > 0 && compare(item, best[at-1]) < 0 {
		at--
	}
	best = slices.Insert(best, at, item)
	return best[:min(len(best), most)]
}

// isClaimed reports whether the waiters whose claims are known so far leave too little of a server.
func (p *Planner) isClaimed(position int, d *Demand) bool {
	if p.claims == nil || p.timeline.lab.Registry[position].Queues {
		return false
	}
	return p.claims.unclaimedOn(position, d) < d.Count
}

// Fits reports whether the demand would be granted now.
func (p *Plan) Fits() bool { return p.Parts != nil }

// Verdicts are those of all the servers that the demand would take, in the registry's order.
func (p *Plan) Verdicts() []*Verdict {
	if p.verdicts == nil {
		t := p.planner.timeline
		for _, position := range t.positionsFor(p.demand) {
			p.verdicts = append(p.verdicts, p.planner.weigh(t.at(position), p.demand))
		}
	}
	return p.verdicts
}

// CanNeverFit reports whether waiting would be of no use.
func (p *Plan) CanNeverFit() bool { return !p.planner.timeline.CouldEverFit(p.demand) }

// CouldEverFit reports whether a demand would be granted in an empty lab.
func (t *Timeline) CouldEverFit(d *Demand) bool {
	if t.Rules.IsTooLong(d.For) || t.excessOf(d, nil).isForGood() {
		return false
	}
	servers := 0
	for _, position := range t.positionsFor(d) {
		if slices.ContainsFunc(pairing{d, t.at(position)}.byVendor(), pairing.couldGo) {
			servers++
		}
		if servers == d.Parts {
			return true
		}
	}
	return false
}
