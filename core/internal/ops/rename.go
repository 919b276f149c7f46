package ops

import (
	"strings"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// RenameRequest gives a server another name.
type RenameRequest struct {
	Server string `json:"server"`
	To     string `json:"to"`
}

// Rename moves the open allocations by links, which every release follows. Reports follow the entry's former names.
func (s *Site) Rename(req RenameRequest) (registry.Server, error) {
	var f field.Faults
	old, err := s.lab.Find(req.Server)
	f.Include(err)
	switch {
	case !shape.IsName(req.To) || sensitive.RedactSure(req.To) != req.To:
		f.Add(reason.InvalidField, "to", "to must start with a letter or digit, go on with at most 199 letters, "+
			"digits, dots, underscores and hyphens, and hold no secret")
	case strings.EqualFold(req.To, req.Server):
		f.Add(codes.NameClash, "to",
			"to must differ from the old name by more than letter case, which some file systems ignore").
			Hint = "rename it twice, by way of a third name"
	case len(s.lab.On(req.To)) > 0 && s.lab.Named(req.To) == nil:
		f.Add(codes.InUse, "to", "allocations are open on a server %s that is not registered", req.To).
			Hint = "release them first"
	default:
		f.Include(s.nameClash(req.To, old))
	}
	if f != nil {
		return registry.Server{}, f.Err()
	}

	node := s.lab.Node(old)
	// The old name must cover an entry of a writer whose clock is ahead.
	e := old.Renamed(req.To, max(s.caller.Now, node.ChangedHands()))
	for _, a := range node.Open {
		s.append(ledger.Fields{Op: "link", AllocID: a.ID, Server: e.Name})
	}
	s.dropSnapshot(old.Name)
	if node.Snapshot == nil {
		s.dropSnapshot(e.Name)
	} else {
		moved := *node.Snapshot
		moved.Server = e.Name
		if err := s.saveSnapshot(moved); err != nil {
			return registry.Server{}, err
		}
	}
	return e.Server, s.saveRegistry(s.lab.Registry.Replacing(old, e))
}

// nameClash refuses a name that any entry but one has, in any letter case.
func (s *Site) nameClash(name string, except *registry.Entry) error {
	for _, e := range s.lab.Registry {
		if e != except && strings.EqualFold(e.Name, name) {
			return reason.New(codes.NameClash, "the name %q is taken by the server %q", name, e.Name).
				WithHint("use another").Refusal()
		}
	}
	return nil
}

// dropSnapshot keeps a later server of the same name from inheriting it.
func (s *Site) dropSnapshot(server string) {
	if _, stored := s.stored.Snapshots[server]; stored {
		s.changeSnapshot(server, []byte{})
	}
}
