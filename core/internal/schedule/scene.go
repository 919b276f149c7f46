package schedule

import (
	"math"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
)

// unknown stands for a time that no one knows. It comes after every other.
const unknown = math.MaxFloat64

// A Scene is the lab at one moment, and the rules that hold there. It is for one decision, which sets its fields.
// It asks for a node, or for all that is open, only when it must.
type Scene struct {
	Now     float64
	Rules   *Rules
	Servers registry.Registry
	Node    func(*registry.Entry) *cluster.Node
	Open    func() []*ledger.Allocation
	// Reservations are those that have not lapsed, soonest first, by the names that their servers have now.
	Reservations []*ledger.Reservation
	Lately       ledger.Lately

	// extended is an allocation that is supposed to end at extendedTo.
	extended   *ledger.Allocation
	extendedTo float64

	floors   map[*registry.Entry]*floor
	gathered stakes
}

// Extending is the scene as it would be with another expected end for an allocation.
func (s Scene) Extending(a *ledger.Allocation, end float64) *Scene {
	s.extended, s.extendedTo, s.floors, s.gathered = a, end, nil, nil
	return &s
}

// endOf is unknown for an allocation with no expected end, and for one that has overrun it.
func (s *Scene) endOf(a *ledger.Allocation) float64 {
	switch {
	case a == s.extended:
		return s.extendedTo
	case a.ExpectedEnd > s.Now:
		return a.ExpectedEnd
	}
	return unknown
}

func (s *Scene) isOverdue(a *ledger.Allocation) bool {
	return a.ExpectedEnd > 0 && s.endOf(a) == unknown
}

func (s *Scene) stakes() stakes {
	if s.gathered == nil && len(s.Rules.limits) > 0 {
		s.gathered = s.gatherStakes()
	}
	return s.gathered
}

// A floor is one server over the time to come.
type floor struct {
	*cluster.Node
	scene *Scene
	// Placed are its reservations, and reserved are those of each GPU by its position. Both are soonest first.
	placed   []*Placed
	reserved [][]*Placed
	// held is nil until slots has been asked.
	held []slot
}

func (s *Scene) floorOf(e *registry.Entry) *floor {
	if s.floors == nil {
		s.floors = map[*registry.Entry]*floor{}
	}
	f := s.floors[e]
	if f == nil {
		f = &floor{Node: s.Node(e), scene: s}
		f.placeReservations()
		s.floors[e] = f
	}
	return f
}

// A slot is when a GPU should be free, and what has it until then. With none of those set, it is free now.
type slot struct {
	at          float64
	holder      *ledger.Allocation
	waiter      *Waiter
	reservation *Placed
	// isStray is set for a GPU that no one holds, and that was busy when last seen.
	isStray bool
}

// slots go by the open allocations alone, and are by each GPU's position. They are not to be changed.
func (f *floor) slots() []slot {
	if f.held != nil {
		return f.held
	}
	f.held = make([]slot, len(f.GPUs))
	for i := range f.GPUs {
		f.held[i].at = f.scene.Now
		for _, a := range f.GPUs[i].Holders {
			if end := f.scene.endOf(a); end > f.held[i].at {
				f.held[i] = slot{at: end, holder: a}
			}
		}
	}
	// A hold by count is supposed to be on the last GPUs of its type that nothing else is on.
	last := map[string]int{}
	for _, h := range f.ByCount {
		for left := h.Count; left > 0 && last[h.Type] < len(f.GPUs); last[h.Type]++ {
			i := len(f.GPUs) - 1 - last[h.Type]
			if f.held[i].holder == nil && (h.Type == "" || h.Type == f.GPUs[i].Type) {
				f.held[i] = slot{at: f.scene.endOf(h.By), holder: h.By}
				left--
			}
		}
	}
	return f.held
}

func (f *floor) hasOverdueHolder(n *Need) bool {
	for i, s := range f.slots() {
		if s.holder != nil && f.scene.isOverdue(s.holder) && n.couldUse(f.Node, &f.GPUs[i]) {
			return true
		}
	}
	return false
}
