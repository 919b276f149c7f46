package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/lab"
)

// A Line is the live waiters who are ahead of a request, in order. The zero Line is empty.
type Line struct {
	// Now is the time by the queue's clock.
	Now  float64
	rows []*Row
}

// Waiters lists them.
func (l Line) Waiters() []Waiter {
	waiters := make([]Waiter, len(l.rows))
	for i, r := range l.rows {
		waiters[i] = r.Waiter
	}
	return waiters
}

// couldGo reports whether a waiter would take a server, and would fit on it once it is empty.
func (r *Row) couldGo(node *lab.Node) bool {
	return (r.Servers == nil || slices.Contains(r.Servers, node.Name)) && pair{r.need, node}.couldEverFit()
}

func (r *Row) isRival(p pair) bool { return r.couldGo(p.node) && r.need.competesWith(p.need, p.node) }

// firstRival is the first waiter that could use a GPU of the server that the need could, or nil.
func (l Line) firstRival(p pair) *Waiter {
	for _, r := range l.rows {
		if r.isRival(p) {
			return &r.Waiter
		}
	}
	return nil
}

// claims returns a test of whether any waiter could use a GPU of the server.
func (l Line) claims(node *lab.Node) func(*lab.GPU) bool {
	var needs []*Need
	for _, r := range l.rows {
		if r.couldGo(node) {
			needs = append(needs, r.need)
		}
	}
	return func(g *lab.GPU) bool {
		return slices.ContainsFunc(needs, func(n *Need) bool { return n.couldUse(node, g) })
	}
}

// Place counts from 1, among those who compete with the need on any server where it could fit.
func (l Line) Place(verdicts []*Verdict) int {
	var options []pair
	byName := map[string]pair{}
	for _, v := range verdicts {
		if !v.CanNeverFit() {
			options = append(options, v.pair())
			byName[v.Name] = v.pair()
		}
	}
	place := 1
	for _, r := range l.rows {
		isRivalOn := func(server string) bool {
			p, isOption := byName[server]
			return isOption && r.isRival(p)
		}
		if r.Servers == nil && slices.ContainsFunc(options, r.isRival) || slices.ContainsFunc(r.Servers, isRivalOn) {
			place++
		}
	}
	return place
}
