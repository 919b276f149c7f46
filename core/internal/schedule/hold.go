package schedule

import (
	"math"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/ledger"
)

// unknown stands for a time that no one knows. It comes after every other.
const unknown = math.MaxFloat64

// Amount is a part of one GPU.
type Amount float64

// Whole is all of a GPU.
const Whole Amount = 1

// shareOf is the amount of a GPU that a share takes. With no share, or a card of unknown size, that is all of it.
func shareOf(g *cluster.GPU, gb float64) Amount {
	if gb == 0 || g.MemGB == 0 {
		return Whole
	}
	return min(Whole, Amount(gb/g.MemGB))
}

// fits allows for rounding, so that three thirds are a whole.
func (a Amount) fits() bool { return a <= Whole+1e-9 }

// A hold keeps an amount of one GPU from others, from one time until another. Nothing else blocks a GPU.
type hold struct {
	kind        holdKind
	amount      Amount
	from, until float64
	// Whose it is: one of these is set, unless it comes of the state of the card.
	allocation  *ledger.Allocation
	reservation *Reservation
	waiter      *Waiter
}

// A holdKind is why a GPU is held. Each is a bit, so that a question can be about several.
type holdKind uint16

const (
	outOfService holdKind = 1 << iota
	faulty
	// stray is work that no one has booked, which the last reading of the GPU showed.
	stray
	// allocated is an open allocation that names the GPU.
	allocated
	// borrowed is the same for preemptible work, which ordinary work can have stopped.
	borrowed
	// byCount is an open allocation that names no GPU, on those where it is supposed to be.
	byCount
	reserved
	// promised is for a waiter whose turn has come, and who has yet to ask again.
	promised
	// heldBack is for a waiter who needs more GPUs than are free. Others may use it until its "from".
	heldBack
)

// The kinds that are asked about together.
const (
	unusable = outOfService | faulty
	booked   = allocated | byCount
	claimed  = promised | heldBack
	// foreseeable are those that decide when ordinary work can start.
	foreseeable = stray | booked | reserved | promised
)

// leastRun is the time, in seconds, that a demand of unknown length must have before a reservation.
const leastRun = 3600

// isAgainst reports whether the hold would be in the way of a demand that started at some time.
func (h *hold) isAgainst(d *Demand, start float64) bool {
	switch h.kind {
	case stray, faulty:
		// Naming the GPU is how work that is running already gets booked, and how a card is tested.
		return !d.namesGPUs()
	case outOfService:
		return !d.Adopts
	case reserved:
		isLent := d.Preemptible && !h.reservation.Wanted
		return !isLent && !d.Adopts && h.reservation.isAgainst(d, start)
	case heldBack:
		if d.Preemptible && !h.waiter.Preemptible {
			return false
		}
	}
	return start < h.until && h.from < d.endFrom(start)
}

// holders are the kinds of allocation that keep a demand from a GPU now.
func (d *Demand) holders() holdKind {
	if d.preempts {
		return allocated
	}
	return allocated | borrowed
}

// waitsOut are the kinds of hold whose ends a demand must wait for.
func (d *Demand) waitsOut() holdKind {
	if d.Preemptible {
		return foreseeable | borrowed
	}
	return foreseeable
}

// holds are those of one GPU.
type holds []hold

// obstacle is a hold of some kinds that leaves a demand too little of the GPU, were it to start at some time.
// Of several it is the first to end. It is nil if there is room.
func (s *serverTimeline) obstacle(g *cluster.GPU, kinds holdKind, d *Demand, start float64) (first *hold) {
	all, wanted := s.on(g), shareOf(g, d.ShareGB)
	for i := range all {
		h := &all[i]
		if h.kind&kinds == 0 || !h.isAgainst(d, start) {
			continue
		}
		wanted += h.amount
		if first == nil || h.until < first.until {
			first = h
		}
	}
	if wanted.fits() {
		return nil
	}
	return first
}

// A vacancy is when a GPU has room, and the hold that ends then. That is nil if it has room now.
type vacancy struct {
	at    float64
	after *hold
}

// firstRoom moves a vacancy on, past all that is in the way of a demand which starts no earlier than some time.
func (s *serverTimeline) firstRoom(g *cluster.GPU, v vacancy, d *Demand, earliest float64) vacancy {
	for v.at != unknown {
		h := s.obstacle(g, d.waitsOut(), d, max(v.at, earliest))
		if h == nil {
			break
		}
		v = vacancy{h.until, h}
	}
	return v
}

// lastToEnd is the hold of some kinds that lasts longest, or nil.
func (all holds) lastToEnd(kinds holdKind) (last *hold) {
	for i := range all {
		endsLater := last == nil || all[i].until > last.until
		if all[i].kind&kinds != 0 && endsLater {
			last = &all[i]
		}
	}
	return last
}

func (all holds) has(kinds holdKind) bool { return all.lastToEnd(kinds) != nil }

// clearAt is when the last hold of some kinds ends, or 0 if there is none.
func (all holds) clearAt(kinds holdKind) float64 {
	if last := all.lastToEnd(kinds); last != nil {
		return last.until
	}
	return 0
}
