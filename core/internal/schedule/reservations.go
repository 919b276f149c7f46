package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
)

// leastRun is the time, in seconds, that a need of unknown length must have before a reservation.
const leastRun = 3600

// Placed is a reservation, on the GPUs where it now lies. A decision that rests on a move must write it.
type Placed struct {
	*ledger.Reservation
	// IDs differ from the reservation's own where it has moved.
	IDs []string
	// InTheWay are the allocations on those GPUs that are not expected to have ended by its start.
	InTheWay []*ledger.Allocation
	// Unusable are the ids among them that are out of service, faulty or gone.
	Unusable []string
	// Strays are those on which work that no one has booked was last seen.
	Strays []string
}

// HasMoved reports whether it lies on other GPUs than the ledger gives it.
func (p *Placed) HasMoved() bool {
	return slices.ContainsFunc(p.IDs, func(id string) bool { return !slices.Contains(p.GPUIDs, id) })
}

// Placed is a server's reservations, soonest first.
func (s *Scene) Placed(e *registry.Entry) []*Placed { return s.floorOf(e).placed }

func (f *floor) placeReservations() {
	for _, r := range f.scene.Reservations {
		if r.Server == f.Name {
			f.placed = append(f.placed, &Placed{Reservation: r, IDs: slices.Clone(r.GPUIDs)})
		}
	}
	if f.placed == nil {
		return
	}
	f.reserved = make([][]*Placed, len(f.GPUs))
	for _, p := range f.placed {
		for _, id := range p.IDs {
			if g := f.GPU(id); g != nil {
				f.reserved[g.Position] = append(f.reserved[g.Position], p)
			}
		}
	}
	for _, p := range f.placed {
		for i := range p.IDs {
			f.moveIfBlocked(p, i)
		}
		// Numbers go by their length first, so that 10 follows 9.
		slices.SortFunc(p.IDs, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	}
}

func isUsable(g *cluster.GPU) bool { return g != nil && g.OutOfService == nil && g.Fault == "" }

// isReadyFor reports whether a GPU should be free and usable when a reservation is claimed.
func (f *floor) isReadyFor(p *Placed, g *cluster.GPU) bool {
	return isUsable(g) && !g.IsStray() && f.slots()[g.Position].at <= max(p.Start, f.scene.Now)
}

func (f *floor) moveIfBlocked(p *Placed, i int) {
	g := f.GPU(p.IDs[i])
	// Two reservations name one GPU if a writer whose clock was ahead took the first for lapsed.
	if f.isReadyFor(p, g) && f.reservationIn(g, p.Start, p.End, p.ID) == nil {
		return
	}
	if other := f.standIn(p, g); other != nil {
		f.reserved[g.Position] = slices.DeleteFunc(f.reserved[g.Position], func(q *Placed) bool { return q == p })
		list := f.reserved[other.Position]
		before := slices.IndexFunc(append(list, nil), func(q *Placed) bool { return q == nil || q.Start > p.Start })
		f.reserved[other.Position] = slices.Insert(list, before, p)
		p.IDs[i] = other.ID
		return
	}
	switch {
	case !isUsable(g):
		p.Unusable = append(p.Unusable, p.IDs[i])
	case g.IsStray():
		p.Strays = append(p.Strays, g.ID)
	case !f.isReadyFor(p, g) && !slices.Contains(p.InTheWay, f.slots()[g.Position].holder):
		p.InTheWay = append(p.InTheWay, f.slots()[g.Position].holder)
	}
}

// standIn is a GPU of the same type and size that is free for the whole of a reservation, or nil.
func (f *floor) standIn(p *Placed, g *cluster.GPU) *cluster.GPU {
	for i := 0; g != nil && i < len(f.GPUs); i++ {
		other := &f.GPUs[i]
		isEqual := other.Type == g.Type &&
			sortableMemory(f.Blocks[other.Block].MemGB) == sortableMemory(f.Blocks[g.Block].MemGB)
		if isEqual && f.isReadyFor(p, other) && f.reservationIn(other, p.Start, p.End, "") == nil {
			return other
		}
	}
	return nil
}

// reservationIn is the first that a GPU has between two times, other than the one with some id, or nil.
func (f *floor) reservationIn(g *cluster.GPU, from, to float64, except string) *Placed {
	if f.reserved == nil {
		return nil
	}
	for _, p := range f.reserved[g.Position] {
		if p.Start < to && from < p.End && p.ID != except {
			return p
		}
	}
	return nil
}

// reservationAgainst is the first that keeps a need from a GPU, were it to start at some time, or nil.
// Of two that are for the same GPU and time, neither keeps the other from being claimed.
func (f *floor) reservationAgainst(g *cluster.GPU, n *Need, start float64) *Placed {
	end := start + cmp.Or(n.For, leastRun)
	if i := slices.IndexFunc(f.placed, func(p *Placed) bool { return p.ID == n.Claims }); i >= 0 {
		start = max(start, f.placed[i].End)
	}
	if start >= end {
		return nil
	}
	return f.reservationIn(g, start, end, n.Claims)
}

// nextReservation is the first on any of some GPUs, or nil.
func (f *floor) nextReservation(gpus []*cluster.GPU, except string) (next *Placed) {
	for _, g := range gpus {
		if p := f.reservationIn(g, f.scene.Now, unknown, except); p != nil && (next == nil || p.Start < next.Start) {
			next = p
		}
	}
	return next
}

// ReservationAfter is the first on the GPUs that an allocation holds, or nil.
func (s *Scene) ReservationAfter(e *registry.Entry, a *ledger.Allocation) *Placed {
	f := s.floorOf(e)
	var gpus []*cluster.GPU
	for i, held := range f.slots() {
		if held.holder == a || slices.Contains(f.GPUs[i].Holders, a) {
			gpus = append(gpus, &f.GPUs[i])
		}
	}
	return f.nextReservation(gpus, "")
}
