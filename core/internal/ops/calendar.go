package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/calendar"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// CalendarRequest asks what is booked for the coming days.
type CalendarRequest struct {
	Days   int    `json:"days,omitempty" jsonschema:"The default is 14"`
	Server string `json:"server,omitempty"`
	Mine   bool   `json:"mine,omitempty" jsonschema:"Only the caller's"`
	ICS    bool   `json:"ics,omitempty" jsonschema:"Also give it as an iCalendar file"`
}

// Calendar is the open allocations and the reservations between two times, by their starts.
type Calendar struct {
	From   float64          `json:"from"`
	To     float64          `json:"to"`
	Events []calendar.Event `json:"events"`
	// Later is how many reservations begin after that.
	Later int    `json:"later"`
	ICS   string `json:"ics,omitempty"`
}

// Calendar shows each reservation on the GPUs where it now lies.
func (s *Site) Calendar(req CalendarRequest) (Calendar, error) {
	const usualDays, mostDays = 14, 367
	var f field.Faults
	servers, err := s.considered(req.Server, nil)
	f.Include(err)
	if req.Days < 0 || req.Days > mostDays {
		f.Add(reason.InvalidField, "days", "days must be from 1 to %d", mostDays)
	}
	if f != nil {
		return Calendar{}, f.Err()
	}
	scene, _ := s.scene() // it needs no policy
	events := reservationsOn(scene, servers)
	for _, a := range s.lab.Allocations() {
		if req.Server == "" || a.Server == req.Server {
			events = append(events, calendar.Event{
				AllocID: a.ID, Server: a.Server, GPUCount: a.GPUCount, GPUIDs: a.GPUIDs,
				User: a.User, Pkg: a.Pkg, Exp: a.Opening().ExpID, StartsAt: a.T, ExpectedEnd: a.ExpectedEnd,
				Sequence: sequenceOf(a, s.caller.Now),
			})
		}
	}
	slices.SortStableFunc(events, byStart)

	c := Calendar{From: s.caller.Now, To: s.caller.Now + float64(cmp.Or(req.Days, usualDays)*24*3600)}
	c.Events = []calendar.Event{}
	for _, e := range events {
		switch {
		case req.Mine && e.User != s.caller.User:
		case e.StartsAt < c.To:
			c.Events = append(c.Events, e)
		default:
			c.Later++
		}
	}
	if req.ICS {
		c.ICS = calendar.ICS(c.Events, s.caller.Now)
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

func byStart(a, b calendar.Event) int { return cmp.Compare(a.StartsAt, b.StartsAt) }

// reservationsOn is soonest first.
func reservationsOn(scene *schedule.Scene, servers registry.Registry) []calendar.Event {
	events := []calendar.Event{}
	if scene.Reservations == nil {
		return events
	}
	for _, server := range servers {
		for _, p := range scene.Placed(server) {
			e := calendar.Event{
				ReservationID: p.ID, Server: p.Server, GPUCount: len(p.IDs), GPUIDs: p.IDs,
				User: p.User, Pkg: p.Pkg, Exp: p.Exp, StartsAt: p.Start, ExpectedEnd: p.End, Unusable: p.Unusable,
				Strays: p.Strays, Sequence: p.Revision,
			}
			if p.HasMoved() {
				e.Sequence++ // as it will be once the move is written
			}
			for _, a := range p.InTheWay {
				e.InTheWay = append(e.InTheWay, health.HolderOf(a))
			}
			events = append(events, e)
		}
	}
	slices.SortStableFunc(events, byStart)
	return events
}
