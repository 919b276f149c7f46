package schedule

import (
	"cmp"
	"slices"
	"unique"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Waiter is a demand that has a place in the queue. It is never changed.
type Waiter struct {
	placement.Waiter
	// demand is nil if no request could have made the waiter.
	demand   *Demand
	key      Key
	likeness unique.Handle[likeness]
}

// NewWaiter reads a place in the queue.
func NewWaiter(place placement.Waiter) *Waiter {
	w := &Waiter{Waiter: place}
	var f field.Faults
	d := ParseDemand(&f, place.Requirement, place.GPUIDs)
	if f != nil {
		return w
	}
	d.User, d.Servers = place.User, place.Servers
	d.Waits, d.AvoidsBusy = true, place.Servers == nil
	w.demand, w.key = d, d.Key()
	w.likeness = d.likeness(w.key)
	return w
}

// arrival is when it joined the queue, for the first time if it has given way since.
func (w *Waiter) arrival() float64 { return cmp.Or(w.FirstAsked, w.Since) }

// Demand is what the waiter asks for, or nil if that makes no sense.
func (w *Waiter) Demand() *Demand { return w.demand }

// asWaiter is a demand as the queue keeps it.
func (d *Demand) asWaiter(t Ticket) placement.Waiter {
	w := placement.Waiter{Ticket: t.ID, User: t.User, Requirement: d.Requirement, Servers: d.Servers, GPUIDs: d.IDs}
	w.GPUCount, w.MinHours = &d.Count, d.hours()
	w.Here, w.Soonest, w.FirstAsked, w.Runner = nil, false, d.FirstAsked, d.Runner
	return w
}

// CouldUse reports whether a GPU is one of those that the waiter would take.
func (w *Waiter) CouldUse(s *cluster.Server, g *cluster.GPU) bool {
	d := w.demand
	lacksTag := func(tag string) bool { return !slices.Contains(s.Tags, tag) }
	isItsServer := d.wouldTake(s.Name) && !slices.ContainsFunc(d.Tags, lacksTag) && len(s.GPUs) >= d.Count
	isItsGPU := d.IDs == nil || slices.Contains(d.IDs, g.ID)
	return d.Count > 0 && isItsServer && isItsGPU && d.accepts(&s.Blocks[g.Block])
}

// isRival reports whether a waiter contends for a GPU of a server that a demand could use too.
func (w *Waiter) isRival(p pairing) bool {
	return pairing{w.demand, p.server}.contends() && p.competesWith(w.demand)
}

// firstRival is the first of those ahead that is the demand's rival on a server, or nil.
func (p *Planner) firstRival(pair pairing) *Waiter {
	for _, w := range p.ahead {
		if w.isRival(pair) {
			return w
		}
	}
	return nil
}

// HasRival reports whether any of those ahead could use a GPU of a server that a demand could.
func (p *Planner) HasRival(e *registry.Entry, d *Demand) bool {
	return p.firstRival(pairing{d, p.timeline.of(e)}) != nil
}

// Place counts from 1, among those who compete with the demand on any server where it could fit.
func (p *Plan) Place() int {
	t := p.planner.timeline
	options := map[int]pairing{}
	for _, v := range p.Verdicts() {
		if !v.CanNeverFit() {
			options[v.server.position] = v.pairing
		}
	}
	place := 1
	for _, w := range p.planner.ahead {
		isRivalAt := func(position int) bool {
			option, isOption := options[position]
			return isOption && w.isRival(option)
		}
		if slices.ContainsFunc(t.positionsFor(w.demand), isRivalAt) {
			place++
		}
	}
	return place
}

func (t *Timeline) waitedFor(w *Waiter) reason.Reason {
	return reason.New(placement.CodeQueuedAhead, "%s has waited %s for %s of this capacity",
		w, phrase.Duration(t.Now-w.Since), phrase.GPUs(w.demand.Parts*w.demand.Count))
}
