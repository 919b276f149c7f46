package schedule

import "github.com/berth/berth/core/placement"

// A forecast serves waiters in order, each as soon as it fits and for as long as it has said.
type forecast struct {
	overlay
	// work is how many more servers and GPUs it may look at. Every waiter asks often, so a long queue is given up on.
	work int
}

// The work that a forecast may take for one request's sake, and for the whole queue's.
const workForOne, workForAll = 20_000, 1_000_000

// serve promises a waiter its soonest openings, and returns the last of them.
// That is nil for a waiter that could go nowhere, and once the work is spent.
func (f *forecast) serve(w *Waiter) *opening {
	d := w.demand
	f.work -= len(f.base.positionsFor(d))
	if f.work < 0 {
		return nil
	}
	openings, _ := f.soonestOpenings(d, 0, func(s *serverTimeline) bool {
		f.work -= len(s.GPUs)
		return !s.Queues && pairing{d, s}.couldGo()
	})
	if openings == nil {
		return nil
	}
	last := openings[len(openings)-1]
	for _, o := range openings {
		if (pairing{d, o.server}).contends() {
			f.promise(w, o, last.at)
		}
	}
	return last
}

// promise holds an opening's GPUs from now until the waiter should end, in place of the holds that it waits out.
func (f *forecast) promise(w *Waiter, o *opening, start float64) {
	s := f.own(o.server.position)
	isWaitedOut := func(h hold) bool { return h.until <= start && h.until != unknown }
	for _, g := range o.gpus {
		if start != unknown || s.on(g).clearAt(booked|promised) != unknown {
			s.drop(g, isWaitedOut)
			s.add(g, hold{kind: promised, amount: shareOf(g, w.ShareGB), until: w.demand.endFrom(start), waiter: w})
		}
	}
}

// afterQueue is a server as those ahead of a demand will leave it, or nil if they are too many to work through.
func (p *Planner) afterQueue(pair pairing) *serverTimeline {
	if p.firstRival(pair) == nil {
		return pair.server
	}
	if p.forecast == nil {
		p.forecast = p.timeline.forecastOf(p.ahead)
	}
	if p.forecast.work < 0 {
		return nil
	}
	return p.forecast.at(pair.server.position)
}

func (t *Timeline) forecastOf(waiters []*Waiter) *forecast {
	f := &forecast{overlay{base: t}, workForOne}
	least := 0
	for _, w := range waiters {
		least += len(t.positionsFor(w.demand))
	}
	if least > f.work {
		return &forecast{work: -1}
	}
	for _, w := range waiters {
		f.serve(w)
	}
	return f
}

// Starts are those of each waiter, for waiters who are in the order of service.
func (t *Timeline) Starts(waiters []*Waiter) []placement.Start {
	f := &forecast{overlay{base: t}, workForAll}
	starts := make([]placement.Start, len(waiters))
	for i, w := range waiters {
		starts[i] = f.startOf(w)
	}
	return starts
}

func (f *forecast) startOf(w *Waiter) placement.Start {
	if f.base.isOverLimit(w) {
		return overLimit
	}
	switch o := f.serve(w); {
	case o != nil:
		return o.start()
	case f.work < 0:
		return queueTooLong
	}
	return placement.Start{Basis: "no server could take it as things are"}
}
