// Package core is berth's engine: every rule, and no IO. A host reads a store into a World, asks an operation
// for a Decision, makes the decision's Writes durable, and only then reports its Result.
//
//	decision, err := core.Allocate.Decide(world, request)
//
// Package hosts/client is such a host, for Go programs.
// Hosts in other languages make the same calls as bytes, through Call.
package core

import (
	"slices"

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
type Cache struct{ decoded ops.Cache }

func (w World) cache() *ops.Cache {
	if w.Cache == nil {
		return new(ops.Cache)
	}
	return &w.Cache.decoded
}

// ResourceIDs are those that the registry names. An operation that LikesInventory reads no other record.
func (w World) ResourceIDs() []string { return w.cache().ResourceIDs(w.Servers) }

// IsStoreFault reports whether a refusal is the fault of the store's files, and not of the request.
func IsStoreFault(r reason.Refusal) bool {
	return slices.ContainsFunc([]reason.Code{
		ledger.Damaged, placement.CodeLedgerShrunk, placement.CodeRegistryDamaged,
		placement.CodeStoreTooNew, placement.CodeManifestDamaged, placement.CodePolicyDamaged,
	}, r.Has)
}
