package service

import (
	"fmt"
	"time"

	"github.com/berth/berth/core/placement"
)

// Narrator returns a listener for Wait that tells a person how it goes: in one line, unless something happens.
func Narrator(say func(line string)) func(Progress) {
	hasSaidWhy, wasFailing := false, false
	return func(p Progress) {
		for _, e := range p.Released {
			say(fmt.Sprintf("released %s, since %s", e.AllocID, e.Evidence))
		}
		hasNews := !hasSaidWhy || wasFailing
		switch {
		case p.Failure != nil && !wasFailing:
			say(fmt.Sprintf("warning: %s; still trying", p.Failure))
		case p.Failure == nil && len(p.Released) == 0 && hasNews:
			hasSaidWhy = true
			say(fmt.Sprintf("waiting, place %d in the queue: %.40s", p.Turn.Place, p.Turn.Brief) + startOf(p.Turn))
		}
		wasFailing = p.Failure != nil
	}
}

func startOf(turn placement.Turn) string {
	if turn.ExpectedStart == nil {
		return "; start unknown"
	}
	at := time.Unix(int64(*turn.ExpectedStart), 0)
	if time.Until(at) > 20*time.Hour {
		return "; start about " + at.Format("Jan 2 15:04 MST")
	}
	return "; start about " + at.Format("15:04 MST")
}
