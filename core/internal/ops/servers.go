package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// List is the registry, in registration order.
func (d *Draft) List(struct{}) ([]placement.Server, error) { return d.lab.Registry.Servers(), nil }

func (d *Draft) saveRegistry(r registry.Registry) (err error) {
	d.Changed.Servers, err = r.Encode()
	return err
}

// warnOfDamagedSnapshot is for an operation that weighs the server's snapshot.
func (d *Draft) warnOfDamagedSnapshot(server *cluster.Server) {
	if server.HasDamagedSnapshot() {
		damaged := d.warn(placement.CodeSnapshotDamaged,
			"the snapshot of %s cannot be read, so its availability is unknown", server.Name)
		damaged.Hint = "take a new one"
	}
}

// considered is the named server, or those of a machine, or all.
func (d *Draft) considered(name string, machine *placement.Machine) (servers registry.Registry, err error) {
	servers = d.lab.Registry
	if machine != nil {
		servers, err = d.lab.Here(*machine, d.Caller.OneMachine)
	}
	if err != nil || name == "" {
		return servers, err
	}
	e, err := d.lab.Find(name)
	if err != nil {
		return nil, err
	}
	if machine != nil && !slices.Contains(servers, e) {
		return nil, reason.New(placement.CodeNotHere, "%s is not this machine (%s)", name, machine.Hostname).
			WithHint("run this there, or name a server that is this machine").Refusal()
	}
	return registry.Registry{e}, nil
}

func noServers() reason.Reason {
	return reason.New(placement.CodeNoServers, "no server is registered in this store").
		WithHint("add one with `berth register --probe`, or name another store with --outputs-root")
}
