package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
)

// An opening is the earliest that a need could have GPUs of one server.
type opening struct {
	floor *floor
	// slot is that of the last of them to come free.
	slot
	// gpus are those that it would have. If it is not known when, they are all that it could use.
	gpus []*cluster.GPU
	// shortfall is how many more it needs than are free now.
	shortfall int
	// isUnprobed is set if nothing is known because the need's caller has failed to probe the server.
	isUnprobed bool
}

// bySoonest puts the nearest to fitting first among those of which nothing is known.
func bySoonest(a, b *opening) int {
	if a.at == unknown && b.at == unknown {
		return a.shortfall - b.shortfall
	}
	return cmp.Compare(a.at, b.at)
}

// openingFor is for a need that would fit on the server were it empty. The slots say when each GPU is free.
func (f *floor) openingFor(need *Need, slots []slot) (best *opening) {
	if need.failedProbeOf(f.Node) != nil {
		return &opening{floor: f, slot: slot{at: unknown}, shortfall: math.MaxInt32, isUnprobed: true}
	}
	for _, n := range need.variantsOn(f.Node) {
		if o := f.openingOfOneVendor(n, slots); best == nil || bySoonest(o, best) < 0 {
			best = o
		}
	}
	return best
}

// A chance is a GPU, and when it could be had.
type chance struct {
	gpu *cluster.GPU
	slot
}

func (f *floor) openingOfOneVendor(n *Need, slots []slot) *opening {
	o := &opening{floor: f, slot: slot{at: f.scene.Now}, shortfall: n.Count}
	all := make([]chance, 0, len(f.GPUs))
	chances := make([]*chance, 0, len(f.GPUs))
	for i := range f.GPUs {
		c := chance{&f.GPUs[i], slots[i]}
		if !n.couldUse(f.Node, c.gpu) {
			continue
		}
		if len(c.gpu.Holders) == 0 && n.shuns(c.gpu) {
			c.slot = slot{at: unknown, isStray: true}
		}
		if c.at <= f.scene.Now {
			o.shortfall--
		}
		all = append(all, c)
		chances = append(chances, &all[len(all)-1])
	}
	if len(chances) < n.Count {
		return &opening{floor: f, slot: slot{at: unknown}, shortfall: math.MaxInt32}
	}
	if n.Count == 0 {
		return o
	}
	// A later start may run into a reservation that an earlier one would not, so it goes on until the time holds.
	for isSettled := false; !isSettled; {
		for _, c := range chances {
			c.slot = f.pastReservations(c.gpu, c.slot, o.at, n)
		}
		slices.SortStableFunc(chances, func(a, b *chance) int { return cmp.Compare(a.at, b.at) })
		last := chances[n.Count-1].slot
		isSettled = last.at <= o.at || last.at == unknown || f.placed == nil
		if last.at > o.at {
			o.slot = last
		}
	}
	// It takes those that come free last, which leaves the others longest for anyone else.
	for _, c := range slices.Backward(chances) {
		if c.at <= o.at && (len(o.gpus) < n.Count || o.at == unknown) {
			o.gpus = append(o.gpus, c.gpu)
		}
	}
	return o
}

// pastReservations moves a GPU's slot on, past any that a need which started no earlier than some time would run into.
func (f *floor) pastReservations(g *cluster.GPU, s slot, earliest float64, n *Need) slot {
	for s.at != unknown {
		p := f.reservationAgainst(g, n, max(s.at, earliest))
		if p == nil {
			break
		}
		s = slot{at: p.End, reservation: p}
	}
	return s
}
