package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A card that is shared looks busy in every snapshot, and so does one with preemptible work on it.
// So for a demand that could have such a card, what counts is whether anything else is in its way.

// Activity judges a GPU for the demand.
func (r *room) Activity(g *cluster.GPU) cluster.Activity {
	switch {
	case len(g.Holders) == 0 && r.demand.ShareGB == 0:
		return r.View.Activity(g)
	case r.isOccupied(g):
		return cluster.Busy
	case len(g.Holders) == 0:
		return r.View.Activity(g)
	case r.demand.preempts || r.seenFreeGB(g) == nil:
		return cluster.Unjudged
	}
	return cluster.Idle
}

// isOccupied reports whether work that no one has booked keeps the demand from a GPU.
// That includes the memory which other shares use beyond what they have booked.
func (r *room) isOccupied(g *cluster.GPU) bool {
	if r.demand.namesGPUs() {
		return false
	}
	hasIntruder := len(g.Holders) > 0 && r.HasIntruder(g)
	return r.isBlocked(g, stray) || hasIntruder || r.lacksMemory(g)
}

func (r *room) lacksMemory(g *cluster.GPU) bool {
	willBeFreed := r.demand.preempts && r.server.on(g).has(borrowed)
	if r.demand.ShareGB == 0 || willBeFreed {
		return false
	}
	free := r.seenFreeGB(g)
	return free != nil && *free < r.demand.ShareGB
}

// seenFreeGB is the memory that a fresh snapshot shows free, or nil without one.
// A card is seldom quite as large as its name says, so an empty one counts at its size in the registry.
func (r *room) seenFreeGB(g *cluster.GPU) *float64 {
	seen := r.Reading(g)
	if seen == nil || seen.MemUsedGB == nil {
		return nil
	}
	total := *cmp.Or(seen.MemTotalGB, &g.MemGB)
	if *seen.MemUsedGB < driverGB {
		return new(g.MemGB)
	}
	return new(total - *seen.MemUsedGB)
}

// driverGB is more than a driver keeps of an empty card.
const driverGB = 1

// pickShare takes the fullest card that has room, so that as many as can stay whole.
func (r *room) pickShare() []*cluster.GPU {
	usable := r.usable(r.pools...)
	if len(usable) == 0 {
		return nil
	}
	roomLeft := func(g *cluster.GPU) float64 {
		if !g.IsShared() {
			return math.MaxFloat64
		}
		return g.MemGB - g.SharedGB()
	}
	return []*cluster.GPU{slices.MinFunc(usable, func(a, b *cluster.GPU) int {
		return cmp.Or(cmp.Compare(roomLeft(a), roomLeft(b)), r.byFitness(a, b))
	})}
}

// opensCard reports whether a share would go on a card that is still whole.
func (v *Verdict) opensCard() bool {
	return v.demand.ShareGB > 0 && !slices.ContainsFunc(v.picked, (*cluster.GPU).IsShared)
}

// cardGB is the memory of the smallest card that the demand could have of the server.
func (p pairing) cardGB() float64 {
	least := math.MaxFloat64
	for i, b := range p.server.Blocks {
		if p.demand.ShareGB > 0 && p.suits(i) {
			least = min(least, *b.MemGB)
		}
	}
	return least
}

func explainShareTooLarge(v *Verdict) reason.Reason {
	return reason.New(placement.CodeNoMatchingGPU,
		"no suitable card is known to have the %s GB of the share (it has %s)",
		phrase.Number(v.demand.ShareGB), cmp.Or(v.Summary(), "no GPU"))
}

// explainNoMemory is nil unless a card has room for the share by the ledger, and not by the snapshot.
func explainNoMemory(v *Verdict) []reason.Reason {
	ids, _ := v.strays()
	for _, id := range ids {
		if g := v.GPU(id); v.lacksMemory(g) && !g.IsStray() {
			return one(reason.New(placement.CodeBusy,
				"GPU %s has only %s GB free in a snapshot %s, and the share is %s GB",
				id, phrase.Number(snapshot.Tenths(*v.seenFreeGB(g))), v.SnapshotAge(), phrase.Number(v.demand.ShareGB)).
				WithHint("ask for less, or wait"))
		}
	}
	return nil
}
