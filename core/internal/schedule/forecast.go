package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
)

// Start is when a request should get its GPUs. It rests on expected ends, which are plans and not facts.
type Start struct {
	ExpectedStart *float64 `json:"expected_start" jsonschema:"Unix seconds, or null if it is unknown"`
	Basis         string   `json:"expected_start_basis" jsonschema:"What it rests on, or why it is unknown"`
}

// NeverFits is the basis where waiting would be of no use.
const NeverFits = "it could never fit there"

// Sentence is the start in words.
func (s Start) Sentence(now float64) string {
	switch {
	case s.ExpectedStart == nil:
		return "expected_start is unknown: " + s.Basis
	case *s.ExpectedStart <= now:
		return "expected_start is now: " + s.Basis
	}
	return fmt.Sprintf("expected_start is %s, in %s: %s",
		phrase.Time(*s.ExpectedStart), phrase.Duration(*s.ExpectedStart-now), s.Basis)
}

// Compare puts the sooner first, and the unknown last.
func (s Start) Compare(other Start) int {
	return cmp.Compare(*cmp.Or(s.ExpectedStart, new(unknown)), *cmp.Or(other.ExpectedStart, new(unknown)))
}

// A forecast serves a line in order, each waiter as soon as it fits and for as long as it has said.
type forecast struct {
	scene *Scene
	// slots are those of the floors that a waiter has been put on.
	slots map[*floor][]slot
	// work is how many more GPUs it may look at. Every waiter asks every second, so a long line is given up on.
	work int
}

const workForOne, workForAll = 20_000, 1_000_000

func (fc *forecast) slotsOf(f *floor) []slot {
	if slots := fc.slots[f]; slots != nil {
		return slots
	}
	return f.slots()
}

// serve returns nil for a waiter that could go nowhere, and once the work is spent.
func (fc *forecast) serve(r *Row) (best *opening) {
	for _, e := range fc.scene.Servers {
		if fc.work--; fc.work < 0 {
			return nil
		}
		if !r.wouldTake(e.Name) || e.Queues {
			continue
		}
		f := fc.scene.floorOf(e)
		fc.work -= len(f.GPUs)
		if !r.couldGo(f.Node) {
			continue
		}
		if o := f.openingFor(r.need, fc.slotsOf(f)); best == nil || bySoonest(o, best) < 0 {
			best = o
		}
	}
	if best == nil || !r.contends(best.floor.Node) {
		return best
	}
	slots := slices.Clone(fc.slotsOf(best.floor))
	for _, g := range best.gpus {
		if slots[g.Position].at != unknown {
			slots[g.Position] = slot{at: r.need.endFrom(best.at), waiter: &r.Waiter}
		}
	}
	fc.slots[best.floor] = slots
	return best
}

// slotsAfterQueue is false if the line is too long to work through.
func (b *Board) slotsAfterQueue(f *floor, need *Need) (slots []slot, ok bool) {
	if b.line.firstRival(pair{need, f.Node}) == nil {
		return f.slots(), true
	}
	if b.foreseen == nil {
		b.foreseen = &forecast{b.Scene, map[*floor][]slot{}, workForOne}
		for _, r := range b.line.rows {
			b.foreseen.serve(r)
		}
	}
	return b.foreseen.slotsOf(f), b.foreseen.work >= 0
}

var (
	lineTooLong = Start{Basis: "too many are waiting ahead to work it out"}
	overLimit   = Start{Basis: "it is over a limit until other work of its own ends"}
)

func (b *Board) startOn(f *floor, need *Need) Start {
	if alone := f.openingFor(need, f.slots()); alone.at == unknown {
		return alone.start()
	}
	slots, ok := b.slotsAfterQueue(f, need)
	if !ok {
		return lineTooLong
	}
	return f.openingFor(need, slots).start()
}

func (o *opening) start() Start {
	s, known := o.floor.scene, Start{ExpectedStart: &o.at}
	switch {
	case o.isUnprobed:
		return Start{Basis: "its server cannot be probed"}
	case o.isStray:
		return Start{Basis: "a GPU that no one holds was busy when last seen"}
	case o.holder != nil && s.isOverdue(o.holder):
		return Start{Basis: phrase.Allocation(o.holder) + " is past its expected end"}
	case o.holder != nil && o.at == unknown:
		return Start{Basis: phrase.Allocation(o.holder) + " has no expected end"}
	case o.waiter != nil && o.at == unknown:
		return Start{Basis: o.waiter.String() + " is ahead, and when that would end is unknown"}
	case o.at == unknown:
		return Start{Basis: "too few of its GPUs are in service"}
	case o.holder != nil:
		known.Basis = phrase.Allocation(o.holder) + " is expected to end then"
	case o.waiter != nil:
		known.Basis = o.waiter.String() + " is ahead, and is expected to end then"
	case o.reservation != nil:
		known.Basis = "the reservation " + o.reservation.ID + " ends then"
	default:
		known.Basis = "no one holds the GPUs"
	}
	return known
}

// Start is when the need should get GPUs of the server.
func (v *Verdict) Start() Start {
	if v.start == nil {
		v.start = new(v.foresee())
	}
	return *v.start
}

func (v *Verdict) foresee() Start {
	start := Start{new(v.Now), "no one holds the GPUs"}
	switch {
	case v.never:
		return Start{Basis: NeverFits}
	case v.excess != nil:
		return overLimit
	case v.Blocked() && !v.Queues:
		start = v.board.startOn(v.floor, v.need)
	}
	isNow := start.ExpectedStart != nil && *start.ExpectedStart <= v.Now
	switch {
	case v.Kind == registry.Slurm && start.ExpectedStart != nil:
		return v.afterSlurmsQueue(start)
	case isNow && v.Blocked():
		return Start{Basis: "the GPUs that no one holds are not known to be idle"}
	case isNow && v.need.Count > 0 && (v.availability == BusyNow || v.shunsTooMany()):
		return Start{Basis: "work that no one has booked is on its GPUs"}
	}
	return start
}

// afterSlurmsQueue adds the wait that jobs have had there, unless a snapshot shows that this one would have none.
func (v *Verdict) afterSlurmsQueue(booked Start) Start {
	waits := slices.Sorted(slices.Values(v.board.Lately.Waits[v.Name]))
	measured, median := "the ledger has measured no wait in Slurm's queue there", 0.0
	if n := len(waits); n > 0 {
		median = (waits[(n-1)/2] + waits[n/2]) / 2
		measured = fmt.Sprintf("of the waits in Slurm's queue there, the ledger's last %d have a median of %s, "+
			"and the longest was %s", n, phrase.Duration(median), phrase.Duration(waits[n-1]))
	}
	switch {
	case !v.Blocked() && v.availability == ConfirmedFree:
		return Start{booked.ExpectedStart, v.evidence().Message + "; " + measured}
	case len(waits) == 0 && !v.Blocked():
		return Start{Basis: measured}
	case v.Blocked():
		measured = booked.Basis + "; " + measured
	}
	return Start{new(*booked.ExpectedStart + median), measured}
}

// Earliest is the soonest start among some verdicts, of which at least one could fit in time.
func Earliest(verdicts []*Verdict) (earliest Start) {
	for _, v := range verdicts {
		if v.never {
			continue
		}
		if start := v.Start(); earliest.Basis == "" || start.Compare(earliest) < 0 {
			earliest = start
		}
	}
	return earliest
}

// Starts are those of each waiter in a line that is in the order of service.
func (s *Scene) Starts(line Line) []Start {
	fc := &forecast{s, map[*floor][]slot{}, workForAll}
	starts := make([]Start, len(line.rows))
	for i, r := range line.rows {
		if s.isOverLimit(r) {
			starts[i] = overLimit
		} else if o := fc.serve(r); o != nil {
			starts[i] = o.start()
		} else if fc.work < 0 {
			starts[i] = lineTooLong
		} else {
			starts[i] = Start{Basis: "no server could take it as things are"}
		}
	}
	return starts
}
