package schedule

import (
	"cmp"
	"slices"
)

// Order is the line in which waiters are served. One that is over a limit holds up no one, and so comes last.
func (s *Scene) Order(line Line) Line {
	if s.Rules.Order == Arrival && len(s.Rules.limits) == 0 {
		return line
	}
	var within, over []*Row
	for _, r := range line.rows {
		if s.isOverLimit(r) {
			over = append(over, r)
		} else {
			within = append(within, r)
		}
	}
	switch s.Rules.Order {
	case Shortest:
		within = sortedBy(within, byLength)
	case Fair:
		within = sortedBy(within, s.byShare(line))
	}
	return Line{line.Now, append(within, over...)}
}

func (s *Scene) isOverLimit(r *Row) bool {
	return s.Rules.excessOf(r.User, r.Pkg, s.stakeOf(r.need), s.stakes()) != nil
}

// A rank sorts by its numbers in turn, lowest first.
type rank [3]float64

// sortedBy asks for the ranks in order of arrival, which also breaks ties.
func sortedBy(rows []*Row, rankOf func(*Row) rank) []*Row {
	type ranked struct {
		row  *Row
		rank rank
	}
	all, order := make([]ranked, len(rows)), make([]*ranked, len(rows))
	for i, r := range rows {
		all[i] = ranked{r, rankOf(r)}
		order[i] = &all[i]
	}
	slices.SortStableFunc(order, func(a, b *ranked) int { return slices.Compare(a.rank[:], b.rank[:]) })
	for i, r := range order {
		rows[i] = r.row
	}
	return rows
}

// Under the order "shortest", a waiter counts as having come later than it did, by a multiple of its length.
// That delay has a bound, in seconds, so that in time it is ahead of every newcomer. A larger bound
// shortens the mean wait, and lengthens the longest.
const delayPerSecond, mostDelay = 6, 72 * 3600.0

// byLength lets the delay near its bound without reaching it, so the shorter of two long jobs still goes first.
func byLength(r *Row) rank {
	if r.For == 0 {
		return rank{r.Since + mostDelay}
	}
	return rank{r.Since + 1/(1/mostDelay+1/(delayPerSecond*r.For))}
}

// starvedAfter is how long a user can wait, and be granted nothing, before going ahead of all others.
const starvedAfter = 7 * 24 * 3600

// byShare goes by the GPUs that a user would hold before each of their waiters, and then by their recent use.
func (s *Scene) byShare(line Line) func(*Row) rank {
	type share struct {
		held           int
		used, lastTurn float64
	}
	shares := map[string]*share{}
	for _, r := range line.rows {
		if shares[r.User] == nil {
			past := s.Lately.Use[r.User]
			shares[r.User] = &share{used: past.AsOf(s.Now), lastTurn: max(r.Since, past.Granted)}
		}
	}
	for _, a := range s.Open() {
		if own := shares[a.User]; own != nil {
			own.held += a.GPUCount
			own.used += float64(float64(a.GPUCount) * max(0, s.Now-a.T))
			own.lastTurn = max(own.lastTurn, a.T)
		}
	}
	return func(r *Row) rank {
		own := shares[r.User]
		// The first number is 0 for all but the starved.
		place := rank{min(0, own.lastTurn+starvedAfter-s.Now), float64(own.held), own.used}
		own.held += cmp.Or(r.need.Count, 1)
		own.lastTurn = s.Now
		return place
	}
}
