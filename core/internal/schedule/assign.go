package schedule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// An assignment is the GPUs that a demand would be given.
type assignment struct {
	// picked is nil on Slurm, and where the grant can only be by count.
	picked []*cluster.GPU
	// block is set when all the GPUs are of one type.
	block *placement.Block
	// traits are those of the block on Slurm.
	traits cluster.Traits
	// toAsk are the jobs that have yet to be asked to leave the GPUs, for a demand that preempts.
	toAsk []*ledger.Allocation
}

// isByCount reports whether the server has room, but berth cannot tell on which GPUs.
func (v *Verdict) isByCount() bool {
	return v.demand.Count > 0 && !v.isSlurm() && v.picked == nil
}

// taken is the GPUs that a grant would take from others. For one by count, any of the right type will do.
func (v *Verdict) taken() (gpus []*cluster.GPU) {
	if v.picked != nil || v.Queues {
		return v.picked
	}
	for _, p := range v.pools {
		if v.block == nil || strings.EqualFold(v.block.Type, p.gpuType) {
			gpus = append(gpus, p.unheld[:min(p.free, v.demand.Count-len(gpus))]...)
		}
	}
	return gpus
}

func (r *room) assign() (a assignment) {
	switch {
	case r.demand.Count == 0:
		return a
	case r.isSlurm():
		return r.pickType()
	case r.demand.preempts:
		c := r.clear()
		a.picked, a.toAsk = c.gpus, c.jobs
	case len(r.demand.IDs) > 0:
		for _, id := range r.demand.IDs {
			a.picked = append(a.picked, r.GPU(id))
		}
	case r.demand.ShareGB > 0:
		a.picked = r.pickShare()
	default:
		a.picked = r.pickGPUs()
	}
	if a.picked != nil {
		a.block = r.soleBlock(a.picked)
	} else if r.demand.GPUType != "" && len(r.pools) == 1 {
		// No one can say which GPUs the work will land on, so only the asker's own word limits its type.
		a.block = r.pools[0].block
	}
	return a
}

// soleBlock is that of the first of some GPUs, or nil unless all are of its type.
func (r *room) soleBlock(gpus []*cluster.GPU) *placement.Block {
	if slices.ContainsFunc(gpus, func(g *cluster.GPU) bool { return g.Type != gpus[0].Type }) {
		return nil
	}
	return &r.Blocks[gpus[0].Block]
}

func byPosition(a, b *cluster.GPU) int { return a.Position - b.Position }

func idsOf(gpus []*cluster.GPU) (ids []string) {
	for _, g := range gpus {
		ids = append(ids, g.ID)
	}
	return ids
}

// mayBeHeldByCount reports whether an allocation that names no GPU could be on this one.
// Only a later, fresh snapshot that shows it idle rules that out.
func (r *room) mayBeHeldByCount(g *cluster.GPU) bool {
	for _, h := range slices.Backward(r.ByCount) {
		if h.Type == "" || h.Type == g.Type {
			return r.Activity(g) != cluster.Idle || h.T >= g.SeenAt()
		}
	}
	return false
}

// byFitness puts idle GPUs before unjudged before busy, then those that are unreserved for longest,
// then those that the caller is confined to, then the smallest, and then the emptiest.
func (r *room) byFitness(a, b *cluster.GPU) int {
	isOutside := func(g *cluster.GPU) int {
		if r.isInherited(g) {
			return 0
		}
		return 1
	}
	unreservedUntil := func(g *cluster.GPU) float64 {
		if next := r.server.nextReservation(r.demand.ReservationID(), g); next != nil {
			return next.Start
		}
		return unknown
	}
	used := func(g *cluster.GPU) float64 {
		if seen := r.Reading(g); seen != nil && seen.MemUsedGB != nil {
			return *seen.MemUsedGB
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(r.Activity(a), r.Activity(b)),
		cmp.Compare(unreservedUntil(b), unreservedUntil(a)),
		cmp.Compare(isOutside(a), isOutside(b)),
		cmp.Compare(sortableMemory(r.Blocks[a.Block].MemGB), sortableMemory(r.Blocks[b.Block].MemGB)),
		cmp.Compare(used(a), used(b)),
	)
}

// pickGPUs takes a GPU that is not known to be idle only if it must, and mixes types only if no one type has enough.
func (r *room) pickGPUs() []*cluster.GPU {
	count := r.demand.Count
	if count > maxIDs {
		return nil
	}
	for worst := cluster.Idle; worst <= cluster.Busy; worst++ {
		var best, mixed []*cluster.GPU
		for _, p := range r.pools {
			usable := r.fittest(p, worst)
			isFitter := best == nil || slices.CompareFunc(usable, best, r.byFitness) < 0
			if len(usable) == count && isFitter {
				best = usable
			}
			mixed = append(mixed, usable...)
		}
		if best == nil && len(mixed) >= count {
			slices.SortStableFunc(mixed, r.byFitness)
			best = mixed[:count]
		}
		if best != nil {
			slices.SortFunc(best, byPosition)
			return best
		}
	}
	return nil
}

// usable is the GPUs of some pools that the demand could be given by their ids.
func (r *room) usable(pools ...pool) (gpus []*cluster.GPU) {
	for _, p := range pools {
		for _, g := range p.unheld {
			if !r.mayBeHeldByCount(g) && !r.isOccupied(g) {
				gpus = append(gpus, g)
			}
		}
	}
	return gpus
}

// fittest is as many of a pool's GPUs as the demand could take, of those no worse than a given activity.
func (r *room) fittest(p pool, worst cluster.Activity) []*cluster.GPU {
	usable := slices.DeleteFunc(r.usable(p), func(g *cluster.GPU) bool { return r.Activity(g) > worst })
	slices.SortStableFunc(usable, r.byFitness)
	return usable[:min(len(usable), p.free, r.demand.Count)]
}

// pickType picks a Slurm type: one with room, idle if the snapshot shows one, smallest first.
func (r *room) pickType() assignment {
	count := r.demand.Count
	fitting := slices.DeleteFunc(slices.Clone(r.pools), func(p pool) bool {
		isFull := p.free < count && !r.Queues
		return p.total < count || isFull
	})
	if len(fitting) == 0 {
		return assignment{}
	}
	shortfall := func(have int) int { return max(0, count-have) }
	best := slices.MinFunc(fitting, func(a, b pool) int {
		return cmp.Or(
			shortfall(a.together)-shortfall(b.together),
			shortfall(a.notBusy)-shortfall(b.notBusy),
			shortfall(a.free)-shortfall(b.free),
			cmp.Compare(sortableMemory(a.block.MemGB), sortableMemory(b.block.MemGB)),
		)
	})
	return assignment{block: best.block, traits: best.traits}
}
