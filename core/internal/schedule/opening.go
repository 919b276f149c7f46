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

// soonestOpenings has one for each part of a demand, the latest last, among the servers that a test allows.
// It also gives up to some number of the next best. Both are nil if there are too few.
func (o *overlay) soonestOpenings(d *Demand, spares int, allows func(*serverTimeline) bool) (needed, spare []*opening) {
	var best []*opening
	for _, position := range o.base.positionsFor(d) {
		s := o.at(position)
		isTooLate := d.Parts == 1 && len(best) > spares && !s.couldOpenBefore(best[spares], d)
		switch {
		case isTooLate || !allows(s):
		case d.Parts == 1:
			best = keepBest(best, pairing{d, s}.opening(), 1+spares, bySoonest)
		default:
			for _, p := range (pairing{d, s}).variants() {
				if p.couldGo() {
					best = keepBest(best, p.opening(), math.MaxInt, bySoonest)
				}
			}
		}
	}
	needed = together(best)
	spare = slices.DeleteFunc(best, func(other *opening) bool {
		isOtherType := d.Parts > 1 && needed != nil && other.partType() != needed[0].partType()
		return needed == nil || isOtherType || slices.Contains(needed, other)
	})
	return needed, spare[:min(len(spare), spares)]
}

// keepBest adds an item to a sorted list, after those that are as good, and cuts the list to a length.
func keepBest[T any](best []T, item T, most int, compare func(a, b T) int) []T {
	at := len(best)
	for at > 0 && compare(item, best[at-1]) < 0 {
		at--
	}
	best = slices.Insert(best, at, item)
	return best[:min(len(best), most)]
}

// couldOpenBefore is a quick test that every server passes where some GPUs come free before an opening.
func (s *serverTimeline) couldOpenBefore(o *opening, d *Demand) bool {
	count := d.Count
	if count == 0 || d.ShareGB > 0 || count > len(s.GPUs) {
		return count <= len(s.GPUs)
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
		return count-s.Unheld-s.Borrowed < o.shortfall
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
		if !p.isBlocked(g, d.waitsOut()&^reserved) {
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
			usable[i].vacancy = s.firstRoom(u.gpu, u.vacancy, d, o.at)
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
