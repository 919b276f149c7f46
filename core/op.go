package core

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/sensitive"
)

// Access is what an operation may do to a store.
type Access uint8

// The kinds of access, from least to most.
const (
	Reads Access = iota
	// Books writes what any user may.
	Books
	// Administers is refused to a restricted caller.
	Administers
)

// Needs is the parts of a World that an operation reads, besides the caller.
type Needs uint8

// The parts of a World.
const (
	// NeedsStore is the registry, the manifest, the ledger and the queue.
	NeedsStore Needs = 1 << iota
	NeedsSnapshots
	NeedsInventory
	// LikesInventory reads only the records that servers name, and does without them if it must.
	LikesInventory
	// NeedsNoFold lets the world's ledger start empty: the operation asks for a Replay if it wants one.
	NeedsNoFold
	// NeedsApply writes only when its request says "apply".
	NeedsApply
	// NeedsNoQueue lets the host leave the queue out.
	NeedsNoQueue
	NeedsPapers
)

// Traits are what a host must know of an operation. No host goes by its name.
type Traits uint16

// The traits.
const (
	// Idempotent operations take a request_id, under which they can be repeated.
	Idempotent Traits = 1 << iota
	// LargeBody operations take a file, which a URL cannot carry.
	LargeBody
	// BareBody operations take one field only, and so also that field's value in place of a request.
	BareBody
	// RunsAlone operations replace the ledger, so no other can share their commit.
	RunsAlone
	// Polls operations mostly answer Pending, which takes no lock.
	Polls
	// Advises operations suggest commands, so they are told of the caller's machine by its addresses too.
	Advises
	// ForAgents operations are offered as tools.
	ForAgents
	// Destructive operations end or replace something.
	Destructive
	// ForMachines operations are the writes that a caller which is bound to a server may make.
	ForMachines
	// LedgerOptional operations give the same result without the ledger, and look at it only to warn of damage.
	LedgerOptional
	// ChecksStore operations look for damage themselves, so none stops them.
	ChecksStore
)

// Info describes an operation to the hosts that offer it.
type Info struct {
	Name, Summary string
	Access        Access
	Needs         Needs
	Traits        Traits
	// Request and Result are set in an Untyped operation, whose own type no longer tells.
	Request, Result reflect.Type
}

// Is reports whether the operation has a trait.
func (i Info) Is(trait Traits) bool { return i.Traits&trait != 0 }

// Op is one operation. Each is declared once, and every host is a view of them.
type Op[Request, Result any] struct {
	Info
	rule func(*ops.Draft, Request) (Result, error)
}

// Writes reports whether a request could write, and so needs the store's lock.
func (op Op[Request, Result]) Writes(req Request) bool {
	if op.Needs&NeedsApply == 0 {
		return op.Access != Reads
	}
	if doc, isJSON := any(req).(JSON); isJSON {
		return doc.Get("apply").True()
	}
	return reflect.ValueOf(req).FieldByName("Apply").Bool()
}

// RequestIDs are those under which the ledger could know a request. It needs no others of its Released.
func (op Op[Request, Result]) RequestIDs(req Request) []string {
	if !op.Is(Idempotent) {
		return nil
	}
	var id string
	if doc, isJSON := any(req).(JSON); isJSON {
		id = doc.Get("request_id").Str()
	} else {
		id = reflect.ValueOf(req).FieldByName("RequestID").String()
	}
	if id == "" {
		return nil
	}
	return slices.Compact([]string{id, sensitive.DigestIfSure(id)})
}

// Untyped is an operation whose request and result are JSON.
type Untyped = Op[JSON, json.RawMessage]

// Marshal writes a result as encoding/json would.
type Marshal func(value any) ([]byte, error)

// Untyped is the operation for hosts that only pass JSON on.
func (op Op[Request, Result]) Untyped() Untyped { return op.untyped(encode[any]) }

// anyOp is an operation of any types.
type anyOp interface{ untyped(Marshal) Untyped }

func (op Op[Request, Result]) untyped(marshal Marshal) Untyped {
	info := op.Info
	info.Request, info.Result = reflect.TypeFor[Request](), reflect.TypeFor[Result]()
	return Untyped{info, func(d *ops.Draft, doc JSON) (json.RawMessage, error) {
		req, err := Read[Request](doc)
		if err != nil {
			return nil, err
		}
		result, err := op.rule(d, req)
		if err != nil {
			return nil, err
		}
		return marshal(result)
	}}
}

// Operations is the table of which WASM, HTTP, MCP and the conformance suite are views.
func Operations() []Untyped { return OperationsWith(encode[any]) }

// OperationsWith is Operations for a host that has a faster encoder.
func OperationsWith(marshal Marshal) (all []Untyped) {
	for _, op := range table() {
		all = append(all, op.untyped(marshal))
	}
	return all
}
