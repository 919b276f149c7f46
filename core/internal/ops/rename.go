package ops

import (
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Rename moves the open allocations by links, which every release follows. Reports follow the entry's former names.
func (d *Draft) Rename(req placement.RenameRequest) (placement.Server, error) {
	var f field.Faults
	old, err := d.lab.Find(req.Server)
	f.Include(err)
	switch {
	case !shape.IsName(req.To) || sensitive.RedactSure(req.To) != req.To:
		f.Add(reason.InvalidField, "to", "to must start with a letter or digit, go on with at most 199 letters, "+
			"digits, dots, underscores and hyphens, and hold no secret")
	case strings.EqualFold(req.To, req.Server):
		f.Add(placement.CodeNameClash, "to",
			"to must differ from the old name by more than letter case, which some file systems ignore").
			Hint = "rename it twice, by way of a third name"
	case len(d.lab.On(req.To)) > 0 && d.lab.Named(req.To) == nil:
		f.Add(placement.CodeInUse, "to", "allocations are open on a server %s that is not registered", req.To).
			Hint = "release them first"
	default:
		f.Include(d.nameClash(req.To, old))
	}
	if f != nil {
		return placement.Server{}, f.Err()
	}

	server := d.lab.Server(old)
	// The old name must cover an entry of a writer whose clock is ahead.
	e := old.Renamed(req.To, max(d.Caller.Now, server.ChangedHands()))
	for _, a := range server.Open {
		d.append(ledger.Link{Header: ledger.Header{AllocID: a.ID}, Server: e.Name})
	}
	d.uses(featureRenames)
	d.dropSnapshot(old.Name)
	if server.Snapshot == nil {
		d.dropSnapshot(e.Name)
	} else {
		moved := *server.Snapshot
		moved.Server = e.Name
		if err := d.saveSnapshot(moved); err != nil {
			return placement.Server{}, err
		}
	}
	return e.Server, d.saveRegistry(d.lab.Registry.Replacing(old, e))
}

// nameClash refuses a name that any entry but one has, in any letter case.
func (d *Draft) nameClash(name string, except *registry.Entry) error {
	for _, e := range d.lab.Registry {
		if e != except && strings.EqualFold(e.Name, name) {
			return reason.New(placement.CodeNameClash, "the name %q is taken by the server %q", name, e.Name).
				WithHint("use another").Refusal()
		}
	}
	return nil
}

// dropSnapshot keeps a later server of the same name from inheriting it.
func (d *Draft) dropSnapshot(server string) {
	if _, stored := d.Stored.Snapshots[server]; stored {
		d.changeSnapshot(server, []byte{})
	}
}
