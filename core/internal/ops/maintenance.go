package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
)

// ServiceRequest takes a server, or some of its GPUs, out of service or back in.
type ServiceRequest struct {
	Server string   `json:"server"`
	GPUIDs []string `json:"gpu_ids,omitempty" jsonschema:"Only these GPUs, not the whole server"`
	Reason string   `json:"reason,omitempty"`
}

// Disable stops new allocations. Open ones stay, and their holders are named.
func (s *Site) Disable(req ServiceRequest) (registry.Server, error) {
	return s.setService(req, registry.Disabled)
}

// Enable undoes Disable.
func (s *Site) Enable(req ServiceRequest) (registry.Server, error) {
	return s.setService(req, registry.Active)
}

func (s *Site) setService(req ServiceRequest, status string) (registry.Server, error) {
	var f field.Faults
	e, err := s.lab.Find(req.Server)
	f.Include(err)
	f.Text("reason", req.Reason)
	if sensitive.Redact(req.Reason) != req.Reason {
		f.Add(codes.Secret, "reason", "reason holds a secret").Hint = "the registry is shared, so leave it out"
	}
	if err != nil {
		return registry.Server{}, f.Err()
	}
	node := s.lab.Node(e)
	next, holders := e.WithStatus(status, req.Reason), node.Open
	if len(req.GPUIDs) > 0 {
		var devices []registry.Device
		devices, holders = namedGPUs(&f, node, req.GPUIDs)
		next = e.WithDeviceStatus(devices, status, req.Reason)
	}
	if f != nil {
		return registry.Server{}, f.Err()
	}
	if len(holders) > 0 {
		s.warn(codes.StillHeld, "on %s, these allocations stay open: %s", e.Name, phrase.Allocations(holders))
	}
	return next.Server, s.saveRegistry(s.lab.Registry.Replacing(e, next))
}

// namedGPUs finds some GPUs of a server, and whoever holds them.
func namedGPUs(
	f *field.Faults, node *cluster.Node, ids []string,
) (devices []registry.Device, holders []*ledger.Allocation) {
	if !schedule.CheckIDs(f, ids) {
		return nil, nil
	}
	for _, id := range ids {
		g := node.GPU(id)
		if g == nil {
			f.Include(node.NoSuchGPU(id).Refusal())
			continue
		}
		devices = append(devices, g.Device)
		for _, a := range g.Holders {
			if !slices.Contains(holders, a) {
				holders = append(holders, a)
			}
		}
	}
	return devices, holders
}
