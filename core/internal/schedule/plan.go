package schedule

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

// Plan finds the best server for each part of a demand.
func (p *Planner) Plan(d *Demand) *Plan {
	plan := &Plan{planner: p, demand: d}
	if d.Parts > 1 {
		plan.Parts = p.bestParts(d)
	} else if best := p.bestServer(d); best != nil {
		plan.Parts = []*Verdict{best}
	}
	return plan
}

// bestServer weighs only those that could be the best, so a large lab costs little more than a small one.
func (p *Planner) bestServer(d *Demand) (best *Verdict) {
	t := p.timeline
	for _, position := range t.positionsFor(d) {
		isOutranked := best != nil && !t.couldOutrank(position, d, best)
		if isOutranked || !p.mayHaveRoom(position, d) {
			continue
		}
		v := p.weigh(t.at(position), d)
		isBetter := best == nil || ByPreference(v, best) < 0
		if isBetter && !v.IsBlocked() {
			best = v
		}
		if best != nil && t.isUnbeatable(best) {
			break
		}
	}
	return best
}

// mayHaveRoom is a quick test that every server passes which has room for a part of a demand.
// It goes by the allocations, and by the waiters whose claims are known so far.
func (p *Planner) mayHaveRoom(position int, d *Demand) bool {
	if !p.timeline.roomOn(position).mayFit(d) {
		return false
	}
	if p.claims == nil || p.timeline.lab.Registry[position].Queues {
		return true
	}
	return p.claims.unclaimedOn(position, d) >= d.Count
}

// Fits reports whether the demand would be granted now. The plan may be nil.
func (p *Plan) Fits() bool { return p != nil && p.Parts != nil }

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
	if t.Rules.IsTooLong(d.For) {
		return false
	}
	var options []pairing
	for _, position := range t.positionsFor(d) {
		for _, p := range (pairing{d, t.at(position)}).variants() {
			if p.couldGo() && !t.excessOf(d, p.cardGB(), nil).isForGood() {
				options = append(options, p)
			}
		}
		if len(options) > 0 && d.Parts == 1 {
			return true
		}
	}
	return together(options) != nil
}
