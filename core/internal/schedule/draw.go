package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// ToDrawOn is a reservation as it now lies. Its GPUs are in the order in which to take them: first those with room,
// the fullest ahead, and then those with the youngest preemptible work.
func (t *Timeline) ToDrawOn(e *registry.Entry, stored *ledger.Reservation, shareGB float64) *ledger.Reservation {
	s := t.of(e)
	p := pairing{&Demand{Requirement: placement.Requirement{ShareGB: shareGB}, maxAge: snapshot.DefaultMaxAge}, s}
	seen := room{pairing: p, View: s.At(t.Now, snapshot.DefaultMaxAge)}
	priorityOf := func(id string) []float64 {
		switch g := s.GPU(id); {
		case g == nil || p.isBlocked(g, unusable|allocated) || seen.isOccupied(g):
			return []float64{2}
		case p.isTaken(g):
			return []float64{1, seen.tollOf(seen.clearOne(g).jobs...).age}
		default:
			return []float64{0, -g.SharedGB()}
		}
	}
	ordered := *stored
	ordered.GPUIDs = slices.Clone(t.Placed(stored).IDs)
	slices.SortStableFunc(ordered.GPUIDs, func(a, b string) int { return slices.Compare(priorityOf(a), priorityOf(b)) })
	return &ordered
}
