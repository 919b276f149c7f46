// Package registry reads, checks and writes servers.json.
package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// maxTotalGPUs bounds the work of a decision, which a few bytes of counts could otherwise make huge.
const maxTotalGPUs = 250_000

// Registry is the entries in the order in which they were registered. Neither it nor they are ever changed.
type Registry []*Entry

// Read keeps an entry that register would refuse, with its Fault.
func Read(data []byte) (Registry, error) {
	if len(data) == 0 {
		return nil, nil
	}
	doc, err := jsondoc.ReadFile(data)
	if err != nil {
		return nil, damaged(err.Error())
	}
	if !doc.Is(jsondoc.Array) {
		return nil, damaged("it is not a list")
	}
	var r Registry
	for _, item := range doc.Items {
		r = append(r, EntryOf(item))
	}
	if r.gpuCount() > maxTotalGPUs {
		return nil, damaged("it has more than 250,000 GPUs")
	}
	for _, e := range r {
		e.Fault = cmp.Or(storedFault(e.Stored), e.Fault)
	}
	r.markNameClashes()
	return r, nil
}

func damaged(problem string) error {
	return reason.New(placement.CodeRegistryDamaged, "servers.json cannot be read: %s", problem).
		WithHint("mend the file, or restore it from a backup").Refusal()
}

// markNameClashes blocks both entries of one name, since either may be the true one.
// Of two names that differ only by case it blocks the later, which register would have refused.
func (r Registry) markNameClashes() {
	firstByName := make(map[string]*Entry, len(r))
	for _, e := range r {
		first, clashes := firstByName[strings.ToLower(e.Name)]
		switch {
		case !clashes:
			firstByName[strings.ToLower(e.Name)] = e
		case first.Name == e.Name:
			first.Fault = cmp.Or(first.Fault, "name is in the registry twice")
			e.Fault = cmp.Or(e.Fault, first.Fault)
		default:
			e.Fault = cmp.Or(e.Fault, "name differs only by case from that of an earlier server")
		}
	}
}

func (r Registry) gpuCount() (total int) {
	for _, e := range r {
		total += e.GPUCount()
	}
	return total
}

// Servers is never nil, so that it encodes as a list.
func (r Registry) Servers() []placement.Server {
	servers := make([]placement.Server, len(r))
	for i, e := range r {
		servers[i] = e.Server
	}
	return servers
}

// Replacing returns the registry with one entry in the place of another.
func (r Registry) Replacing(old, next *Entry) Registry {
	replaced := slices.Clone(r)
	replaced[slices.Index(r, old)] = next
	return replaced
}

// Encode refuses a registry that Read would refuse.
func (r Registry) Encode() ([]byte, error) {
	docs := make([]*jsondoc.Value, len(r))
	for i, e := range r {
		docs[i] = e.Stored
	}
	data := jsondoc.File(jsondoc.List(docs...))
	if len(data) > placement.MaxRegistryBytes || r.gpuCount() > maxTotalGPUs {
		return nil, reason.New(reason.TooLarge, "the registry would pass %d MiB or 250,000 GPUs",
			placement.MaxRegistryBytes>>20).
			WithHint("split it into several stores").Refusal()
	}
	// A list nests one level deeper than its servers, and has all their values.
	if _, err := jsondoc.ReadFile(data); err != nil {
		return nil, reason.Refuse(reason.TooLarge, "the registry could not be read back: %s", reason.Of(err)[0].Message)
	}
	return data, nil
}

// Invalid is the reason to give for an entry with a Fault.
func (e *Entry) Invalid() reason.Reason {
	return reason.New(placement.CodeServerInvalid,
		"the entry of %.200q in servers.json is invalid (%s), so nothing is booked on it", e.Name, e.Fault).
		WithHint("register it again, or mend the file")
}
