package view

import (
	"fmt"
	"strings"

	"github.com/berth/berth/core/placement"
)

// attention lists what someone should look at, each with the command that mends it, or else the remedy in words.
func attention(s *Screen, items []placement.Attention) {
	t := newTable("", "")
	for _, item := range items {
		words := wordsFor[item.Kind]
		r := t.add(words.tone.of(words.label), plain.of(item.Subject))
		r.remark(strings.Split(item.Evidence, "; ")...)
		r.command = item.Fix
		if item.Fix == "" {
			r.remark(item.Remedy)
		}
	}
	if t.rows != nil {
		s.heading(bold, "Needs attention")
		s.table(t)
	}
}

// wordsFor has how each kind is shown in the list, and counted in a line.
var wordsFor = map[placement.AttentionKind]struct {
	tone             tone
	label, one, many string
}{
	placement.KindStore:    {red, "store", "problem with the store", "problems with the store"},
	placement.KindConflict: {red, "conflict", "conflict", "conflicts"},
	placement.KindLeak:     {red, "leak", "leak", "leaks"},
	placement.KindFaulty:   {red, "faulty", "faulty GPU", "faulty GPUs"},
	placement.KindChanged: {yellow, "changed", "server whose cards have changed",
		"servers whose cards have changed"},
	placement.KindSilent:             {yellow, "silent", "silent probe", "silent probes"},
	placement.KindStalled:            {yellow, "stalled", "stalled queue", "stalled queues"},
	placement.KindUnlinked:           {yellow, "unlinked", "booking with no work", "bookings with no work"},
	placement.KindStray:              {yellow, "stray", "stray", "strays"},
	placement.KindIntrusion:          {yellow, "intrusion", "intrusion", "intrusions"},
	placement.KindOverShare:          {yellow, "over share", "job over its share", "jobs over their shares"},
	placement.KindIdle:               {yellow, "idle", "idle", "idle"},
	placement.KindOverdue:            {yellow, "overdue", "overdue", "overdue"},
	placement.KindReservationBlocked: {yellow, "at risk", "reservation at risk", "reservations at risk"},
}

// Brief counts what needs attention in one line, and says nothing if nothing does.
func Brief(s *Screen, st placement.Status) {
	countOf := map[placement.AttentionKind]int{}
	for _, item := range st.Attention {
		countOf[item.Kind]++
	}
	var counts []string
	for _, kind := range placement.AttentionKinds() {
		if n := countOf[kind]; n == 1 {
			counts = append(counts, "1 "+wordsFor[kind].one)
		} else if n > 1 {
			counts = append(counts, fmt.Sprint(n, " ", wordsFor[kind].many))
		}
	}
	if counts != nil {
		s.tell(yellow, "berth: %s; see `berth status`", strings.Join(counts, ", "))
	}
}
