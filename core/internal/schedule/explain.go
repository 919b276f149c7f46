package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

func one(r reason.Reason) []reason.Reason { return []reason.Reason{r} }

func explainInvalid(v *Verdict) []reason.Reason { return one(v.Invalid()) }

func explainDisabled(v *Verdict) []reason.Reason {
	if why := v.DisabledReason(); why != "" {
		return one(reason.New(placement.CodeDisabled, "server status is {DISABLED} (%s)", why))
	}
	return one(reason.New(placement.CodeDisabled, "server status is {DISABLED}").
		WithHint("`berth enable` brings it back"))
}

func explainSlurmDecides(*Verdict) []reason.Reason {
	return one(reason.New(placement.CodeSlurmDecides,
		"Slurm decides which cards a job gets there, so berth books no share and no preemptible work"))
}

func explainMissingTags(v *Verdict) []reason.Reason {
	return one(reason.New(placement.CodeMissingTag, "missing required tag(s): %s", phrase.Some(v.missingTags())))
}

func explainMaxHours(v *Verdict) []reason.Reason {
	hours := phrase.Number(math.Ceil(v.demand.hours()*1000) / 1000)
	if v.outlastsServer() {
		return one(reason.New(placement.CodeMaxHours, "needs %s h but the server's {max_hours} is %s",
			hours, phrase.Number(*v.MaxHours)))
	}
	return one(reason.New(placement.CodeMaxHours, "needs %s h but the partition's {max_hours} is %.4g",
		hours, v.longestPartition()))
}

func explainNoMatch(v *Verdict) []reason.Reason {
	if v.demand.ShareGB > 0 {
		return one(explainShareTooLarge(v))
	}
	for block, t := range v.Traits {
		if v.matches(block) && v.outgrowsNodes(block) {
			return one(reason.New(placement.CodeNoMatchingGPU, "its nodes have at most %s, and each part needs %d",
				phrase.GPUs(t.PerNode), v.demand.perNode()))
		}
	}
	why := reason.New(placement.CodeNoMatchingGPU, "no GPU block matches {gpu_type/min_mem_gb}")
	if v.demand.Vendor != "" {
		why = why.Continued("/vendor")
	}
	return one(v.mindingSlices(why.Continued(" (it has %s)", cmp.Or(v.Summary(), "no GPU"))))
}

func (v *Verdict) mindingSlices(why reason.Reason) reason.Reason {
	for i, t := range v.Traits {
		if t.Sliced && v.matches(i) && !v.suits(i) {
			why.Message += "; MIG slices are granted one at a time, since a process can use only one"
			return why.WithHint("to have several anyway, name them with --gpu-ids")
		}
	}
	return why
}

func explainUnknownGPUs(v *Verdict) (reasons []reason.Reason) {
	for _, id := range v.named(pairing.isUnknown) {
		reasons = append(reasons, v.NoSuchGPU(id))
	}
	return reasons
}

func explainIneligibleGPUs(v *Verdict) (reasons []reason.Reason) {
	for _, id := range v.named(pairing.isIneligible) {
		why := reason.New(placement.CodeGPUIneligible, "{gpu_ids}: GPU %s ", id).At("/gpu_ids")
		switch g := v.GPU(id); {
		case v.isBlocked(g, outOfService):
			why = why.Continued("is out of service (%s)", *g.OutOfService)
		case v.demand.hidden[g.UUID]:
			why = why.Continued("cannot be seen from where the request was made")
		case v.isBlocked(g, faulty):
			why = why.Continued("is faulty (%s)", g.Fault)
		default:
			why = why.Continued("does not match {gpu_type}/{min_mem_gb}")
		}
		reasons = append(reasons, why)
	}
	return reasons
}

func explainHeldGPUs(v *Verdict) (reasons []reason.Reason) {
	for _, id := range v.named(pairing.isHeld) {
		held := reason.New(placement.CodeGPUHeld, "{gpu_ids}: no capacity on GPU %s, which is held by %s",
			id, phrase.Allocations(v.GPU(id).Holders))
		reasons = append(reasons, held.At("/gpu_ids"))
	}
	return reasons
}

func explainCapacity(v *Verdict) []reason.Reason {
	why := reason.New(placement.CodeCapacity,
		"capacity: %d of %d eligible GPUs free, need %d", v.free(), v.total(), v.demand.Count)
	if v.demand.ShareGB > 0 {
		why.Message += " with room for " + phrase.Number(v.demand.ShareGB) + " GB"
	}
	if v.free() < v.total() {
		why.Message += ", held by " + phrase.Allocations(slices.Concat(v.Open, v.OnTwins))
	}
	if slices.ContainsFunc(v.GPUs, func(g cluster.GPU) bool { return g.OutOfService != nil }) {
		why.Message += ", and some are out of service"
	}
	if i := slices.IndexFunc(v.GPUs, func(g cluster.GPU) bool { return g.Fault != "" }); i >= 0 {
		why.Message += ", and GPU " + v.GPUs[i].ID + " is faulty (" + v.GPUs[i].Fault + ")"
	}
	if v.demand.hidden != nil {
		why.Message += ", and some cannot be seen from where the request was made"
	}
	if v.Mixed && v.demand.Count > 1 {
		why.Message += ", all of one vendor"
	}
	return one(v.mindingSlices(why))
}

func explainMaxFor(v *Verdict) []reason.Reason {
	return one(v.planner.timeline.Rules.TooLong(v.demand.For))
}

func explainLimit(v *Verdict) []reason.Reason { return one(v.excess.reason()) }

func explainReserved(v *Verdict) []reason.Reason {
	why := v.reservation.Reason()
	if v.reservation.Start > v.Now {
		why.Hint = "give a --for that ends before then, in " + phrase.Duration(v.reservation.Start-v.Now)
	}
	return one(why)
}

func explainQueue(v *Verdict) []reason.Reason {
	why := v.planner.timeline.waitedFor(v.waiter)
	if !v.demand.Waits {
		why.Hint = "join the queue with --wait"
		if gap := v.planner.claims.lentFor(v.waiter, v.server.position); gap > 0 {
			why.Hint += ", or give a --for of under " + phrase.Duration(gap)
		}
	}
	return one(why)
}

// Brief is in a few words why a demand must wait for a server on which it could fit.
func (v *Verdict) Brief() string {
	switch strays, _ := v.strays(); {
	case v.failedProbe() != nil:
		return "the probe of " + v.Name + " fails"
	case v.excess != nil:
		return "over a limit of " + phrase.GPUs(v.excess.limit)
	case v.reservation != nil:
		return "reserved by " + v.reservation.User
	case v.waiter != nil:
		return "behind " + v.waiter.User
	case strays != nil && v.free() >= v.demand.Count:
		return "GPU " + phrase.Some(strays) + " was busy when last seen"
	case v.free() < v.demand.Count || len(v.demand.IDs) > 0:
		return fmt.Sprintf("%d of %d GPUs free on %s", v.free(), v.total(), v.Name)
	}
	return v.Name + " needs a new snapshot"
}

func explainFailedProbe(v *Verdict) []reason.Reason {
	return one(failedProbeReason(v.failedProbe()))
}

func failedProbeReason(p *placement.FailedProbe) reason.Reason {
	return reason.New(placement.CodeProbeFailed, "the probe failed, so what runs on the GPUs is not known: %s",
		p.Error).
		WithHint("mend that, or go by the stored snapshot with --no-probe")
}

func explainBusy(v *Verdict) []reason.Reason {
	const toName = "take a new snapshot, or book a busy GPU by naming it with --gpu-ids"
	if why := explainNoMemory(v); why != nil {
		return why
	}
	if v.hasTooManyStrays() {
		ids, _ := v.strays()
		return one(reason.New(placement.CodeBusy, "GPU %s was busy when last seen, in a snapshot %s",
			phrase.Some(ids), v.SnapshotAge()).WithHint(toName))
	}
	why := reason.New(placement.CodeBusy, "busy-now, with no idle capacity: %s", v.evidence().Message).WithHint(toName)
	if v.isSlurm() {
		why.Hint = "name it with --server, and Slurm will queue the job"
	}
	return one(why)
}

func explainSlurmJob(v *Verdict) []reason.Reason {
	return one(reason.New(placement.CodeOutsideInherited,
		"the caller's Slurm job has only GPU %s, and too few of those are free", phrase.Some(v.demand.Inherited)).
		WithHint("ask for fewer, or name others with --gpu-ids"))
}

func explainUncertain(v *Verdict) []reason.Reason {
	return one(reason.New(placement.CodeIDsUncertain,
		"an open allocation on %s has no {gpu_ids}, and no later snapshot "+
			"shows enough GPUs idle, so berth cannot tell which are free", v.Name).
		WithHint("take a new snapshot, or name them with --gpu-ids"))
}

func explainUnnamedSlice(v *Verdict) []reason.Reason {
	return one(reason.New(placement.CodeIDsUncertain,
		"CUDA selects a MIG slice by its UUID, and that of %s is not known",
		v.unnamedSlice().ID).WithHint("take a snapshot with --probe or --print-command"))
}
