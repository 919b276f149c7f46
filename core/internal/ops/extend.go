package ops

import (
	"strings"
	"time"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Extend writes a link to each part of an allocation, which every release merges into it.
func (d *Draft) Extend(req placement.ExtendRequest) (ledger.Entry, error) {
	timeline, err := d.timeline()
	if err != nil {
		return ledger.Entry{}, err
	}
	if parts := findReservation(timeline, req.Alloc); parts != nil && strings.Contains(req.Alloc, "-") {
		return d.extendReservation(timeline, parts, req)
	}
	var f field.Faults
	parts := d.partsOf(&f, req.Alloc)
	end := d.endOf(&f, req, d.Caller.Now)
	if parts != nil {
		d.checkExtension(&f, timeline, parts, end, req.Force)
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	var links []ledger.Entry
	for _, a := range parts {
		if e := d.lab.Named(a.Server); e != nil {
			d.recordMoves(timeline, e, "")
		}
		links = append(links, d.append(ledger.Link{
			Header: ledger.Header{AllocID: a.ID}, Work: ledger.Work{LinkedBy: d.Caller.User}, ExpectedEnd: end,
		}))
	}
	return ledger.Together(groupNamed(req.Alloc, parts), links), nil
}

// endOf is the time that a request asks for. Its length counts from some time.
func (d *Draft) endOf(f *field.Faults, req placement.ExtendRequest, from float64) float64 {
	f.Amount("for", req.For)
	switch {
	case (req.For > 0) == (req.Until != ""):
		f.Add(reason.InvalidField, "for", "give either for, which is more than 0, or until")
	case req.Until != "":
		return d.futureTime(f, "until", req.Until, 0)
	}
	return from + req.For
}

func (d *Draft) checkExtension(
	f *field.Faults, timeline *schedule.Timeline, parts []*ledger.Allocation, end float64, isForced bool,
) {
	first := parts[0]
	if d.isAnothers(first) && !isForced {
		notOwner := f.Add(placement.CodeNotOwner, "force", "%s belongs to %s", first.WholeID(), first.User)
		notOwner.Hint = "to extend it anyway give --force"
	}
	for _, a := range parts {
		if a.LinkBytes() > maxLinkBytes {
			f.Add(reason.TooLarge, "alloc", "%s has too many links", a.ID).Hint = "release it, and book anew"
		}
		if *f == nil && end > a.ExpectedEnd {
			d.checkLonger(f, timeline, a, end)
		}
	}
	if *f != nil || end <= first.ExpectedEnd || first.Preemptible {
		return
	}
	// One that is overdue, or has no end, is compared with its ending at once.
	before := timeline.Extending(parts, max(first.ExpectedEnd, d.Caller.Now+1))
	switch delayed := d.delayedBy(before, timeline.Extending(parts, end)); {
	case delayed == nil:
	case first.ReservationID != "":
		// It never stood in their queue.
		f.Add(placement.CodeDelaysWaiter, "for", "it was reserved only until %s, and more would delay the wait of %s",
			reason.Time(first.ExpectedEnd), phrase.Some(delayed)).Hint = "join the queue for the rest of the work"
	default:
		d.warn(placement.CodeDelaysWaiter, "this delays the wait of %s", phrase.Some(delayed))
	}
}

func (d *Draft) checkLonger(f *field.Faults, timeline *schedule.Timeline, a *ledger.Allocation, end float64) {
	e := d.lab.Named(a.Server)
	checkLength(f, timeline.Rules, e, end-a.T)
	if a.Preemptible {
		return
	}
	if e != nil {
		checkClear(f, timeline.ReservationAfter(e, a), end)
	}
	f.Include(timeline.CheckLimitsAhead(a, end))
}

// checkLength goes by a whole length, to the minute. The server may be nil.
func checkLength(f *field.Faults, rules *schedule.Rules, e *registry.Entry, seconds float64) {
	if rules.IsTooLong(seconds - 60) {
		*f = append(*f, rules.TooLong(seconds))
	}
	if e != nil && e.MaxHours != nil && seconds-60 > *e.MaxHours*3600 {
		f.Add(placement.CodeMaxHours, "for", "it would be held for %s, but the server's {max_hours} is %s",
			phrase.Duration(seconds), phrase.Number(*e.MaxHours))
	}
}

// checkClear refuses an end after the start of the next reservation, if there is one.
func checkClear(f *field.Faults, next *schedule.Reservation, end float64) {
	if next != nil && next.Start < end {
		*f = append(*f, next.Reason().WithHint("extend it no further than that start"))
	}
}

// delayedBy names the waiters who would start later on one timeline than on another.
func (d *Draft) delayedBy(before, after *schedule.Timeline) (delayed []string) {
	waiters := before.Order(d.openQueue().Waiters())
	was, will := before.Starts(waiters), after.Starts(waiters)
	for i, w := range waiters {
		if will[i].Compare(was[i]) > 0 {
			delayed = append(delayed, w.String())
		}
	}
	return delayed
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
