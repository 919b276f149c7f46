package schedule

import (
	"iter"
	"slices"
	"unique"
)

// claims are the holds of the waiters who are ahead of a request. Each waiter asks for itself, so these are worked
// out anew for each decision, in the order of service.
//
// A waiter that fits is promised its GPUs. One that does not holds GPUs back. Which those are takes a look at
// every server, so it is worked out only once someone else could have a GPU that the waiter contends for.
type claims struct {
	overlay
	// promised counts against limits as what is held does.
	promised ownerHolds
	blocked  []*blockedWaiter
	byServer map[int]*serverClaims
}

// A blockedWaiter is one that holds GPUs back.
type blockedWaiter struct {
	*Waiter
	// openings are where it does. They are nil until they are asked for.
	openings []*opening
}

// serverClaims records how far the claims on one server have been worked out.
type serverClaims struct {
	// asked is how many of the blocked waiters have been asked whether they are first here.
	asked int
	// firsts are those that contend for the server, and compete with no one before them.
	firsts []*blockedWaiter
	// added is how many of those have their holds in the overlay.
	added int
}

// claimsAhead gives each waiter its turn, unless that has been done.
func (p *Planner) claimsAhead() *claims {
	if p.claims == nil {
		for w := range p.turns() {
			if !p.timeline.Rules.Backfill {
				p.claims.block(w)
			}
		}
	}
	return p.claims
}

// Next is the first waiter that would be granted now, or would ask jobs to give way, with its plan. Otherwise
// it is nil.
func (p *Planner) Next() (*Waiter, *Plan) {
	for w, plan := range p.turns() {
		if !plan.demand.preempts || plan.ToAsk() != nil {
			return w, plan
		}
		if !p.timeline.Rules.Backfill {
			p.claims.block(w)
		}
	}
	return nil, nil
}

// turns yields the waiters that could start now, or once preemptible work has left, and then promises them their GPUs.
// Each of the others holds GPUs back from those behind it.
func (p *Planner) turns() iter.Seq2[*Waiter, *Plan] {
	return func(yield func(*Waiter, *Plan) bool) {
		p.claims = &claims{
			overlay: overlay{base: p.timeline}, promised: ownerHolds{}, byServer: map[int]*serverClaims{},
		}
		// most takes a look at every server, so it is nil until someone does not fit.
		var most *roughRoom
		shortestBlocked := map[unique.Handle[likeness]]*Demand{}
		for _, w := range p.ahead {
			d, shorter := w.demand, shortestBlocked[w.likeness]
			isHopeless := shorter != nil && shorter.isNoLongerThan(d)
			if isHopeless || p.excessOf(d, p.timeline.lab.MostMemGB) != nil {
				continue
			}
			var plan *Plan
			if most == nil || most.mayFit(d) {
				plan = p.Plan(d)
			}
			if !plan.Fits() && most == nil {
				most = p.timeline.mostRoom()
			}
			if !plan.Fits() && most.hasBorrowed {
				plan = p.preempt(d)
			}
			switch {
			case !plan.Fits():
				p.claims.block(w)
				shortestBlocked[w.likeness] = d
			case !yield(w, plan):
				return
			default:
				p.claims.promise(w, plan)
			}
		}
	}
}

// mostRoom is no less than that of any one server.
func (t *Timeline) mostRoom() *roughRoom {
	var most roughRoom
	for position := range t.room {
		r := t.roomOn(position)
		most.free = max(most.free, r.free)
		most.hasBorrowed = most.hasBorrowed || r.hasBorrowed
	}
	return &most
}

func (c *claims) promise(w *Waiter, plan *Plan) {
	now, d := c.base.Now, w.demand
	if !d.Preemptible {
		gpus := d.gpus(plan.Parts[0].cardGB())
		c.promised.add(w.User, w.Pkg, ownerHold{id: w.Ticket, gpus: gpus, from: now, until: d.endFrom(now)})
	}
	for _, part := range plan.Parts {
		s := c.own(part.server.position)
		for _, g := range part.taken() {
			s.add(g, hold{kind: promised, amount: shareOf(g, d.ShareGB), until: d.endFrom(now), waiter: w})
		}
	}
}

func (c *claims) block(w *Waiter) {
	if w.demand.Count > 0 {
		c.blocked = append(c.blocked, &blockedWaiter{Waiter: w})
	}
}

// on is a server with the holds of all the waiters so far.
func (c *claims) on(position int) *serverTimeline {
	state := c.firstsOn(position)
	for _, w := range state.firsts[state.added:] {
		if c.base.Rules.Backfill {
			c.holdBackEnough(w, position)
		} else {
			c.holdBackAll(w, position)
		}
	}
	state.added = len(state.firsts)
	return c.at(position)
}

// unclaimedOn is how many of a server's GPUs neither allocations nor waiters keep from a demand.
func (c *claims) unclaimedOn(position int, d *Demand) (n int) {
	s := c.on(position)
	for i := range s.GPUs {
		if s.obstacle(&s.GPUs[i], d.holders()|claimed, d, c.base.Now) == nil {
			n++
		}
	}
	return n
}

// firstsOn finds the waiters that may hold GPUs back on a server. With backfill, that is only the first for each GPU.
func (c *claims) firstsOn(position int) *serverClaims {
	state := c.byServer[position]
	if state == nil {
		state = &serverClaims{}
		c.byServer[position] = state
	}
	s := c.base.at(position)
	for _, w := range c.blocked[state.asked:] {
		p := pairing{w.demand, s}
		competes := func(first *blockedWaiter) bool { return p.competesWith(first.demand) }
		isSecond := c.base.Rules.Backfill && slices.ContainsFunc(state.firsts, competes)
		if !s.Queues && !isSecond && p.contends() {
			state.firsts = append(state.firsts, w)
		}
	}
	state.asked = len(c.blocked)
	return state
}

// holdBackAll is the queue without backfill: no one is given a GPU that a waiter could use.
func (c *claims) holdBackAll(w *blockedWaiter, position int) {
	s := c.own(position)
	for i := range s.GPUs {
		if g := &s.GPUs[i]; !s.on(g).has(heldBack) && (pairing{w.demand, s}).couldUse(g) {
			s.add(g, hold{kind: heldBack, amount: Whole, until: unknown, waiter: w.Waiter})
		}
	}
}

// holdBackEnough keeps what a waiter needs in order to start soonest, if that is on this server.
func (c *claims) holdBackEnough(w *blockedWaiter, position int) {
	openings := c.openingsOf(w)
	for _, o := range openings {
		if o.server.position != position {
			continue
		}
		h := hold{kind: heldBack, amount: Whole, until: unknown, waiter: w.Waiter}
		// Nothing is lent against an end that may come at any moment, or an overrun would let others pass for ever.
		start := openings[len(openings)-1].at
		if start != unknown && !slices.ContainsFunc(openings, (*opening).hasOverdueHolder) {
			h.from = start
		}
		s := c.own(position)
		for _, g := range o.gpus {
			s.add(g, h)
		}
	}
}

// widenEvery is how long a waiter whose start is unknown goes on before it holds back one more server.
// Otherwise one holder that never leaves would keep it waiting for ever.
const widenEvery = 3 * 24 * 3600

// openingsOf are a waiter's soonest, among the servers on which it is first.
func (c *claims) openingsOf(w *blockedWaiter) []*opening {
	if w.openings != nil {
		return w.openings
	}
	wider := int(min(max(0, c.base.Now-w.Since)/widenEvery, float64(len(c.base.servers))))
	needed, spare := c.soonestOpenings(w.demand, wider, func(s *serverTimeline) bool {
		return slices.Contains(c.firstsOn(s.position).firsts, w)
	})
	w.openings = append([]*opening{}, needed...)
	if needed != nil && needed[len(needed)-1].at == unknown {
		w.openings = append(w.openings, spare...)
	}
	return w.openings
}

// lentFor is for how many seconds a waiter lends the GPUs that it holds back on a server, or 0.
func (c *claims) lentFor(w *Waiter, position int) float64 {
	if c == nil {
		return 0
	}
	for _, holds := range c.on(position).holds {
		if i := slices.IndexFunc(holds, func(h hold) bool { return h.waiter == w }); i >= 0 {
			return max(0, holds[i].from-c.base.Now)
		}
	}
	return 0
}
