package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/reason"
)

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
	hours := phrase.Number(math.Ceil(v.need.MinHours*1000) / 1000)
	if v.MaxHours != nil && v.need.MinHours > *v.MaxHours {
		return one(reason.New(codes.MaxHours, "needs %s h but the server's max_hours is %s",
			hours, phrase.Number(*v.MaxHours)))
	}
	return one(reason.New(codes.MaxHours, "needs %s h but the partition's max_hours is %.4g",
		hours, v.pair().longestPartition()))
}

func explainNoMatch(v *Verdict) []reason.Reason {
	asked := "gpu_type/min_mem_gb"
	if v.need.Vendor != "" {
		asked += "/vendor"
	}
	why := reason.New(codes.NoMatchingGPU, "no GPU block matches %s (it has %s)", asked, cmp.Or(v.Summary(), "no GPU"))
	return one(v.mindingSlices(why))
}

func (v *Verdict) mindingSlices(why reason.Reason) reason.Reason {
	for i, t := range v.Traits {
		if t.Sliced && v.need.matches(v.Node, i) && !v.need.suits(v.Node, i) {
			why.Message += "; MIG slices are granted one at a time, since a process can use only one"
			return why.WithHint("to have several anyway, name them with --gpu-ids")
		}
	}
	return why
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
		} else if v.need.hidden[v.GPU(id).UUID] {
			problem = "cannot be seen from where the request was made"
		} else if fault := v.GPU(id).Fault; fault != "" && !v.need.namesGPUs() {
			problem = "is faulty (" + fault + ")"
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
		why.Message += ", held by " + phrase.Allocations(slices.Concat(v.Open, v.OnTwins))
	}
	if slices.ContainsFunc(v.GPUs, func(g cluster.GPU) bool { return g.OutOfService != nil }) {
		why.Message += ", and some are out of service"
	}
	if i := slices.IndexFunc(v.GPUs, func(g cluster.GPU) bool { return g.Fault != "" }); i >= 0 {
		why.Message += ", and GPU " + v.GPUs[i].ID + " is faulty (" + v.GPUs[i].Fault + ")"
	}
	if v.need.hidden != nil {
		why.Message += ", and some cannot be seen from where the request was made"
	}
	if v.Mixed && v.need.Count > 1 {
		why.Message += ", all of one vendor"
	}
	return one(v.mindingSlices(why))
}

func explainMaxFor(v *Verdict) []reason.Reason { return one(v.board.Rules.TooLong(v.need.For)) }

func explainLimit(v *Verdict) []reason.Reason { return one(v.excess.reason()) }

func explainReserved(v *Verdict) []reason.Reason {
	why := v.reserved.Reason()
	if v.reserved.Start > v.Now {
		why.Hint = "give a --for that ends before then, in " + phrase.Duration(v.reserved.Start-v.Now)
	}
	return one(why)
}

func explainQueue(v *Verdict) []reason.Reason {
	why := v.board.line.waitedFor(v.heldUpBy)
	if !v.need.Waits {
		why.Hint = "join the queue with --wait"
		if gap := v.board.gapOn(v.floor, v.heldUpBy); gap > 0 {
			why.Hint += ", or give a --for of under " + phrase.Duration(gap)
		}
	}
	return one(why)
}

// Brief is in a few words why a need must wait for a server on which it could fit.
func (v *Verdict) Brief() string {
	switch shunned, _ := v.shunned(); {
	case v.need.failedProbeOf(v.Node) != nil:
		return "the probe of " + v.Name + " fails"
	case v.excess != nil:
		return "over a limit of " + phrase.GPUs(v.excess.limit)
	case v.reserved != nil:
		return "reserved by " + v.reserved.User
	case v.heldUpBy != nil:
		return "behind " + v.heldUpBy.User
	case shunned != nil && v.free() >= v.need.Count:
		return "GPU " + phrase.Some(shunned) + " was busy when last seen"
	case v.free() < v.need.Count || len(v.need.IDs) > 0:
		return fmt.Sprintf("%d of %d GPUs free on %s", v.free(), v.total(), v.Name)
	}
	return v.Name + " needs a new snapshot"
}

func explainFailedProbe(v *Verdict) []reason.Reason {
	return one(v.need.failedProbeOf(v.Node).reason())
}

func (p *FailedProbe) reason() reason.Reason {
	return reason.New(codes.ProbeFailed, "the probe failed, so what runs on the GPUs is not known: %s", p.Error).
		WithHint("mend that, or go by the stored snapshot with --no-probe")
}

func explainBusy(v *Verdict) []reason.Reason {
	const toName = "take a new snapshot, or book a busy GPU by naming it with --gpu-ids"
	if v.shunsTooMany() {
		ids, _ := v.shunned()
		return one(reason.New(codes.Busy, "GPU %s was busy when last seen, in a snapshot %s",
			phrase.Some(ids), v.SnapshotAge()).WithHint(toName))
	}
	why := reason.New(codes.Busy, "busy-now, with no idle capacity: %s", v.evidence().Message).WithHint(toName)
	if v.Kind == registry.Slurm {
		why.Hint = "name it with --server, and Slurm will queue the job"
	}
	return one(why)
}

func explainConfinement(v *Verdict) []reason.Reason {
	return one(reason.New(codes.OutsideInherited,
		"the caller's Slurm job has only GPU %s, and too few of those are free", phrase.Some(v.need.Inherited)).
		WithHint("ask for fewer, or name others with --gpu-ids"))
}

func explainUncertain(v *Verdict) []reason.Reason {
	return one(reason.New(codes.IDsUncertain, "an open allocation on %s has no gpu_ids, and no later snapshot "+
		"shows enough GPUs idle, so berth cannot tell which are free", v.Name).
		WithHint("take a new snapshot, or name them with --gpu-ids"))
}

func explainUnnamedSlice(v *Verdict) []reason.Reason {
	return one(reason.New(codes.IDsUncertain, "CUDA selects a MIG slice by its UUID, and that of %s is not known",
		v.unnamedSlice().ID).WithHint("take a snapshot with --probe or --print-command"))
}
