package core

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// The errors of a decision that has no Result yet. Its Effects say what it needs of the host.
var (
	// ErrReplay is that of a report which has yet to see the whole ledger.
	ErrReplay = errors.New("the report needs a replay of the ledger; call Answer, or fold the decision's Replay")
	// ErrInquiry is only for a caller that Looks or Probes.
	ErrInquiry = errors.New("the decision needs its host to look first; answer its Inquiry with Inform")
)

// Decide runs the operation natively. The error is a reason.Refusal, ErrReplay or ErrInquiry.
func (op Op[Request, Result]) Decide(w World, req Request) (Decision[Result], error) {
	return unlessUnfinished(op.decide(w, req))
}

func unlessUnfinished[Result any](d Decision[Result], err error) (Decision[Result], error) {
	switch {
	case d.Replay != nil:
		return d, ErrReplay
	case d.Inquiry != nil:
		return d, ErrInquiry
	}
	return d, err
}

// Answer is Decide for a caller that has the ledger's bytes, which take the place of the world's Ledger.
// It replays the ledger itself, so its only error is a reason.Refusal.
func (op Op[Request, Result]) Answer(w World, entries []byte, req Request) (Decision[Result], error) {
	w.Ledger = ledger.State{}
	if op.Needs&NeedsNoFold == 0 {
		w.Ledger = w.Ledger.Feed(entries)
	}
	d, err := op.Decide(w, req)
	if d.Replay == nil {
		return d, err
	}
	w.Ledger = d.Replay.Feed(entries)
	return op.Decide(w, req)
}

// decide is Decide, with no error for a decision that asks something of its host.
func (op Op[Request, Result]) decide(w World, req Request) (none Decision[Result], err error) {
	if err := op.admit(w); err != nil {
		return none, err
	}
	draft := draftIn(w)
	if op.Needs&NeedsStore != 0 {
		draft.ReadStore()
		if err := draft.CheckToken(); err != nil {
			return none, err
		}
	}
	if op.Needs&NeedsStore != 0 && !op.Is(ChecksStore) {
		if err := draft.OpenStore(op.Access != Reads); err != nil {
			return none, err
		}
	}

	result, err := op.rule(draft, req)
	switch {
	case errors.Is(err, ops.ErrAskAgain):
		return Decision[Result]{
			Effects: Effects{Replay: draft.Replay, Recall: draft.Recall, Inquiry: draft.Inquiry},
		}, nil
	case err != nil:
		return none, err
	}
	effects, err := effectsOf(draft)
	if err != nil {
		return none, err
	}
	return Decision[Result]{result, effects}, nil
}

// mostSkew is by how many seconds a writer's clock may differ from the store's. Past that, either could be the
// one that is wrong by enough to put work in another month's bill.
const mostSkew = 24 * 3600

// admit refuses a caller who may not use the operation, and a world that it cannot be decided on.
func (i Info) admit(w World) error {
	isTime := func(t float64) bool { return t >= 0 && t < 1e11 }
	writes := i.Access != Reads
	isMachinesOwn := w.BoundTo != "" && i.Is(ForMachines)
	switch {
	case i.Access == Administers && w.Restricted && !isMachinesOwn:
		return reason.Refuse(reason.Forbidden, "only an admin may %s", i.Name)
	case writes && w.BoundTo != "" && !i.Is(ForMachines):
		return reason.Refuse(reason.Forbidden, "a machine's token may not %s", i.Name)
	case !isTime(w.Now) || !isTime(w.StoreNow):
		return reason.Refuse(reason.InvalidField, "the world's now and store_now must be Unix seconds")
	case writes && w.StoreNow != 0 && math.Abs(w.Now-w.StoreNow) > mostSkew:
		return reason.New(placement.CodeClockWrong,
			"this machine's clock says %s, and the store's %s, so nothing is written",
			reason.Time(w.Now), reason.Time(w.StoreNow)).WithHint("set the one that is wrong").Refusal()
	case i.lacksLedger(w.Ledger):
		return reason.New(CodeNoLedger, "%s needs the ledger, and the world has none", i.Name).At("/ledger").
			WithHint("give the result of fold; for an empty ledger, fold no bytes").Refusal()
	}
	return nil
}

// lacksLedger reports whether an operation would take a ledger that was left out for an empty one.
// A report may come with none, since it then asks for a replay.
func (i Info) lacksLedger(state ledger.State) bool {
	isReplay := state.Meter != nil || state.Search != nil
	needsFold := i.Needs&NeedsNoFold == 0 || isReplay
	isGiven := state.Folded || state.Offset > 0
	return i.Needs&NeedsStore != 0 && needsFold && !isGiven && !i.Is(LedgerOptional)
}

func draftIn(w World) *ops.Draft {
	hostNow := w.Now
	// One clock dates every entry, or a writer whose own is fast would take what is still to come for over.
	w.Now = cmp.Or(w.StoreNow, w.Now)
	return &ops.Draft{
		Caller: w.Caller, Stored: w.Documents, Ledger: w.Ledger, LedgerLost: w.LedgerLost, LedgerAbsent: w.LedgerAbsent,
		Inventory: w.Inventory, Papers: w.Papers, Use: w.Use, Attachment: w.attachment,
		HostNow: hostNow, Cache: w.cache(), Progress: w.Progress,
	}
}

// Inform returns a request with what its host has found for an Inquiry.
func Inform[Request any](req Request, found placement.Findings) (Request, error) {
	data, err := encode(req)
	if err != nil {
		return req, err
	}
	doc, _ := jsondoc.ParseOwn(string(data))
	for _, list := range jsondoc.From(found).Fields() {
		items := slices.Concat(doc.Get(list.Key).Elements(), list.Value.Elements())
		doc = doc.With(list.Key, jsondoc.List(items...))
	}
	return Read[Request](doc)
}
