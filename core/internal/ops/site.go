// Package ops is what can be asked of a store's servers and allocations. Each operation reads its request,
// calls down into schedule, proof and lab, and leaves its writes on the Site.
package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Caller is who asks, and when.
type Caller struct {
	// Now is Unix seconds.
	Now  float64 `json:"now,omitempty"`
	User string  `json:"user,omitempty"`
	// StoreNow is the time by the store's own clock, if it has one. Decisions go by it, so that callers agree.
	StoreNow float64 `json:"store_now,omitempty"`
	// Nonce is at least 12 random hex digits, from which a new id is made.
	Nonce string `json:"nonce,omitempty"`
	// Restricted callers touch only their own allocations, and never the registry or the queue's order.
	Restricted bool `json:"restricted,omitempty"`
	// ReadOnly callers can write nothing, so no command is suggested to them.
	ReadOnly bool `json:"read_only,omitempty"`
	// BoundTo is set for a machine's own probe. It may take snapshots of that server, and release anyone's
	// allocation there on evidence, and do nothing else that writes.
	BoundTo string `json:"bound_to,omitempty"`
	// OneMachine tells that the store is a folder of the caller's machine, whose "local" servers are that machine.
	OneMachine bool `json:"one_machine,omitempty"`
	// Machine is the caller's, by its names. It tells whether several "local" servers are one machine or several.
	Machine *cluster.Machine `json:"machine,omitempty"`
}

// Documents are the files of a store other than its ledger. One that does not exist is empty.
type Documents struct {
	Servers blob.Bytes `json:"servers,omitempty"`
	// Snapshots are by server name. Among writes, an empty one is to be deleted.
	Snapshots map[string]blob.Bytes `json:"snapshots,omitempty"`
	Queue     blob.Bytes            `json:"queue,omitempty"`
	// Manifest is store.json, which most stores lack.
	Manifest blob.Bytes `json:"manifest,omitempty"`
	// Past is past.json: what the servers were before they were changed or removed.
	Past blob.Bytes `json:"past,omitempty"`
	// Policy is policy.json.
	Policy blob.Bytes `json:"policy,omitempty"`
	// Notices is notices.json: which have been sent.
	Notices blob.Bytes `json:"notices,omitempty"`
}

// Cache keeps decoded documents from one decision to the next. The zero Cache is empty.
type Cache struct {
	Lab   cluster.Cache
	Queue schedule.QueueCache
	Rules schedule.RulesCache
}

// Site is one decision in the making: what it reads, and what it has to say and write.
type Site struct {
	Warnings []reason.Reason
	// Entries are to be appended, and Changed holds the documents to replace.
	Entries []ledger.Entry
	Changed Documents
	// SyncQueue is set when the change to the queue must outlive a power cut, as a lease need not.
	SyncQueue bool
	// Use is lines to append to the history of use, by file.
	Use map[string]blob.Bytes

	caller Caller
	// agent is who really asks, where an admin books for another user.
	agent  string
	stored Documents
	ledger ledger.State
	lab    *cluster.Lab
	cache  *Cache
}

// Open reads the registry and the open allocations of a settled ledger.
func (c *Cache) Open(caller Caller, stored Documents, state ledger.State) (*Site, error) {
	sources := cluster.Sources{Registry: stored.Servers, Snapshots: stored.Snapshots, Ledger: state}
	if caller.OneMachine {
		sources.Home = cmp.Or(caller.Machine, &cluster.Machine{})
	}
	l, err := c.Lab.Open(sources)
	s := &Site{caller: caller, stored: stored, ledger: state, lab: l, cache: c}
	s.caller.User = s.storableKey(caller.User)
	return s, err
}

// Servers is the registry, in registration order.
func (s *Site) Servers() []registry.Server { return s.lab.Registry.Servers() }

// warn returns the warning, so that the caller can give it a hint.
func (s *Site) warn(code reason.Code, format string, args ...any) *reason.Reason {
	s.Warnings = append(s.Warnings, reason.New(code, format, args...))
	return &s.Warnings[len(s.Warnings)-1]
}

func (s *Site) append(f ledger.Fields) ledger.Entry {
	f.T = s.caller.Now
	entry := ledger.NewEntry(f)
	s.Entries = append(s.Entries, entry)
	return entry
}

func (s *Site) saveRegistry(r registry.Registry) (err error) {
	s.Changed.Servers, err = r.Encode()
	return err
}

func (s *Site) openQueue() *schedule.Queue {
	return s.cache.Queue.Open(s.stored.Queue, s.caller.Now)
}

func (s *Site) saveQueue(q *schedule.Queue) {
	if q.Changed {
		s.Changed.Queue = q.Encode()
	}
}

// warnOfDamagedSnapshot is for an operation that weighs the server's snapshot.
func (s *Site) warnOfDamagedSnapshot(n *cluster.Node) {
	if n.HasDamagedSnapshot() {
		damaged := s.warn(codes.SnapshotDamaged,
			"the snapshot of %s cannot be read, so its availability is unknown", n.Name)
		damaged.Hint = "take a new one"
	}
}

// considered is the named server, or those of a machine, or all.
func (s *Site) considered(name string, machine *cluster.Machine) (servers registry.Registry, err error) {
	servers = s.lab.Registry
	if machine != nil {
		servers, err = s.lab.Here(*machine, s.caller.OneMachine)
	}
	if err != nil || name == "" {
		return servers, err
	}
	e, err := s.lab.Find(name)
	if err != nil {
		return nil, err
	}
	if machine != nil && !slices.Contains(servers, e) {
		return nil, reason.New(codes.NotHere, "%s is not this machine (%s)", name, machine.Hostname).
			WithHint("run this there, or name a server that is this machine").Refusal()
	}
	return registry.Registry{e}, nil
}

func noServers() reason.Reason {
	return reason.New(codes.NoServers, "no server is registered in this store").
		WithHint("add one with `berth register --probe`, or name another store with --outputs-root")
}
