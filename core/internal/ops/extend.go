package ops

import (
	"time"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// ExtendRequest moves an allocation's expected end, either way.
type ExtendRequest struct {
	Alloc string  `json:"alloc"`
	For   float64 `json:"for,omitempty" jsonschema:"Seconds from now"`
	Until string  `json:"until,omitempty" jsonschema:"Or else a time in RFC 3339, with its zone"`
	Force bool    `json:"force,omitempty" jsonschema:"Extend another user's allocation"`
}

// Extend writes a link, which every release merges into the allocation.
func (s *Site) Extend(req ExtendRequest) (ledger.Entry, error) {
	scene, err := s.scene()
	if err != nil {
		return ledger.Entry{}, err
	}
	var f field.Faults
	a := s.allocation(&f, req.Alloc)
	f.Amount("for", req.For)
	end := s.caller.Now + req.For
	switch {
	case (req.For > 0) == (req.Until != ""):
		f.Add(reason.InvalidField, "for", "give either for, which is more than 0, or until")
	case req.Until != "":
		end = s.futureTime(&f, "until", req.Until, 0)
	}
	if a != nil && s.isAnothers(a) && !req.Force {
		f.Add(codes.NotOwner, "force", "%s belongs to %s", a.ID, a.User).Hint = "to extend it anyway give --force"
	}
	if a != nil && a.LinkBytes() > maxLinkBytes {
		f.Add(reason.TooLarge, "alloc", "%s has too many links", a.ID).Hint = "release it, and book anew"
	}
	if f == nil && end > a.ExpectedEnd {
		s.checkLonger(&f, scene, a, end)
	}
	if f == nil && end > a.ExpectedEnd {
		s.checkDelays(&f, scene, a, end)
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	if e := s.lab.Named(a.Server); e != nil {
		s.recordMoves(scene, e, "")
	}
	return s.append(ledger.Fields{Op: "link", AllocID: a.ID, LinkedBy: s.caller.User, ExpectedEnd: end}), nil
}

// checkLonger goes by the allocation's whole length, to the minute.
func (s *Site) checkLonger(f *field.Faults, scene *schedule.Scene, a *ledger.Allocation, end float64) {
	length := end - a.T - 60
	if scene.Rules.IsTooLong(length) {
		*f = append(*f, scene.Rules.TooLong(end-a.T))
	}
	if e := s.lab.Named(a.Server); e != nil {
		if e.MaxHours != nil && length > *e.MaxHours*3600 {
			f.Add(codes.MaxHours, "for", "it would be held for %s, but the server's max_hours is %s",
				phrase.Duration(end-a.T), phrase.Number(*e.MaxHours))
		}
		if next := scene.ReservationAfter(e, a); next != nil && next.Start < end {
			*f = append(*f, next.Reason().WithHint("extend it no further than that start"))
		}
	}
	f.Include(scene.CheckLimitsAhead(a, end))
}

// checkDelays warns of the waiters whom a later end would delay. It refuses that for the claim of a reservation,
// which never stood in their queue.
func (s *Site) checkDelays(f *field.Faults, scene *schedule.Scene, a *ledger.Allocation, end float64) {
	// One that is overdue, or has no end, is compared with its ending at once.
	before := scene.Extending(a, max(a.ExpectedEnd, s.caller.Now+1))
	line := scene.Order(s.openQueue().Line())
	was, will := before.Starts(line), scene.Extending(a, end).Starts(line)
	var delayed []string
	for i, w := range line.Waiters() {
		if will[i].Compare(was[i]) > 0 {
			delayed = append(delayed, w.String())
		}
	}
	switch {
	case delayed == nil:
	case a.Opening().ReservationID != "":
		f.Add(codes.DelaysWaiter, "for", "it was reserved only until %s, and more would delay the wait of %s",
			phrase.Time(a.ExpectedEnd), phrase.Some(delayed)).Hint = "join the queue for the rest of the work"
	default:
		s.warn(codes.DelaysWaiter, "this delays the wait of %s", phrase.Some(delayed))
	}
}

// farthest is how many seconds ahead a time may lie.
const farthest = 366 * 24 * 3600

// futureTime reads RFC 3339. It takes a time that is no more than some seconds past for now.
func (s *Site) futureTime(f *field.Faults, name, text string, grace float64) float64 {
	t, err := time.Parse(time.RFC3339, text)
	seconds := ledger.Seconds(t)
	switch {
	case err != nil:
		f.Add(reason.InvalidField, name, "%s must be a time with its zone, such as 2026-09-01T08:00:00+02:00", name)
	case seconds <= s.caller.Now-grace:
		f.Add(reason.InvalidField, name, "%s is %s, which was %s ago",
			name, text, phrase.Duration(s.caller.Now-seconds))
	case seconds > s.caller.Now+farthest:
		f.Add(reason.InvalidField, name, "%s is %s, which is more than a year ahead", name, text)
	}
	return max(seconds, s.caller.Now)
}
