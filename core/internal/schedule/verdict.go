package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Verdict is what one server could give one demand now, or every reason why it could not.
type Verdict struct {
	room
	planner *Planner
	// asked is the demand as it came. That of the room is for one vendor, where the server has two.
	asked  *Demand
	failed []failure
	// isForGood is set if the demand would fail there even in an empty lab.
	isForGood bool

	// What keeps the demand from GPUs that no allocation has: a waiter, a reservation, or a limit.
	waiter      *Waiter
	reservation *Reservation
	excess      *excess

	// The rest is set only for a server with room.
	assignment
	rank rank
	// memory is the smallest among the GPUs that are free, or nil if none is known.
	memory *float64
	// start is nil until it is asked for.
	start *placement.Start
}

// weigh runs every filter on a server, and for one that passes picks the GPUs.
func (p *Planner) weigh(s *serverTimeline, d *Demand) *Verdict {
	best := slices.MinFunc(p.weighVariants(s, d), byPromise)
	if d.Parts == 1 {
		best.asked = d
	}
	return best
}

func (p *Planner) weighVariants(s *serverTimeline, d *Demand) (verdicts []*Verdict) {
	for _, variant := range (pairing{d, s}).variants() {
		verdicts = append(verdicts, p.weighVariant(variant))
	}
	return verdicts
}

func byPromise(a, b *Verdict) int {
	return cmp.Or(a.distance()-b.distance(), ByPreference(a, b), b.total()-a.total())
}

// distance is how far a verdict is from a grant: 0 if it would be made now, 1 if it may be later, and 2 if never.
func (v *Verdict) distance() int {
	switch {
	case v.isForGood:
		return 2
	case v.IsBlocked():
		return 1
	}
	return 0
}

func (p *Planner) weighVariant(pair pairing) *Verdict {
	v := &Verdict{room: measure(pair, nil), planner: p, asked: pair.demand}
	v.excess = p.excessOf(v.demand, pair.cardGB())
	v.failed = v.lastingFailures()
	v.isForGood = v.failed != nil
	if !v.isForGood && v.demand.Count > 0 && !v.Queues {
		v.giveWay()
		// What is promised to waiters counts against a limit too, and is known only now.
		v.excess = p.excessOf(v.demand, pair.cardGB())
	}
	v.failed = append(v.failed, failures(blockedNow, v)...)
	if v.IsBlocked() {
		return v
	}
	v.assignment, v.memory = v.assign(), v.smallestFree()
	v.rank = rank{v.tollOf(v.toAsk...), v.opensCard(), v.availability(), v.StartLatency, sortableMemory(v.memory)}
	v.failed = failures(poorOffer, v)
	return v
}

// lastingFailures are those that no release would end.
func (v *Verdict) lastingFailures() []failure {
	return append(failures(canNeverFit, v.pairing), failures(neverAllowed, v)...)
}

// giveWay leaves the demand only the GPUs that are neither reserved nor claimed by a waiter.
// If those are too few, it notes whose the others are.
func (v *Verdict) giveWay() {
	rival := v.planner.firstRival(v.pairing)
	if !v.isEnough() {
		v.waiter = rival
		return
	}
	if v.server.reservations != nil && !v.makesDoWithout(v.pairing, reserved) {
		v.reservation = cmp.Or(v.firstObstacle(reserved).reservation, v.server.reservations[0])
		return
	}
	if rival == nil {
		return
	}
	withClaims := pairing{v.demand, v.planner.claimsAhead().on(v.server.position)}
	if !v.makesDoWithout(withClaims, reserved|claimed|v.demand.holders()) {
		v.waiter = cmp.Or(withClaims.firstObstacle(claimed).waiter, rival)
	}
}

// makesDoWithout narrows the room to the GPUs that holds of some kinds leave, if those are enough.
func (v *Verdict) makesDoWithout(p pairing, kinds holdKind) bool {
	isKept := func(g *cluster.GPU) bool { return p.isBlocked(g, kinds) }
	rest := measure(v.pairing, isKept)
	namesOne := slices.ContainsFunc(p.ids(), func(id string) bool { return isKept(v.GPU(id)) })
	if namesOne || !rest.isEnough() {
		return false
	}
	v.room = rest
	return true
}

// firstObstacle is the first hold of some kinds on a GPU that the demand could otherwise have now, or the zero hold.
func (p pairing) firstObstacle(kinds holdKind) hold {
	for i := range p.server.GPUs {
		g := &p.server.GPUs[i]
		if h := p.obstacle(g, kinds); h != nil && p.couldUse(g) && !p.isTaken(g) {
			return *h
		}
	}
	return hold{}
}

// ReservationID is that of the reservation which a grant would draw on, or "".
func (v *Verdict) ReservationID() string { return v.demand.ReservationID() }

// IsBlocked reports whether any filter failed.
func (v *Verdict) IsBlocked() bool { return len(v.failed) > 0 }

// CanNeverFit reports whether waiting for this server would be of no use.
func (v *Verdict) CanNeverFit() bool { return v.isForGood }

// FailsOnly reports whether every filter that failed has one of the codes.
func (v *Verdict) FailsOnly(among []reason.Code) bool {
	return !slices.ContainsFunc(v.failed, func(f failure) bool { return !slices.Contains(among, f.code) })
}

// Reasons is why the server is blocked.
func (v *Verdict) Reasons() []reason.Reason { return v.explain(v.failed) }

func (v *Verdict) explain(failed []failure) (all []reason.Reason) {
	for _, f := range failed {
		all = append(all, f.explain(v)...)
	}
	return all
}
