// Package cluster is the decoded world: the servers, what each GPU is, who holds it, and what was last seen on it.
//
// Nothing in it is ever changed, so decisions share it freely. A Cache carries over to the next Lab every part
// whose bytes are the same, and a Server is built only when a decision asks for it.
package cluster

import (
	"bytes"
	"math"
	"slices"
	"sync/atomic"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Lab is a store at one moment.
type Lab struct {
	*decodedRegistry
	*OpenAllocations
	sources Sources
}

// Sources are what a Lab is decoded from.
type Sources struct {
	Registry  []byte
	Snapshots map[string]blob.Bytes
	Ledger    ledger.State
	// Home is the machine of which the store is a folder, or nil.
	Home *placement.Machine
}

// decodedRegistry is one version of the registry.
type decodedRegistry struct {
	Registry registry.Registry
	source   []byte
	byName   map[string]*registry.Entry
	// LeastLatency and LeastMemGB are of any server and any GPU. Each is its type's largest if there is none.
	LeastLatency int
	LeastMemGB   float64
	// MostMemGB is that of the largest GPU, or 0.
	MostMemGB float64
	// Positions are 0, 1, 2 and so on, one for each entry.
	Positions  []int
	positionOf map[*registry.Entry]int
	// lastBuilt is the Server that was last built for each entry, by its position.
	lastBuilt []atomic.Pointer[Server]
	// namesakes are, for each entry, the others that give one of its UUIDs.
	namesakes map[*registry.Entry]registry.Registry
	locals    registry.Registry
}

// Cache is safe for concurrent use, and changes no answer. The zero Cache is empty.
type Cache struct {
	servers  atomic.Pointer[decodedRegistry]
	holdings atomic.Pointer[OpenAllocations]
}

// Open decodes what has changed since the last call. If the registry is damaged, the Lab has no servers.
func (c *Cache) Open(sources Sources) (*Lab, error) {
	l := &Lab{OpenAllocations: updated(c.holdings.Load(), sources.Ledger.Open), sources: sources}
	c.holdings.Store(l.OpenAllocations)
	var err error
	l.decodedRegistry, err = c.serversOf(sources.Registry)
	return l, err
}

// Registry is Open for a caller that needs no more.
func (c *Cache) Registry(registryFile []byte) (registry.Registry, error) {
	s, err := c.serversOf(registryFile)
	return s.Registry, err
}

func (c *Cache) serversOf(source []byte) (*decodedRegistry, error) {
	if last := c.servers.Load(); last != nil && bytes.Equal(last.source, source) {
		return last, nil
	}
	entries, err := registry.Read(source)
	r := index(entries)
	r.source, r.namesakes = source, namesakesIn(entries)
	r.locals = slices.DeleteFunc(slices.Clone(entries),
		func(e *registry.Entry) bool { return e.Kind != placement.Local })
	if err == nil {
		c.servers.Store(r)
	}
	return r, err
}

func index(entries registry.Registry) *decodedRegistry {
	r := &decodedRegistry{
		Registry:     entries,
		LeastLatency: math.MaxInt,
		LeastMemGB:   math.MaxFloat64,
		byName:       make(map[string]*registry.Entry, len(entries)),
		positionOf:   make(map[*registry.Entry]int, len(entries)),
		lastBuilt:    make([]atomic.Pointer[Server], len(entries)),
	}
	for i, e := range entries {
		r.Positions, r.positionOf[e] = append(r.Positions, i), i
		r.LeastLatency = min(r.LeastLatency, e.StartLatency)
		for _, b := range e.Blocks {
			if b.MemGB != nil {
				r.LeastMemGB, r.MostMemGB = min(r.LeastMemGB, *b.MemGB), max(r.MostMemGB, *b.MemGB)
			}
		}
		if e.Name != "" && r.byName[e.Name] == nil {
			r.byName[e.Name] = e
		}
	}
	return r
}

// Unused is a lab of some servers on which nothing is booked or has been seen, and none of which are twins.
func Unused(entries registry.Registry) *Lab {
	return &Lab{decodedRegistry: index(entries), OpenAllocations: updated(nil, nil)}
}

// PositionOf is an entry's place in the registry.
func (l *Lab) PositionOf(e *registry.Entry) int { return l.positionOf[e] }

// HasSnapshots reports whether any server has one.
func (l *Lab) HasSnapshots() bool { return len(l.sources.Snapshots) > 0 }

// Named is the entry that has a name, or nil.
func (l *Lab) Named(name string) *registry.Entry { return l.byName[name] }

// Find is Named, with a refusal in place of nil.
func (l *Lab) Find(name string) (*registry.Entry, error) {
	if e := l.byName[name]; e != nil {
		return e, nil
	}
	var f field.Faults
	f.Required("server", name)
	if heir := l.Heir(name); heir != nil {
		renamed := f.Add(placement.CodeUnknownServer, "server", "the server %q is now called %q", name, heir.Name)
		renamed.Hint = "use that name"
	} else if f == nil {
		var names []string
		for _, e := range l.Registry {
			names = append(names, e.Name)
		}
		unknown := f.Add(placement.CodeUnknownServer, "server", "no server %q is registered%s",
			name, suggest.Hint(name, names))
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

// Server joins a registered server to its allocations and its snapshot, and to what is held through its twins.
func (l *Lab) Server(e *registry.Entry) *Server { return l.ServerAt(l.PositionOf(e)) }

// ServerAt is Server for the entry at a position.
func (l *Lab) ServerAt(position int) *Server { return l.withTwins(l.serverAlone(position)) }

func (l *Lab) serverAlone(position int) *Server {
	e := l.Registry[position]
	held := l.bookingsOf(e)
	source, hasSnapshot := l.sources.Snapshots[e.Name]
	slot := &l.lastBuilt[position]
	last := slot.Load()

	var seen lastSnapshot
	if last != nil && last.stored == hasSnapshot && bytes.Equal(last.source, source) {
		if isSameSlice(last.Open, held.Open) && isSameSlice(last.vacancies, held.vacancies) {
			return last
		}
		seen = last.lastSnapshot
	} else if hasSnapshot {
		seen = lastSnapshot{Snapshot: snapshot.Read(source), source: source, stored: true}
	}
	s := newServer(e, held, seen)
	slot.Store(s)
	return s
}

// bookingsOf also looks under the entry's former names. A rename moves the open allocations only after it has
// written the registry, and could have died in between.
func (l *Lab) bookingsOf(e *registry.Entry) bookings {
	held := bookings{l.On(e.Name), l.sources.Ledger.Vacated[e.Name]}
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

// Supposing is Server for an entry that is not stored yet, without its snapshot or its twins.
func (l *Lab) Supposing(e *registry.Entry) *Server {
	return newServer(e, l.bookingsOf(e), lastSnapshot{})
}

// isSameSlice is enough to tell that two lists are equal, since none is ever changed.
func isSameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
