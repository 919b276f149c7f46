// Package cluster is the decoded world: the servers, what each GPU is, who holds it, and what was last seen on it.
//
// Nothing in it is ever changed, so decisions share it freely. A Cache carries over to the next Lab every part
// whose bytes are the same, and a Node is built only when a decision asks for it.
package cluster

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/ledger"
)

// Lab is a store at one moment.
type Lab struct {
	*servers
	*Holdings
	sources Sources
}

// Sources are what a Lab is decoded from.
type Sources struct {
	Registry  []byte
	Snapshots map[string]blob.Bytes
	Ledger    ledger.State
	// Home is the machine of which the store is a folder, or nil.
	Home *Machine
}

// servers is one version of the registry.
type servers struct {
	Registry registry.Registry
	source   []byte
	byName   map[string]*registry.Entry
	// lastNode is the Node that was last built for each entry.
	lastNode map[*registry.Entry]*atomic.Pointer[Node]
	// namesakes are, for each entry, the others that give one of its UUIDs.
	namesakes map[*registry.Entry]registry.Registry
	locals    registry.Registry
}

// Cache is safe for concurrent use, and changes no answer. The zero Cache is empty.
type Cache struct {
	servers  atomic.Pointer[servers]
	holdings atomic.Pointer[Holdings]
}

// Open decodes what has changed since the last call. If the registry is damaged, the Lab has no servers.
func (c *Cache) Open(sources Sources) (*Lab, error) {
	l := &Lab{Holdings: updated(c.holdings.Load(), sources.Ledger.Open), sources: sources}
	c.holdings.Store(l.Holdings)
	var err error
	l.servers, err = c.serversOf(sources.Registry)
	return l, err
}

// Registry is Open for a caller that needs no more.
func (c *Cache) Registry(registryFile []byte) (registry.Registry, error) {
	s, err := c.serversOf(registryFile)
	return s.Registry, err
}

func (c *Cache) serversOf(source []byte) (*servers, error) {
	if last := c.servers.Load(); last != nil && bytes.Equal(last.source, source) {
		return last, nil
	}
	entries, err := registry.Read(source)
	s := &servers{
		Registry:  entries,
		source:    source,
		byName:    make(map[string]*registry.Entry, len(entries)),
		lastNode:  make(map[*registry.Entry]*atomic.Pointer[Node], len(entries)),
		namesakes: namesakesIn(entries),
	}
	for _, e := range entries {
		s.lastNode[e] = new(atomic.Pointer[Node])
		if e.Name != "" && s.byName[e.Name] == nil {
			s.byName[e.Name] = e
		}
		if e.Kind == registry.Local {
			s.locals = append(s.locals, e)
		}
	}
	if err == nil {
		c.servers.Store(s)
	}
	return s, err
}

// Named is nil for a name that is not registered.
func (l *Lab) Named(name string) *registry.Entry { return l.byName[name] }

// Find is Named, with a refusal in place of nil.
func (l *Lab) Find(name string) (*registry.Entry, error) {
	if e := l.byName[name]; e != nil {
		return e, nil
	}
	var f field.Faults
	f.Required("server", name)
	if heir := l.Heir(name); heir != nil {
		f.Add(codes.UnknownServer, "server", "the server %q is now called %q", name, heir.Name).Hint = "use that name"
	} else if f == nil {
		var names []string
		for _, e := range l.Registry {
			names = append(names, e.Name)
		}
		unknown := f.Add(codes.UnknownServer, "server", "no server %q is registered%s", name, suggest.Hint(name, names))
		unknown.Hint = "`berth list` shows those that are"
	}
	return nil, f.Err()
}

// Heir is the server that last had a name which none has now, or nil.
func (l *Lab) Heir(name string) *registry.Entry {
	for _, r := range slices.Backward(l.Registry.Renames()) {
		if r.From == name && l.byName[name] == nil {
			return l.byName[r.To]
		}
	}
	return nil
}

// Node joins a registered server to its allocations and its snapshot, and to what is held through its twins.
func (l *Lab) Node(e *registry.Entry) *Node { return l.withTwins(l.nodeAlone(e)) }

func (l *Lab) nodeAlone(e *registry.Entry) *Node {
	held := l.tenancyOf(e)
	source, hasSnapshot := l.sources.Snapshots[e.Name]
	slot := l.lastNode[e]
	last := slot.Load()

	var seen sighting
	if last != nil && last.stored == hasSnapshot && bytes.Equal(last.source, source) {
		if isSameSlice(last.Open, held.Open) && isSameSlice(last.vacancies, held.vacancies) {
			return last
		}
		seen = last.sighting
	} else if hasSnapshot {
		seen = sighting{Snapshot: snapshot.Read(source), source: source, stored: true}
	}
	n := newNode(e, held, seen)
	slot.Store(n)
	return n
}

// tenancyOf also looks under the entry's former names. A rename moves the open allocations only after it has
// written the registry, and could have died in between.
func (l *Lab) tenancyOf(e *registry.Entry) tenancy {
	held := tenancy{l.On(e.Name), l.sources.Ledger.Vacated[e.Name]}
	names := []string{e.Name}
	for _, former := range e.Former {
		if l.byName[former.From] != nil || slices.Contains(names, former.From) {
			continue
		}
		names = append(names, former.From)
		if left := l.On(former.From); len(left) > 0 {
			held.Open = slices.SortedFunc(slices.Values(slices.Concat(held.Open, left)), ledger.OldestFirst)
		}
		if vacancies := l.sources.Ledger.Vacated[former.From]; vacancies != nil {
			held.vacancies = slices.Concat(held.vacancies, vacancies)
		}
	}
	return held
}

// Supposing is Node for an entry that is not stored yet, without its snapshot or its twins.
func (l *Lab) Supposing(e *registry.Entry) *Node { return newNode(e, l.tenancyOf(e), sighting{}) }

// isSameSlice is enough to tell that two lists are equal, since none is ever changed.
func isSameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
