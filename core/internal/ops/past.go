package ops

import (
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A past is what reports need to know besides the ledger.
type past struct {
	Renames ledger.Renames
	draft   *Draft
	changes registry.Past
}

func (d *Draft) readPast() (past, error) {
	changes, ok := registry.ReadPast(d.Stored.Past)
	p := past{Renames: slices.Concat(d.lab.Registry, changes.Entries()).Renames(), draft: d, changes: changes}
	if !ok {
		return p, reason.New(placement.CodeRegistryDamaged,
			"past.json cannot be read, so what the servers were is not known").
			WithHint("mend the file, or restore it from a backup").Refusal()
	}
	return p, nil
}

// past warns if the servers' changes cannot be read, and does without them.
func (d *Draft) past() past {
	p, err := d.readPast()
	d.Warnings = append(d.Warnings, reason.Of(err)...)
	return p
}

// Servers has each server once for each stretch of time in which it did not change.
func (p past) Servers() []placement.Server { return p.changes.Eras(p.draft.lab.Registry, p.Renames) }

// changesBy is what reports must remember when some entries are stored. Until the ledger has an entry there is
// nothing to report on, and the first servers of a store cover all that its ledger holds.
func (d *Draft) changesBy(entries []*registry.Entry) (changes registry.Past) {
	if d.state.Lines == 0 || len(d.lab.Registry)+len(d.Stored.Past) == 0 {
		return nil
	}
	for _, e := range entries {
		switch old := d.lab.Named(e.Name); {
		case old == nil:
			changes = append(changes, registry.Change{Event: registry.Added, T: d.Caller.Now, Entry: e.Reported()})
		case !old.ReportsAlike(e):
			changes = append(changes, registry.Change{Event: registry.Changed, T: d.Caller.Now, Entry: old.Reported()})
		}
	}
	return changes
}

func (d *Draft) remember(changes ...registry.Change) error {
	if len(changes) == 0 {
		return nil
	}
	p, err := d.readPast()
	if err != nil {
		return err
	}
	d.Changed.Past, err = append(p.changes, changes...).Encode()
	return err
}

// backdate makes reports take a server for what it is after this decision, from some time on.
func (d *Draft) backdate(e *registry.Entry, since float64) error {
	p, err := d.readPast()
	changes := slices.Concat(p.changes, d.changesBy([]*registry.Entry{e}))
	if err != nil || len(changes) == 0 {
		return err
	}
	d.Changed.Past, err = changes.Ending(e.Name, since, p.Renames).Encode()
	return err
}

// Timeline joins some files of the history of use to what the snapshots have yet to hand over to it.
func (p past) Timeline(files map[string]blob.Bytes) use.Timeline {
	var b use.Builder
	b.AddFiles(files, p.Renames.NameNow)
	for _, e := range p.draft.lab.Registry {
		if _, stored := p.draft.Stored.Snapshots[e.Name]; !stored {
			continue
		}
		if last := p.draft.lab.Server(e).Snapshot; last != nil {
			b.Add(e.Name, snapshot.SpanUntil(last, p.draft.Caller.Now))
		}
	}
	return b.Timeline()
}
