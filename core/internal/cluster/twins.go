package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Twins are two entries of the registry that have a card in common. What is held through one is held on both.

// A Twin is another entry, and the ids of a server's GPUs that it has too.
type Twin struct {
	Name   string
	GPUIDs []string
}

// IsTwinOf reports whether two servers have a card in common.
func (s *Server) IsTwinOf(other *Server) bool {
	return slices.ContainsFunc(s.Twins, func(t Twin) bool { return t.Name == other.Name })
}

// mostTwins bounds the entries that one is compared with, since each costs a pass over its GPUs.
const mostTwins = 64

func namesakesIn(entries registry.Registry) map[*registry.Entry]registry.Registry {
	namesakes, byUUID := map[*registry.Entry]registry.Registry{}, map[string]registry.Registry{}
	for _, e := range entries {
		if e.Kind == placement.Slurm || !e.HasUUIDs() {
			continue
		}
		for _, d := range e.Devices() {
			uuid := strings.ToLower(d.UUID)
			if uuid == "" || len(byUUID[uuid]) > mostTwins {
				continue
			}
			for _, other := range byUUID[uuid] {
				if other != e && !slices.Contains(namesakes[e], other) {
					namesakes[e] = append(namesakes[e], other)
					namesakes[other] = append(namesakes[other], e)
				}
			}
			byUUID[uuid] = append(byUUID[uuid], e)
		}
	}
	return namesakes
}

// areOneMachine reports whether two local entries stand for the same machine: they have one host,
// or Here would give them both for want of a name.
func (l *Lab) areOneMachine(a, b *registry.Entry) bool {
	home := l.sources.Home
	switch {
	case a.Kind != placement.Local || b.Kind != placement.Local:
		return false
	case a.Host != "" || b.Host != "":
		return strings.EqualFold(hostOf(a), hostOf(b))
	}
	isHome := func(e *registry.Entry) bool { return Bears(e, *home) }
	return home != nil && home.Here == "" && !slices.ContainsFunc(l.locals, isHome)
}

func hostOf(e *registry.Entry) string { return cmp.Or(e.Host, e.Name) }

// withTwins returns the server itself unless it has any.
func (l *Lab) withTwins(alone *Server) *Server {
	others := l.namesakes[alone.Entry]
	// Local entries may be one machine by their hosts, or by the UUIDs in their snapshots.
	if alone.Kind == placement.Local && len(l.locals) > 1 && len(l.locals) <= mostTwins {
		others = slices.Concat(others, l.locals)
	}
	s := alone
	for i, e := range others {
		if e == alone.Entry || slices.Index(others, e) < i {
			continue
		}
		twin := l.serverAlone(l.PositionOf(e))
		shared := alone.cardsOf(twin, l.areOneMachine(alone.Entry, e) && e.DeclaresSameGPUs(alone.Entry))
		if len(shared) == 0 {
			continue
		}
		if s == alone {
			s = newServer(alone.Entry, alone.bookings, alone.lastSnapshot)
		}
		s.adopt(twin, shared)
	}
	return s
}

// cardsOf finds, by the position of each of a server's GPUs, the same card in another server.
// It goes by UUIDs, and also by ids if those are known to agree.
func (s *Server) cardsOf(other *Server, idsAgree bool) map[int]*GPU {
	byUUID := map[string]*GPU{}
	for i, g := range other.GPUs {
		if g.UUID != "" {
			byUUID[strings.ToLower(g.UUID)] = &other.GPUs[i]
		}
	}
	shared := map[int]*GPU{}
	for i, g := range s.GPUs {
		if same := byUUID[strings.ToLower(g.UUID)]; same != nil {
			shared[i] = same
		} else if same := other.GPU(g.ID); idsAgree && same != nil && g.IsSame(same.Device) {
			shared[i] = same
		}
	}
	return shared
}

func (s *Server) adopt(twin *Server, shared map[int]*GPU) {
	t := Twin{Name: twin.Name}
	for i := range s.GPUs {
		g, same := &s.GPUs[i], shared[i]
		if same == nil {
			continue
		}
		t.GPUIDs = append(t.GPUIDs, g.ID)
		g.Holders = slices.SortedFunc(slices.Values(slices.Concat(g.Holders, same.Holders)), ledger.OldestFirst)
		g.vacated, g.workEnded = max(g.vacated, same.vacated), max(g.workEnded, same.workEnded)
	}
	for _, h := range twin.ByCount {
		s.holdByCount(CountHold{Count: min(h.Count, len(shared)), T: h.T, By: h.By})
	}
	slices.SortStableFunc(s.ByCount, func(a, b CountHold) int { return cmp.Compare(a.T, b.T) })
	s.Twins = append(s.Twins, t)
	s.OnTwins = append(s.OnTwins, twin.Open...)
}
