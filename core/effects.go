package core

import (
	"reflect"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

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
	// Inquiry, when set, also means that there is no result yet: the host looks at what it names, and asks again
	// with a request that Inform has added its findings to.
	Inquiry *placement.Inquiry `json:"inquiry,omitempty"`
	// Pending is set when the result only says to ask again. With no Writes, it needed no lock.
	Pending bool `json:"pending,omitempty"`
	// Consult, when set, is a request for InventoryConsult, whose warnings belong with these.
	// The host makes it once it has let go of the lock, with that one record as the inventory, and the budgets as
	// papers.
	Consult *cost.ConsultRequest `json:"consult,omitempty"`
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

// effectsOf gathers what a finished decision asks of its host.
func effectsOf(d *ops.Draft) (Effects, error) {
	writes, err := writesOf(d)
	e := Effects{Warnings: d.Warnings, Writes: writes, Pending: d.Pending, Consult: d.Consult, Recall: d.Recall}
	if d.TornLine() == 0 {
		return e, err
	}
	what := "it is skipped, and the next write saves it aside"
	if writes != nil && writes.CutTail {
		what = "it is saved aside, and cut off"
	}
	e.Warnings = append(e.Warnings,
		reason.New(ledger.Torn, "the last line of allocations.jsonl, line %d, is torn; %s", d.TornLine(), what))
	return e, err
}

// writesOf gathers what a decision changes. It is nil if that is nothing.
func writesOf(d *ops.Draft) (*Writes, error) {
	lines, err := d.Lines()
	changes := lines != nil || d.Drop != nil || !reflect.ValueOf(d.Changed).IsZero()
	if err != nil || !changes {
		return nil, err
	}
	w := &Writes{Documents: d.Changed, SyncQueue: d.SyncQueue, CutTail: d.TornLine() > 0, Append: lines, Drop: d.Drop}
	if d.NewUse != nil {
		w.Use, w.KeepUseFrom = d.NewUse, use.Day(max(0, d.Caller.Now-use.KeptDays*24*3600))
	}
	return w, nil
}
