package view

import (
	"github.com/berth/berth/conformance"
	"github.com/berth/berth/hosts/internal/tokens"
)

// Grants draws tokens, of which it has no secret.
func Grants(s *Screen, grants []tokens.Grant) {
	t := newTable("ID", "USER", "ROLE", "CREATED (UTC)")
	for _, g := range grants {
		t.text(g.ID, g.User, join(" ", g.Role, g.Server), clock(g.Token().Created))
	}
	s.table(t)
}

// Departure draws what has been taken from a user who leaves, and what has not.
func Departure(s *Screen, done tokens.Revoked) {
	s.Say("Tokens revoked: %d. Places in the queue dropped: %d. Reservations dropped: %d.",
		len(done.Grants), len(done.Waiters), len(done.Reservations))
	if len(done.StillHeld) == 0 {
		return
	}
	s.heading(bold, "Still held")
	t := newTable("ALLOCATION", "SERVER", "GPUS", "WORK")
	for _, e := range done.StillHeld {
		t.text(e.AllocID, e.Server, holding(e), e.Pkg+"/"+e.ExpID).remark(linked(e))
	}
	s.table(t)
}

// Conformance draws each difference, then the count.
func Conformance(s *Screen, r conformance.Report) {
	for _, f := range r.Failures {
		s.tell(red, "FAIL %s (step %d, %s)", f.Case, f.Step, f.Op)
		for _, difference := range f.Differences {
			s.Say("     %s", difference)
		}
	}
	s.tell(map[bool]tone{true: green, false: red}[r.OK], "%d passed, %d failed", r.Passed, r.Failed)
}
