package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// An owner is a user or a package, either of which can have a limit.
type owner struct {
	isPkg bool
	name  string
}

func (o owner) String() string {
	if o.isPkg {
		return "the package " + o.name
	}
	return "the user " + o.name
}

// ownerOf spells a name as the cost reports do, so that no other spelling gets round a limit.
func ownerOf(isPkg bool, name string) owner { return owner{isPkg, text.Fold(name)} }

func ownersOf(user, pkg string) [2]owner { return [2]owner{ownerOf(false, user), ownerOf(true, pkg)} }

// An ownerHold is GPUs that count against an owner's limit from one time to another.
type ownerHold struct {
	id string
	// drawsOn is the id of a reservation that counts for it, while that lasts.
	drawsOn           string
	gpus, from, until float64
}

type ownerHolds map[owner][]ownerHold

func (all ownerHolds) add(user, pkg string, h ownerHold) {
	for _, o := range ownersOf(user, pkg) {
		all[o] = append(all[o], h)
	}
}

// holdsByOwner are those of the reservations, and of the open allocations that are not preemptible.
func (t *Timeline) holdsByOwner() ownerHolds {
	if t.byOwner != nil {
		return t.byOwner
	}
	t.byOwner = ownerHolds{}
	wholeIDs := map[string]string{}
	for _, r := range t.Reservations {
		wholeIDs[r.ID] = r.WholeID()
		t.byOwner.add(r.User, r.Pkg, ownerHold{
			id: r.WholeID(), gpus: float64(len(r.GPUIDs)), from: r.Start, until: r.End,
		})
	}
	for _, a := range t.allocations() {
		if !a.Preemptible {
			h := ownerHold{id: a.WholeID(), drawsOn: wholeIDs[a.ReservationID], gpus: a.GPUs(), until: t.endOf(a)}
			t.byOwner.add(a.User, a.Pkg, h)
		}
	}
	return t.byOwner
}

// peakDuring is the most that an owner's other holds come to while one lasts.
func peakDuring(h ownerHold, others []ownerHold) (most float64) {
	heldAt := func(t float64) (gpus float64) {
		counts := func(other ownerHold) bool { return other.from <= t && t < other.until && other.id != h.id }
		for _, other := range others {
			countsForIt := func(r ownerHold) bool { return r.id == other.drawsOn && counts(r) }
			isCounted := other.drawsOn != "" && slices.ContainsFunc(others, countsForIt)
			if counts(other) && !isCounted {
				gpus += other.gpus
			}
		}
		return gpus
	}
	most = heldAt(h.from)
	for _, other := range others {
		if h.from < other.from && other.from < h.until {
			most = max(most, heldAt(other.from))
		}
	}
	return most
}

// An excess is a limit that a hold would break.
type excess struct {
	owner        owner
	limit        int
	held, wanted float64
}

// excessBeside is the limit that one more hold would break, beside what its owners hold and are promised, or nil.
func (t *Timeline) excessBeside(promised ownerHolds, user, pkg string, h ownerHold) (first *excess) {
	if len(t.Rules.limits) == 0 || h.gpus == 0 {
		return nil
	}
	for _, o := range ownersOf(user, pkg) {
		limit, isLimited := t.Rules.limitOf(o)
		if !isLimited {
			continue
		}
		e := &excess{o, limit, peakDuring(h, t.holdsByOwner()[o]) + peakDuring(h, promised[o]), h.gpus}
		saysMore := first == nil || e.isForGood()
		if e.isOver(e.held+e.wanted) && saysMore {
			first = e
		}
	}
	return first
}

func (r *Rules) limitOf(o owner) (gpus int, isLimited bool) {
	gpus, isLimited = r.limits[o]
	if !isLimited {
		gpus, isLimited = r.limits[owner{o.isPkg, "*"}]
	}
	return gpus, isLimited && o.name != ""
}

// weighsOwners reports whether it matters to anyone's turn what its user or its package holds.
func (r *Rules) weighsOwners() bool {
	return len(r.limits)+len(r.first) > 0 || r.Order == placement.Fair
}

// gpus is how many a demand counts as. A share counts as its fraction of a card of some size.
func (d *Demand) gpus(cardGB float64) float64 {
	if d.ShareGB > 0 && d.ShareGB < cardGB {
		return d.ShareGB / cardGB
	}
	return float64(d.Parts * d.Count)
}

// excessOf is the limit that a demand would break, were it granted now on cards of some size, or nil.
func (t *Timeline) excessOf(d *Demand, cardGB float64, promised ownerHolds) *excess {
	if d.Preemptible {
		return nil
	}
	h := ownerHold{gpus: d.gpus(cardGB), from: t.Now, until: d.endFrom(t.Now)}
	if d.Reservation != nil {
		h.id = d.Reservation.WholeID()
	}
	return t.excessBeside(promised, d.User, d.Pkg, h)
}

// excessOf also counts what has been promised to those ahead, as far as that has been worked out.
func (p *Planner) excessOf(d *Demand, cardGB float64) *excess {
	if d.Adopts {
		return nil
	}
	if p.claims == nil {
		return p.timeline.excessOf(d, cardGB, nil)
	}
	return p.timeline.excessOf(d, cardGB, p.claims.promised)
}

func (t *Timeline) isOverLimit(w *Waiter) bool {
	return t.excessOf(w.demand, t.lab.MostMemGB, nil) != nil
}

// CheckLimits refuses a demand that would take its user or its package over a limit, were it to start at some time.
func (t *Timeline) CheckLimits(d *Demand, start float64) error {
	h := ownerHold{gpus: float64(d.Parts * d.Count), from: start, until: d.endFrom(start)}
	return t.excessBeside(nil, d.User, d.Pkg, h).refusal()
}

// CheckLimitsUntil refuses a later end for the parts of a reservation, if they would then break a limit.
func (t *Timeline) CheckLimitsUntil(parts []*ledger.Reservation, end float64) error {
	r := parts[0]
	h := ownerHold{id: r.WholeID(), gpus: float64(len(parts) * len(r.GPUIDs)), from: r.End, until: end}
	return t.Prolonging(r.WholeID(), end).excessBeside(nil, r.User, r.Pkg, h).refusal()
}

// CheckLimitsAhead refuses an extension into the time of a reservation with which it would break a limit.
// What is held now does not come into it, so a limit that has been lowered since stops no extension.
func (t *Timeline) CheckLimitsAhead(a *ledger.Allocation, end float64) error {
	own := ownersOf(a.User, a.Pkg)
	for _, r := range t.Reservations {
		its := ownersOf(r.User, r.Pkg)
		sharesOwner := its[0] == own[0] || its[1] == own[1]
		if sharesOwner && a.ExpectedEnd <= r.Start && r.Start < end {
			h := ownerHold{id: a.WholeID(), gpus: a.GPUs() * float64(max(1, a.Nodes)), from: r.Start, until: end}
			return t.excessBeside(nil, a.User, a.Pkg, h).refusal()
		}
	}
	return nil
}

// isForGood reports whether a request is over the limit by itself.
func (e *excess) isForGood() bool { return e != nil && e.isOver(e.wanted) }

// isOver allows for rounding, so that three thirds are one GPU.
func (e *excess) isOver(gpus float64) bool { return gpus > float64(e.limit)+1e-9 }

func (e *excess) reason() reason.Reason {
	why := reason.New(placement.CodeOverLimit, "%s has a limit of %s at once", e.owner, phrase.GPUs(e.limit))
	if e.isForGood() {
		return why.Continued(", and this asks for %.6g", e.wanted).
			WithHint("ask for fewer; `berth policy show` lists the limits")
	}
	return why.Continued(", holds or has reserved %.6g for that time, and asks for %.6g more", e.held, e.wanted).
		WithHint("`berth calendar` shows them")
}

func (e *excess) refusal() error {
	if e == nil {
		return nil
	}
	return e.reason().Refusal()
}
