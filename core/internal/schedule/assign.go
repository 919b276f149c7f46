package schedule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
)

// An assignment is the GPUs that a need would be given.
type assignment struct {
	// picked is nil on Slurm, and where the grant can only be by count.
	picked []*cluster.GPU
	// block is set when all the GPUs are of one type.
	block *registry.Block
	// traits are those of the block on Slurm.
	traits cluster.Traits
}

// IsByCount reports whether the server has room, but berth cannot tell on which GPUs.
func (v *Verdict) IsByCount() bool {
	return v.need.Count > 0 && v.Kind != registry.Slurm && v.picked == nil
}

// taken is the GPUs that a grant would take from others. For one by count, any of the right type will do.
func (v *Verdict) taken() (gpus []*cluster.GPU) {
	if v.picked != nil || v.Queues {
		return v.picked
	}
	for _, st := range v.stocks {
		if v.block == nil || strings.EqualFold(v.block.Type, st.gpuType) {
			gpus = append(gpus, st.unheld[:min(st.free, v.need.Count-len(gpus))]...)
		}
	}
	return gpus
}

func (f *fit) assign() (a assignment) {
	switch {
	case f.need.Count == 0:
		return a
	case f.Kind == registry.Slurm:
		return f.pickType()
	case len(f.need.IDs) > 0:
		for _, id := range f.need.IDs {
			a.picked = append(a.picked, f.GPU(id))
		}
	default:
		a.picked = f.pickGPUs()
	}
	if a.picked == nil {
		// No one can say which GPUs the work will land on, so only the asker's own word limits its type.
		if f.need.GPUType != "" && len(f.stocks) == 1 {
			a.block = f.stocks[0].block
		}
		return a
	}
	first := a.picked[0]
	if !slices.ContainsFunc(a.picked, func(g *cluster.GPU) bool { return g.Type != first.Type }) {
		a.block = &f.Blocks[first.Block]
	}
	return a
}

// mayBeHeldByCount is true of any GPU beside such a hold, unless a later, fresh snapshot shows it idle.
func (f *fit) mayBeHeldByCount(g *cluster.GPU) bool {
	for _, h := range slices.Backward(f.ByCount) {
		if h.Type == "" || h.Type == g.Type {
			return f.Activity(g) != cluster.Idle || h.T >= g.SeenAt()
		}
	}
	return false
}

// byFitness puts idle GPUs before unjudged before busy, then those that are unreserved for longest,
// then those that the caller is confined to, then the smallest, and then the emptiest.
func (f *fit) byFitness(a, b *cluster.GPU) int {
	isOutside := func(g *cluster.GPU) int {
		if f.isInherited(g) {
			return 0
		}
		return 1
	}
	unreservedUntil := func(g *cluster.GPU) float64 {
		if p := f.floor.reservationIn(g, f.Now, unknown, f.need.Claims); p != nil {
			return p.Start
		}
		return unknown
	}
	used := func(g *cluster.GPU) float64 {
		if r := f.Reading(g); r != nil && r.MemUsedGB != nil {
			return *r.MemUsedGB
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(f.Activity(a), f.Activity(b)),
		cmp.Compare(unreservedUntil(b), unreservedUntil(a)),
		cmp.Compare(isOutside(a), isOutside(b)),
		cmp.Compare(sortableMemory(f.Blocks[a.Block].MemGB), sortableMemory(f.Blocks[b.Block].MemGB)),
		cmp.Compare(used(a), used(b)),
	)
}

// pickGPUs takes a GPU that is not known to be idle only if it must, and mixes types only if no one type has enough.
func (f *fit) pickGPUs() []*cluster.GPU {
	count := f.need.Count
	if count > maxIDs {
		return nil
	}
	for worst := cluster.Idle; worst <= cluster.Busy; worst++ {
		var best, mixed []*cluster.GPU
		for _, st := range f.stocks {
			usable := f.fittest(st, worst)
			if len(usable) == count && (best == nil || slices.CompareFunc(usable, best, f.byFitness) < 0) {
				best = usable
			}
			mixed = append(mixed, usable...)
		}
		if best == nil && len(mixed) >= count {
			slices.SortStableFunc(mixed, f.byFitness)
			best = mixed[:count]
		}
		if best != nil {
			slices.SortFunc(best, func(a, b *cluster.GPU) int { return a.Position - b.Position })
			return best
		}
	}
	return nil
}

// fittest is as many of a stock's GPUs as the need could take, of those no worse than a given activity.
func (f *fit) fittest(st stock, worst cluster.Activity) (usable []*cluster.GPU) {
	for _, g := range st.unheld {
		if f.Activity(g) <= worst && !f.mayBeHeldByCount(g) && !f.need.shuns(g) {
			usable = append(usable, g)
		}
	}
	slices.SortStableFunc(usable, f.byFitness)
	return usable[:min(len(usable), st.free, f.need.Count)]
}

// pickType picks a Slurm type: one with room, idle if the snapshot shows one, smallest first.
func (f *fit) pickType() assignment {
	count := f.need.Count
	fitting := slices.DeleteFunc(slices.Clone(f.stocks), func(st stock) bool {
		return st.total < count || st.free < count && !f.Queues
	})
	if len(fitting) == 0 {
		return assignment{}
	}
	shortfall := func(have int) int { return max(0, count-have) }
	best := slices.MinFunc(fitting, func(a, b stock) int {
		return cmp.Or(
			shortfall(a.together)-shortfall(b.together),
			shortfall(a.notBusy)-shortfall(b.notBusy),
			shortfall(a.free)-shortfall(b.free),
			cmp.Compare(sortableMemory(a.block.MemGB), sortableMemory(b.block.MemGB)),
		)
	})
	return assignment{block: best.block, traits: best.traits}
}
