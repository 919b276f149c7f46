package operations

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
	removed registry.Registry
}

func removedDamaged() reason.Reason {
	return reason.New(codes.RegistryDamaged,
		"removed.json cannot be read, so reports lack the servers that were removed").
		WithHint("mend the file, or restore it from a backup")
}

// PastOf warns if the removed servers cannot be read, and does without them.
func PastOf(s *Site) Past {
	removed, ok := registry.ReadRemoved(s.stored.Removed)
	if !ok {
		s.Warnings = append(s.Warnings, removedDamaged())
	}
	return Past{Renames: slices.Concat(s.lab.Registry, removed).Renames(), site: s, removed: removed}
}

// ServersSince are the registered servers, and then those that were removed after a time. Of one name, the last counts.
func (p Past) ServersSince(t float64) []registry.Server {
	servers := p.site.Servers()
	listed := map[string]bool{}
	for _, e := range slices.Backward(p.removed) {
		if e.RemovedAt > t && p.site.lab.Named(e.Name) == nil && !listed[e.Name] {
			listed[e.Name] = true
			servers = append(servers, e.Server)
		}
	}
	return servers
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
