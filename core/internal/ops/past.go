package ops

import (
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Past is what reports need to know besides the ledger.
type Past struct {
	Renames ledger.Renames
	site    *Site
	changes registry.Past
}

func (s *Site) readPast() (Past, error) {
	changes, ok := registry.ReadPast(s.stored.Past)
	p := Past{Renames: slices.Concat(s.lab.Registry, changes.Entries()).Renames(), site: s, changes: changes}
	if !ok {
		return p, reason.New(codes.RegistryDamaged, "past.json cannot be read, so what the servers were is not known").
			WithHint("mend the file, or restore it from a backup").Refusal()
	}
	return p, nil
}

// PastOf warns if the servers' changes cannot be read, and does without them.
func PastOf(s *Site) Past {
	p, err := s.readPast()
	s.Warnings = append(s.Warnings, reason.Of(err)...)
	return p
}

// Servers has each server once for each stretch of time in which it did not change.
func (p Past) Servers() []registry.Server { return p.changes.Eras(p.site.lab.Registry, p.Renames) }

// changesBy is what reports must remember when some entries are stored. Until the ledger has an entry there is
// nothing to report on, and the first servers of a store cover all that its ledger holds.
func (s *Site) changesBy(entries []*registry.Entry) (changes registry.Past) {
	if s.ledger.Lines == 0 || len(s.lab.Registry)+len(s.stored.Past) == 0 {
		return nil
	}
	for _, e := range entries {
		switch old := s.lab.Named(e.Name); {
		case old == nil:
			changes = append(changes, registry.Change{Event: registry.Added, T: s.caller.Now, Entry: e.Reported()})
		case !old.ReportsAlike(e):
			changes = append(changes, registry.Change{Event: registry.Changed, T: s.caller.Now, Entry: old.Reported()})
		}
	}
	return changes
}

func (s *Site) remember(changes ...registry.Change) error {
	if len(changes) == 0 {
		return nil
	}
	p, err := s.readPast()
	if err != nil {
		return err
	}
	s.Changed.Past, err = append(p.changes, changes...).Encode()
	return err
}

// backdate makes reports take a server for what it is after this decision, from some time on.
func (s *Site) backdate(e *registry.Entry, since float64) error {
	p, err := s.readPast()
	changes := slices.Concat(p.changes, s.changesBy([]*registry.Entry{e}))
	if err != nil || len(changes) == 0 {
		return err
	}
	s.Changed.Past, err = changes.Ending(e.Name, since, p.Renames).Encode()
	return err
}

// Timeline joins some files of the history of use to what the snapshots have yet to hand over to it.
func (p Past) Timeline(files map[string]blob.Bytes) use.Timeline {
	var b use.Builder
	b.AddFiles(files, p.Renames.NameNow)
	for _, e := range p.site.lab.Registry {
		if _, stored := p.site.stored.Snapshots[e.Name]; !stored {
			continue
		}
		if last := p.site.lab.Node(e).Snapshot; last != nil {
			b.Add(e.Name, snapshot.SpanUntil(last, p.site.caller.Now))
		}
	}
	return b.Timeline()
}
