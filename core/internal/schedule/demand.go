package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Demand is a valid request for GPUs, with its defaults filled in.
type Demand struct {
	placement.Requirement
	// It asks for some Parts, each on a server of its own, and each of Count GPUs, or of a share of one.
	Parts, Count int
	// Servers are those that it would take, in the registry's order, or nil for any.
	Servers []string
	// IDs, when given, are exactly the GPUs to have. If AreReserved is set, a reservation chose them, not the caller.
	IDs         []string
	AreReserved bool

	// User is whose limits it counts against.
	User string
	// Runner is set for the demand of a wrapper.
	Runner ledger.Runner
	// Draws are the reservations that it may draw on, one for each of its Servers, with the GPUs that it would have.
	// Reservation is the one of them that is being weighed, or else the first.
	Reservation *ledger.Reservation
	Draws       []*ledger.Reservation

	// AvoidsBusy passes over a cluster with too few idle GPUs, and NeedsIDs a server that could grant only by count.
	AvoidsBusy, NeedsIDs bool
	// RanksBusy is for a recommendation, which lists a server that has room but is busy, and ranks it last.
	RanksBusy bool
	// Adopts is for an admin who books a stray for its owner. The work runs already, so no rule can keep it away.
	Adopts bool
	// Waits is set for a demand that is in the queue.
	Waits bool
	// FirstAsked is set for preemptible work that has given way, which keeps its seniority among such work.
	FirstAsked float64
	// Inherited are the GPUs to which the caller's environment limits it already. They are preferred,
	// and if IsConfined is set it is given no others.
	Inherited  []string
	IsConfined bool

	// preempts is set to ask what it would be given, were preemptible work to give way.
	preempts bool
	maxAge   float64
	// types are the GPU types that would do, or nil for any.
	types  []string
	hidden map[string]bool
}

// maxIDs is the most GPU ids that one request can name or be given.
const maxIDs = 4096

// ParseDemand adds what is wrong with a requirement to the faults. If there are any, the demand is not to be used.
func ParseDemand(f *field.Faults, r placement.Requirement, ids []string) *Demand {
	d := &Demand{Requirement: r, Parts: max(1, r.Nodes), IDs: ids}
	d.maxAge = f.AmountOr("max_age", r.MaxAge, snapshot.DefaultMaxAge)
	d.parseCount(f)
	d.checkShape(f)
	CheckIDs(f, ids)
	d.parseTypes(f)
	d.parseVendor(f)
	d.parseHidden(f)
	d.parseFailedProbes(f)
	f.Text("tags", strings.Join(r.Tags, " "))
	f.Amount("min_mem_gb", r.MinMemGB)
	f.Amount("min_hours", r.MinHours)
	f.Amount("for", r.For)
	return d
}

func (d *Demand) parseCount(f *field.Faults) {
	d.Count = max(1, len(d.IDs))
	if d.GPUCount != nil {
		d.Count = *d.GPUCount
	}
	switch {
	case d.Count < 0 || d.Count > placement.MaxGPUs:
		f.Add(reason.InvalidField, "gpu_count", "gpu_count must be from 0 to %d, not %d", placement.MaxGPUs, d.Count)
	case len(d.IDs) > 0 && d.Count != len(d.IDs):
		f.Add(reason.InvalidField, "gpu_count", "gpu_count is %d, but {gpu_ids} names %d", d.Count, len(d.IDs)).
			Hint = "drop one or make them agree"
	}
}

// leastShareGB is about what a process takes by opening a GPU.
const leastShareGB = 0.1

// checkShape refuses a share, or several nodes, that do not go with the rest of the request.
func (d *Demand) checkShape(f *field.Faults) {
	f.Amount("share_gb", d.ShareGB)
	switch {
	case d.Nodes < 0 || d.Nodes > ledger.MaxNodes:
		f.Add(reason.InvalidField, "nodes", "nodes must be from 1 to %d, not %d", ledger.MaxNodes, d.Nodes)
	case d.Nodes > 1 && len(d.IDs) > 0:
		f.Add(reason.InvalidField, "nodes", "{gpu_ids} names GPUs of one server, and {nodes} asks for %d", d.Nodes).
			Hint = "leave out --gpu-ids"
	case d.ShareGB <= 0:
	case d.ShareGB < leastShareGB:
		f.Add(reason.InvalidField, "share_gb", "share_gb must be at least %g", leastShareGB)
	case d.Nodes > 1:
		f.Add(reason.InvalidField, "share_gb", "a share is of one card, so it cannot be on %d nodes", d.Nodes).
			Hint = "leave out --share-gb or --nodes"
	case d.Count != 1:
		f.Add(reason.InvalidField, "share_gb", "a share is of one card, and this asks for %d", d.Count).
			Hint = "leave out --share-gb or --gpus"
	}
}

// parseTypes reads a list with commas. The whole text counts too, since a type's own name may have one.
func (d *Demand) parseTypes(f *field.Faults) {
	f.Text("gpu_type", d.GPUType)
	if d.GPUType == "" || len(d.GPUType) > field.MaxText {
		return
	}
	d.types = []string{d.GPUType}
	if strings.Contains(d.GPUType, ",") {
		d.types = append(d.types, strings.Fields(strings.ReplaceAll(d.GPUType, ",", " "))...)
	}
}

func (d *Demand) parseVendor(f *field.Faults) {
	d.Vendor = strings.ToLower(d.Vendor)
	if !slices.Contains([]capture.Vendor{"", capture.NVIDIA, capture.AMD}, capture.Vendor(d.Vendor)) {
		f.Add(reason.InvalidField, "vendor", "vendor must be nvidia or amd")
	}
}

func (d *Demand) parseHidden(f *field.Faults) {
	isMalformed := func(uuid string) bool { return !shape.IsGPUID(uuid) }
	if len(d.Hidden) > maxIDs || slices.ContainsFunc(d.Hidden, isMalformed) {
		f.Add(reason.InvalidField, "hidden", "hidden must list at most %d UUIDs", maxIDs)
		return
	}
	if len(d.Hidden) > 0 {
		d.hidden = map[string]bool{}
	}
	for _, uuid := range d.Hidden {
		d.hidden[uuid] = true
	}
}

// parseFailedProbes makes the tools' errors fit to keep in the queue.
func (d *Demand) parseFailedProbes(f *field.Faults) {
	const most, longest = 64, 400
	if len(d.FailedProbes) > most {
		f.Add(reason.TooLarge, "failed_probes", "failed_probes names more than %d servers", most)
		return
	}
	d.FailedProbes = slices.Clone(d.FailedProbes)
	for i, p := range d.FailedProbes {
		f.Text("failed_probes", p.Server+p.Error)
		d.FailedProbes[i] = placement.FailedProbe{
			Server: sensitive.RedactSure(p.Server),
			Error:  fmt.Sprintf("%.*s", longest, sensitive.Redact(p.Error)),
		}
	}
}

// CheckIDs wants a list of distinct GPU ids, and reports whether it is within the limit.
func CheckIDs(f *field.Faults, ids []string) bool {
	if len(ids) > maxIDs {
		f.Add(reason.TooLarge, "gpu_ids", "gpu_ids names more than %d GPUs", maxIDs)
		return false
	}
	seen := map[string]bool{}
	for _, id := range ids {
		if !shape.IsGPUID(id) {
			f.Add(reason.InvalidField, "gpu_ids", "gpu_ids must be indices or UUIDs, such as 0,1")
		} else if seen[id] {
			f.Add(reason.InvalidField, "gpu_ids", "gpu_ids names GPU %s twice", id)
		}
		seen[id] = true
	}
	return true
}

// hours is how long the work must be allowed to run: as long as it says, and as long as it is expected to take.
func (d *Demand) hours() float64 { return max(d.MinHours, d.For/3600) }

// endFrom is when it should end, if it starts at some time.
func (d *Demand) endFrom(start float64) float64 {
	if d.For == 0 || start == unknown {
		return unknown
	}
	return start + d.For
}

// namesGPUs reports whether the caller has asked for GPUs by their ids, which overrules a stray or a fault.
func (d *Demand) namesGPUs() bool { return len(d.IDs) > 0 && !d.AreReserved }

// ReservationID is that of the reservation that it draws on, or "".
func (d *Demand) ReservationID() string {
	if d.Reservation == nil {
		return ""
	}
	return d.Reservation.ID
}

// accepts reports whether a block's GPUs are of the right type and size.
func (d *Demand) accepts(b *placement.Block) bool {
	isItsType := func(t string) bool { return strings.EqualFold(t, b.Type) }
	hasType := d.types == nil || slices.ContainsFunc(d.types, isItsType)
	leastGB := max(d.MinMemGB, d.ShareGB)
	isKnownToBeLarge := b.MemGB != nil && *b.MemGB >= leastGB
	hasSize := leastGB == 0 || isKnownToBeLarge
	return hasType && hasSize
}

func (d *Demand) wouldTake(server string) bool {
	return d.Servers == nil || slices.Contains(d.Servers, server)
}
