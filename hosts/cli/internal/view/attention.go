package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/placement"
)

func attention(s *Screen, st placement.Status) {
	t := newTable("", "")
	item := func(kind cell, subject, evidence, fix string) {
		r := t.add(kind, plain.of(subject))
		r.remark(strings.Split(evidence, "; ")...)
		r.command = fix
	}
	held := func(h placement.Holder, server string) string {
		return fmt.Sprintf("%s (%s) on %s", h.AllocID, join(", ", h.User, h.Pkg), server)
	}
	for _, c := range st.Conflicts {
		item(red.of("conflict"), c.Message, "", c.Fix)
	}
	for _, e := range st.Leaks {
		if e.Fix == "" {
			e.Evidence += "; its holder or an admin can release it"
		}
		holder := placement.Holder{AllocID: e.AllocID, User: e.User, Pkg: e.Pkg}
		item(red.of("leak"), held(holder, e.Server), e.Evidence, e.Fix)
	}
	for _, g := range st.Strays {
		item(yellow.of("stray"), fmt.Sprintf("GPU %s of %s is held by no one", g.GPUID, g.Server), g.Evidence, g.Fix)
	}
	for _, i := range st.Intrusions {
		item(yellow.of("intrusion"), held(i.Holder, i.Server)+" has another user's work", i.Evidence, "")
	}
	for _, l := range st.Idle {
		item(yellow.of("idle"), held(l.Holder, l.Server), l.Evidence, l.Fix)
	}
	for _, l := range st.Overdue {
		item(yellow.of("overdue"), held(l.Holder, l.Server), l.Evidence, l.Fix)
	}
	if t.rows != nil {
		s.heading(bold, "Needs attention")
		s.table(t)
	}
}

// Brief counts what needs attention in one line, and says nothing if nothing does.
func Brief(s *Screen, st placement.Status) {
	var counts []string
	blocked := slices.DeleteFunc(slices.Clone(st.Reservations), func(e placement.Event) bool {
		return e.InTheWay == nil && e.Unusable == nil && e.Strays == nil
	})
	for _, kind := range []struct {
		count     int
		one, many string
	}{
		{len(st.Conflicts), "conflict", "conflicts"},
		{len(st.Leaks), "leak", "leaks"},
		{len(st.Problems) - len(st.Conflicts) - len(st.Leaks), "problem with the store", "problems with the store"},
		{len(st.Strays), "stray", "strays"},
		{len(st.Intrusions), "intrusion", "intrusions"},
		{len(st.Idle), "idle", "idle"},
		{len(st.Overdue), "overdue", "overdue"},
		{len(blocked), "reservation at risk", "reservations at risk"},
	} {
		if kind.count == 1 {
			counts = append(counts, "1 "+kind.one)
		} else if kind.count > 1 {
			counts = append(counts, fmt.Sprint(kind.count, " ", kind.many))
		}
	}
	if counts != nil {
		s.tell(yellow, "berth: %s; see `berth status`", strings.Join(counts, ", "))
	}
}
