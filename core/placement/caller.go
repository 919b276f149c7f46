package placement

import (
	"github.com/berth/berth/core/blob"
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
	// Vouched is set where a server has checked who the user is. Otherwise the name is only their word.
	Vouched bool `json:"vouched,omitempty"`
	// Token is set by a server. The caller is refused if the store has revoked it.
	Token *Token `json:"token,omitempty"`
	// Restricted callers touch only their own allocations, and never the registry or the queue's order.
	Restricted bool `json:"restricted,omitempty"`
	// ReadOnly callers can write nothing, so no command is suggested to them.
	ReadOnly bool `json:"read_only,omitempty"`
	// BoundTo is set for a machine's own token, to its server's name when that was made. It may register that server,
	// take snapshots of it, and release anyone's allocation there on evidence, and do nothing else that writes.
	BoundTo string `json:"bound_to,omitempty"`
	// OneMachine tells that the store is a folder of the caller's machine, whose "local" servers are that machine.
	OneMachine bool `json:"one_machine,omitempty"`
	// Looks is set for a host that can gather evidence, and Probes for one that can probe the caller's machine.
	// A decision may then answer with an Inquiry. The host asks again with its findings, and without that flag.
	Looks  bool `json:"looks,omitempty"`
	Probes bool `json:"probes,omitempty"`
	// Machine is the caller's. It tells which servers that is, and whether several "local" ones are one machine.
	Machine *Machine `json:"machine,omitempty"`
}

// Machine is the caller's machine.
type Machine struct {
	// Here is the value of BERTH_HERE, or of a config file's here. A name that its server has since changed will do.
	Here      string   `json:"here,omitempty"`
	Hostname  string   `json:"hostname,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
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
