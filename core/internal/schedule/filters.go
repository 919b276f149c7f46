package schedule

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A filter is one way in which a server can fail a demand. Failing is cheap to find out, and is asked of
// every server. Explaining is not, and is asked only for the reasons that someone will read.
type filter[Subject any] struct {
	code    reason.Code
	fails   func(Subject) bool
	explain func(*Verdict) []reason.Reason
}

// canNeverFit are the filters that a server would fail even if it were empty.
var canNeverFit = []filter[pairing]{
	{placement.CodeServerInvalid, pairing.isInvalid, explainInvalid},
	{placement.CodeDisabled, pairing.isDisabled, explainDisabled},
	{placement.CodeSlurmDecides, pairing.needsOwnCards, explainSlurmDecides},
	{placement.CodeMissingTag, pairing.lacksTags, explainMissingTags},
	{placement.CodeMaxHours, pairing.runsTooLong, explainMaxHours},
	{placement.CodeNoMatchingGPU, pairing.hasNoMatch, explainNoMatch},
	{placement.CodeGPUUnknown, pairing.namesUnknownGPUs, explainUnknownGPUs},
	{placement.CodeGPUIneligible, pairing.namesIneligibleGPUs, explainIneligibleGPUs},
	{placement.CodeCapacity, pairing.isTooSmall, explainCapacity},
}

// neverAllowed are those of the policy that a demand fails by itself.
var neverAllowed = []filter[*Verdict]{
	{placement.CodeOverMaxFor, (*Verdict).isOverMaxFor, explainMaxFor},
	{placement.CodeOverLimit, (*Verdict).isOverLimitForGood, explainLimit},
}

// blockedNow are those that a server fails as it is now held, reserved and waited for.
var blockedNow = []filter[*Verdict]{
	{placement.CodeProbeFailed, (*Verdict).isUnprobed, explainFailedProbe},
	{placement.CodeGPUHeld, (*Verdict).namesHeldGPUs, explainHeldGPUs},
	{placement.CodeCapacity, (*Verdict).isTooFull, explainCapacity},
	{placement.CodeQueuedAhead, (*Verdict).isWaitedFor, explainQueue},
	{placement.CodeReserved, (*Verdict).isReserved, explainReserved},
	{placement.CodeOverLimit, (*Verdict).isOverLimitForNow, explainLimit},
}

// poorOffer are those that a server with room can still fail, for a demand that asks for more than room.
var poorOffer = []filter[*Verdict]{
	{placement.CodeBusy, (*Verdict).isTooBusy, explainBusy},
	{placement.CodeIDsUncertain, (*Verdict).lacksIDs, explainUncertain},
	{placement.CodeIDsUncertain, (*Verdict).lacksSliceUUID, explainUnnamedSlice},
	{placement.CodeOutsideInherited, (*Verdict).leavesSlurmJob, explainSlurmJob},
}

// A failure is a filter that a server has failed.
type failure struct {
	code    reason.Code
	explain func(*Verdict) []reason.Reason
}

func failures[Subject any](filters []filter[Subject], subject Subject) (failed []failure) {
	for _, f := range filters {
		if f.fails(subject) {
			failed = append(failed, failure{f.code, f.explain})
		}
	}
	return failed
}

func (p pairing) isInvalid() bool { return p.server.Fault != "" }

func (p pairing) isDisabled() bool { return p.server.Status != placement.Active && !p.demand.Adopts }

func (p pairing) needsOwnCards() bool {
	choosesCards := p.demand.ShareGB > 0 || p.demand.Preemptible
	return choosesCards && p.isSlurm()
}

func (p pairing) lacksTags() bool { return p.missingTags() != nil }

func (p pairing) missingTags() (missing []string) {
	for _, tag := range p.demand.Tags {
		if !slices.Contains(p.server.Tags, tag) {
			missing = append(missing, tag)
		}
	}
	return missing
}

func (p pairing) runsTooLong() bool { return p.outlastsServer() || p.outlastsPartitions() }

func (p pairing) outlastsServer() bool {
	return p.server.MaxHours != nil && p.demand.hours() > *p.server.MaxHours
}

// outlastsPartitions reports whether only its length keeps the demand from every block that matches.
func (p pairing) outlastsPartitions() bool { return p.longestPartition() > 0 && !p.hasSuitableBlock() }

// longestPartition is the most hours that any partition allows which matches the demand but for its length, or 0.
func (p pairing) longestPartition() (hours float64) {
	for i, t := range p.server.Traits {
		if p.demand.Count > 0 && p.outlasts(i) && p.matches(i) {
			hours = max(hours, t.MaxHours)
		}
	}
	return hours
}

func (p pairing) hasNoMatch() bool {
	return p.demand.Count > 0 && !p.hasSuitableBlock() && !p.outlastsPartitions()
}

// named is the first of the demand's ids that have a fault. It is nil if no block suits, which is then the only fault.
func (p pairing) named(hasFault func(pairing, *cluster.GPU) bool) (ids []string) {
	const most = 50
	if len(p.ids()) == 0 || !p.hasSuitableBlock() {
		return nil
	}
	for _, id := range p.ids() {
		if len(ids) < most && hasFault(p, p.server.GPU(id)) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (pairing) isUnknown(g *cluster.GPU) bool { return g == nil }

func (p pairing) isIneligible(g *cluster.GPU) bool { return g != nil && !p.isEligible(g) }

func (p pairing) isHeld(g *cluster.GPU) bool {
	return g != nil && p.isEligible(g) && p.isTaken(g)
}

func (p pairing) namesUnknownGPUs() bool { return p.named(pairing.isUnknown) != nil }

func (p pairing) namesIneligibleGPUs() bool { return p.named(pairing.isIneligible) != nil }

func (p pairing) namesHeldGPUs() bool { return p.named(pairing.isHeld) != nil }

// isTooSmall reports whether the server has too few eligible GPUs. Those that a demand names have filters of their own.
func (p pairing) isTooSmall() bool {
	return len(p.ids()) == 0 && p.hasSuitableBlock() && p.countEligible() < p.demand.Count
}

func (v *Verdict) isOverMaxFor() bool { return v.planner.timeline.Rules.IsTooLong(v.demand.For) }

func (v *Verdict) isOverLimitForGood() bool { return v.excess.isForGood() }

func (v *Verdict) isOverLimitForNow() bool { return v.excess != nil && !v.excess.isForGood() }

func (v *Verdict) isUnprobed() bool { return v.failedProbe() != nil }

func (v *Verdict) isWaitedFor() bool { return v.waiter != nil }

func (v *Verdict) isReserved() bool { return v.reservation != nil }

// isTooFull reports whether allocations leave too few GPUs, unless another filter says more exactly why.
func (v *Verdict) isTooFull() bool {
	if v.Queues || v.free() >= v.demand.Count || v.total() < v.demand.Count {
		return false
	}
	return !v.namesUnknownGPUs() && !v.namesIneligibleGPUs() && !v.namesHeldGPUs()
}

func (v *Verdict) isTooBusy() bool {
	d := v.demand
	if d.RanksBusy || d.Count == 0 || v.Queues {
		return false
	}
	// Slurm makes a job wait for its GPUs, so whoever names a busy cluster may book it.
	leavesTheChoice := !v.isSlurm() && len(d.IDs) == 0
	mindsBusy := d.AvoidsBusy || leavesTheChoice
	looksBusy := mindsBusy && v.rank.availability == busyNow
	return looksBusy || v.hasTooManyStrays()
}

func (v *Verdict) lacksIDs() bool {
	d := v.demand
	needsIDs := d.NeedsIDs || d.ShareGB > 0 || d.Preemptible || d.Parts > 1
	return needsIDs && v.isByCount() && !v.hasTooManyStrays()
}

func (v *Verdict) lacksSliceUUID() bool { return v.demand.NeedsIDs && v.unnamedSlice() != nil }

func (v *Verdict) leavesSlurmJob() bool {
	isOutside := func(g *cluster.GPU) bool { return !v.isInherited(g) }
	return v.demand.IsConfined && !v.demand.namesGPUs() && slices.ContainsFunc(v.picked, isOutside)
}
