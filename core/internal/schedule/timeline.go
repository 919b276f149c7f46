package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// A Timeline is the holds on every GPU of a lab from now on, and the rules that hold there.
// It works out a server's holds only when they are asked for. It is not for concurrent use.
type Timeline struct {
	Now   float64
	Rules *Rules
	// Reservations are those that have not lapsed, soonest first, by the names that their servers have now.
	Reservations []*ledger.Reservation

	lab    *cluster.Lab
	lately ledger.Lately
	// servers and room are by their positions in the registry.
	servers []*serverTimeline
	room    []roughRoom
	// open and byOwner are nil until they are asked for.
	open    []*ledger.Allocation
	byOwner ownerHolds

	// extended are allocations that are supposed to end at extendedTo.
	extended   []*ledger.Allocation
	extendedTo float64
}

// NewTimeline takes the reservations, and the recent past, from a settled ledger.
func NewTimeline(lab *cluster.Lab, state ledger.State, rules *Rules, now float64) *Timeline {
	return &Timeline{
		Now: now, Rules: rules, Reservations: liveReservations(lab, state, now),
		lab: lab, lately: state.Lately,
		servers: make([]*serverTimeline, len(lab.Registry)), room: make([]roughRoom, len(lab.Registry)),
	}
}

// Extending is the timeline as it would be with another expected end for some allocations.
func (t Timeline) Extending(parts []*ledger.Allocation, end float64) *Timeline {
	t.extended, t.extendedTo = parts, end
	t.servers, t.byOwner = make([]*serverTimeline, len(t.servers)), nil
	return &t
}

// Prolonging is the timeline as it would be with another end for a reservation, or for all of a group.
func (t Timeline) Prolonging(wholeID string, end float64) *Timeline {
	t.Reservations = slices.Clone(t.Reservations)
	for i, r := range t.Reservations {
		if r.WholeID() == wholeID {
			t.Reservations[i] = new(*r)
			t.Reservations[i].End = end
		}
	}
	t.servers, t.byOwner = make([]*serverTimeline, len(t.servers)), nil
	return &t
}

// endOf is when an allocation should end. That is unknown if it has no expected end, or has overrun it.
func (t *Timeline) endOf(a *ledger.Allocation) float64 {
	switch {
	case slices.Contains(t.extended, a):
		return t.extendedTo
	case a.ExpectedEnd > t.Now:
		return a.ExpectedEnd
	}
	return unknown
}

func (t *Timeline) isOverdue(a *ledger.Allocation) bool {
	return a.ExpectedEnd > 0 && t.endOf(a) == unknown
}

// allocations are all that are open, oldest first.
func (t *Timeline) allocations() []*ledger.Allocation {
	if t.open == nil {
		t.open = t.lab.Allocations()
	}
	return t.open
}

// positionsFor are those of the servers that a demand would take.
func (t *Timeline) positionsFor(d *Demand) []int {
	if d.Servers == nil {
		return t.lab.Positions
	}
	var positions []int
	for _, name := range d.Servers {
		if e := t.lab.Named(name); e != nil {
			positions = append(positions, t.lab.PositionOf(e))
		}
	}
	return positions
}

// serverAt is quicker than at, for a question that the holds do not come into.
func (t *Timeline) serverAt(position int) *cluster.Server {
	if s := t.servers[position]; s != nil {
		return s.Server
	}
	return t.lab.ServerAt(position)
}

// A roughRoom bounds what a server could give. It is kept apart, since it is asked of every server.
type roughRoom struct {
	isKnown, hasBorrowed bool
	// cleared is how many GPUs would be free without preemptible work.
	free, cleared int32
}

func (t *Timeline) roomOn(position int) roughRoom {
	if !t.room[position].isKnown {
		s := t.serverAt(position)
		t.room[position] = roughRoom{true, s.HasBorrower, int32(s.Unheld), int32(s.Unheld + s.Borrowed)}
		if s.Queues {
			t.room[position].free, t.room[position].cleared = placement.MaxGPUs, placement.MaxGPUs
		}
	}
	return t.room[position]
}

func (r roughRoom) mayFit(d *Demand) bool {
	if d.preempts {
		return d.ShareGB > 0 || d.Count <= int(r.cleared)
	}
	return d.ShareGB > 0 || d.Count <= int(r.free)
}

func (t *Timeline) at(position int) *serverTimeline {
	if t.servers[position] == nil {
		t.servers[position] = t.newServer(position, t.lab.ServerAt(position))
	}
	return t.servers[position]
}

func (t *Timeline) of(e *registry.Entry) *serverTimeline { return t.at(t.lab.PositionOf(e)) }

// A serverTimeline is one server's part of a timeline.
type serverTimeline struct {
	*cluster.Server
	timeline *Timeline
	position int
	// holds are by the position of each GPU.
	holds []holds
	// reservations are soonest first.
	reservations []*Reservation
	// ends are nil until couldOpenBefore has asked for them.
	ends []float64
}

func (t *Timeline) newServer(position int, server *cluster.Server) *serverTimeline {
	s := &serverTimeline{Server: server, timeline: t, position: position, holds: make([]holds, len(server.GPUs))}
	// The GPUs share one array, since a decision may look at thousands.
	all := make(holds, 0, len(server.GPUs)-server.Unheld)
	for i := range server.GPUs {
		first := len(all)
		all = t.appendHolds(all, &server.GPUs[i])
		s.holds[i] = slices.Clip(all[first:])
	}
	s.addHoldsByCount()
	s.addReservations()
	return s
}

// appendHolds adds those that the registry, the last snapshot and the open allocations put on a GPU.
func (t *Timeline) appendHolds(all holds, g *cluster.GPU) holds {
	untilFurtherNotice := func(kind holdKind) hold { return hold{kind: kind, amount: Whole, until: unknown} }
	if g.OutOfService != nil {
		all = append(all, untilFurtherNotice(outOfService))
	}
	if g.Fault != "" {
		all = append(all, untilFurtherNotice(faulty))
	}
	if g.IsStray() {
		all = append(all, untilFurtherNotice(stray))
	}
	for _, a := range g.Holders {
		all = append(all, hold{kind: t.kindOf(a), amount: shareOf(g, a.ShareGB), until: t.endOf(a), allocation: a})
	}
	return all
}

// addHoldsByCount supposes an allocation that names no GPU to be on the last of its type that nothing else is on.
func (s *serverTimeline) addHoldsByCount() {
	passed := map[string]int{}
	for _, c := range s.ByCount {
		h := hold{kind: byCount, amount: Whole, until: s.timeline.endOf(c.By), allocation: c.By}
		for left := c.Count; left > 0 && passed[c.Type] < len(s.GPUs); passed[c.Type]++ {
			g := &s.GPUs[len(s.GPUs)-1-passed[c.Type]]
			isItsType := c.Type == "" || c.Type == g.Type
			if isItsType && !s.on(g).has(booked|borrowed) {
				s.add(g, h)
				left--
			}
		}
	}
}

func (s *serverTimeline) on(g *cluster.GPU) holds { return s.holds[g.Position] }

// add never changes a list in place, since an overlay shares it.
func (s *serverTimeline) add(g *cluster.GPU, h hold) {
	s.holds[g.Position] = append(slices.Clip(s.on(g)), h)
	s.ends = nil
}

func (s *serverTimeline) drop(g *cluster.GPU, matches func(hold) bool) {
	s.holds[g.Position] = slices.DeleteFunc(slices.Clone(s.on(g)), matches)
	s.ends = nil
}

// An overlay is a timeline with more holds, which one line of thought supposes and no other sees.
type overlay struct {
	base    *Timeline
	changed map[int]*serverTimeline
}

func (o *overlay) at(position int) *serverTimeline {
	if s := o.changed[position]; s != nil {
		return s
	}
	return o.base.at(position)
}

// own is the overlay's own copy of a server, to which holds may be added.
func (o *overlay) own(position int) *serverTimeline {
	if o.changed == nil {
		o.changed = map[int]*serverTimeline{}
	}
	if o.changed[position] == nil {
		s := *o.base.at(position)
		s.holds = slices.Clone(s.holds)
		o.changed[position] = &s
	}
	return o.changed[position]
}
