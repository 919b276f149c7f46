package schedule

import (
	"slices"
	"strconv"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A room counts what a server has for a demand.
type room struct {
	pairing
	cluster.View
	pools []pool
}

// A pool is the eligible GPUs of one type.
type pool struct {
	gpuType string
	// block is the first of that type.
	block  *placement.Block
	traits cluster.Traits
	total  int
	unheld []*cluster.GPU
	// free is unheld, less the allocations that name no GPU.
	free int
	// idle is how many a fresh snapshot shows idle, and notBusy how many it does not show busy.
	// Both leave out what has been held by count since.
	idle, notBusy int
	// together is how many of the idle ones a Slurm job could have, which is fewer if it must have them on one node.
	together int
}

// measure counts the eligible GPUs, but for those that are kept for others, if isKept is not nil.
func measure(p pairing, isKept func(*cluster.GPU) bool) room {
	r := room{pairing: p, View: p.server.At(p.server.timeline.Now, p.demand.maxAge)}
	types := r.namedTypes()
	for i := range r.GPUs {
		g := &r.GPUs[i]
		isOtherType := types != nil && !slices.Contains(types, g.Type)
		isForOthers := isKept != nil && isKept(g)
		if isOtherType || isForOthers || !p.isEligible(g) {
			continue
		}
		pool := r.poolOf(g)
		pool.total++
		if !p.isTaken(g) {
			pool.unheld = append(pool.unheld, g)
		}
	}
	for i := range r.pools {
		r.tally(&r.pools[i])
	}
	return r
}

// namedTypes is the types of the GPUs that the demand names by id, or nil when it names none.
func (r *room) namedTypes() (types []string) {
	for _, id := range r.ids() {
		if g := r.GPU(id); g != nil && !slices.Contains(types, g.Type) {
			types = append(types, g.Type)
		}
	}
	return types
}

// poolOf finds or starts a GPU's pool. It looks from the end, since GPUs come block by block.
func (r *room) poolOf(g *cluster.GPU) *pool {
	for i := len(r.pools) - 1; i >= 0; i-- {
		if r.pools[i].gpuType == g.Type {
			return &r.pools[i]
		}
	}
	r.pools = append(r.pools, pool{gpuType: g.Type, block: &r.Blocks[g.Block], traits: r.Traits[g.Block]})
	return &r.pools[len(r.pools)-1]
}

func (r *room) tally(p *pool) {
	p.free = max(0, len(p.unheld)-r.HeldByCount(p.gpuType))
	if r.Fresh == nil {
		return
	}
	for _, g := range p.unheld {
		if r.Activity(g) == cluster.Idle {
			p.idle++
		}
		if r.Activity(g) != cluster.Busy {
			p.notBusy++
		}
	}
	inSlurm := snapshot.PoolOf(r.Fresh, *p.block)
	if inSlurm != nil && inSlurm.Free != nil {
		p.idle, p.notBusy = *inSlurm.Free, *inSlurm.Free
	}
	taken := r.HeldByCountSince(p.gpuType, r.Fresh.T)
	p.idle = max(0, p.idle-taken)
	p.notBusy = max(0, p.notBusy-taken)
	p.together = p.idle
	if inSlurm != nil && inSlurm.FreeOnOneNode != nil && r.demand.fitsOneNode(p.traits) {
		p.together = min(p.idle, *inSlurm.FreeOnOneNode)
	}
}

// total is how many GPUs are eligible.
func (r *room) total() (n int) {
	for i := range r.pools {
		n += r.pools[i].total
	}
	return n
}

// free is how many of those no allocation has.
func (r *room) free() (n int) {
	if r.demand.Count == 0 {
		return 0
	}
	for i := range r.pools {
		n += r.pools[i].free
	}
	return max(0, n-r.HeldByCount(""))
}

func (r *room) isEnough() bool { return r.free() >= r.demand.Count && r.named(pairing.isHeld) == nil }

// smallestFree is the smallest memory among the eligible GPUs that are not held, or nil if none is known.
func (r *room) smallestFree() (least *float64) {
	if r.demand.Count == 0 {
		return nil
	}
	anyFree := r.free() > 0
	for _, p := range r.pools {
		if anyFree && p.free == 0 {
			continue // allocations by count have taken all of this type
		}
		for _, g := range p.unheld {
			if gb := r.Blocks[g.Block].MemGB; sortableMemory(gb) < sortableMemory(least) {
				least = gb
			}
		}
	}
	return least
}

// strays are the ids of the GPUs that the demand could have but for a stray, and others counts the rest.
func (r *room) strays() (ids []string, others int) {
	for _, p := range r.pools {
		for _, g := range p.unheld {
			switch {
			case !r.couldUse(g):
			case r.isOccupied(g) && !r.isSlurm():
				ids = append(ids, g.ID)
			default:
				others++
			}
		}
	}
	return ids, others
}

func (r *room) hasTooManyStrays() bool {
	ids, others := r.strays()
	return ids != nil && others < r.demand.Count
}

// seenFree adds up the pools' figures of a fresh snapshot.
func (r *room) seenFree() (idle, notBusy int) {
	for i := range r.pools {
		idle += r.pools[i].idle
		notBusy += r.pools[i].notBusy
	}
	taken := r.HeldByCountSince("", r.Fresh.T)
	return max(0, idle-taken), max(0, notBusy-taken)
}

// seenTogether is seenFree for one job. On Slurm that has GPUs of one type, and if it fits a node, of one node.
func (r *room) seenTogether() (idle, notBusy int) {
	idle, notBusy = r.seenFree()
	if r.Fresh.Pools == nil {
		return idle, notBusy
	}
	mostIdle, mostNotBusy := 0, 0
	for _, p := range r.pools {
		mostIdle = max(mostIdle, p.together)
		mostNotBusy = max(mostNotBusy, p.notBusy-(p.idle-p.together))
	}
	return min(idle, mostIdle), min(notBusy, mostNotBusy)
}

func (r *room) availability() Availability {
	if r.Fresh == nil {
		return notKnown
	}
	idle, notBusy := r.seenTogether()
	switch wanted := max(1, r.demand.Count); {
	case idle >= wanted:
		return confirmedFree
	case notBusy >= wanted:
		return notKnown
	}
	return busyNow
}

// evidence is the reason for its availability.
func (r *room) evidence() reason.Reason {
	if r.Snapshot == nil {
		return reason.New(placement.CodeNoEvidence, "no snapshot, so availability is unknown")
	}
	if r.Fresh == nil {
		return reason.New(placement.CodeNoEvidence,
			"no fresh snapshot (the last is %s), so availability is unknown", r.SnapshotAge())
	}
	idle, notBusy := r.seenFree()
	seen := "a snapshot " + r.SnapshotAge() + " shows " + phrase.GPUs(idle) + " idle and not held"
	if together, _ := r.seenTogether(); together < idle && together < r.demand.Count {
		seen += ", of which one job could have " + strconv.Itoa(together)
	}
	switch r.availability() {
	case confirmedFree:
		return reason.New(placement.CodeConfirmedFree, "%s", seen)
	case notKnown:
		return reason.New(placement.CodeNoEvidence, "%s, and cannot judge %d more", seen, notBusy-idle)
	}
	return reason.New(placement.CodeBusy, "%s, need %d", seen, max(1, r.demand.Count))
}
