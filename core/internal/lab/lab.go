// Package lab is the decoded world: the servers, what each GPU is, who holds it, and what was last seen on it.
//
// Nothing in it is ever changed, so decisions share it freely. A Cache carries over to the next Lab every part
// whose bytes are the same, and a Node is built only when a decision asks for it.
package lab

import (
	"bytes"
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
	snapshots map[string]blob.Bytes
}

// servers is one version of the registry.
type servers struct {
	Registry registry.Registry
	source   []byte
	byName   map[string]*registry.Entry
	// lastNode is the Node that was last built for each entry.
	lastNode map[*registry.Entry]*atomic.Pointer[Node]
}

// Cache is safe for concurrent use, and changes no answer. The zero Cache is empty.
type Cache struct {
	servers  atomic.Pointer[servers]
	holdings atomic.Pointer[Holdings]
}

// Open decodes what has changed since the last call. If the registry is damaged, the Lab has no servers.
func (c *Cache) Open(registryFile []byte, snapshots map[string]blob.Bytes, open []ledger.Record) (*Lab, error) {
	l := &Lab{Holdings: updated(c.holdings.Load(), open), snapshots: snapshots}
	c.holdings.Store(l.Holdings)
	var err error
	l.servers, err = c.serversOf(registryFile)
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
		Registry: entries,
		source:   source,
		byName:   make(map[string]*registry.Entry, len(entries)),
		lastNode: make(map[*registry.Entry]*atomic.Pointer[Node], len(entries)),
	}
	for _, e := range entries {
		s.lastNode[e] = new(atomic.Pointer[Node])
		if e.Name != "" && s.byName[e.Name] == nil {
			s.byName[e.Name] = e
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
	if f == nil {
		var names []string
		for _, e := range l.Registry {
			names = append(names, e.Name)
		}
		unknown := f.Add(codes.UnknownServer, "server", "no server %q is registered%s", name, suggest.Hint(name, names))
		unknown.Hint = "`berth list` shows those that are"
	}
	return nil, f.Err()
}

// Node joins a registered server to its allocations and its snapshot.
func (l *Lab) Node(e *registry.Entry) *Node {
	open := l.On(e.Name)
	source, hasSnapshot := l.snapshots[e.Name]
	slot := l.lastNode[e]
	last := slot.Load()

	var seen sighting
	if last != nil && last.stored == hasSnapshot && bytes.Equal(last.source, source) {
		if isSameSlice(last.Open, open) {
			return last
		}
		seen = last.sighting
	} else if hasSnapshot {
		seen = sighting{Snapshot: snapshot.Read(source), source: source, stored: true}
	}
	n := newNode(e, open, seen)
	slot.Store(n)
	return n
}

// Supposing is Node for an entry or a snapshot that is not stored yet. The snapshot may be nil.
func (l *Lab) Supposing(e *registry.Entry, s *snapshot.Snapshot) *Node {
	return newNode(e, l.On(e.Name), sighting{Snapshot: s})
}

// isSameSlice is enough to tell that two lists are equal, since none is ever changed.
func isSameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
