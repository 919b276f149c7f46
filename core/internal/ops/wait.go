package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// WaitRequest asks for GPUs, and for a place in the queue until they are free.
// The caller repeats it every second or so.
type WaitRequest struct {
	AllocateRequest
	Ticket string `json:"ticket" jsonschema:"Any text that the caller keeps the same from one try to the next"`
	// Probing is for a caller whose look at the GPUs is slow.
	Probing bool `json:"probing,omitempty" jsonschema:"Keep the place, and grant nothing yet"`
}

// Turn is how a wait stands.
type Turn struct {
	// Entry is the allocation, or null while the caller must wait.
	Entry *ledger.Entry `json:"entry"`
	// Place counts from 1, among those who wait for the same GPUs.
	Place int `json:"place,omitempty"`
	// Brief is why, in a few words.
	Brief string `json:"brief,omitempty"`
	// Holders are the linked allocations in its way. A waiter that can prove one over should reconcile it.
	Holders []string `json:"holders,omitempty"`
	Why
	// ExpectedStart and Basis are as in a Start.
	ExpectedStart *float64 `json:"expected_start"`
	Basis         string   `json:"expected_start_basis,omitempty"`
}

// Wait grants the request when its turn has come. It refuses only what could never fit.
func (s *Site) Wait(req WaitRequest) (Turn, error) {
	var f field.Faults
	f.Required("ticket", req.Ticket)
	if req.ForUser != "" {
		f.Add(reason.InvalidField, "for_user", "no one can wait in another user's name")
	}
	scene, d, err := s.read(req.AllocateRequest)
	f.Include(err)
	if f != nil {
		return Turn{}, f.Err()
	}
	d.need.Waits = true
	queue, ticket := s.openQueue(), s.ticket(req.Ticket)
	if queue.IsWithdrawn(ticket) {
		return Turn{}, reason.New(codes.Withdrawn, "the wait with this ticket was withdrawn").
			WithHint("use a new ticket").Refusal()
	}
	defer s.saveQueue(queue)

	me := d.waiter(ticket)
	entry, repeated, err := s.repeat(d)
	if err != nil {
		return Turn{}, err
	}
	if early := s.tooEarly(d); early != nil {
		return Turn{
			Place: 1, Brief: "its reservation has not begun", Why: why([]reason.Reason{*early}),
			ExpectedStart: &d.claims.Start, Basis: "the reservation begins then",
		}, nil
	}
	if !repeated {
		line, row := queue.With(me)
		ahead := scene.AheadOf(line, row)
		s.boundClaim(scene, d, ahead)
		verdicts := s.evaluate(scene.Behind(d.behind(ahead)), d.servers, d.need)
		best := schedule.Best(verdicts)
		switch {
		case best != nil && !req.Probing:
			entry = s.grant(scene, d, best, line.Now-row.Since)
		case !slices.ContainsFunc(verdicts, func(v *schedule.Verdict) bool { return !v.CanNeverFit() }):
			return Turn{}, refusalOf(verdicts, false)
		case d.claims != nil:
			s.keepClaimable(d.claims) // its reservation is its place
			return stillWaiting(schedule.Line{}, verdicts), nil
		default:
			return stillWaiting(ahead, verdicts), queue.Hold(me, s.lab.Holdings)
		}
	}

	queue.Served(&me)
	switch {
	case d.RequestID == "" || d.RequestID == ticket.ID:
		// No other call knows an id by which to ask for this allocation.
	case !repeated:
		queue.NoteGrant(ticket, entry.AllocID)
	case !queue.HasGrant(ticket, entry.AllocID):
		s.shareGrant(queue, entry.AllocID)
	}
	return Turn{Entry: new(s.asSeenWith(entry, d.Visible)), Why: why(nil)}, nil
}

func stillWaiting(ahead schedule.Line, verdicts []*schedule.Verdict) Turn {
	turn := Turn{Place: ahead.Place(verdicts), Why: why(inBrief(verdicts))}
	couldFit := slices.IndexFunc(verdicts, func(v *schedule.Verdict) bool { return !v.CanNeverFit() })
	turn.Brief = verdicts[couldFit].Brief()
	if schedule.Best(verdicts) != nil {
		turn.Brief = "the probe of this machine is slow"
	}
	start := schedule.Earliest(verdicts)
	turn.ExpectedStart, turn.Basis = start.ExpectedStart, start.Basis
	for _, a := range holdersIn(verdicts) {
		turn.Holders = append(turn.Holders, a.ID)
	}
	return turn
}

func (s *Site) ticket(id string) schedule.Ticket {
	return schedule.Ticket{User: s.caller.User, ID: s.storableKey(id)}
}

func (d demand) waiter(t schedule.Ticket) schedule.Waiter {
	if d.Server == "" && d.Here == nil {
		return waiterFor(t, d.need, nil)
	}
	return waiterFor(t, d.need, d.servers)
}

// inBrief is the reasons of the first few servers, and of each later one that has a new kind of reason.
// A waiter asks every second, and a thousand of them must not each be told about every server.
func inBrief(verdicts []*schedule.Verdict) []reason.Reason {
	const inFull = 8
	first := min(len(verdicts), inFull)
	reasons := refusalOf(verdicts[:first], false)
	given := reason.Codes(reasons)
	for i := first; i < len(verdicts); i++ {
		if !verdicts[i].FailsOnly(given) {
			reasons = append(reasons, refusalOf(verdicts[i:i+1], false)...)
			given = reason.Codes(reasons)
		}
	}
	return reasons
}

// LeaveRequest gives up a place in the queue.
type LeaveRequest struct {
	Ticket string `json:"ticket"`
}

// Left tells whether there was a place to give up.
type Left struct {
	Left bool `json:"left"`
}

// Leave frees a place at once, where its lease would take some seconds to run out.
func (s *Site) Leave(req LeaveRequest) (Left, error) {
	queue := s.openQueue()
	left := queue.Leave(s.ticket(req.Ticket))
	s.saveQueue(queue)
	return Left{left}, nil
}
