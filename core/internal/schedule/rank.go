package schedule

import (
	"cmp"
	"math"

	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
)

// Availability is what the evidence says of a server, best first.
type Availability int

const (
	confirmedFree Availability = iota
	notKnown
	busyNow
)

func (a Availability) String() string {
	return [...]string{placement.ConfirmedFree, placement.Unknown, placement.BusyNow}[a]
}

// A rank orders the servers that have room: idle capacity first, then the quickest to start, then the smallest cards.
// Before all that, as little work as can be is stopped, and a share goes on a card that is shared already.
type rank struct {
	toll         toll
	opensCard    bool
	availability Availability
	startLatency int
	memory       float64
}

func (r rank) compare(other rank) int {
	switch {
	case r.toll != other.toll:
		return r.toll.compare(other.toll)
	case r.opensCard && !other.opensCard:
		return 1
	case other.opensCard && !r.opensCard:
		return -1
	case r.availability != other.availability:
		return int(r.availability - other.availability)
	case r.startLatency != other.startLatency:
		return cmp.Compare(r.startLatency, other.startLatency)
	}
	return cmp.Compare(r.memory, other.memory)
}

// WhyAhead is what makes ByPreference put a verdict before another, or keep it there.
func WhyAhead(first, second *Verdict) string {
	switch a, b := first.rank, second.rank; {
	case a.toll != b.toll:
		return "less preemptible work would have to stop than on " + second.Name
	case a.opensCard != b.opensCard:
		return "it has a card that is shared already, and " + second.Name + " would open another"
	case a.availability != b.availability && b.availability == busyNow:
		return second.Name + " was seen busy"
	case a.availability != b.availability:
		return "it was seen free, and " + second.Name + " has not been"
	case a.startLatency != b.startLatency:
		return "jobs start sooner there than on " + second.Name
	case a.memory != b.memory:
		return "it has the smallest cards that fit, which leaves those of " + second.Name + " for larger work"
	}
	return "it is as good as " + second.Name + ", and was registered earlier"
}

// ByPreference is for stable sorts, because registration order is the user's way to break a tie.
func ByPreference(a, b *Verdict) int { return a.rank.compare(b.rank) }

// sortableMemory puts an unknown size last.
func sortableMemory(gb *float64) float64 {
	if gb == nil {
		return math.MaxFloat64
	}
	return *gb
}

// couldOutrank reports whether a server could rank ahead of a verdict, were all of its GPUs free.
// It looks at the server's snapshot only if its entry in the registry leaves that open.
func (t *Timeline) couldOutrank(position int, d *Demand, v *Verdict) bool {
	e := t.lab.Registry[position]
	atBest := rank{availability: confirmedFree, startLatency: e.StartLatency, memory: math.MaxFloat64}
	for i := range e.Blocks {
		if b := &e.Blocks[i]; d.Count > 0 && d.accepts(b) {
			atBest.memory = min(atBest.memory, sortableMemory(b.MemGB))
		}
	}
	if atBest.compare(v.rank) >= 0 {
		return false
	}
	if !t.lab.HasSnapshots() || !snapshot.IsFresh(t.serverAt(position).Snapshot, t.Now, d.maxAge) {
		atBest.availability = notKnown
	}
	return atBest.compare(v.rank) < 0
}

// isUnbeatable reports whether no server of the lab could rank ahead of a verdict.
func (t *Timeline) isUnbeatable(v *Verdict) bool {
	atBest := rank{availability: notKnown, startLatency: t.lab.LeastLatency, memory: t.lab.LeastMemGB}
	if t.lab.HasSnapshots() {
		atBest.availability = confirmedFree
	}
	return atBest.compare(v.rank) >= 0
}
