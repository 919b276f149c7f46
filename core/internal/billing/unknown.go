package billing

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// unknownOf is the first thing that an asset's lines leave open in the period, given the GPU time that none covers.
func (p *pricing) unknownOf(a *asset, unpriced float64) []cost.Unknown {
	isMeteredIn := func(s stretch) bool {
		return slices.ContainsFunc(a.lines, func(l line) bool { return l.isMetered() && l.overlaps(s) })
	}
	hasServers := slices.ContainsFunc(a.eras, func(e *era) bool { return e.overlaps(p.period) && p.counts(e) })
	lasts := func(l line) bool { return l.to >= p.period.to || l.isOutright() }
	lapses := slices.DeleteFunc(a.Lapses(), func(l inventory.Lapse) bool {
		return !stretchOf(l.From, l.To).overlaps(p.period)
	})
	u := cost.Unknown{ResourceID: a.ID, GPUHours: hours(unpriced)}
	switch {
	case !p.isCharged(a) && unpriced > 0:
		u.Reason = "its servers were used, though it is " + a.Status
	case !p.isCharged(a):
		return nil
	case len(a.lines) == 0:
		u.Reason = "its record has no costs"
	case unpriced > 0:
		u.Reason = "its servers were used at a time that no cost line covers"
	case len(lapses) > 0:
		u.Reason = "its cost lines leave a gap from " + lapses[0].From.Format(time.DateOnly) +
			" to " + lapses[0].To.Format(time.DateOnly)
	case !hasServers && isMeteredIn(p.period):
		u.Reason = "it is priced by the GPU-hour, but no server has its resource_id"
	case a.Status != inventory.Retired && isMeteredIn(p.period.within(stretch{p.now, forever})):
		u.Reason = "it is priced by the GPU-hour, and the hours to come are not known"
	case a.Status != inventory.Retired && !slices.ContainsFunc(a.lines, lasts):
		u.Reason = "its cost lines end before the period does, though it is " + a.Status
	default:
		return nil
	}
	return []cost.Unknown{u}
}

// An unpaidServer is one that no record pays for.
type unpaidServer struct{ name, why string }

// unpaidIn takes a nil era for a time at which the server was not registered.
func unpaidIn(server string, e *era) unpaidServer {
	switch {
	case e == nil:
		return unpaidServer{server, "the server is no longer registered"}
	case e.server.ResourceID == "":
		return unpaidServer{server, "the server has no resource_id"}
	}
	return unpaidServer{server, "the server's resource_id, " + e.server.ResourceID + ", has no record"}
}

// unpaidServers are those of the period, used or not.
func (p *pricing) unpaidServers() (unknown []cost.Unknown) {
	unpaid := map[unpaidServer]float64{}
	for server, uses := range p.unpaid {
		if used := timeOf(usesIn(uses, p.period)); used > 0 {
			unpaid[server] = used
		}
	}
	for _, e := range p.eras {
		isInPeriod := e.overlaps(p.period) || e.holds(p.period.from)
		if e.payer == nil && p.counts(e) && isInPeriod {
			unpaid[unpaidIn(e.server.Name, e)] += 0
		}
	}
	for s, used := range unpaid {
		unknown = append(unknown, cost.Unknown{Server: s.name, GPUHours: hours(used), Reason: s.why})
	}
	place := map[string]int{}
	for i, e := range slices.Backward(p.eras) {
		place[e.server.Name] = i - len(p.eras)
	}
	slices.SortStableFunc(unknown, func(a, b cost.Unknown) int {
		return cmp.Or(place[a.Server]-place[b.Server], cmp.Compare(a.Server, b.Server), cmp.Compare(a.Reason, b.Reason))
	})
	return unknown
}

// lateRecords warns whoever has just given a server its resource_id, and looks for the months before.
func (p *pricing) lateRecords() (warnings []reason.Reason) {
	for _, e := range p.eras {
		wasUsedWithout := e.server.ResourceID == "" && e.overlaps(p.period) &&
			p.unpaid[unpaidIn(e.server.Name, e)] != nil
		if payer := p.payerToday(e.server.Name); payer != nil && wasUsedWithout {
			warnings = append(warnings, reason.New(cost.CodeNotBackdated,
				"%s had no resource_id until %s, so %s is not charged for its earlier use",
				e.server.Name, dayOf(e.to), payer.ID).
				WithHint("to date that back, run `"+
					shell.Line("berth", "edit", "--server", e.server.Name)+" --since DATE`"))
		}
	}
	return warnings
}
