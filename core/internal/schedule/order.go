package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/placement"
)

// A class is served before all of the next, whatever the order within each.
type class int

const (
	hasPrecedence class = iota
	ordinary
	preemptible
	// One that is over a limit holds up no one.
	overItsLimit
)

func (t *Timeline) classOf(w *Waiter) class {
	switch {
	case w.Preemptible:
		return preemptible
	case t.isOverLimit(w):
		return overItsLimit
	case len(t.Rules.first) > 0 && t.Now < t.Rules.first[ownerOf(false, w.User)]:
		return hasPrecedence
	}
	return ordinary
}

// Order takes waiters in order of arrival, and gives them in the order of service.
func (t *Timeline) Order(waiters []*Waiter) []*Waiter {
	var classes [overItsLimit + 1][]*Waiter
	for _, w := range waiters {
		c := t.classOf(w)
		classes[c] = append(classes[c], w)
	}
	for c, among := range classes[:overItsLimit] {
		switch {
		case len(among) < 2:
		case t.Rules.Order == placement.Shortest:
			sortBy(among, byLength)
		case t.Rules.Order == placement.Fair:
			sortBy(among, t.byShare(waiters))
		case class(c) == preemptible:
			sortBy(among, func(w *Waiter) priority { return priority{w.arrival()} })
		}
	}
	return slices.Concat(classes[:]...)
}

// AheadOf is those of some waiters, in order of arrival, who are served before one of them.
func (t *Timeline) AheadOf(waiters []*Waiter, me *Waiter) []*Waiter {
	ordered := t.Order(waiters)
	ahead := ordered[:slices.Index(ordered, me)]
	if len(t.Rules.limits) > 0 {
		ahead = slices.DeleteFunc(slices.Clone(ahead), t.isOverLimit)
	}
	return ahead
}

// A priority sorts by its numbers in turn, lowest first.
type priority [3]float64

// sortBy asks for the priorities in order of arrival, which also breaks ties.
func sortBy(waiters []*Waiter, priorityOf func(*Waiter) priority) {
	type ranked struct {
		waiter   *Waiter
		priority priority
		arrival  int
	}
	all := make([]ranked, len(waiters))
	for i, w := range waiters {
		all[i] = ranked{w, priorityOf(w), i}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		return cmp.Or(slices.Compare(a.priority[:], b.priority[:]), a.arrival-b.arrival)
	})
	for i, r := range all {
		waiters[i] = r.waiter
	}
}

// Under the order "shortest", a waiter counts as having come later than it did, by a multiple of its length.
// That delay has a bound, in seconds, so that in time it is ahead of every newcomer. A larger bound
// shortens the mean wait, and lengthens the longest.
const delayPerSecond, mostDelay = 6, 72 * 3600.0

// byLength lets the delay near its bound without reaching it, so the shorter of two long jobs still goes first.
func byLength(w *Waiter) priority {
	if w.For == 0 {
		return priority{w.arrival() + mostDelay}
	}
	return priority{w.arrival() + 1/(1/mostDelay+1/(delayPerSecond*w.For))}
}

// starvedAfter is how long a user can wait, and be granted nothing, before going ahead of all others.
const starvedAfter = 7 * 24 * 3600

// byShare goes by the GPUs that a user would hold before each of their waiters, and then by their recent use.
func (t *Timeline) byShare(waiters []*Waiter) func(*Waiter) priority {
	type share struct{ held, used, lastTurn float64 }
	shares := map[string]*share{}
	for _, w := range waiters {
		if shares[w.User] == nil {
			past := t.lately.Use[w.User]
			shares[w.User] = &share{used: past.AsOf(t.Now), lastTurn: max(w.Since, past.Granted)}
		}
	}
	for _, a := range t.allocations() {
		if own := shares[a.User]; own != nil {
			own.held += a.GPUs()
			// The conversion keeps the product from being fused with the sum, which only some machines do.
			own.used += float64(a.GPUs() * max(0, t.Now-a.T))
			own.lastTurn = max(own.lastTurn, a.T)
		}
	}
	return func(w *Waiter) priority {
		own := shares[w.User]
		starvation := min(0, own.lastTurn+starvedAfter-t.Now)
		place := priority{starvation, own.held, own.used}
		own.held += cmp.Or(w.demand.gpus(t.lab.MostMemGB), 1)
		own.lastTurn = t.Now
		return place
	}
}
