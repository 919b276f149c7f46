package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/reason"
)

// RemoveRequest takes a server out of the registry.
type RemoveRequest struct {
	Server string `json:"server"`
}

// Remove keeps the entry aside, so that reports can still tell what its GPUs were and who paid for them.
func (s *Site) Remove(req RemoveRequest) (registry.Server, error) {
	e, err := s.lab.Find(req.Server)
	if err != nil {
		return registry.Server{}, err
	}
	node := s.lab.Node(e)
	if len(node.Open) > 0 {
		return registry.Server{}, reason.New(codes.InUse, "%s cannot be removed while %s is open there",
			e.Name, phrase.Allocations(node.Open)).
			WithHint("release them first; `berth disable` keeps new ones away meanwhile").Refusal()
	}
	for _, r := range s.reservations() {
		if r.Server == e.Name {
			return registry.Server{}, reason.New(codes.InUse, "%s cannot be removed while %s has reserved it, by %s",
				e.Name, r.User, r.ID).WithHint("give that up first, with `berth unreserve`").Refusal()
		}
	}
	if err := s.remember(registry.Change{Event: registry.Removed, T: s.caller.Now, Entry: e}); err != nil {
		return registry.Server{}, err
	}
	if node.Snapshot != nil {
		s.keepUse(e.Name, snapshot.SpanUntil(node.Snapshot, s.caller.Now))
	}
	s.dropSnapshot(e.Name)
	others := slices.DeleteFunc(slices.Clone(s.lab.Registry), func(other *registry.Entry) bool { return other == e })
	return e.Server, s.saveRegistry(others)
}
