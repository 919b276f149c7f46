package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Times of a preemption, in seconds. Past either, the job is not counted on to give way.
const (
	// AnswerWithin is how soon a job's wrapper must answer a request.
	AnswerWithin = 15
	// releaseWithin is how long after the time that it has given it may take to release its GPUs.
	releaseWithin = 30
)

// kindOf is the hold of an open allocation.
func (t *Timeline) kindOf(a *ledger.Allocation) holdKind {
	request := a.Preemption
	switch {
	case !a.Preemptible:
		return allocated
	case request.GoneBy > 0 && t.Now > request.GoneBy+releaseWithin:
		return allocated
	case request.GoneBy == 0 && isAsked(a) && t.Now > request.At+AnswerWithin:
		return allocated
	}
	return borrowed
}

func isAsked(a *ledger.Allocation) bool { return a.Preemption.At > 0 || a.Preemption.GoneBy > 0 }

// ByPreempting is the plan by which an ordinary demand that does not fit would, once some jobs have given way.
// It is nil if there is none.
func (p *Plan) ByPreempting() *Plan {
	if p.Fits() || !p.planner.timeline.mostRoom().hasBorrowed {
		return nil
	}
	return p.planner.preempt(p.demand)
}

func (p *Planner) preempt(d *Demand) *Plan {
	if d.Preemptible || d.Count == 0 {
		return nil
	}
	preempting := *d
	preempting.preempts, preempting.NeedsIDs, preempting.RanksBusy = true, true, false
	if plan := p.Plan(&preempting); plan.Fits() {
		return plan
	}
	return nil
}

// ToAsk are the jobs that must give way for a plan, and have yet to be asked.
func (p *Plan) ToAsk() (jobs []*ledger.Allocation) {
	for _, part := range p.Parts {
		jobs = append(jobs, part.toAsk...)
	}
	return jobs
}

// A clearance is some GPUs, and the jobs that have yet to be asked to leave them.
type clearance struct {
	gpus []*cluster.GPU
	jobs []*ledger.Allocation
}

// A toll is what a clearance costs, by which those of different servers are compared: how many parts of jobs are
// stopped, then on how many GPUs, and then how long the oldest has run.
type toll struct {
	parts int
	gpus  float64
	age   float64
}

func (a toll) compare(b toll) int {
	return cmp.Or(a.parts-b.parts, cmp.Compare(a.gpus, b.gpus), cmp.Compare(a.age, b.age))
}

func (r *room) tollOf(jobs ...*ledger.Allocation) (t toll) {
	for _, a := range jobs {
		t.gpus += a.GPUs()
		t.parts, t.age = t.parts+max(1, a.Nodes), max(t.age, r.Now-a.T)
	}
	return t
}

func (r *room) byToll(a, b clearance) int { return r.tollOf(a.jobs...).compare(r.tollOf(b.jobs...)) }

// clear picks the GPUs that the fewest and youngest jobs have to leave. It keeps to one type where it can.
func (r *room) clear() (best clearance) {
	var options []clearance
	switch {
	case len(r.demand.IDs) > 0:
		for _, id := range r.demand.IDs {
			best = best.with(r.clearOne(r.GPU(id)))
		}
		return best
	case r.demand.ShareGB > 0:
		for _, g := range r.usable(r.pools...) {
			options = append(options, r.clearOne(g))
		}
	default:
		for _, p := range r.pools {
			options = append(options, r.clearAmong(r.usable(p))...)
		}
		if options == nil {
			options = r.clearAmong(r.usable(r.pools...))
		}
	}
	if options == nil {
		return best
	}
	return slices.MinFunc(options, r.byToll)
}

func (c clearance) with(other clearance) clearance {
	c.gpus = append(c.gpus, other.gpus...)
	for _, a := range other.jobs {
		c.jobs = appendNew(c.jobs, a)
	}
	return c
}

// clearOne makes room for the demand on one GPU.
func (r *room) clearOne(g *cluster.GPU) clearance {
	var jobs []*ledger.Allocation
	excess := shareOf(g, r.demand.ShareGB) - Whole
	for _, h := range r.server.on(g) {
		isLeaving := h.kind == borrowed && isAsked(h.allocation)
		if h.kind&(allocated|borrowed) == 0 || isLeaving {
			continue
		}
		excess += h.amount
		if h.kind == borrowed {
			jobs = append(jobs, h.allocation)
		}
	}
	slices.SortStableFunc(jobs, func(a, b *ledger.Allocation) int { return cmp.Compare(b.T, a.T) })
	amountOf := func(a *ledger.Allocation) float64 { return float64(shareOf(g, a.ShareGB)) }
	return clearance{[]*cluster.GPU{g}, fewest(jobs, amountOf, float64(excess))}
}

// clearAmong has one clearance, or none if the GPUs are too few.
func (r *room) clearAmong(gpus []*cluster.GPU) []clearance {
	if len(gpus) < r.demand.Count {
		return nil
	}
	slices.SortStableFunc(gpus, func(a, b *cluster.GPU) int {
		return cmp.Or(len(a.Holders)-len(b.Holders), r.byFitness(a, b))
	})
	var chosen clearance
	var byJob []clearance
	for _, g := range gpus {
		c := r.clearOne(g)
		sameJobs := slices.IndexFunc(byJob, func(other clearance) bool { return slices.Equal(other.jobs, c.jobs) })
		switch {
		case c.jobs == nil:
			chosen = chosen.with(c)
		case sameJobs >= 0:
			byJob[sameJobs] = byJob[sameJobs].with(c)
		default:
			byJob = append(byJob, c)
		}
	}
	slices.SortStableFunc(byJob, func(a, b clearance) int {
		x, y := r.tollOf(a.jobs...), r.tollOf(b.jobs...)
		return cmp.Or(x.parts-y.parts, cmp.Compare(x.age, y.age))
	})
	size := func(c clearance) float64 { return float64(len(c.gpus)) }
	for _, c := range fewest(byJob, size, float64(r.demand.Count-len(chosen.gpus))) {
		chosen = chosen.with(c)
	}
	chosen.gpus = chosen.gpus[:r.demand.Count]
	return []clearance{chosen}
}

// fewest picks as few candidates as can make up a need. Among as few, it prefers those that come first.
func fewest[T any](candidates []T, size func(T) float64, need float64) (chosen []T) {
	const rounding = 1e-9
	var sizes []float64
	for _, c := range candidates {
		sizes = append(sizes, size(c))
	}
	// leastCount takes the largest first.
	leastCount := func(sizes []float64, need float64) (count int) {
		for _, s := range slices.Backward(slices.Sorted(slices.Values(sizes))) {
			if need > rounding {
				need, count = need-s, count+1
			}
		}
		if need > rounding {
			return math.MaxInt
		}
		return count
	}
	left := leastCount(sizes, need)
	for i := 0; i < len(candidates) && left > 0; i++ {
		if leastCount(sizes[i+1:], need-sizes[i]) < left {
			chosen, need, left = append(chosen, candidates[i]), need-sizes[i], left-1
		}
	}
	return chosen
}

// BegunOver is a reservation that has begun on the GPUs of a preemptible job since that job did, or nil.
func (t *Timeline) BegunOver(e *registry.Entry, a *ledger.Allocation) *Reservation {
	for _, r := range t.ReservationsOn(e) {
		isOnIt := slices.ContainsFunc(a.GPUIDs, func(id string) bool { return slices.Contains(r.IDs, id) })
		if isOnIt && a.T < r.Start && r.Start <= t.Now && e.Status == placement.Active {
			return r
		}
	}
	return nil
}
