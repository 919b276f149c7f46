package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
)

// An opening is the earliest that a demand could have GPUs of one server.
type opening struct {
	pairing
	// vacancy is that of the last of them to come free.
	vacancy
	// gpus are those that it would have. If it is not known when, they are all that it could use.
	gpus []*cluster.GPU
	// shortfall is how many more it needs than are free now.
	shortfall int
}

// bySoonest orders openings by their times. Of those whose times are unknown, the nearest to fitting comes first.
func bySoonest(a, b *opening) int {
	if a.at == unknown && b.at == unknown {
		return a.shortfall - b.shortfall
	}
	return cmp.Compare(a.at, b.at)
}

// soonestOpenings are at most some number, among the servers that a test allows.
func (o *overlay) soonestOpenings(d *Demand, most int, allows func(*serverTimeline) bool) (best []*opening) {
	for _, position := range o.base.positionsFor(d) {
		s := o.at(position)
		if len(best) == most && !s.couldOpenBefore(best[most-1], d.Count) {
			continue
		}
		if allows(s) {
			best = keepBest(best, pairing{d, s}.opening(), most, bySoonest)
		}
	}
	return best
}

// couldOpenBefore is a quick test that every server passes where some GPUs come free before an opening.
func (s *serverTimeline) couldOpenBefore(o *opening, count int) bool {
	if count == 0 || count > len(s.GPUs) {
		return count == 0
	}
	if s.ends == nil {
		s.ends = make([]float64, len(s.holds))
		for i, holds := range s.holds {
			s.ends[i] = holds.clearAt(booked | promised)
		}
		slices.Sort(s.ends)
	}
	soonest := max(s.timeline.Now, s.ends[count-1])
	if soonest == unknown && o.at == unknown {
		return count-s.Unheld < o.shortfall
	}
	return soonest < o.at
}

// opening is for a demand that would fit on the server were it empty.
func (p pairing) opening() (best *opening) {
	if p.failedProbe() != nil {
		return p.noOpening()
	}
	for _, one := range p.byVendor() {
		if o := one.openingOfOneVendor(); best == nil || bySoonest(o, best) < 0 {
			best = o
		}
	}
	return best
}

func (p pairing) noOpening() *opening {
	return &opening{pairing: p, vacancy: vacancy{at: unknown}, shortfall: math.MaxInt32}
}

// A gpuVacancy is a GPU, and when it could be had.
type gpuVacancy struct {
	gpu *cluster.GPU
	vacancy
}

func (p pairing) openingOfOneVendor() *opening {
	s, d, now := p.server, p.demand, p.server.timeline.Now
	o := &opening{pairing: p, vacancy: vacancy{at: now}, shortfall: d.Count}
	usable := make([]gpuVacancy, 0, len(s.GPUs))
	for i := range s.GPUs {
		g := &s.GPUs[i]
		if !p.couldUse(g) {
			continue
		}
		usable = append(usable, gpuVacancy{g, o.vacancy})
		if !p.isBlocked(g, foreseeable&^reserved) {
			o.shortfall--
		}
	}
	if len(usable) < d.Count {
		return p.noOpening()
	}
	if d.Count == 0 {
		return o
	}

	// A later start may run into a reservation that an earlier one would not, so this goes on until the time holds.
	for isSettled := false; !isSettled; {
		for i, u := range usable {
			usable[i].vacancy = s.on(u.gpu).firstRoom(u.vacancy, d, o.at)
		}
		slices.SortStableFunc(usable, func(a, b gpuVacancy) int { return cmp.Compare(a.at, b.at) })
		last := usable[d.Count-1].vacancy
		isSettled = last.at <= o.at || last.at == unknown || s.reservations == nil
		if last.at > o.at {
			o.vacancy = last
		}
	}

	// It takes those that come free last, which leaves the others longest for anyone else.
	for _, u := range slices.Backward(usable) {
		wantsMore := len(o.gpus) < d.Count || o.at == unknown
		if wantsMore && u.at <= o.at {
			o.gpus = append(o.gpus, u.gpu)
		}
	}
	return o
}

// hasOverdueHolder reports whether a GPU that the demand could use is held past an expected end.
func (p pairing) hasOverdueHolder() bool {
	for i, holds := range p.server.holds {
		h := holds.lastToEnd(booked)
		if h != nil && p.server.timeline.isOverdue(h.allocation) && p.couldUse(&p.server.GPUs[i]) {
			return true
		}
	}
	return false
}
