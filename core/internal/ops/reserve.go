package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// ReserveRequest sets GPUs aside for a time to come. It requires pkg, exp and for.
type ReserveRequest struct {
	schedule.Requirement
	At        string   `json:"at" jsonschema:"RFC 3339, or next for the earliest free time"`
	Server    string   `json:"server,omitempty" jsonschema:"Without it, the one that is free soonest"`
	GPUIDs    []string `json:"gpu_ids,omitempty" jsonschema:"Exactly these GPUs of the server"`
	Reason    string   `json:"reason,omitempty"`
	RequestID string   `json:"request_id,omitempty" jsonschema:"A repeat with the same id returns the same reservation"`
}

const (
	next = "next"
	// mostReservationsEach keeps one user from using up the store's.
	mostReservationsEach = 100
	// startGrace lets the present minute be named.
	startGrace = 90
)

// Reserve makes a reservation that overlaps no other.
func (s *Site) Reserve(req ReserveRequest) (ledger.Entry, error) {
	scene, err := s.scene()
	if err != nil {
		return ledger.Entry{}, err
	}
	var f field.Faults
	d := s.readDemand(&f, AllocateRequest{
		Requirement: req.Requirement, Server: req.Server, GPUIDs: req.GPUIDs,
		Reason: req.Reason, RequestID: req.RequestID,
	})
	if req.For <= 0 || req.For > farthest {
		f.Add(reason.InvalidField, "for", "for must say how long the reservation is, up to a year")
	}
	if req.GPUCount != nil && *req.GPUCount == 0 {
		f.Add(reason.InvalidField, "gpu_count", "gpu_count must be 1 or more")
	}
	hash := d.hash + " " + phrase.Number(req.For) + " " + req.At
	if earlier, repeated, err := s.repeatedReservation(scene, d.RequestID, hash); f == nil && repeated {
		return earlier, err
	}
	start := 0.0
	if req.At != next {
		start = s.futureTime(&f, "at", req.At, startGrace)
	}
	s.checkRoomToReserve(&f, scene)
	if f != nil {
		return ledger.Entry{}, f.Err()
	}

	server, booking, err := bestBooking(scene.Behind(s.aheadOfNewcomer(scene, d.need)), d, start)
	if err == nil {
		err = scene.CheckLimits(s.caller.User, d.Pkg, d.need.Count, booking.Start, booking.Start+req.For)
	}
	if err != nil {
		return ledger.Entry{}, err
	}
	s.Warnings = append(s.Warnings, booking.Warnings...)
	s.recordMoves(scene, server, "")
	id := s.newID("r-", func(id string) bool { return findReservation(scene, id) != nil })
	// It has an alloc_id too, since readers of the ledger take every entry to have one.
	e := ledger.Fields{
		Op: "reserve", AllocID: id, ReservationID: id, User: s.caller.User, Pkg: d.Pkg, ExpID: d.Exp, Reason: d.Reason,
		Server: server.Name, GPUCount: d.need.Count, GPUIDs: booking.GPUIDs, GPUType: booking.GPUType,
		At: req.At, StartsAt: booking.Start, ExpectedEnd: booking.Start + req.For, RequestID: d.RequestID,
	}
	if req.At == next {
		e.At = phrase.Time(booking.Start)
	}
	if d.RequestID != "" {
		e.RequestHash = hash
	}
	return s.append(e), nil
}

// recordMoves writes where a server's reservations now lie, but for one that is being claimed.
// A decision that gives out GPUs rests on those places, and no later reader may work out others.
func (s *Site) recordMoves(scene *schedule.Scene, e *registry.Entry, claimed string) {
	for _, p := range scene.Placed(e) {
		if p.HasMoved() && p.ID != claimed {
			s.revise(p.Reservation, p.IDs, p.ClaimBy)
		}
	}
}

// revise writes a reservation again, which replaces it.
func (s *Site) revise(r *ledger.Reservation, gpuIDs []string, claimBy float64) {
	e := ledger.ParseEntry(r.Entry).Fields
	e.Server, e.GPUIDs, e.ClaimBy, e.Revision = r.Server, gpuIDs, claimBy, r.Revision+1
	s.append(e)
}

func (s *Site) repeatedReservation(scene *schedule.Scene, requestID, hash string) (e ledger.Entry, is bool, err error) {
	for _, r := range scene.Reservations {
		if requestID != "" && r.RequestID == requestID && r.User == s.caller.User {
			e = ledger.ParseEntry(r.Entry)
			if e.RequestHash != hash {
				err = requestReused("request_id %q was used for %s with another request", requestID, r.ID)
			}
			return e, true, err
		}
	}
	return e, false, nil
}

func (s *Site) checkRoomToReserve(f *field.Faults, scene *schedule.Scene) {
	own := 0
	for _, r := range scene.Reservations {
		if r.User == s.caller.User {
			own++
		}
	}
	if own >= mostReservationsEach || len(scene.Reservations) >= ledger.MaxReservations {
		f.Add(reason.TooLarge, "at", "a user can have %d reservations, and a store %d",
			mostReservationsEach, ledger.MaxReservations).Hint = "give one up with `berth unreserve`"
	}
}

// bestBooking is the soonest, and then the one with the fewest warnings. A start of 0 asks for the earliest.
func bestBooking(board *schedule.Board, d demand, start float64) (*registry.Entry, schedule.Booking, error) {
	var server *registry.Entry
	var best schedule.Booking
	var against reason.Refusal
	for _, e := range d.servers {
		var b schedule.Booking
		var err error
		switch {
		case e.Kind == registry.Slurm:
			err = reason.New(reason.InvalidField, "Slurm decides there who runs when").At("/server").
				WithHint("ask its admins for a reservation of Slurm's own").Refusal()
		case start == 0:
			b, err = board.BookNext(e, d.need)
		default:
			b, err = board.BookAt(e, d.need, start)
		}
		for _, r := range reason.Of(err) {
			r.Message = "cannot reserve on " + e.Name + ": " + r.Message
			against = append(against, r)
		}
		isBetter := cmp.Or(cmp.Compare(b.Start, best.Start), len(b.Warnings)-len(best.Warnings)) < 0
		if err == nil && (server == nil || isBetter) {
			server, best = e, b
		}
	}
	if server == nil {
		return nil, best, against
	}
	return server, best, nil
}

// findReservation takes an id, or the start of only one, with or without its r-. It is nil if there is none.
func findReservation(scene *schedule.Scene, id string) *ledger.Reservation {
	found := slices.DeleteFunc(slices.Clone(scene.Reservations), func(r *ledger.Reservation) bool {
		return !strings.HasPrefix(r.ID, id) && !strings.HasPrefix(r.ID, "r-"+id)
	})
	if len(found) != 1 || id == "" {
		return nil
	}
	return found[0]
}

func noReservation(f *field.Faults, id string) {
	f.Add(codes.NoReservation, "reservation", "there is no reservation %.200q: it may have been claimed or given up, "+
		"or have lapsed, %s after its start", id, phrase.Duration(ledger.ClaimWithin)).
		Hint = "`berth calendar` lists those that there are"
}

// UnreserveRequest gives a reservation up.
type UnreserveRequest struct {
	Reservation string `json:"reservation_id"`
	Force       bool   `json:"force,omitempty" jsonschema:"Give up another user's; needs a reason"`
	Reason      string `json:"reason,omitempty"`
}

// Unreserve frees its GPUs for others at once.
func (s *Site) Unreserve(req UnreserveRequest) (ledger.Entry, error) {
	scene, _ := s.scene() // it needs no policy
	var f field.Faults
	f.Text("reason", req.Reason)
	r := findReservation(scene, req.Reservation)
	forced := r != nil && r.User != s.caller.User
	switch {
	case r == nil:
		noReservation(&f, req.Reservation)
	case forced && s.caller.Restricted:
		f.Add(reason.Forbidden, "reservation_id", "%s is not yours; only an admin may touch it", r.ID)
	case forced && (!req.Force || strings.TrimSpace(req.Reason) == ""):
		f.Add(codes.NotOwner, "force", "%s belongs to %s", r.ID, r.User).
			Hint = "to give it up anyway give --force and a --reason, which is recorded"
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	return s.append(ledger.Fields{
		Op: "unreserve", AllocID: r.ID, ReservationID: r.ID, User: s.caller.User,
		Forced: forced, Reason: s.storableProse("reason", req.Reason),
	}), nil
}
