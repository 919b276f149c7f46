package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/reason"
)

// A filter is one way in which a server can fail a need. Failing is cheap to find out, and is asked of
// every server. Explaining is not, and is asked only for the reasons that someone will read.
type filter[Subject any] struct {
	code    reason.Code
	fails   func(Subject) bool
	explain func(*Verdict) []reason.Reason
}

// A pair is a need and a server, whoever holds its GPUs.
type pair struct {
	need *Need
	node *cluster.Node
}

// canNeverFit are the filters that a server would fail even if it were empty.
var canNeverFit = []filter[pair]{
	{codes.ServerInvalid, func(p pair) bool { return p.node.Fault != "" }, explainInvalid},
	{codes.Disabled, func(p pair) bool { return p.node.Status != registry.Active }, explainDisabled},
	{codes.MissingTag, func(p pair) bool { return len(p.missingTags()) > 0 }, explainMissingTags},
	{codes.MaxHours, pair.runsTooLong, explainMaxHours},
	{codes.NoMatchingGPU, pair.hasNoMatch, explainNoMatch},
	{codes.GPUUnknown, func(p pair) bool { return len(p.named(isUnknown)) > 0 }, explainUnknownGPUs},
	{codes.GPUIneligible, func(p pair) bool { return len(p.named(p.isIneligible)) > 0 }, explainIneligibleGPUs},
	{codes.Capacity, pair.isTooSmall, explainCapacity},
}

// neverAllowed are those of the policy that a need fails by itself.
var neverAllowed = []filter[*Verdict]{
	{codes.OverMaxFor, (*Verdict).isOverMaxFor, explainMaxFor},
	{codes.OverLimit, func(v *Verdict) bool { return v.excess.isForGood() }, explainLimit},
}

// blockedNow are those that a server fails as it is now held, reserved and waited for.
var blockedNow = []filter[*Verdict]{
	{codes.ProbeFailed, func(v *Verdict) bool { return v.need.failedProbeOf(v.Node) != nil }, explainFailedProbe},
	{codes.GPUHeld, func(v *Verdict) bool { return len(v.pair().named(v.pair().isHeld)) > 0 }, explainHeldGPUs},
	{codes.Capacity, (*Verdict).isTooFull, explainCapacity},
	{codes.QueuedAhead, func(v *Verdict) bool { return v.heldUpBy != nil }, explainQueue},
	{codes.Reserved, func(v *Verdict) bool { return v.reserved != nil }, explainReserved},
	{codes.OverLimit, func(v *Verdict) bool { return v.excess != nil && !v.excess.isForGood() }, explainLimit},
}

// poorOffer are those that a server with room can still fail, for a need that asks for more than room.
var poorOffer = []filter[*Verdict]{
	{codes.Busy, (*Verdict).isTooBusy, explainBusy},
	{codes.IDsUncertain, (*Verdict).lacksIDs, explainUncertain},
	{codes.IDsUncertain, (*Verdict).lacksSliceUUID, explainUnnamedSlice},
	{codes.OutsideInherited, (*Verdict).leavesConfinement, explainConfinement},
}

// couldEverFit is Evaluate for a need that is still waiting, and so is asked about only an empty server.
func (p pair) couldEverFit() bool {
	return !slices.ContainsFunc(canNeverFit, func(f filter[pair]) bool { return f.fails(p) })
}

func (p pair) missingTags() (missing []string) {
	for _, tag := range p.need.Tags {
		if !slices.Contains(p.node.Tags, tag) {
			missing = append(missing, tag)
		}
	}
	return missing
}

func (p pair) runsTooLong() bool {
	return p.node.MaxHours != nil && p.need.MinHours > *p.node.MaxHours || p.outlastsPartitions()
}

// outlastsPartitions is true if only its length keeps the need from every block that matches.
func (p pair) outlastsPartitions() bool { return p.longestPartition() > 0 && !p.hasSuitableBlock() }

// longestPartition is the most hours that any partition allows which matches the need but for its length, or 0.
func (p pair) longestPartition() (hours float64) {
	for i, t := range p.node.Traits {
		if p.need.Count > 0 && p.need.outlasts(t) && p.need.matches(p.node, i) {
			hours = max(hours, t.MaxHours)
		}
	}
	return hours
}

func (p pair) hasNoMatch() bool {
	return p.need.Count > 0 && !p.hasSuitableBlock() && !p.outlastsPartitions()
}

func (p pair) hasSuitableBlock() bool {
	for i := range p.node.Blocks {
		if p.need.suits(p.node, i) {
			return true
		}
	}
	return false
}

// named is the first ids in the need that have a fault. If no block suits the need, that is the only fault.
func (p pair) named(hasFault func(*cluster.GPU) bool) (ids []string) {
	const most = 50
	asked := p.need.idsOn(p.node)
	if len(asked) == 0 || !p.hasSuitableBlock() {
		return nil
	}
	for _, id := range asked {
		if len(ids) < most && hasFault(p.node.GPU(id)) {
			ids = append(ids, id)
		}
	}
	return ids
}

func isUnknown(g *cluster.GPU) bool { return g == nil }

func (p pair) isIneligible(g *cluster.GPU) bool { return g != nil && !p.need.isEligible(p.node, g) }

func (p pair) isHeld(g *cluster.GPU) bool {
	return g != nil && p.need.isEligible(p.node, g) && len(g.Holders) > 0
}

// isTooSmall leaves a need that names its GPUs to the filters on those.
func (p pair) isTooSmall() bool {
	if len(p.need.idsOn(p.node)) > 0 || !p.hasSuitableBlock() {
		return false
	}
	return p.eligible() < p.need.Count
}

// eligible counts by blocks where it can, since it is asked of each waiter on each server.
func (p pair) eligible() (n int) {
	if p.need.hidden == nil {
		for i, t := range p.node.Traits {
			if p.need.suits(p.node, i) {
				n += t.Usable
			}
		}
		return n
	}
	for i := range p.node.GPUs {
		if p.need.isEligible(p.node, &p.node.GPUs[i]) {
			n++
		}
	}
	return n
}

// isTooFull is false where another filter says more exactly why the GPUs cannot be had.
func (v *Verdict) isTooFull() bool {
	if v.Queues || v.free() >= v.need.Count || v.total() < v.need.Count {
		return false
	}
	p := v.pair()
	return len(p.named(func(g *cluster.GPU) bool { return isUnknown(g) || p.isIneligible(g) || p.isHeld(g) })) == 0
}

func (v *Verdict) isOverMaxFor() bool { return v.board.Rules.IsTooLong(v.need.For) }

func (v *Verdict) isTooBusy() bool {
	if v.need.RanksBusy || v.need.Count == 0 || v.Queues {
		return false
	}
	// Slurm makes a job wait for its GPUs, so whoever names a busy cluster may book it.
	mindsAvailability := v.need.AvoidsBusy || v.Kind != registry.Slurm && len(v.need.IDs) == 0
	return mindsAvailability && v.availability == BusyNow || v.shunsTooMany()
}

func (v *Verdict) leavesConfinement() bool {
	isOutside := func(g *cluster.GPU) bool { return !v.isInherited(g) }
	return v.need.IsConfined && !v.need.namesGPUs() && slices.ContainsFunc(v.picked, isOutside)
}

func (v *Verdict) lacksIDs() bool { return v.need.NeedsIDs && v.IsByCount() && !v.shunsTooMany() }

func (v *Verdict) lacksSliceUUID() bool { return v.need.NeedsIDs && v.unnamedSlice() != nil }

// shunned are the ids of the GPUs that the need could have if they were not busy, and others counts the rest.
func (f *fit) shunned() (ids []string, others int) {
	for _, st := range f.stocks {
		for _, g := range st.unheld {
			switch {
			case !f.need.couldUse(f.Node, g):
			case f.need.shuns(g) && f.Kind != registry.Slurm:
				ids = append(ids, g.ID)
			default:
				others++
			}
		}
	}
	return ids, others
}

func (f *fit) shunsTooMany() bool {
	ids, others := f.shunned()
	return ids != nil && others < f.need.Count
}

// isStalled reports whether a need that would fit the empty server could not start there even if every holder left.
// No one knows when a stray ends, or when a driver is mended.
func (p pair) isStalled() bool {
	if p.need.failedProbeOf(p.node) != nil {
		return true
	}
	if p.node.Strays == 0 || p.need.namesGPUs() || p.node.Kind == registry.Slurm {
		return false
	}
	usable := 0
	for i := range p.node.GPUs {
		if g := &p.node.GPUs[i]; p.need.couldUse(p.node, g) && !g.IsStray() {
			usable++
		}
	}
	return usable < p.need.Count
}
