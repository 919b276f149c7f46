package ops

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
)

// ServerStatus is one server at a glance.
type ServerStatus struct {
	Name           string `json:"name"`
	Kind           string `json:"kind"`
	Status         string `json:"status"`
	DisabledReason string `json:"disabled_reason,omitempty"`
	// Invalid is what is wrong with its entry in the registry. Nothing is booked on such a server.
	Invalid         string   `json:"invalid,omitempty"`
	OpenAllocations int      `json:"open_allocations"`
	SnapshotAge     *float64 `json:"snapshot_age"`
	SnapshotFresh   *bool    `json:"snapshot_fresh"`
	// SnapshotAt is when that snapshot was taken, in Unix seconds.
	SnapshotAt float64 `json:"snapshot_at,omitempty"`
	// GPUs is empty on Slurm, which has Pools instead.
	GPUs      []GPUStatus  `json:"gpus"`
	Pools     []PoolStatus `json:"pools,omitempty"`
	TotalGPUs int          `json:"total_gpus"`
	HeldGPUs  int          `json:"held_gpus"`
	// HeldByCount is how many of those are held by allocations that do not say which.
	HeldByCount int `json:"held_by_count"`
}

// GPUStatus is one GPU. Its figures come from a fresh snapshot only.
type GPUStatus struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	UUID string `json:"uuid,omitempty"`
	// State is "idle", "busy", "unknown" or "faulty". A card stays faulty until a snapshot shows it sound.
	State        string                `json:"state"`
	MemGB        *float64              `json:"mem_gb,omitempty"`
	MemUsedGB    *float64              `json:"mem_used_gb,omitempty"`
	Util         *float64              `json:"util,omitempty"`
	Holders      []health.Holder       `json:"holders,omitempty"`
	OutOfService *string               `json:"out_of_service,omitempty"`
	Fault        string                `json:"fault,omitempty"`
	Processes    []snapshot.GPUProcess `json:"processes,omitempty"`
	// BusyAt is when an idle GPU was last busy, if it has held memory ever since.
	BusyAt float64 `json:"busy_at,omitempty"`
}

// PoolStatus is a cluster's GPUs of one type. Idle comes from a fresh snapshot only.
type PoolStatus struct {
	Type  string `json:"type"`
	Total int    `json:"total"`
	Held  int    `json:"held"`
	Idle  *int   `json:"idle"`
}

func (r *report) addServer(v cluster.View) {
	if v.Fault != "" {
		r.Warnings = append(r.Warnings, v.Invalid())
	}
	for _, twin := range v.Twins {
		if twin.Name > v.Name {
			r.warnOfTwin(v.Node, twin)
		}
	}
	status := serverStatus(v)
	r.out.Servers = append(r.out.Servers, status)
	if v.Kind != registry.Slurm {
		for _, stray := range health.Strays(v, status.HeldByCount) {
			stray.Fix = r.bookCommand(v, stray)
			r.out.Strays = append(r.out.Strays, stray)
		}
		for _, a := range v.Open {
			if idle, isIdle := health.Idle(v, a, r.idleAfter); isIdle && r.shows(a.User) {
				r.out.Idle = append(r.out.Idle, r.advised(idle, a, "idle"))
			}
			if r.shows(a.User) {
				r.out.Intrusions = append(r.out.Intrusions, health.Intrusions(v, a, r.books)...)
			}
		}
	}
	for _, c := range health.Conflicts(v.Node) {
		isShown := func(a *ledger.Allocation) bool { return r.shows(a.User) && slices.Contains(c.AllocIDs, a.ID) }
		// Of two twins, the one with the newest of the allocations reports them.
		isOwn := c.Server == v.Name || v.Twins == nil
		if isOwn && (slices.ContainsFunc(v.Open, isShown) || slices.ContainsFunc(v.OnTwins, isShown)) {
			r.addConflict(c)
		}
	}
}

func serverStatus(v cluster.View) ServerStatus {
	status := ServerStatus{
		Name:            v.Name,
		Kind:            v.Kind,
		Status:          v.Status,
		DisabledReason:  v.DisabledReason(),
		Invalid:         v.Fault,
		OpenAllocations: len(v.Open),
		GPUs:            []GPUStatus{},
		TotalGPUs:       len(v.GPUs),
	}
	if v.Snapshot != nil {
		status.SnapshotAge = new(snapshot.Tenths(v.Now - v.Snapshot.T))
		status.SnapshotFresh, status.SnapshotAt = new(v.Fresh != nil), v.Snapshot.T
	}
	for _, h := range v.ByCount {
		status.HeldByCount += h.Count
	}
	status.HeldGPUs = status.HeldByCount
	for _, g := range v.GPUs {
		status.HeldGPUs += min(1, len(g.Holders))
	}
	if v.Kind == registry.Slurm {
		status.Pools = poolStatuses(v)
		return status
	}
	for i := range v.GPUs {
		status.GPUs = append(status.GPUs, gpuStatus(v, &v.GPUs[i]))
	}
	return status
}

var stateNames = [...]string{cluster.Idle: "idle", cluster.Unjudged: "unknown", cluster.Busy: "busy"}

func gpuStatus(v cluster.View, g *cluster.GPU) GPUStatus {
	b := v.Blocks[g.Block]
	status := GPUStatus{
		ID: g.ID, Type: b.Type, UUID: g.UUID, MemGB: b.MemGB, OutOfService: g.OutOfService, Fault: g.Fault,
	}
	status.State = stateNames[v.Activity(g)]
	if g.Fault != "" {
		status.State = "faulty"
	}
	if seen := v.Reading(g); seen != nil {
		status.MemUsedGB, status.Util, status.Processes = seen.MemUsedGB, seen.Util, snapshot.ProcessesOf(seen)
		status.BusyAt = seen.BusyAt
	}
	for _, a := range g.Holders {
		status.Holders = append(status.Holders, health.HolderOf(a))
	}
	return status
}

func poolStatuses(v cluster.View) (pools []PoolStatus) {
	for _, b := range v.Blocks {
		if i := slices.IndexFunc(pools, func(p PoolStatus) bool { return strings.EqualFold(p.Type, b.Type) }); i >= 0 {
			pools[i].Total += b.Count
			continue
		}
		p := PoolStatus{Type: b.Type, Total: b.Count, Held: v.HeldByCount(strings.ToLower(b.Type))}
		if seen := snapshot.PoolOf(v.Fresh, b); seen != nil {
			p.Idle = seen.Free
		}
		pools = append(pools, p)
	}
	return pools
}
