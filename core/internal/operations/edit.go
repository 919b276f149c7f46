package operations

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// EditRequest changes some of a server's fields, and leaves the rest.
type EditRequest struct {
	Server     string            `json:"server"`
	AddTags    []string          `json:"add_tags,omitempty"`
	RemoveTags []string          `json:"remove_tags,omitempty"`
	Set        map[string]string `json:"set,omitempty" jsonschema:"Values as text, by a path such as notes, control.host or gpus.0.mem_gb"`
	Unset      []string          `json:"unset,omitempty" jsonschema:"Paths of fields to take out"`
}

const mostEdits = 100

// Edit makes all the changes, or none.
func (s *Site) Edit(req EditRequest) (registry.Server, error) {
	var f field.Faults
	old, err := s.lab.Find(req.Server)
	f.Include(err)
	if edits := len(req.AddTags) + len(req.RemoveTags) + len(req.Set) + len(req.Unset); edits == 0 || edits > mostEdits {
		f.Add(reason.InvalidField, "set", "give from 1 to %d changes", mostEdits).Hint = "see `berth edit --help`"
	}
	if f != nil {
		return registry.Server{}, f.Err()
	}

	e := old
	change := func(list, path string, edit func() (*registry.Entry, error)) {
		next, err := edit()
		switch first, _, _ := strings.Cut(path, "."); {
		case first == "name":
			f.Add(reason.InvalidField, list, "a name cannot be edited").Hint = "use `berth rename`"
		case first == "tags":
			f.Add(reason.InvalidField, list, "tags are added and removed one by one").Hint = "use --add-tag and --remove-tag"
		case err != nil:
			f.Add(reason.InvalidField, list, "the path %.200q %s", sensitive.Redact(path), err)
		default:
			e = next
		}
	}
	for _, path := range slices.Sorted(maps.Keys(req.Set)) {
		f.Text("set", req.Set[path])
		change("set", path, func() (*registry.Entry, error) { return e.WithField(path, req.Set[path]) })
	}
	for _, path := range req.Unset {
		change("unset", path, func() (*registry.Entry, error) { return e.WithoutField(path) })
	}
	e = retagged(&f, e, req)
	f.Include(e.Check())
	if f != nil {
		return registry.Server{}, f.Err()
	}
	s.warnOfConflicts(e)
	return e.Server, s.saveEntries(s.lab.Registry.Replacing(old, e), e)
}

func retagged(f *field.Faults, e *registry.Entry, req EditRequest) *registry.Entry {
	tags := slices.Clone(e.Tags)
	for _, tag := range req.RemoveTags {
		if !slices.Contains(e.Tags, tag) {
			f.Add(codes.MissingTag, "remove_tags", "%s has no tag %.200q; it has [%s]", e.Name, sensitive.Redact(tag), phrase.Some(e.Tags))
		}
		tags = slices.DeleteFunc(tags, func(own string) bool { return own == tag })
	}
	for _, tag := range req.AddTags {
		f.Required("add_tags", tag)
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	if slices.Equal(tags, e.Tags) {
		return e
	}
	return e.WithTags(tags)
}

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
		f.Add(codes.NameClash, "to", "to must differ from the old name by more than letter case, which some file systems ignore").
			Hint = "rename it twice, by way of a third name"
	case len(s.lab.On(req.To)) > 0 && s.lab.Named(req.To) == nil:
		f.Add(codes.InUse, "to", "allocations are open on a server %s that is not registered", req.To).Hint = "release them first"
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
			return reason.New(codes.NameClash, "the name %q is taken by the server %q", name, e.Name).WithHint("use another").Refusal()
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
		return registry.Server{}, reason.New(codes.InUse, "%s cannot be removed while %s is open there", e.Name, phrase.Allocations(node.Open)).
			WithHint("release them first; `berth disable` keeps new ones away meanwhile").Refusal()
	}
	removed, ok := registry.ReadRemoved(s.stored.Removed)
	if !ok {
		return registry.Server{}, removedDamaged().Refusal()
	}
	s.Changed.Removed, err = append(removed, e.Removed(s.caller.Now)).Encode()
	if err != nil {
		return registry.Server{}, err
	}
	if node.Snapshot != nil {
		s.keepUse(e.Name, snapshot.SpanUntil(node.Snapshot, s.caller.Now))
	}
	s.dropSnapshot(e.Name)
	others := slices.DeleteFunc(slices.Clone(s.lab.Registry), func(other *registry.Entry) bool { return other == e })
	return e.Server, s.saveRegistry(others)
}
