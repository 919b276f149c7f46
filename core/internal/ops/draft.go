package ops

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Draft is one decision in the making. Package core fills in the world, runs a rule, and reads off the effects.
type Draft struct {
	// What it may depend on. These are as in core.World.
	Caller placement.Caller
	// HostNow is the time by the host's own clock, where the caller's is by the store's.
	HostNow      float64
	Stored       placement.Documents
	Ledger       ledger.State
	LedgerLost   int64
	LedgerAbsent bool
	Inventory    []inventory.File
	Papers       billing.Papers
	Use          map[string]blob.Bytes
	Attachment   []byte
	Cache        *Cache
	Progress     func(done, total int64)

	// What it has to say, and to ask of its host. These are as in core.Effects.
	Warnings []reason.Reason
	Pending  bool
	Consult  *cost.ConsultRequest
	Recall   *placement.Days
	Replay   *ledger.State
	Inquiry  *placement.Inquiry

	// Entries are to be appended, and Changed holds the documents to replace.
	Entries   []ledger.Entry
	Changed   placement.Documents
	SyncQueue bool
	Drop      []ledger.Damage
	NewUse    map[string]blob.Bytes

	// state is the ledger, settled, and ending is how its last line ends.
	state  ledger.State
	ending ledger.Ending
	// undoing is the entries to write before any other: for part of a group that a crash has left,
	// and for allocations that have lapsed.
	undoing  []ledger.Entry
	manifest manifest
	// unwritable is what the manifest has against any write.
	unwritable []reason.Reason
	// lab is nil until the store has been opened.
	lab *cluster.Lab
	// agent is who really asks, where an admin books for another user.
	agent string
}

// ErrAskAgain ends a rule that has asked its host for a Replay, or made an Inquiry.
var ErrAskAgain = errors.New("the decision needs more from its host")

// Cache keeps decoded documents from one decision to the next. The zero Cache is empty.
type Cache struct {
	Lab    cluster.Cache
	queue  schedule.QueueCache
	rules  schedule.RulesCache
	prices atomic.Pointer[priceList]
}

// ReadStore settles the ledger, and reads what the store says of itself.
func (d *Draft) ReadStore() {
	d.state, d.ending = d.Ledger.Settle()
	var halves, lapses []ledger.Entry
	d.state, halves = d.state.Whole()
	d.state, lapses = d.state.WithoutLapsed(d.Caller.Now)
	d.undoing = slices.Concat(halves, lapses)
	d.manifest, d.unwritable = readManifest(d.Stored.Manifest)
}

// OpenStore follows ReadStore, for an operation that relies on the store.
// Damage stops one that may write, and any other is warned of it.
func (d *Draft) OpenStore(mayWrite bool) error {
	against := slices.Concat(d.unwritable, d.shrinkage())
	if damage := d.damage(); len(damage) > 0 {
		against = append(against, reason.New(ledger.Damaged,
			"allocations.jsonl is damaged at line %d (%s), and nothing is written until it is mended",
			damage[0].Line, damage[0].Why).WithHint("see `berth verify` and `berth repair`"))
	}
	if mayWrite && len(against) > 0 {
		return reason.Refusal(against)
	}
	d.warnAll(against)
	return d.openLab()
}

func (d *Draft) openLab() (err error) {
	d.lab, err = d.Cache.Lab.Open(d.sources())
	d.Caller.User = d.storableKey(d.Caller.User)
	d.followRenames()
	return err
}

func (d *Draft) sources() cluster.Sources {
	sources := cluster.Sources{Registry: d.Stored.Servers, Snapshots: d.Stored.Snapshots, Ledger: d.state}
	if d.Caller.OneMachine {
		sources.Home = cmp.Or(d.Caller.Machine, &placement.Machine{})
	}
	return sources
}

// timeline comes with the default policy if the store's own cannot be read. Nothing is to be booked on it then.
func (d *Draft) timeline() (*schedule.Timeline, error) {
	rules, err := d.rules()
	return schedule.NewTimeline(d.lab, d.state, rules, d.Caller.Now), err
}

// warn returns the warning, so that the caller can give it a hint.
func (d *Draft) warn(code reason.Code, format string, args ...any) *reason.Reason {
	d.Warnings = append(d.Warnings, reason.New(code, format, args...))
	return &d.Warnings[len(d.Warnings)-1]
}

func (d *Draft) warnAll(warnings []reason.Reason) { d.Warnings = append(d.Warnings, warnings...) }

func (d *Draft) append(kind ledger.Kind) ledger.Entry {
	entry := ledger.NewEntry(kind, d.Caller.Now)
	d.Entries = append(d.Entries, entry)
	return entry
}

func (d *Draft) openQueue() *schedule.Queue { return d.Cache.queue.Open(d.Stored.Queue, d.Caller.Now) }

func (d *Draft) saveQueue(q *schedule.Queue) {
	if q.Changed {
		d.Changed.Queue = q.Encode()
	}
}

// Lines lays the entries out for the ledger. One line that the fold cannot read would stop every later write,
// so each is folded first, whichever rule made it.
func (d *Draft) Lines() ([]byte, error) {
	if len(d.Entries) == 0 {
		return nil, nil
	}
	var lines []byte
	if d.ending == ledger.EndsWhole {
		lines = []byte("\n")
	}
	for _, entry := range slices.Concat(d.undoing, d.Entries) {
		lines = append(lines, entry.Line()...)
	}
	if damage := (ledger.State{}).Feed(lines).Damage; len(damage) > 0 {
		return nil, reason.Refuse(reason.TooLarge,
			"the ledger could not read this entry back (%s); use shorter names and texts", damage[0].Why)
	}
	return lines, nil
}

// TornLine is the number of the ledger's last line, if the store is open and that line is torn. Otherwise it is 0.
func (d *Draft) TornLine() int {
	if d.lab == nil || d.ending != ledger.EndsTorn {
		return 0
	}
	return d.state.Lines + 1
}
