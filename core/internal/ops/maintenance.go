package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Disable stops new allocations. Open ones stay, and their holders are named.
func (d *Draft) Disable(req placement.ServiceRequest) (placement.Server, error) {
	return d.setService(req, placement.Disabled)
}

// Enable undoes Disable.
func (d *Draft) Enable(req placement.ServiceRequest) (placement.Server, error) {
	return d.setService(req, placement.Active)
}

func (d *Draft) setService(req placement.ServiceRequest, status string) (placement.Server, error) {
	var f field.Faults
	e, err := d.lab.Find(req.Server)
	f.Include(err)
	f.Text("reason", req.Reason)
	if sensitive.Redact(req.Reason) != req.Reason {
		f.Add(placement.CodeSecret, "reason", "reason holds a secret").Hint = "the registry is shared, so leave it out"
	}
	if err != nil {
		return placement.Server{}, f.Err()
	}
	server := d.lab.Server(e)
	next, holders := e.WithStatus(status, req.Reason), server.Open
	if len(req.GPUIDs) > 0 {
		var devices []registry.Device
		devices, holders = namedGPUs(&f, server, req.GPUIDs)
		next = e.WithDeviceStatus(devices, status, req.Reason)
	}
	if f != nil {
		return placement.Server{}, f.Err()
	}
	if len(holders) > 0 {
		d.warn(placement.CodeStillHeld, "on %s, these allocations stay open: %s", e.Name, phrase.Allocations(holders))
	}
	return next.Server, d.saveRegistry(d.lab.Registry.Replacing(e, next))
}

// namedGPUs finds some GPUs of a server, and whoever holds them.
func namedGPUs(
	f *field.Faults, server *cluster.Server, ids []string,
) (devices []registry.Device, holders []*ledger.Allocation) {
	if !schedule.CheckIDs(f, ids) {
		return nil, nil
	}
	for _, id := range ids {
		g := server.GPU(id)
		if g == nil {
			f.Include(server.NoSuchGPU(id).Refusal())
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
