package schedule

import (
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A pairing is a demand and a server. It tells which of the server's GPUs the demand could be given.
type pairing struct {
	demand *Demand
	server *serverTimeline
}

// isBlocked reports whether holds of some kinds keep the demand from a GPU now.
func (p pairing) isBlocked(g *cluster.GPU, kinds holdKind) bool { return p.obstacle(g, kinds) != nil }

func (p pairing) obstacle(g *cluster.GPU, kinds holdKind) *hold {
	return p.server.obstacle(g, kinds, p.demand, p.server.timeline.Now)
}

// isTaken reports whether allocations leave the demand too little of a GPU.
func (p pairing) isTaken(g *cluster.GPU) bool { return p.isBlocked(g, p.demand.holders()) }

func (p pairing) isSlurm() bool { return p.server.Kind == placement.Slurm }

// byVendor is the pairing itself, or one for each vendor where a server has two, since no job spans them.
func (p pairing) byVendor() []pairing {
	d := p.demand
	if !p.server.Mixed || d.Vendor != "" || d.Count < 2 || len(d.IDs) > 0 {
		return []pairing{p}
	}
	nvidia, amd := *d, *d
	nvidia.Vendor, amd.Vendor = string(capture.NVIDIA), string(capture.AMD)
	return []pairing{{&nvidia, p.server}, {&amd, p.server}}
}

// failedProbe is the caller's own of the server, or nil. On a cluster none matters, since Slurm picks free GPUs.
func (p pairing) failedProbe() *placement.FailedProbe {
	for i, failed := range p.demand.FailedProbes {
		if failed.Server == p.server.Name && !p.isSlurm() {
			return &p.demand.FailedProbes[i]
		}
	}
	return nil
}

// ids are the GPUs that the demand names on the server. Slurm picks its own, whatever is asked.
func (p pairing) ids() []string {
	if p.isSlurm() {
		return nil
	}
	return p.demand.IDs
}

// matches reports whether a block's GPUs are of the right type, size and vendor.
func (p pairing) matches(block int) bool {
	hasVendor := p.demand.Vendor == "" || p.demand.Vendor == string(p.server.Traits[block].Vendor)
	return hasVendor && p.demand.accepts(&p.server.Blocks[block])
}

// outlasts reports whether the demand runs for longer than the partition of a block allows.
func (p pairing) outlasts(block int) bool {
	limit := p.server.Traits[block].MaxHours
	return limit > 0 && p.demand.hours() > limit
}

// suits reports whether the demand could be given a block's GPUs.
func (p pairing) suits(block int) bool {
	// A process can use only one MIG slice, and nothing beside it.
	needsSeveralSlices := p.server.Traits[block].Sliced && p.demand.Count > 1 && len(p.demand.IDs) == 0
	return p.matches(block) && !p.outlasts(block) && !needsSeveralSlices && !p.outgrowsNodes(block)
}

func (p pairing) hasSuitableBlock() bool {
	for i := range p.server.Blocks {
		if p.suits(i) {
			return true
		}
	}
	return false
}

// isEligible reports whether a GPU suits the demand, can be used, and can be seen by the caller.
func (p pairing) isEligible(g *cluster.GPU) bool {
	return !p.isBlocked(g, unusable) && !p.demand.hidden[g.UUID] && p.suits(g.Block)
}

// countEligible goes by blocks where it can, since it is asked of each waiter on each server.
func (p pairing) countEligible() (n int) {
	if p.demand.hidden == nil {
		for i, t := range p.server.Traits {
			if p.suits(i) {
				n += t.Usable
			}
		}
		return n
	}
	for i := range p.server.GPUs {
		if p.isEligible(&p.server.GPUs[i]) {
			n++
		}
	}
	return n
}

// couldUse reports whether the demand could be given a GPU, were it free.
func (p pairing) couldUse(g *cluster.GPU) bool {
	if g == nil || !p.isEligible(g) {
		return false
	}
	ids := p.ids()
	return len(ids) == 0 || slices.Contains(ids, g.ID)
}

// couldGo reports whether the demand would take the server, and would fit on it once it is empty.
func (p pairing) couldGo() bool {
	fails := func(f filter[pairing]) bool { return f.fails(p) }
	return p.demand.wouldTake(p.server.Name) && !slices.ContainsFunc(canNeverFit, fails)
}

// contends reports whether the demand could go to the server, and only bookings are in its way.
// No one knows when a stray ends or a driver is mended, so a waiter whom those keep away holds up no one.
func (p pairing) contends() bool {
	return p.couldGo() && p.failedProbe() == nil && !p.isCrowdedOutByStrays()
}

func (p pairing) isCrowdedOutByStrays() bool {
	if p.server.Strays == 0 || p.demand.namesGPUs() || p.isSlurm() {
		return false
	}
	usable := 0
	for i := range p.server.GPUs {
		if g := &p.server.GPUs[i]; p.couldUse(g) && !p.isBlocked(g, stray) {
			usable++
		}
	}
	return usable < p.demand.Count
}

// competesWith reports whether the server has a GPU that another demand could use too.
func (p pairing) competesWith(d *Demand) bool {
	other := pairing{d, p.server}
	named := p.ids()
	if len(named) == 0 {
		named = other.ids()
	}
	if len(named) > 0 {
		return slices.ContainsFunc(named, func(id string) bool {
			g := p.server.GPU(id)
			return p.couldUse(g) && other.couldUse(g)
		})
	}
	for i, t := range p.server.Traits {
		if t.Usable > 0 && p.suits(i) && other.suits(i) {
			return true
		}
	}
	return false
}

// CheckHeld refuses GPUs that the caller holds already, if it cannot see them or they are not what it asks for.
func (t *Timeline) CheckHeld(d *Demand, e *registry.Entry, ids []string) error {
	p := pairing{d, t.of(e)}
	if failed := p.failedProbe(); failed != nil {
		return failedProbeReason(failed).Refusal()
	}
	for _, id := range ids {
		switch g := p.server.GPU(id); {
		case g == nil:
		case d.hidden[g.UUID]:
			return reason.Refuse(placement.CodeGPUIneligible,
				"GPU %s cannot be seen from where the request was made", id)
		case !p.matches(g.Block):
			return reason.Refuse(placement.CodeNoMatchingGPU,
				"GPU %s does not match {gpu_type}/{min_mem_gb}/vendor", id)
		}
	}
	return nil
}
