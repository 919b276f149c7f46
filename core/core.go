// Package core is berth's engine: every rule, and no IO. A host reads a store into a World, asks an operation
// for a Decision, makes the decision's Writes durable, and only then reports its Result.
//
//	decision, err := core.Allocate.Decide(world, request)
//
// Package hosts/client is such a host, for Go programs.
// Hosts in other languages make the same calls as bytes, through Call.
package core

import (
	"sync/atomic"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// World is everything that a decision may depend on. An operation's Info says which parts it reads.
type World struct {
	placement.Caller
	placement.Documents
	// Ledger is the fold of the whole ledger. For an empty one that is ledger.State{}.Feed(nil).
	Ledger ledger.State `json:"ledger,omitzero"`
	// LedgerLost is above 0 if the ledger lacks entries that the host knows it to have had: about their bytes.
	// A repair accepts the loss by writing a Manifest, and the host then goes by the ledger as it is.
	LedgerLost int64 `json:"ledger_lost,omitempty"`
	// LedgerAbsent is set when the store has no ledger at all, not even an empty one.
	LedgerAbsent bool `json:"ledger_absent,omitempty"`
	// Inventory is the records and views of the data folder, and Papers its budgets, rates, closed months
	// and saved bills.
	Inventory []inventory.File `json:"inventory,omitempty"`
	Papers    []inventory.File `json:"papers,omitempty"`
	// Use is the files of the history of use that a Recall has asked for, by their names.
	Use map[string]blob.Bytes `json:"use,omitempty"`

	// Cache, when set, spares decoding what is the same as in the last world that had it.
	Cache *Cache `json:"-"`

	// Progress, when set, hears how far a long decision has come. It changes no answer.
	Progress func(done, total int64) `json:"-"`

	// attachment is the bytes after a call's JSON.
	attachment []byte
}

// Cache is for a host that decides many times on one store. It changes no answer, provided that the bytes and
// the ledger states that it has seen are never changed in place. The zero Cache is empty, and safe for concurrent use.
type Cache struct {
	site   ops.Cache
	prices atomic.Pointer[priceList]
}

func (w World) cache() *Cache {
	if w.Cache == nil {
		return new(Cache)
	}
	return w.Cache
}

// Decision is an operation's answer.
type Decision[Result any] struct {
	Result Result `json:"result"`
	Effects
}

// Effects is what a decision asks of its host.
type Effects struct {
	Warnings []reason.Reason `json:"warnings,omitempty"`
	Writes   *Writes         `json:"writes,omitempty"`
	// Replay, when set, means that there is no result yet: the host folds the whole ledger from this
	// state, and asks again with the outcome as the world's ledger.
	Replay *ledger.State `json:"replay,omitempty"`
	// Pending is set when the result only says to ask again. With no Writes, it needed no lock.
	Pending bool `json:"pending,omitempty"`
	// Consult, when set, is a request for InventoryConsult, whose warnings belong with these.
	// The host makes it once it has let go of the lock, with that one record as the inventory, and the budgets as
	// papers.
	Consult *ConsultRequest `json:"consult,omitempty"`
	// Recall, when set, is days whose history of use would add to the answer. A host that has files of those days
	// asks again with them as the world's Use, before any Replay. Without them, that time counts as unobserved.
	Recall *placement.Days `json:"recall,omitempty"`
}

// Writes are to be made under the lock that the world was read under.
type Writes struct {
	// Documents replace those of the store; the ones that are empty stay as they are.
	placement.Documents
	// SyncQueue is set when Queue must be as durable as the rest. Otherwise a crash may undo it.
	SyncQueue bool `json:"sync_queue,omitempty"`
	// CutTail is set when the ledger's unfinished last line must be saved aside and cut off before Append.
	CutTail bool `json:"cut_tail,omitempty"`
	// Append goes at the end of the ledger.
	Append blob.Bytes `json:"append,omitempty"`
	// Drop is bytes to move out of the ledger, in order.
	Drop []ledger.Damage `json:"drop,omitempty"`
	// Use is lines to append to the history of use, by the file's name: DAY/SERVER. A crash may lose them.
	// The files of the days before KeepUseFrom are to be deleted.
	Use         map[string]blob.Bytes `json:"use,omitempty"`
	KeepUseFrom string                `json:"keep_use_from,omitempty"`
}

// IsStoreFault reports whether a refusal is the fault of the store's files, and not of the request.
func IsStoreFault(r reason.Refusal) bool {
	return r.Has(ledger.Damaged) || r.Has(CodeLedgerShrunk) || r.Has(placement.CodeRegistryDamaged) ||
		r.Has(CodeStoreTooNew) || r.Has(CodeManifestDamaged) || r.Has(placement.CodePolicyDamaged)
}
