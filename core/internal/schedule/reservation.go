package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Reservation is one of the ledger's, on the GPUs where it now lies. It moves off a GPU that will not be ready for
// it, if an equal one will. A decision that rests on a move must write it.
type Reservation struct {
	*ledger.Reservation
	// IDs differ from the ledger's where it has moved.
	IDs []string
	// InTheWay are the allocations on those GPUs that are not expected to have ended by its start.
	InTheWay []*ledger.Allocation
	// Unusable are the ids among them that are out of service, faulty or gone.
	Unusable []string
	// Strays are those on which work that no one has booked was last seen.
	Strays []string
}

// Risks are why it may not get its GPUs, as clauses for people.
func (r *Reservation) Risks(e *registry.Entry) (risks []string) {
	if e.Status != placement.Active {
		risks = append(risks, "its server is disabled")
	}
	for _, a := range r.InTheWay {
		risk := a.ID + " of " + a.User + " is not expected to end in time"
		if a.ExpectedEnd == 0 {
			risk += ", having no expected end"
		}
		risks = append(risks, risk)
	}
	for _, id := range r.Unusable {
		risks = append(risks, "GPU "+id+" is out of service")
	}
	for _, id := range r.Strays {
		risks = append(risks, "GPU "+id+" has a stray on it")
	}
	return risks
}

// HasMoved reports whether it lies on other GPUs than the ledger gives it.
func (r *Reservation) HasMoved() bool {
	return slices.ContainsFunc(r.IDs, func(id string) bool { return !slices.Contains(r.GPUIDs, id) })
}

// Reason is what to tell someone whom it keeps from its GPUs.
func (r *Reservation) Reason() reason.Reason {
	return reason.New(placement.CodeReserved, "GPU %s is reserved from %s to %s by %s (%s, %s)",
		phrase.Some(r.IDs), reason.Time(r.Start), reason.Time(r.End), r.ID, r.User, r.Pkg)
}

func (r *Reservation) overlaps(from, until float64) bool { return r.Start < until && from < r.End }

// isAgainst reports whether a demand that started at some time would run into the reservation.
func (r *Reservation) isAgainst(d *Demand, start float64) bool {
	end := start + cmp.Or(d.For, leastRun)
	if own := d.Reservation; own != nil {
		// Of two that are for the same GPU and time, neither keeps the other from being claimed.
		start = max(start, own.End)
	}
	return start < end && r.overlaps(start, end)
}

func (r *Reservation) hold() hold {
	return hold{kind: reserved, amount: Whole, from: r.Start, until: r.End, reservation: r}
}

func liveReservations(lab *cluster.Lab, state ledger.State, now float64) (live []*ledger.Reservation) {
	if state.Reserved == nil {
		return nil
	}
	renames := lab.Registry.Renames()
	for _, r := range state.Reserved {
		if r.Lapses() > now {
			r.Server = renames.NameNow(r.Server, r.T)
			live = append(live, &r)
		}
	}
	slices.SortStableFunc(live, func(a, b *ledger.Reservation) int { return cmp.Compare(a.Start, b.Start) })
	return live
}

// ReservationsOn is a server's, soonest first.
func (t *Timeline) ReservationsOn(e *registry.Entry) []*Reservation {
	if t.Reservations == nil {
		return nil
	}
	return t.of(e).reservations
}

func (s *serverTimeline) addReservations() {
	for _, stored := range s.timeline.Reservations {
		if stored.Server != s.Name {
			continue
		}
		r := &Reservation{Reservation: stored, IDs: slices.Clone(stored.GPUIDs)}
		s.reservations = append(s.reservations, r)
		for _, id := range r.IDs {
			if g := s.GPU(id); g != nil {
				s.add(g, r.hold())
			}
		}
	}
	for _, r := range s.reservations {
		for i := range r.IDs {
			s.moveIfBlocked(r, i)
		}
		// Numbers go by their length first, so that 10 follows 9.
		slices.SortFunc(r.IDs, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	}
}

// othersOn is the holds on a GPU, but for the allocations that draw on a reservation.
func (s *serverTimeline) othersOn(g *cluster.GPU, r *Reservation) holds {
	return slices.DeleteFunc(slices.Clone(s.on(g)), func(h hold) bool {
		return h.allocation != nil && h.allocation.ReservationID == r.ID
	})
}

// isReadyFor reports whether a GPU should be usable when a reservation is drawn on, with no work of some kinds on it.
func (s *serverTimeline) isReadyFor(r *Reservation, g *cluster.GPU, work holdKind) bool {
	return g != nil && s.othersOn(g, r).clearAt(unusable|stray|work) <= max(r.Start, s.timeline.Now)
}

// moveIfBlocked moves a reservation off one of its GPUs if it must, or once it has begun if that spares preemptible
// work. If it cannot, it notes what is in the way.
func (s *serverTimeline) moveIfBlocked(r *Reservation, i int) {
	g := s.GPU(r.IDs[i])
	// Two reservations name one GPU if a writer whose clock was ahead took the first for lapsed.
	isReady := s.isReadyFor(r, g, booked) && s.on(g).firstReservation(r.Start, r.End, r.ID) == nil
	wouldStopWork := isReady && r.Start <= s.timeline.Now && s.on(g).has(borrowed)
	if isReady && !wouldStopWork {
		return
	}
	other := s.standIn(r, g, booked|borrowed)
	if other == nil && !isReady {
		other = s.standIn(r, g, booked)
	}
	switch {
	case other != nil:
		s.drop(g, func(h hold) bool { return h.reservation == r })
		s.add(other, r.hold())
		r.IDs[i] = other.ID
	case g == nil || s.on(g).has(unusable):
		r.Unusable = append(r.Unusable, r.IDs[i])
	case s.on(g).has(stray):
		r.Strays = append(r.Strays, g.ID)
	case !s.isReadyFor(r, g, booked):
		r.InTheWay = appendNew(r.InTheWay, s.othersOn(g, r).lastToEnd(booked).allocation)
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// standIn is a GPU of the same type and size that has no work of some kinds for all of a reservation, or nil.
func (s *serverTimeline) standIn(r *Reservation, g *cluster.GPU, work holdKind) *cluster.GPU {
	if g == nil {
		return nil
	}
	memoryOf := func(g *cluster.GPU) float64 { return sortableMemory(s.Blocks[g.Block].MemGB) }
	for i := range s.GPUs {
		other := &s.GPUs[i]
		isEqual := other.Type == g.Type && memoryOf(other) == memoryOf(g)
		if isEqual && s.isReadyFor(r, other, work) && s.on(other).firstReservation(r.Start, r.End, "") == nil {
			return other
		}
	}
	return nil
}

// firstReservation is a GPU's soonest between two times, other than the one with some id, or nil.
func (all holds) firstReservation(from, until float64, except string) (first *Reservation) {
	for _, h := range all {
		if r := h.reservation; r != nil && r.ID != except && r.overlaps(from, until) {
			first = sooner(first, r)
		}
	}
	return first
}

// sooner takes nil for none.
func sooner(a, b *Reservation) *Reservation {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if b.Start < a.Start {
		return b
	}
	return a
}

// nextReservation is the soonest on any of some GPUs, other than the one with some id, or nil.
func (s *serverTimeline) nextReservation(except string, gpus ...*cluster.GPU) (next *Reservation) {
	for _, g := range gpus {
		next = sooner(next, s.on(g).firstReservation(s.timeline.Now, unknown, except))
	}
	return next
}

// ReservationAfter is the soonest on the GPUs that an allocation holds, other than its own, or nil.
func (t *Timeline) ReservationAfter(e *registry.Entry, a *ledger.Allocation) *Reservation {
	s := t.of(e)
	var gpus []*cluster.GPU
	for i, holds := range s.holds {
		if slices.ContainsFunc(holds, func(h hold) bool { return h.allocation == a }) {
			gpus = append(gpus, &s.GPUs[i])
		}
	}
	return s.nextReservation(a.ReservationID, gpus...)
}

// Placed is one of the timeline's reservations as it now lies, or nil if its server is gone.
func (t *Timeline) Placed(stored *ledger.Reservation) *Reservation {
	if e := t.lab.Named(stored.Server); e != nil {
		for _, r := range t.of(e).reservations {
			if r.ID == stored.ID {
				return r
			}
		}
	}
	return nil
}

// NextAfter is the soonest other reservation on any of its GPUs, or nil.
func (t *Timeline) NextAfter(r *Reservation) (next *Reservation) {
	s := t.of(t.lab.Named(r.Server))
	for _, id := range r.IDs {
		if g := s.GPU(id); g != nil {
			next = sooner(next, s.on(g).firstReservation(r.End, unknown, r.ID))
		}
	}
	return next
}
