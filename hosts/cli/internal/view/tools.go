package view

import (
	"github.com/berth/berth/conformance"
	"github.com/berth/berth/hosts/internal/tokens"
)

// Grants draws tokens, of which it has no secret.
func Grants(s *Screen, grants []tokens.Grant) {
	t := newTable("ID", "USER", "ROLE", "CREATED")
	for _, g := range grants {
		t.text(g.ID, g.User, g.Role, g.Created)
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
