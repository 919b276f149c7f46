package core

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A scope is one decision in the making.
type scope struct {
	access Access
	world  World
	// state is the ledger, settled.
	state    ledger.State
	ending   ledger.Ending
	site     *ops.Site
	manifest manifest
	// unwritable is what the manifest has against any write.
	unwritable []reason.Reason

	warnings       []reason.Reason
	drop           []ledger.Damage
	acceptLoss     bool
	pending        bool
	consult        *ConsultRequest
	replay         *ledger.State
	recall         *placement.Days
	usesNewFeature bool
}

// mostSkew is by how many seconds a writer's clock may differ from the store's. Past that, either could be the
// one that is wrong by enough to put work in another month's bill.
const mostSkew = 24 * 3600

func enter(info Info, w World) (*scope, error) {
	if info.Access == Administers && w.Restricted {
		return nil, reason.Refuse(reason.Forbidden, "only an admin may %s", info.Name)
	}
	if info.Access != Reads && w.BoundTo != "" && !info.Is(ForMachines) {
		return nil, reason.Refuse(reason.Forbidden, "a machine's token may not %s", info.Name)
	}
	isTime := func(t float64) bool { return t >= 0 && t < 1e11 }
	if !isTime(w.Now) || !isTime(w.StoreNow) {
		return nil, reason.Refuse(reason.InvalidField, "the world's now and store_now must be Unix seconds")
	}
	if skew := math.Abs(w.Now - w.StoreNow); w.StoreNow != 0 && skew > mostSkew && info.Access != Reads {
		return nil, reason.New(CodeClockWrong,
			"this machine's clock says %s, and the store's %s, so nothing is written",
			phrase.Time(w.Now), phrase.Time(w.StoreNow)).WithHint("set the one that is wrong").Refusal()
	}
	if info.lacksLedger(w.Ledger) {
		return nil, reason.New(CodeNoLedger, "%s needs the ledger, and the world has none", info.Name).At("/ledger").
			WithHint("give the result of fold; for an empty ledger, fold no bytes").Refusal()
	}
	// One clock dates every entry, or a writer whose own is fast would take what is still to come for over.
	w.Now = cmp.Or(w.StoreNow, w.Now)
	w.Cache = w.cache()
	s := &scope{access: info.Access, world: w}
	if info.Needs&NeedsStore != 0 {
		s.state, s.ending = w.Ledger.Settle()
		s.manifest, s.unwritable = readManifest(w.Manifest)
	}
	return s, nil
}

// lacksLedger reports whether an operation would take a ledger that was left out for an empty one.
// A report may come with none, since it then asks for a replay.
func (i Info) lacksLedger(state ledger.State) bool {
	isReplay := state.Meter != nil || state.Search != nil
	needsFold := i.Needs&NeedsNoFold == 0 || isReplay
	isGiven := state.Folded || state.Offset > 0
	return i.Needs&NeedsStore != 0 && needsFold && !isGiven && !i.Is(LedgerOptional)
}

// open reads the store for an operation that relies on it. Damage stops writes, and readers are warned of it.
func (s *scope) open() (err error) {
	if s.site != nil {
		return nil
	}
	against := slices.Concat(s.unwritable, s.shrinkage())
	if damage := s.damage(); len(damage) > 0 {
		first := damage[0]
		against = append(against, reason.New(ledger.Damaged,
			"allocations.jsonl is damaged at line %d (%s), and nothing is written until it is mended",
			first.Line, first.Why).
			WithHint("see `berth verify` and `berth repair`"))
	}
	if s.access != Reads && len(against) > 0 {
		return reason.Refusal(against)
	}
	s.warnings = append(s.warnings, against...)
	s.site, err = s.world.Cache.site.Open(s.world.Caller, s.world.Documents, s.state)
	return err
}

// metered reports whether the state has all the readings of the meter. If the ledger has yet to be read
// with it, the host is asked to do so.
func (s *scope) metered(m *ledger.Meter, past ops.Past) (ready bool, err error) {
	m.Renames = past.Renames
	if !m.SameQuery(s.state.Meter) {
		s.replay = &ledger.State{Meter: m}
		return false, nil
	}
	s.state = s.state.WithOpenMetered()
	err = s.state.Meter.Err()
	return err == nil, err
}

func (s *scope) warn(warnings ...reason.Reason) { s.warnings = append(s.warnings, warnings...) }

// observe has the meter of a replay also tell how busy the GPUs were between two Unix milliseconds.
func (s *scope) observe(past ops.Past, from, to int64) {
	s.replay.Meter.Use = past.Timeline(s.world.Use)
	s.recallUse(float64(from)/1000, float64(to)/1000)
}

// recallUse asks for the history of use between two times, unless the host has given it.
func (s *scope) recallUse(from, to float64) {
	if s.world.Use == nil {
		s.recall = new(use.DaysOf(max(from, s.world.Now-use.KeptDays*24*3600), min(to, s.world.Now)))
	}
}
