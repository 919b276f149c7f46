package notice

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/calendar"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
)

// How long ahead something is told of, in seconds.
const (
	nearWithin    = 3600
	blockedWithin = 24 * 3600
	renewalWithin = 30 * 24 * 3600
)

// longestPause is for how many seconds a GPU that has gone quiet, and still holds memory, has the same stray.
const longestPause = 3600

// In finds the causes among a store's allocations, GPUs and reservations.
func In(status ops.Status) *Causes {
	c := &Causes{AsOf: status.Now, Notices: []Notice{}, Unjudged: []string{}}
	c.addAllocations(status)
	for _, stray := range status.Strays {
		c.add(Stray, stray.Owner, fmt.Sprintf("GPU %s of %s is in use, but no one has booked it (%s). Book it, or "+
			"stop the work.", stray.GPUID, stray.Server, stray.Evidence), stray.Server, stray.GPUID)
	}
	for _, server := range status.Servers {
		c.addFaults(server)
	}
	for _, reservation := range status.Reservations {
		c.addReservation(reservation)
	}
	return c
}

func (c *Causes) addAllocations(status ops.Status) {
	isLeak, open := map[string]bool{}, map[string]ledger.Entry{}
	for _, e := range status.Leaks {
		isLeak[e.AllocID] = true
		c.add(Leak, e.User, fmt.Sprintf("%s, but its work is over: %s. Release it.", holding(e), e.Evidence), e.AllocID)
	}
	isSeen := map[string]bool{}
	for _, s := range status.Servers {
		isSeen[s.Name] = isFresh(s)
	}
	for _, e := range status.Open {
		open[e.AllocID] = e
		// The evidence of a leak may lie on another machine, and only a release ends one.
		if e.RunID != "" || e.JobID != "" || e.PID != 0 {
			c.cannotJudge(Leak, e.AllocID)
		}
		if !isSeen[e.Server] {
			c.cannotJudge(Idle, e.AllocID)
		}
	}
	for _, l := range status.Idle {
		if e := open[l.AllocID]; !isLeak[e.AllocID] {
			c.add(Idle, e.User, fmt.Sprintf("%s, and it looks idle: %s. Release it if it is not needed.",
				holding(e), l.Evidence), e.AllocID)
		}
	}
	for _, l := range status.Overdue {
		if e := open[l.AllocID]; !isLeak[e.AllocID] {
			c.add(Overdue, e.User, fmt.Sprintf("%s, and it is overdue: %s. Extend or release it.",
				holding(e), l.Evidence), e.AllocID, phrase.Number(e.ExpectedEnd))
		}
	}
}

func holding(e ledger.Entry) string {
	return fmt.Sprintf("Allocation %s of %s holds %s of %s for %s/%s",
		e.AllocID, cmp.Or(e.User, "an unknown user"), phrase.GPUs(e.GPUCount), e.Server, e.Pkg, e.ExpID)
}

func isFresh(s ops.ServerStatus) bool { return s.SnapshotFresh != nil && *s.SnapshotFresh }

func (c *Causes) addFaults(server ops.ServerStatus) {
	if server.SnapshotFresh != nil && !isFresh(server) {
		c.cannotJudge(Stray, server.Name)
	}
	for _, g := range server.GPUs {
		if g.BusyAt > 0 && c.AsOf-g.BusyAt < longestPause {
			c.cannotJudge(Stray, server.Name, g.ID)
		}
		switch {
		case g.Fault == "":
		case g.OutOfService != nil:
			c.cannotJudge(Faulty, server.Name, g.ID) // someone has seen to it
		default:
			holder := ""
			if len(g.Holders) > 0 {
				holder = g.Holders[0].User
			}
			c.add(Faulty, holder, fmt.Sprintf("GPU %s of %s is faulty: %s.", g.ID, server.Name, g.Fault),
				server.Name, g.ID)
		}
	}
}

func (c *Causes) addReservation(e calendar.Event) {
	wait := e.StartsAt - c.AsOf
	when := "begins in " + phrase.Duration(wait)
	if wait <= 0 {
		when = "has begun"
	}
	what := fmt.Sprintf("Reservation %s of %s, for %s of %s, %s",
		e.ReservationID, e.User, phrase.GPUs(e.GPUCount), e.Server, when)
	if wait <= nearWithin {
		c.add(ReservationNear, e.User, what+".", e.ReservationID)
	}
	var obstacles []string
	for _, holder := range e.InTheWay {
		obstacles = append(obstacles,
			fmt.Sprintf("%s of %s is not expected to end in time", holder.AllocID, holder.User))
	}
	for _, id := range e.Unusable {
		obstacles = append(obstacles, "GPU "+id+" is out of service")
	}
	for _, id := range e.Strays {
		obstacles = append(obstacles, "GPU "+id+" has a stray on it")
	}
	if wait <= blockedWithin && obstacles != nil {
		c.add(ReservationBlocked, e.User, what+", but "+phrase.Some(obstacles)+".", e.ReservationID)
	}
}

// AddBudgets takes nil if they cannot be worked out.
func (c *Causes) AddBudgets(budgets []billing.Budget) {
	if budgets == nil {
		c.cannotJudge(BudgetLow)
		c.cannotJudge(BudgetSpent)
	}
	for _, b := range budgets {
		if b.Warning != nil {
			c.add(string(b.Warning.Code), "", "The consumer "+b.Warning.Message+".", b.Consumer,
				b.Period, b.Unit, b.Limit)
		}
	}
}

// AddRenewals takes nil if the inventory is missing, or cannot be trusted.
func (c *Causes) AddRenewals(resources []inventory.Resource) {
	if resources == nil {
		c.cannotJudge(Renewal)
	}
	today, last := use.Day(c.AsOf), use.Day(c.AsOf+renewalWithin)
	for _, r := range resources {
		if r.RenewsBetween(today, last) {
			c.add(Renewal, r.Owner, fmt.Sprintf("The contract for %s (%s) renews on %s. Its owner is %s.",
				r.Name, r.ID, r.RenewsOn, cmp.Or(r.Owner, "not recorded")), r.ID, r.RenewsOn)
		}
	}
}
