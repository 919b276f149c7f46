package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/placement"
)

// Order takes waiters in order of arrival, and gives them in the order of service.
// One that is over a limit holds up no one, and so comes last.
func (t *Timeline) Order(waiters []*Waiter) []*Waiter {
	if t.Rules.Order == placement.Arrival && len(t.Rules.limits) == 0 {
		return waiters
	}
	var within, over []*Waiter
	for _, w := range waiters {
		if t.isOverLimit(w) {
			over = append(over, w)
		} else {
			within = append(within, w)
		}
	}
	switch t.Rules.Order {
	case placement.Shortest:
		within = sortedBy(within, byLength)
	case placement.Fair:
		within = sortedBy(within, t.byShare(waiters))
	}
	return append(within, over...)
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

// sortedBy asks for the priorities in order of arrival, which also breaks ties.
func sortedBy(waiters []*Waiter, priorityOf func(*Waiter) priority) []*Waiter {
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
	return waiters
}

// Under the order "shortest", a waiter counts as having come later than it did, by a multiple of its length.
// That delay has a bound, in seconds, so that in time it is ahead of every newcomer. A larger bound
// shortens the mean wait, and lengthens the longest.
const delayPerSecond, mostDelay = 6, 72 * 3600.0

// byLength lets the delay near its bound without reaching it, so the shorter of two long jobs still goes first.
func byLength(w *Waiter) priority {
	if w.For == 0 {
		return priority{w.Since + mostDelay}
	}
	return priority{w.Since + 1/(1/mostDelay+1/(delayPerSecond*w.For))}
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
			own.held += float64(a.GPUCount)
			// The conversion keeps the product from being fused with the sum, which only some machines do.
			own.used += float64(float64(a.GPUCount) * max(0, t.Now-a.T))
			own.lastTurn = max(own.lastTurn, a.T)
		}
	}
	return func(w *Waiter) priority {
		own := shares[w.User]
		starvation := min(0, own.lastTurn+starvedAfter-t.Now)
		place := priority{starvation, own.held, own.used}
		own.held += float64(cmp.Or(w.demand.gpus(), 1))
		own.lastTurn = t.Now
		return place
	}
}
