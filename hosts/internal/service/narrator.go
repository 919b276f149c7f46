package service

import "fmt"

// Narrator returns a listener for Wait that tells a person how it goes: in one line, unless something happens.
func Narrator(say func(line string)) func(Progress) {
	hasSaidWhy, wasFailing := false, false
	return func(p Progress) {
		for _, e := range p.Released {
			say(fmt.Sprintf("released %s, since %s", e.AllocID, e.Evidence))
		}
		switch {
		case p.Failure != nil && !wasFailing:
			say(fmt.Sprintf("warning: %s; still trying", p.Failure))
		case p.Failure == nil && len(p.Released) == 0 && (!hasSaidWhy || wasFailing):
			hasSaidWhy = true
			say(fmt.Sprintf("waiting, place %d in the queue: %.46s", p.Turn.Place, p.Turn.Brief))
		}
		wasFailing = p.Failure != nil
	}
}
