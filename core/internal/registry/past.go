package registry

import (
	"maps"
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// What can become of a server, as far as reports care.
const (
	Added   = "added"
	Changed = "changed"
	Removed = "removed"
)

// A Change holds a server as it was until some time, or as it was added then.
type Change struct {
	Event string
	T     float64
	Entry *Entry
}

// Past is past.json, oldest first.
type Past []Change

// ReadPast reports whether the file can be read.
func ReadPast(data []byte) (past Past, ok bool) {
	if len(data) == 0 {
		return nil, true
	}
	doc, _ := jsondoc.ReadFile(data)
	for _, item := range doc.Elements() {
		t, _ := item.Get("t").Float()
		c := Change{item.Get("event").Str(), t, EntryOf(item.Get("server"))}
		if !slices.Contains([]string{Added, Changed, Removed}, c.Event) || t < 0 || t > 1e11 || c.Entry.Stored == nil {
			return nil, false
		}
		past = append(past, c)
	}
	if !doc.Is(jsondoc.Array) || past.Entries().gpuCount() > maxPastGPUs {
		return nil, false
	}
	return past, true
}

const maxPastGPUs = 4 * maxTotalGPUs

// Encode refuses a past that ReadPast would refuse.
func (p Past) Encode() ([]byte, error) {
	list := jsondoc.List()
	for _, c := range p {
		item := jsondoc.Obj().With("event", jsondoc.Str(c.Event)).With("t", jsondoc.From(c.T))
		list.Items = append(list.Items, item.With("server", c.Entry.Stored))
	}
	data := jsondoc.File(list)
	if _, ok := ReadPast(data); !ok || len(data) > placement.MaxRegistryBytes {
		return nil, reason.New(reason.TooLarge, "past.json would pass %d MiB or 1,000,000 GPUs",
			placement.MaxRegistryBytes>>20).
			WithHint("close the oldest months with `berth cost close`, and delete their changes from it").Refusal()
	}
	return data, nil
}

// Entries are the servers as they were.
func (p Past) Entries() (entries Registry) {
	for _, c := range p {
		entries = append(entries, c.Entry)
	}
	return entries
}

// Reported is the entry with only the fields that reports read.
func (e *Entry) Reported() *Entry {
	doc := jsondoc.Obj(slices.DeleteFunc(slices.Clone(e.Stored.Fields()), func(m jsondoc.Member) bool {
		return m.Key != "name" && m.Key != "kind" && m.Key != "gpus" && m.Key != "resource_id"
	})...)
	return EntryOf(doc)
}

// ReportsAlike reports whether putting one entry in the place of the other would change no report.
func (e *Entry) ReportsAlike(other *Entry) bool {
	return e.ResourceID == other.ResourceID && e.GPUCount() == other.GPUCount() &&
		maps.Equal(TypesOf(e.Server), TypesOf(other.Server))
}

// Eras gives each server once for each stretch of time in which it did not change. Today's come first.
func (p Past) Eras(today Registry, renames ledger.Renames) []placement.Server {
	var earlier []placement.Server
	lastChange := map[string]float64{}
	for _, c := range p {
		era := c.Entry.Server
		era.Name = renames.NameNow(era.Name, c.T)
		era.Since, era.Until, era.IfUsed = lastChange[era.Name], c.T, c.Event == Added
		if era.Until > era.Since {
			earlier = append(earlier, era)
			lastChange[era.Name] = era.Until
		}
	}
	current := today.Servers()
	for i := range current {
		current[i].Since = lastChange[current[i].Name]
	}
	return append(current, earlier...)
}

// Ending returns the past in which a server has been as it is today since some time, or since it was last removed.
func (p Past) Ending(server string, since float64, renames ledger.Renames) Past {
	ended, earliest := slices.Clone(p), -1
	for i, c := range slices.Backward(p) {
		if renames.NameNow(c.Entry.Name, c.T) != server {
			continue
		}
		if c.T <= since || c.Event == Removed {
			break
		}
		if earliest >= 0 {
			ended = slices.Delete(ended, earliest, earliest+1)
		}
		earliest = i
	}
	if earliest >= 0 {
		c := &ended[earliest]
		c.T, c.Entry = since, EntryOf(c.Entry.Stored.With("name", jsondoc.Str(nameAt(server, since, renames))))
	}
	return ended
}

// nameAt is the name that one of today's servers had at some time.
func nameAt(server string, t float64, renames ledger.Renames) string {
	for _, r := range renames {
		if r.To == server && t <= r.Until {
			return r.From
		}
	}
	return server
}
