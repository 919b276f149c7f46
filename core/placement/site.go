// Package placement decides where work runs: the registry, snapshots, ranking, booking and evidence.
package placement

import (
	"strconv"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Caller is who asks, and when.
type Caller struct {
	// Now is Unix seconds.
	Now  float64 `json:"now,omitempty"`
	User string  `json:"user,omitempty"`
	// StoreNow is the time by the store's own clock, if it has one. Leases go by it, so that callers agree on them.
	StoreNow float64 `json:"store_now,omitempty"`
	// Nonce is at least 12 random hex digits, from which a new id is made.
	Nonce string `json:"nonce,omitempty"`
	// Restricted callers touch only their own allocations, and never the registry or the queue's order.
	Restricted bool `json:"restricted,omitempty"`
	// OneMachine tells that the store is a folder of the caller's machine, whose "local" servers are that machine.
	OneMachine bool `json:"one_machine,omitempty"`
}

// Documents are the files of a store other than its ledger. One that does not exist is empty.
type Documents struct {
	Servers blob.Bytes `json:"servers,omitempty"`
	// Snapshots are by server name.
	Snapshots map[string]blob.Bytes `json:"snapshots,omitempty"`
	Queue     blob.Bytes            `json:"queue,omitempty"`
	// Manifest is store.json, which most stores lack.
	Manifest blob.Bytes `json:"manifest,omitempty"`
}

// Site is one decision in the making: what it reads, and what it has to say and write.
type Site struct {
	Warnings []reason.Reason
	// Entries are to be appended, and Changed holds the documents to replace.
	Entries []ledger.Entry
	Changed Documents
	// SyncQueue is set when the change to the queue must outlive a power cut, as a lease need not.
	SyncQueue bool

	caller  Caller
	stored  Documents
	ledger  ledger.State
	servers []Server
	open    []ledger.Allocation
	openOn  map[string][]ledger.Allocation
}

// Open reads the registry and the open allocations of a settled ledger.
func Open(caller Caller, stored Documents, state ledger.State) (*Site, error) {
	servers, err := ReadRegistry(stored.Servers)
	s := &Site{caller: caller, stored: stored, ledger: state, servers: servers, open: state.Allocations(), openOn: map[string][]ledger.Allocation{}}
	for _, a := range s.open {
		s.openOn[a.Server] = append(s.openOn[a.Server], a)
	}
	s.caller.User = s.storableKey(caller.User)
	return s, err
}

// Servers is the registry, in registration order.
func (s *Site) Servers() []Server { return s.servers }

func (s *Site) warn(code reason.Code, format string, args ...any) {
	s.Warnings = append(s.Warnings, reason.New(code, format, args...))
}

func (s *Site) append(f ledger.Fields) ledger.Entry {
	f.T = s.caller.Now
	entry := ledger.NewEntry(f)
	s.Entries = append(s.Entries, entry)
	return entry
}

// document lays a value out as the Python tool lays out its files.
func document(v *jsondoc.Value) []byte {
	return append(jsondoc.Style{Indent: "  ", SortKeys: true, ASCII: true}.Append(nil, v), '\n')
}

// tenths rounds as Python's round(f, 1) does: to the even digit, on the exact binary value.
func tenths(f float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', 1, 64), 64)
	return rounded
}
