package ops

import (
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// extendReservation writes each part again, with another end.
func (d *Draft) extendReservation(
	timeline *schedule.Timeline, parts []*ledger.Reservation, req placement.ExtendRequest,
) (ledger.Entry, error) {
	var f field.Faults
	first := parts[0]
	d.checkOwner(&f, first, req.Force, "to extend it anyway give --force")
	end := d.endOf(&f, req, max(first.Start, d.Caller.Now))
	switch {
	case f != nil:
	case end <= first.Start || end > first.Start+farthest:
		f.Add(reason.InvalidField, "until", "%s begins at %s, and must end within a year after that",
			first.WholeID(), reason.Time(first.Start))
	case end > first.End:
		d.checkLaterEnd(&f, timeline, parts, end)
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	var entries []ledger.Entry
	for _, r := range parts {
		if e := d.lab.Named(r.Server); e != nil {
			d.recordMoves(timeline, e, "")
		}
		entries = append(entries, d.revise(timeline, r, func(e *ledger.Reserve) {
			e.ExpectedEnd, e.ClaimBy = end, min(end, max(e.ClaimBy, r.Start+ledger.ClaimWithin))
		}))
	}
	return ledger.Together(groupOf(parts), entries), nil
}

// checkLaterEnd treats the time that is added as it would a new reservation.
func (d *Draft) checkLaterEnd(f *field.Faults, timeline *schedule.Timeline, parts []*ledger.Reservation, end float64) {
	first := parts[0]
	for _, r := range parts {
		checkLength(f, timeline.Rules, d.lab.Named(r.Server), end-r.Start)
		if placed := timeline.Placed(r); placed != nil {
			checkClear(f, timeline.NextAfter(placed), end)
		}
		if *f != nil {
			return
		}
	}
	f.Include(timeline.CheckLimitsUntil(parts, end))
	switch delayed := d.delayedBy(timeline, timeline.Prolonging(first.WholeID(), end)); {
	case delayed == nil:
	case first.Start < d.Caller.Now+schedule.ShortNotice:
		f.Add(placement.CodeDelaysWaiter, "for", "it was reserved until %s, and more would delay the wait of %s",
			reason.Time(first.End), phrase.Some(delayed)).Hint = "reserve more with --at next"
	default:
		d.warn(placement.CodeDelaysWaiter, "this delays the wait of %s", phrase.Some(delayed))
	}
}
