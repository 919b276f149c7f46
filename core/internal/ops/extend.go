package ops

import (
	"time"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Extend writes a link, which every release merges into the allocation.
func (d *Draft) Extend(req placement.ExtendRequest) (ledger.Entry, error) {
	timeline, err := d.timeline()
	if err != nil {
		return ledger.Entry{}, err
	}
	var f field.Faults
	a := d.allocation(&f, req.Alloc)
	f.Amount("for", req.For)
	end := d.Caller.Now + req.For
	switch {
	case (req.For > 0) == (req.Until != ""):
		f.Add(reason.InvalidField, "for", "give either for, which is more than 0, or until")
	case req.Until != "":
		end = d.futureTime(&f, "until", req.Until, 0)
	}
	if a != nil && d.isAnothers(a) && !req.Force {
		notOwner := f.Add(placement.CodeNotOwner, "force", "%s belongs to %s", a.ID, a.User)
		notOwner.Hint = "to extend it anyway give --force"
	}
	if a != nil && a.LinkBytes() > maxLinkBytes {
		f.Add(reason.TooLarge, "alloc", "%s has too many links", a.ID).Hint = "release it, and book anew"
	}
	if f == nil && end > a.ExpectedEnd {
		d.checkLonger(&f, timeline, a, end)
	}
	if f == nil && end > a.ExpectedEnd {
		d.checkDelays(&f, timeline, a, end)
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	if e := d.lab.Named(a.Server); e != nil {
		d.recordMoves(timeline, e, "")
	}
	link := ledger.Link{
		Header: ledger.Header{AllocID: a.ID}, Work: ledger.Work{LinkedBy: d.Caller.User}, ExpectedEnd: end,
	}
	return d.append(link), nil
}

// checkLonger goes by the allocation's whole length, to the minute.
func (d *Draft) checkLonger(f *field.Faults, timeline *schedule.Timeline, a *ledger.Allocation, end float64) {
	length := end - a.T - 60
	if timeline.Rules.IsTooLong(length) {
		*f = append(*f, timeline.Rules.TooLong(end-a.T))
	}
	if e := d.lab.Named(a.Server); e != nil {
		if e.MaxHours != nil && length > *e.MaxHours*3600 {
			f.Add(placement.CodeMaxHours, "for", "it would be held for %s, but the server's {max_hours} is %s",
				phrase.Duration(end-a.T), phrase.Number(*e.MaxHours))
		}
		if next := timeline.ReservationAfter(e, a); next != nil && next.Start < end {
			*f = append(*f, next.Reason().WithHint("extend it no further than that start"))
		}
	}
	f.Include(timeline.CheckLimitsAhead(a, end))
}

// checkDelays warns of the waiters whom a later end would delay. It refuses that for the claim of a reservation,
// which never stood in their queue.
func (d *Draft) checkDelays(f *field.Faults, timeline *schedule.Timeline, a *ledger.Allocation, end float64) {
	// One that is overdue, or has no end, is compared with its ending at once.
	before := timeline.Extending(a, max(a.ExpectedEnd, d.Caller.Now+1))
	waiters := timeline.Order(d.openQueue().Waiters())
	was, will := before.Starts(waiters), timeline.Extending(a, end).Starts(waiters)
	var delayed []string
	for i, w := range waiters {
		if will[i].Compare(was[i]) > 0 {
			delayed = append(delayed, w.String())
		}
	}
	switch {
	case delayed == nil:
	case a.Opening().ReservationID != "":
		f.Add(placement.CodeDelaysWaiter, "for", "it was reserved only until %s, and more would delay the wait of %s",
			reason.Time(a.ExpectedEnd), phrase.Some(delayed)).Hint = "join the queue for the rest of the work"
	default:
		d.warn(placement.CodeDelaysWaiter, "this delays the wait of %s", phrase.Some(delayed))
	}
}

// farthest is how many seconds ahead a time may lie.
const farthest = 366 * 24 * 3600

// futureTime reads RFC 3339. It takes a time that is no more than some seconds past for now.
func (d *Draft) futureTime(f *field.Faults, name, text string, grace float64) float64 {
	t, err := time.Parse(time.RFC3339, text)
	seconds := ledger.Seconds(t)
	switch {
	case err != nil:
		f.Add(reason.InvalidField, name, "%s must be a time with its zone, such as 2026-09-01T08:00:00+02:00", name)
	case seconds <= d.Caller.Now-grace:
		f.Add(reason.InvalidField, name, "%s is %s, which was %s ago",
			name, text, phrase.Duration(d.Caller.Now-seconds))
	case seconds > d.Caller.Now+farthest:
		f.Add(reason.InvalidField, name, "%s is %s, which is more than a year ahead", name, text)
	}
	return max(seconds, d.Caller.Now)
}
