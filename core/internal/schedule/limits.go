package schedule

import (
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
	id          string
	gpus        int
	from, until float64
}

type ownerHolds map[owner][]ownerHold

func (all ownerHolds) add(user, pkg string, h ownerHold) {
	for _, o := range ownersOf(user, pkg) {
		all[o] = append(all[o], h)
	}
}

// holdsByOwner are those of the open allocations and of the reservations.
func (t *Timeline) holdsByOwner() ownerHolds {
	if t.byOwner != nil {
		return t.byOwner
	}
	t.byOwner = ownerHolds{}
	for _, a := range t.allocations() {
		t.byOwner.add(a.User, a.Pkg, ownerHold{a.ID, max(a.GPUCount, len(a.GPUIDs)), 0, t.endOf(a)})
	}
	for _, r := range t.Reservations {
		t.byOwner.add(r.User, r.Pkg, ownerHold{r.ID, len(r.GPUIDs), r.Start, r.End})
	}
	return t.byOwner
}

// peakDuring is the most that an owner's other holds come to while one lasts.
func peakDuring(h ownerHold, others []ownerHold) (most int) {
	heldAt := func(t float64) (gpus int) {
		for _, other := range others {
			if other.from <= t && t < other.until && other.id != h.id {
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
	owner               owner
	limit, held, wanted int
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
		if e.held+e.wanted > limit && saysMore {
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
func (r *Rules) weighsOwners() bool { return len(r.limits) > 0 || r.Order == placement.Fair }

// gpus is how many a demand asks for in all.
func (d *Demand) gpus() int { return d.Parts * d.Count }

// excessOf is the limit that a demand would break, were it granted now, or nil.
func (t *Timeline) excessOf(d *Demand, promised ownerHolds) *excess {
	return t.excessBeside(promised, d.User, d.Pkg, ownerHold{d.ReservationID(), d.gpus(), t.Now, d.endFrom(t.Now)})
}

// excessOf also counts what has been promised to those ahead, as far as that has been worked out.
func (p *Planner) excessOf(d *Demand) *excess {
	if p.claims == nil {
		return p.timeline.excessOf(d, nil)
	}
	return p.timeline.excessOf(d, p.claims.promised)
}

func (t *Timeline) isOverLimit(w *Waiter) bool { return t.excessOf(w.demand, nil) != nil }

// CheckLimits refuses a demand that would take its user or its package over a limit, were it to start at some time.
func (t *Timeline) CheckLimits(d *Demand, start float64) error {
	return t.excessBeside(nil, d.User, d.Pkg, ownerHold{"", d.gpus(), start, d.endFrom(start)}).refusal()
}

// CheckLimitsAhead refuses an extension into the time of a reservation with which it would break a limit.
// What is held now does not come into it, so a limit that has been lowered since stops no extension.
func (t *Timeline) CheckLimitsAhead(a *ledger.Allocation, end float64) error {
	own := ownersOf(a.User, a.Pkg)
	for _, r := range t.Reservations {
		its := ownersOf(r.User, r.Pkg)
		sharesOwner := its[0] == own[0] || its[1] == own[1]
		if sharesOwner && a.ExpectedEnd <= r.Start && r.Start < end {
			return t.excessBeside(nil, a.User, a.Pkg, ownerHold{a.ID, a.GPUCount, r.Start, end}).refusal()
		}
	}
	return nil
}

// isForGood reports whether a request is over the limit by itself.
func (e *excess) isForGood() bool { return e != nil && e.wanted > e.limit }

func (e *excess) reason() reason.Reason {
	why := reason.New(placement.CodeOverLimit, "%s has a limit of %s at once", e.owner, phrase.GPUs(e.limit))
	if e.isForGood() {
		return why.Continued(", and this asks for %d", e.wanted).
			WithHint("ask for fewer; `berth policy show` lists the limits")
	}
	return why.Continued(", holds or has reserved %d for that time, and asks for %d more", e.held, e.wanted).
		WithHint("`berth calendar` shows them")
}

func (e *excess) refusal() error {
	if e == nil {
		return nil
	}
	return e.reason().Refusal()
}
