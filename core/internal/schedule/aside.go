package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
)

// SetAsideOn has an entry for each of a server's GPUs, which is nil unless a reservation or a waiter ahead would keep
// it from a newcomer of unknown length. The list is nil if nothing could.
func (p *Planner) SetAsideOn(e *registry.Entry) []*placement.SetAside {
	t := p.timeline
	if len(p.ahead) == 0 && t.Reservations == nil {
		return nil
	}
	s := p.claimsAhead().on(t.lab.PositionOf(e))
	all := make([]*placement.SetAside, len(s.GPUs))
	for i := range s.GPUs {
		switch h := s.obstacle(&s.GPUs[i], reserved|claimed, &Demand{}, t.Now); {
		case h == nil:
		case h.reservation != nil:
			r := h.reservation
			all[i] = &placement.SetAside{ReservationID: r.ID, User: r.User, Pkg: r.Pkg, Until: r.End}
		default:
			all[i] = &placement.SetAside{User: h.waiter.User, Pkg: h.waiter.Pkg, Until: h.from}
		}
	}
	return all
}

// NamesOnlyStrays reports whether a demand is for exactly some GPUs, on each of which work runs that no one has booked.
func (t *Timeline) NamesOnlyStrays(d *Demand) bool {
	positions := t.positionsFor(d)
	if !d.namesGPUs() || len(positions) != 1 {
		return false
	}
	return !slices.ContainsFunc(d.IDs, func(id string) bool {
		g := t.serverAt(positions[0]).GPU(id)
		return g == nil || !g.IsStray()
	})
}
