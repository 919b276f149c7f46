package notice

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// How long ahead something is told of, in seconds.
const (
	nearWithin    = 3600
	renewalWithin = 30 * 24 * 3600
)

// longestPause is for how many seconds a GPU that has gone quiet, and still holds memory, has the same stray.
const longestPause = 3600

// In finds the causes in a store's status.
func In(status placement.Status) *placement.Causes {
	c := &placement.Causes{AsOf: status.Now, Notices: []placement.Notice{}, Unjudged: []string{}}
	open, reserved := map[string]ledger.Entry{}, map[string]placement.Event{}
	for _, e := range status.Open {
		open[e.AllocID] = e
	}
	for _, e := range status.Reservations {
		reserved[e.ReservationID] = e
		if e.StartsAt-c.AsOf <= nearWithin {
			until := fmt.Sprintf(". It can be drawn on for another %s.", phrase.Duration(e.ClaimBy-c.AsOf))
			if e.ClaimBy < e.ExpectedEnd {
				until = fmt.Sprintf(". It lapses in %s unless it is drawn on.", phrase.Duration(e.ClaimBy-c.AsOf))
			}
			add(c, reservationNear, e.User, beginning(e, c.AsOf)+until, e.ReservationID)
		}
	}
	for _, item := range status.Attention {
		var e ledger.Entry
		if len(item.AllocIDs) > 0 {
			e = open[item.AllocIDs[0]]
		}
		tell(c, item, e, reserved[item.ReservationID])
	}
	addUnjudged(c, status)
	return c
}

// tell puts something that needs attention in a sentence, if it is of a kind that is told.
// The allocation and the reservation are those that it is about, if any.
func tell(c *placement.Causes, item placement.Attention, e ledger.Entry, reservation placement.Event) {
	say := func(sentence string, names ...string) {
		add(c, string(item.Kind), item.Owner, sentence+". "+capitalised(item.Remedy)+".", names...)
	}
	switch item.Kind {
	case placement.KindLeak:
		say(holding(e)+", but its work is over: "+item.Evidence, e.AllocID)
	case placement.KindIdle:
		say(holding(e)+", and it looks idle: "+item.Evidence, e.AllocID)
	case placement.KindOverShare:
		say(holding(e)+", and is over its share: "+item.Evidence, e.AllocID)
	case placement.KindOverdue:
		say(holding(e)+", and it is overdue: "+item.Evidence, e.AllocID, phrase.Number(e.ExpectedEnd))
	case placement.KindStray:
		say(fmt.Sprintf("GPU %s of %s is in use, but no one has booked it (%s)",
			phrase.Some(item.GPUIDs), item.Server, item.Evidence), item.Server, item.GPUIDs[0])
	case placement.KindFaulty:
		say(item.Subject+" is faulty: "+item.Evidence, item.Server, item.GPUIDs[0])
	case placement.KindIntrusion:
		say(holding(e)+", and another user's work is on it: "+item.Evidence, e.AllocID, item.GPUIDs[0])
	case placement.KindChanged:
		say(capitalised(item.Subject)+": "+item.Evidence, item.Server, ledger.Digest("", item.Evidence))
	case placement.KindSilent, placement.KindStalled:
		say(capitalised(item.Subject)+": "+item.Evidence, item.Server)
	case placement.KindReservationBlocked:
		say(beginning(reservation, c.AsOf)+", but "+item.Evidence, item.ReservationID)
	}
}

func capitalised(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

func beginning(e placement.Event, now float64) string {
	when := "has begun"
	if e.StartsAt > now {
		when = "begins in " + phrase.Duration(e.StartsAt-now)
	}
	return fmt.Sprintf("Reservation %s of %s, for %s of %s, %s",
		e.ReservationID, e.User, phrase.GPUs(e.GPUCount), e.Server, when)
}

// addUnjudged lists the causes that may last though they cannot be seen now, so that they are not told again.
func addUnjudged(c *placement.Causes, status placement.Status) {
	isSeen := map[string]bool{}
	for _, s := range status.Servers {
		isSeen[s.Name] = isFresh(s)
		if s.SnapshotFresh != nil && !isFresh(s) {
			cannotJudge(c, string(placement.KindStray), s.Name)
			cannotJudge(c, string(placement.KindStalled), s.Name)
		}
		for _, g := range s.GPUs {
			if g.BusyAt > 0 && c.AsOf-g.BusyAt < longestPause {
				cannotJudge(c, string(placement.KindStray), s.Name, g.ID)
			}
			if g.Fault != "" && g.OutOfService != nil {
				cannotJudge(c, string(placement.KindFaulty), s.Name, g.ID) // someone has seen to it
			}
		}
	}
	for _, e := range status.Open {
		// The evidence of a leak may lie on another machine, and only a release ends one.
		if e.RunID != "" || e.JobID != "" || e.PID != 0 {
			cannotJudge(c, string(placement.KindLeak), e.AllocID)
		}
		if !isSeen[e.Server] {
			cannotJudge(c, string(placement.KindIdle), e.AllocID)
			cannotJudge(c, string(placement.KindIntrusion), e.AllocID)
		}
		if !isSeen[e.Server] && e.ShareGB > 0 {
			cannotJudge(c, string(placement.KindOverShare), e.AllocID)
		}
	}
}

func holding(e ledger.Entry) string {
	return fmt.Sprintf("Allocation %s of %s holds %s of %s for %s/%s",
		e.AllocID, cmp.Or(e.User, "an unknown user"), phrase.GPUs(e.GPUCount), e.Server, e.Pkg, e.ExpID)
}

func isFresh(s placement.ServerStatus) bool { return s.SnapshotFresh != nil && *s.SnapshotFresh }

// AddBudgets takes nil if they cannot be worked out.
func AddBudgets(c *placement.Causes, budgets []cost.Budget) {
	if budgets == nil {
		cannotJudge(c, budgetLow)
		cannotJudge(c, budgetSpent)
		cannotJudge(c, budgetExpiring)
	}
	for _, b := range budgets {
		if b.Warning != nil {
			sentence := capitalised(b.Warning.Message)
			if b.Name == "" && b.Server == "" {
				sentence = "The consumer " + b.Warning.Message
			}
			add(c, string(b.Warning.Code), "", sentence+".", b.Title(), b.Period, b.Unit, b.Limit)
		}
		addExpiry(c, b)
	}
}

// addExpiry tells twice of a budget that is about to end with something left: 60 days before, and 14.
func addExpiry(c *placement.Causes, b cost.Budget) {
	if b.DaysLeft == nil || *b.DaysLeft == 0 {
		return
	}
	for _, days := range [...]int{14, 60} {
		if daysBefore := *b.DaysLeft - 1; daysBefore > days {
			continue
		}
		names := []string{b.Title(), b.Period, b.Unit, strconv.Itoa(days)}
		if strings.Trim(b.Unspent, "0.") == "" {
			cannotJudge(c, budgetExpiring, names...) // the pace may fall again
			return
		}
		add(c, budgetExpiring, "",
			fmt.Sprintf("The budget %s ends on %s, and has %s %s left. At its pace, %s expire unspent.",
				b.Title(), b.Until, b.Left, b.Unit, b.Unspent), names...)
		return
	}
}

// AddRenewals takes nil if the inventory is missing, or cannot be trusted.
func AddRenewals(c *placement.Causes, resources []inventory.Resource) {
	if resources == nil {
		cannotJudge(c, renewal)
	}
	today, last := use.Day(c.AsOf), use.Day(c.AsOf+renewalWithin)
	for _, r := range resources {
		if r.RenewsBetween(today, last) {
			add(c, renewal, r.Owner, fmt.Sprintf("The contract for %s (%s) renews on %s. Its owner is %s.",
				r.Name, r.ID, r.RenewsOn, cmp.Or(r.Owner, "not recorded")), r.ID, r.RenewsOn)
		}
	}
}
