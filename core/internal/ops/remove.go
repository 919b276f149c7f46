package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Remove keeps the entry aside, so that reports can still tell what its GPUs were and who paid for them.
func (d *Draft) Remove(req placement.RemoveRequest) (placement.Server, error) {
	e, err := d.lab.Find(req.Server)
	if err != nil {
		return placement.Server{}, err
	}
	server := d.lab.Server(e)
	if len(server.Open) > 0 {
		return placement.Server{}, reason.New(placement.CodeInUse, "%s cannot be removed while %s is open there",
			e.Name, phrase.Allocations(server.Open)).
			WithHint("release them first; `berth disable` keeps new ones away meanwhile").Refusal()
	}
	timeline, _ := d.timeline() // it needs no policy
	for _, r := range timeline.Reservations {
		if r.Server == e.Name {
			return placement.Server{},
				reason.New(placement.CodeInUse, "%s cannot be removed while %s has reserved it, by %s",
					e.Name, r.User, r.ID).WithHint("give that up first, with `berth unreserve`").Refusal()
		}
	}
	if err := d.remember(registry.Change{Event: registry.Removed, T: d.Caller.Now, Entry: e}); err != nil {
		return placement.Server{}, err
	}
	if server.Snapshot != nil {
		d.keepUse(e.Name, snapshot.SpanUntil(server.Snapshot, d.Caller.Now))
	}
	d.dropSnapshot(e.Name)
	others := slices.DeleteFunc(slices.Clone(d.lab.Registry), func(other *registry.Entry) bool { return other == e })
	return e.Server, d.saveRegistry(others)
}
