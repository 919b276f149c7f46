package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/reason"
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

// LineOf is for a simulation, which has no queue.json. The rows are in order of arrival.
func LineOf(now float64, rows []*Row) Line { return Line{now, rows} }

// AheadOf is those of a line in order of arrival who are served before one of its rows.
func (s *Scene) AheadOf(line Line, me *Row) Line {
	ordered := s.Order(line).rows
	ahead := ordered[:slices.Index(ordered, me)]
	if len(s.Rules.limits) > 0 {
		ahead = slices.DeleteFunc(slices.Clone(ahead), s.isOverLimit)
	}
	return Line{line.Now, ahead}
}

func (l Line) waitedFor(w *Waiter) reason.Reason {
	return reason.New(codes.QueuedAhead, "%s has waited %s for %s of this capacity",
		w, phrase.Duration(l.Now-w.Since), phrase.GPUs(*w.GPUCount))
}

func (w *Waiter) wouldTake(server string) bool {
	return w.Servers == nil || slices.Contains(w.Servers, server)
}

// couldGo reports whether a waiter would take a server, and would fit on it once it is empty.
func (r *Row) couldGo(node *cluster.Node) bool {
	return r.wouldTake(node.Name) && pair{r.need, node}.couldEverFit()
}

// contends reports whether a waiter has a claim on a server: it could go there, and only bookings are in its way.
func (r *Row) contends(node *cluster.Node) bool {
	return r.couldGo(node) && !pair{r.need, node}.isStalled()
}

func (r *Row) isRival(p pair) bool { return r.contends(p.node) && r.need.competesWith(p.need, p.node) }

// firstRival is the first waiter that could use a GPU of the server that the need could, or nil.
func (l Line) firstRival(p pair) *Waiter {
	for _, r := range l.rows {
		if r.isRival(p) {
			return &r.Waiter
		}
	}
	return nil
}

// HasRival reports whether any waiter could use a GPU of the server that the need could.
func (l Line) HasRival(node *cluster.Node, need *Need) bool {
	return l.firstRival(pair{need, node}) != nil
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
