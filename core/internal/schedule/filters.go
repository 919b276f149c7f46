package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/phrase"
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
	node *lab.Node
}

// canNeverFit are the filters that a server would fail even if it were empty.
var canNeverFit = []filter[pair]{
	{codes.ServerInvalid, func(p pair) bool { return p.node.Fault != "" }, explainInvalid},
	{codes.Disabled, func(p pair) bool { return p.node.Status != registry.Active }, explainDisabled},
	{codes.MissingTag, func(p pair) bool { return len(p.missingTags()) > 0 }, explainMissingTags},
	{codes.MaxHours, pair.runsTooLong, explainMaxHours},
	{codes.NoMatchingGPU, func(p pair) bool { return p.need.Count > 0 && !p.hasSuitableBlock() }, explainNoMatch},
	{codes.GPUUnknown, func(p pair) bool { return len(p.named(isUnknown)) > 0 }, explainUnknownGPUs},
	{codes.GPUIneligible, func(p pair) bool { return len(p.named(p.isIneligible)) > 0 }, explainIneligibleGPUs},
	{codes.Capacity, pair.isTooSmall, explainCapacity},
}

// blockedNow are those that it fails as it is now held and waited for.
var blockedNow = []filter[*Verdict]{
	{codes.GPUHeld, func(v *Verdict) bool { return len(v.pair().named(v.pair().isHeld)) > 0 }, explainHeldGPUs},
	{codes.Capacity, (*Verdict).isTooFull, explainCapacity},
	{codes.QueuedAhead, func(v *Verdict) bool { return v.heldUpBy != nil }, explainQueue},
}

// poorOffer are those that a server with room can still fail, for a need that asks for more than room.
var poorOffer = []filter[*Verdict]{
	{codes.Busy, (*Verdict).isTooBusy, explainBusy},
	{codes.IDsUncertain, func(v *Verdict) bool { return v.need.NeedsIDs && v.IsByCount() }, explainUncertain},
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

func (p pair) runsTooLong() bool { return p.node.MaxHours != nil && p.need.MinHours > *p.node.MaxHours }

func (p pair) hasSuitableBlock() bool {
	for i := range p.node.Blocks {
		if p.need.suits(&p.node.Blocks[i]) {
			return true
		}
	}
	return false
}

// named is the first ids in the need that have a fault. If no block suits the need, that is the only fault.
func (p pair) named(hasFault func(*lab.GPU) bool) (ids []string) {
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

func isUnknown(g *lab.GPU) bool { return g == nil }

func (p pair) isIneligible(g *lab.GPU) bool { return g != nil && !p.need.isEligible(p.node, g) }

func (p pair) isHeld(g *lab.GPU) bool {
	return g != nil && p.need.isEligible(p.node, g) && len(g.Holders) > 0
}

// isTooSmall leaves a need that names its GPUs to the filters on those.
func (p pair) isTooSmall() bool {
	if len(p.need.idsOn(p.node)) > 0 || !p.hasSuitableBlock() {
		return false
	}
	eligible := 0
	for i := range p.node.Blocks {
		if p.need.suits(&p.node.Blocks[i]) {
			eligible += p.node.InService[i]
		}
	}
	return eligible < p.need.Count
}

// isTooFull is false where another filter says more exactly why the GPUs cannot be had.
func (v *Verdict) isTooFull() bool {
	if v.Queues || v.free() >= v.need.Count || v.total() < v.need.Count {
		return false
	}
	p := v.pair()
	return len(p.named(func(g *lab.GPU) bool { return isUnknown(g) || p.isIneligible(g) || p.isHeld(g) })) == 0
}

func (v *Verdict) isTooBusy() bool {
	return v.need.AvoidsBusy && v.need.Count > 0 && !v.Queues && v.availability == BusyNow
}

func one(r reason.Reason) []reason.Reason { return []reason.Reason{r} }

func explainInvalid(v *Verdict) []reason.Reason { return one(v.Invalid()) }

func explainDisabled(v *Verdict) []reason.Reason {
	if why := v.DisabledReason(); why != "" {
		return one(reason.New(codes.Disabled, "server status is DISABLED (%s)", why))
	}
	return one(reason.New(codes.Disabled, "server status is DISABLED").WithHint("`berth enable` brings it back"))
}

func explainMissingTags(v *Verdict) []reason.Reason {
	return one(reason.New(codes.MissingTag, "missing required tag(s): %s", phrase.Some(v.pair().missingTags())))
}

func explainMaxHours(v *Verdict) []reason.Reason {
	return one(reason.New(codes.MaxHours, "needs %s h but the server's max_hours is %s",
		phrase.Number(v.need.MinHours), phrase.Number(*v.MaxHours)))
}

func explainNoMatch(v *Verdict) []reason.Reason {
	return one(reason.New(codes.NoMatchingGPU, "no GPU block matches gpu_type/min_mem_gb (it has %s)",
		cmp.Or(v.Summary(), "no GPU")))
}

func explainUnknownGPUs(v *Verdict) (reasons []reason.Reason) {
	for _, id := range v.pair().named(isUnknown) {
		reasons = append(reasons, v.NoSuchGPU(id))
	}
	return reasons
}

func explainIneligibleGPUs(v *Verdict) (reasons []reason.Reason) {
	for _, id := range v.pair().named(v.pair().isIneligible) {
		problem := "does not match gpu_type/min_mem_gb"
		if why := v.GPU(id).OutOfService; why != nil {
			problem = "is out of service (" + *why + ")"
		}
		reasons = append(reasons, reason.New(codes.GPUIneligible, "gpu_ids: GPU %s %s", id, problem).At("/gpu_ids"))
	}
	return reasons
}

func explainHeldGPUs(v *Verdict) (reasons []reason.Reason) {
	for _, id := range v.pair().named(v.pair().isHeld) {
		held := reason.New(codes.GPUHeld, "gpu_ids: no capacity on GPU %s, which is held by %s",
			id, phrase.Allocations(v.GPU(id).Holders))
		reasons = append(reasons, held.At("/gpu_ids"))
	}
	return reasons
}

func explainCapacity(v *Verdict) []reason.Reason {
	why := reason.New(codes.Capacity,
		"capacity: %d of %d eligible GPUs free, need %d", v.free(), v.total(), v.need.Count)
	if v.free() < v.total() {
		why.Message += ", held by " + phrase.Allocations(v.Open)
	}
	if slices.ContainsFunc(v.GPUs, func(g lab.GPU) bool { return g.OutOfService != nil }) {
		why.Message += ", and some are out of service"
	}
	return one(why)
}

func explainQueue(v *Verdict) []reason.Reason {
	w := v.heldUpBy
	return one(reason.New(codes.QueuedAhead, "%s (%s/%s) has waited %s for %s of this capacity",
		w.User, w.Pkg, w.Exp, phrase.Duration(v.line.Now-w.Since), phrase.GPUs(*w.GPUCount)).
		WithHint("join the queue with --wait, or pass it with --skip-queue"))
}

func explainBusy(v *Verdict) []reason.Reason {
	return one(reason.New(codes.Busy, "busy-now, with no idle capacity: %s", v.evidence().Message).
		WithHint("name it with --server to book it anyway"))
}

func explainUncertain(v *Verdict) []reason.Reason {
	return one(reason.New(codes.IDsUncertain, "an open allocation on %s has no gpu_ids, and no later snapshot "+
		"shows enough GPUs idle, so berth cannot tell which are free", v.Name).
		WithHint("take a new snapshot, or name them with --gpu-ids"))
}
