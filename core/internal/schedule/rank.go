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
