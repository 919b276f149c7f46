package registry

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// The names that an entry has had are kept under control, an open object, since the Python tool refuses
// new top-level fields. They are then written in one step with the name.

const formerKey = "former_names"

type formerName struct {
	Name  string  `json:"name"`
	Until float64 `json:"until"`
}

func formerNames(name string, doc *jsondoc.Value) (former ledger.Renames) {
	for _, item := range doc.Get("control").Get(formerKey).Elements() {
		until, _ := item.Get("until").Float()
		former = append(former, ledger.Rename{From: item.Get("name").Str(), To: name, Until: until})
	}
	return former
}

func (e *Entry) withControl(key string, value *jsondoc.Value) *jsondoc.Value {
	return e.Stored.With("control", e.Stored.Get("control").With(key, value))
}

// Renamed returns the entry under another name, which it has from some time on.
func (e *Entry) Renamed(name string, t float64) *Entry {
	former := slices.Concat(e.Stored.Get("control").Get(formerKey).Elements(),
		[]*jsondoc.Value{jsondoc.From(formerName{e.Name, t})})
	return EntryOf(e.withControl(formerKey, jsondoc.List(former...)).With("name", jsondoc.Str(name)))
}

// Succeeding returns the entry as it replaces another. It has that one's former names, and what was out of service
// stays so. Only a status that is spelt out brings a disabled server back.
func (e *Entry) Succeeding(old *Entry) *Entry {
	next := e.withGPUsOutOfServiceIn(old)
	if old.Status == placement.Disabled && !e.spellsStatus {
		next = next.WithStatus(placement.Disabled, old.DisabledReason())
	}
	if old.Former != nil {
		next = EntryOf(next.withControl(formerKey, old.Stored.Get("control").Get(formerKey)))
	}
	return next
}

// Renames are those of all the entries.
func (r Registry) Renames() (all ledger.Renames) {
	for _, e := range r {
		all = append(all, e.Former...)
	}
	slices.SortStableFunc(all, func(a, b ledger.Rename) int { return cmp.Compare(a.Until, b.Until) })
	return all
}
