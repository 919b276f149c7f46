package schedule

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// An Offer is what a server that is not blocked would grant.
type Offer struct {
	Availability Availability
	// Free is how many eligible GPUs no one holds or waits for, and MemGB the smallest memory among them.
	Free  int
	MemGB *float64
	// FreeSeen is how many of those a fresh snapshot does not show busy, or nil without one.
	FreeSeen *int
	// GPUIDs is nil on Slurm, and for a grant by count. GPUType is "" unless all are known to be of one.
	GPUIDs  []string
	GPUType string
	// Count is how many GPUs those are. On Slurm it is that of all the nodes.
	Count int
	// CardGB is the memory of the card that a share is of.
	CardGB float64
	// Vendor is that of the GPUs, or with none the server's. Devices is what its runtime calls them, if not their ids.
	Vendor  capture.Vendor
	Devices []string
	placement.Submission
}

// Offer is for a verdict that is not blocked.
func (v *Verdict) Offer() Offer {
	o := Offer{Availability: v.rank.availability, Free: v.free(), MemGB: v.memory, Submission: v.submission()}
	o.GPUIDs, o.Count = idsOf(v.picked), v.demand.Count
	if v.block != nil {
		o.GPUType = v.block.Type
	}
	if v.Fresh != nil {
		_, notBusy := v.seenFree()
		o.FreeSeen = new(min(o.Free, notBusy))
	}
	if v.demand.Count == 0 {
		o.Vendor = v.SoleVendor()
	}
	if v.picked != nil {
		o.Vendor = v.vendorOf(v.picked[0])
		if v.demand.ShareGB > 0 {
			o.CardGB = v.picked[0].MemGB
		}
		if devices := v.devices(); !slices.Equal(devices, o.GPUIDs) {
			o.Devices = devices
		}
	}
	return o
}

func (r *room) vendorOf(g *cluster.GPU) capture.Vendor { return r.Traits[g.Block].Vendor }

// devices names the picked GPUs of the first one's vendor. CUDA takes numbers or UUIDs, but not both in one list.
func (v *Verdict) devices() (names []string) {
	vendor := v.vendorOf(v.picked[0])
	isRenumbered := v.Snapshot != nil && v.Snapshot.Renumbered
	numbersDiffer := v.demand.hidden != nil || isRenumbered ||
		slices.ContainsFunc(v.picked, func(g *cluster.GPU) bool { return g.Index < 0 })
	for _, g := range v.picked {
		switch {
		case v.vendorOf(g) != vendor:
		case vendor != capture.AMD && numbersDiffer && g.UUID != "":
			names = append(names, g.UUID)
		default:
			names = append(names, v.usualName(g))
		}
	}
	return names
}

// usualName is what a runtime calls a GPU where it sees them all.
func (r *room) usualName(g *cluster.GPU) string {
	switch {
	case r.vendorOf(g) == capture.AMD && g.RuntimeID != "":
		return g.RuntimeID
	case r.Mixed && g.Index >= 0:
		return strconv.Itoa(g.Index)
	}
	return g.ID
}

// unnamedSlice is a picked MIG slice whose UUID is not known, or nil.
func (v *Verdict) unnamedSlice() *cluster.GPU {
	for _, g := range v.picked {
		if g.UUID == "" && registry.IsSlice(g.ID) {
			return g
		}
	}
	return nil
}

// isInherited reports whether the caller's environment allows a GPU. One that sets no limit allows them all.
func (r *room) isInherited(g *cluster.GPU) bool {
	return r.demand.Inherited == nil || slices.ContainsFunc(r.demand.Inherited, func(name string) bool {
		// CUDA takes the start of a UUID for the whole.
		isItsUUID := strings.Contains(name, "-") && strings.HasPrefix(g.UUID, name)
		return name == r.usualName(g) || name == g.ID || isItsUUID
	})
}

// Ranking is why an offer ranks where it does.
func (v *Verdict) Ranking() []reason.Reason {
	free := reason.New(placement.CodeFreeDeclared, "%d of %d eligible GPUs free of open allocations",
		v.free(), v.total())
	if v.demand.Count == 0 {
		free.Message = "no GPU is asked for"
	} else if v.free() < v.demand.Count {
		free.Message += ", so Slurm will queue the job"
	}
	ranking := []reason.Reason{v.evidence(), reason.New(placement.CodeStartLatency, "start_latency=%d",
		v.StartLatency), free}
	if v.hasTooManyStrays() && v.rank.availability != busyNow {
		return append(ranking, explainBusy(v)...)
	}
	return ranking
}

// Caveats are what whoever takes the offer should be warned of.
func (v *Verdict) Caveats() []reason.Reason {
	caveats := v.whyMaybeNotFree()
	var outside []string
	hasSlice, spansVendors := false, false
	for _, g := range v.picked {
		if g.Fault != "" {
			caveats = append(caveats, reason.New(placement.CodeFaulty, "GPU %s of %s is faulty: %s",
				g.ID, v.Name, g.Fault))
		}
		if !v.isInherited(g) {
			outside = append(outside, g.ID)
		}
		hasSlice = hasSlice || registry.IsSlice(g.ID)
		spansVendors = spansVendors || v.vendorOf(g) != v.vendorOf(v.picked[0])
	}
	if hasSlice && len(v.picked) > 1 {
		caveats = append(caveats, reason.New(placement.CodeCannotCombine,
			"a process can use only one MIG slice, and no whole card beside it"))
	}
	if spansVendors {
		caveats = append(caveats, reason.New(placement.CodeCannotCombine,
			"these GPUs are of two vendors, and the environment selects only those of the first"))
	}
	if outside != nil {
		caveats = append(caveats, reason.New(placement.CodeOutsideInherited,
			"the caller's environment had confined it to GPU %s, and it is now given GPU %s",
			phrase.Some(v.demand.Inherited), phrase.Some(outside)).
			WithHint("to stay within CUDA_VISIBLE_DEVICES, name its GPUs with --gpu-ids"))
	}
	return caveats
}

// whyMaybeNotFree is why the GPUs may not be free, if there is a reason.
func (v *Verdict) whyMaybeNotFree() []reason.Reason {
	var busy, unsure []string
	for _, g := range v.picked {
		if g.IsStray() || v.lacksMemory(g) {
			busy = append(busy, g.ID)
		} else if v.mayBeHeldByCount(g) {
			unsure = append(unsure, g.ID)
		}
	}
	switch {
	case v.isByCount():
		why := explainUncertain(v)[0]
		why.Message = "granted by count: " + why.Message
		return one(why)
	case busy != nil:
		return one(reason.New(placement.CodeBusy, "GPU %s of %s looks busy in a snapshot %s",
			phrase.Some(busy), v.Name, v.SnapshotAge()))
	case unsure != nil:
		return one(reason.New(placement.CodeIDsUncertain,
			"an open allocation on %s has no {gpu_ids}, and may be on GPU %s",
			v.Name, phrase.Some(unsure)))
	case v.rank.availability == busyNow && v.demand.Count > 0 && len(v.demand.IDs) == 0:
		return one(reason.New(placement.CodeBusy, "%s looks busy: %s", v.Name, v.evidence().Message))
	}
	return nil
}

// Deadline is the expected end of a grant, or 0. Where that is not the demand's own, it comes with a warning.
func (v *Verdict) Deadline() (end float64, warnings []reason.Reason) {
	if v.demand.For > 0 {
		return v.Now + v.demand.For, nil
	}
	rules := v.planner.timeline.Rules
	next := v.server.nextReservation(v.demand.ReservationID(), v.taken()...)
	switch {
	case next != nil && !v.demand.Preemptible && !rules.IsTooLong(next.Start-v.Now):
		why := next.Reason()
		why.Message += ", so its start is taken as the expected end"
		return next.Start, one(why.WithHint("be done by then"))
	case rules.maxFor > 0:
		return v.Now + rules.maxFor, one(reason.New(placement.CodeOverMaxFor,
			"no length was given, so the policy's {max_for}, %s, is taken for it", rules.MaxFor).WithHint("give --for"))
	}
	return 0, nil
}
