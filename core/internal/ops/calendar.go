package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/calendar"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Calendar shows each reservation on the GPUs where it now lies.
func (d *Draft) Calendar(req placement.CalendarRequest) (placement.Calendar, error) {
	const usualDays, mostDays = 14, 367
	var f field.Faults
	servers, err := d.considered(req.Server, nil)
	f.Include(err)
	if req.Days < 0 || req.Days > mostDays {
		f.Add(reason.InvalidField, "days", "days must be from 1 to %d", mostDays)
	}
	if f != nil {
		return placement.Calendar{}, f.Err()
	}
	timeline, _ := d.timeline() // it needs no policy
	events := reservationsOn(timeline, servers)
	for _, a := range d.lab.Allocations() {
		if req.Server == "" || a.Server == req.Server {
			events = append(events, placement.Event{
				AllocID: a.ID, GroupID: a.GroupID, Server: a.Server,
				GPUCount: a.GPUCount, GPUIDs: a.GPUIDs, ShareGB: a.ShareGB,
				User: a.User, Pkg: a.Pkg, Exp: a.Opening().ExpID, StartsAt: a.T, ExpectedEnd: a.ExpectedEnd,
				Sequence: sequenceOf(a, d.Caller.Now),
			})
		}
	}
	slices.SortStableFunc(events, byStart)

	c := placement.Calendar{From: d.Caller.Now, To: d.Caller.Now + float64(cmp.Or(req.Days, usualDays)*24*3600)}
	c.Events = []placement.Event{}
	for _, e := range events {
		switch {
		case req.Mine && e.User != d.Caller.User && !slices.Contains(e.With, d.Caller.User):
		case e.StartsAt < c.To:
			c.Events = append(c.Events, e)
		default:
			c.Later++
		}
	}
	if req.ICS {
		c.ICS = calendar.ICS(c.Events, d.Caller.Now)
	}
	return c, nil
}

// sequenceOf grows with every link, and with the clock while the allocation is shown as lasting until now.
func sequenceOf(a *ledger.Allocation, now float64) int {
	changed, links := a.T, a.Links()
	for _, link := range links {
		changed = max(changed, link.T)
	}
	if a.ExpectedEnd <= now {
		changed = max(changed, now)
	}
	return len(links) + int(min(changed-a.T, math.MaxInt32/2))
}

func byStart(a, b placement.Event) int { return cmp.Compare(a.StartsAt, b.StartsAt) }

// reservationsOn is soonest first.
func reservationsOn(timeline *schedule.Timeline, servers registry.Registry) []placement.Event {
	events := []placement.Event{}
	if timeline.Reservations == nil {
		return events
	}
	for _, server := range servers {
		for _, p := range timeline.ReservationsOn(server) {
			e := placement.Event{
				ReservationID: p.ID, GroupID: p.GroupID, Server: p.Server, GPUCount: len(p.IDs), GPUIDs: p.IDs,
				User: p.User, Pkg: p.Pkg, Exp: p.Exp, StartsAt: p.Start, ExpectedEnd: p.End, Unusable: p.Unusable,
				Strays: p.Strays, ClaimBy: p.Lapses(), With: p.With, AtRisk: p.Risks(server), Sequence: p.Revision,
			}
			if p.HasMoved() {
				e.Sequence++ // as it will be once the move is written
			}
			for _, a := range p.InTheWay {
				e.InTheWay = append(e.InTheWay, holderOf(a))
			}
			events = append(events, e)
		}
	}
	slices.SortStableFunc(events, byStart)
	return events
}
