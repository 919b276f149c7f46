package health

import (
	"fmt"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// conflict is the finding for open allocations that cannot all be right. They are oldest first.
func conflict(problem string, among ...*ledger.Allocation) Finding {
	newest := among[len(among)-1]
	f := Finding{Allocation: newest, Attention: placement.Attention{
		Kind: placement.KindConflict, Subject: problem + ": " + phrase.Allocations(among),
		Server: newest.Server, Owner: newest.User, Remedy: "release one of them",
	}}
	for _, a := range among {
		f.AllocIDs = append(f.AllocIDs, a.ID)
	}
	return f
}

// Conflicts lists those on one server.
func Conflicts(s *cluster.Server) (found []Finding) {
	for _, g := range s.GPUs {
		problem := "is held more than once"
		if g.IsShared() {
			problem = "has shares beyond its memory"
		}
		sharesFit := g.IsShared() && g.SharedGB() <= g.MemGB*(1+1e-9)
		if len(g.Holders) > 1 && !sharesFit {
			f := conflict(fmt.Sprintf("GPU %s of %s %s", g.ID, s.Name, problem), g.Holders...)
			f.GPUIDs = []string{g.ID}
			found = append(found, f)
		}
	}
	for _, a := range s.OnUnknownGPUs {
		problem := fmt.Sprintf("%s does not have all of the GPUs [%s] that are held", s.Name, phrase.Some(a.GPUIDs))
		found = append(found, conflict(problem, a))
	}
	if !s.Queues && s.OnUnknownGPUs == nil && isOverbooked(s) {
		found = append(found, conflict("more GPUs are held on "+s.Name+" than it has", s.Open...))
	}
	return found
}

// isOverbooked reports whether the holds by count need more than the GPUs that no one holds by id.
func isOverbooked(s *cluster.Server) bool {
	roomByType, room := map[string]int{}, 0
	for _, g := range s.GPUs {
		if len(g.Holders) == 0 {
			roomByType[g.Type]++
			room++
		}
	}
	for _, h := range s.ByCount {
		roomByType[h.Type] -= h.Count
		room -= h.Count
		lacksItsType := h.Type != "" && roomByType[h.Type] < 0
		if room < 0 || lacksItsType {
			return true
		}
	}
	return false
}
