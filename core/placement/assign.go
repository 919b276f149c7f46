package placement

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/order"
)

// An assignment is the GPUs that a fit would be given.
type assignment struct {
	// picked is nil on Slurm, and where the grant can only be by count.
	picked []*slot
	// block is set when all the GPUs are of one type.
	block *Block
}

func (a assignment) ids() (ids []string) {
	for _, g := range a.picked {
		ids = append(ids, g.id)
	}
	return ids
}

func (f *fit) assign() (a assignment) {
	switch {
	case f.need.count == 0:
		return a
	case f.server.Kind == Slurm:
		return f.assignType()
	case len(f.need.ids) > 0:
		for _, id := range f.need.ids {
			a.picked = append(a.picked, f.slot(id))
		}
	default:
		if a.picked = f.pick(); a.picked == nil {
			// No one can say which GPUs the work will land on, so only the asker's own word limits its type.
			if f.need.GPUType != "" {
				a.block = &f.stocks[0].block
			}
			return a
		}
	}
	if !slices.ContainsFunc(a.picked, func(g *slot) bool { return g.kind != a.picked[0].kind }) {
		a.block = &f.server.Blocks[a.picked[0].block]
	}
	return a
}

// certain reports whether a GPU is known not to be under a hold by count: a later, fresh snapshot shows it idle.
func (f *fit) certain(g *slot) bool {
	return !slices.ContainsFunc(f.loose, func(h hold) bool {
		return (h.kind == "" || h.kind == g.kind) && (g.tier() != idle || h.t >= f.fresh.T)
	})
}

// memoryOf sorts an unknown size last.
func memoryOf(gb *float64) float64 {
	if gb == nil {
		return math.MaxFloat64
	}
	return *gb
}

// pick takes idle GPUs before unjudged before busy, of one type where one has enough, smallest first.
func (f *fit) pick() []*slot {
	count := f.need.count
	if count > maxIDs {
		return nil
	}
	better := func(a, b *slot) int {
		return cmp.Or(cmp.Compare(a.tier(), b.tier()), cmp.Compare(memoryOf(f.server.Blocks[a.block].MemGB), memoryOf(f.server.Blocks[b.block].MemGB)))
	}
	for worst := idle; worst <= busy; worst++ {
		var best, mixed []*slot
		for _, st := range f.stocks {
			usable := slices.DeleteFunc(slices.Clone(st.unheld), func(g *slot) bool { return g.tier() > worst || !f.certain(g) })
			order.By(usable, better)
			usable = usable[:min(len(usable), st.free, count)]
			if len(usable) == count && (best == nil || slices.CompareFunc(usable, best, better) < 0) {
				best = usable
			}
			mixed = append(mixed, usable...)
		}
		if best == nil && len(mixed) >= count {
			order.By(mixed, better)
			best = mixed[:count]
		}
		if best != nil {
			return f.inServerOrder(best)
		}
	}
	return nil
}

func (f *fit) inServerOrder(picked []*slot) (ordered []*slot) {
	wanted := make(map[*slot]bool, len(picked))
	for _, g := range picked {
		wanted[g] = true
	}
	for i := range f.slots {
		if wanted[&f.slots[i]] {
			ordered = append(ordered, &f.slots[i])
		}
	}
	return ordered
}

// assignType picks a Slurm type: one with room, idle if the snapshot shows one, smallest first.
func (f *fit) assignType() assignment {
	count := f.need.count
	fitting := slices.DeleteFunc(slices.Clone(f.stocks), func(st *stock) bool { return st.total < count || st.free < count && !f.server.queues })
	if len(fitting) == 0 {
		return assignment{}
	}
	lacks := func(st *stock) []int {
		return []int{max(0, count-st.idle), max(0, count-st.maybe), max(0, count-st.free)}
	}
	best := slices.MinFunc(fitting, func(a, b *stock) int {
		return cmp.Or(slices.Compare(lacks(a), lacks(b)), cmp.Compare(memoryOf(a.block.MemGB), memoryOf(b.block.MemGB)))
	})
	return assignment{block: &best.block}
}
