package ops

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
)

func serverStatus(v cluster.View) placement.ServerStatus {
	status := placement.ServerStatus{
		Name:            v.Name,
		Kind:            v.Kind,
		Status:          v.Status,
		DisabledReason:  v.DisabledReason(),
		Invalid:         v.Fault,
		OpenAllocations: len(v.Open),
		GPUs:            []placement.GPUStatus{},
		TotalGPUs:       len(v.GPUs),
	}
	if v.Snapshot != nil {
		status.SnapshotAge = new(snapshot.Tenths(v.Now - v.Snapshot.T))
		status.SnapshotFresh, status.SnapshotAt = new(v.Fresh != nil), v.Snapshot.T
	}
	status.HeldByCount = v.AllHeldByCount()
	status.HeldGPUs = status.HeldByCount
	for _, g := range v.GPUs {
		status.HeldGPUs += min(1, len(g.Holders))
	}
	if v.Kind == placement.Slurm {
		status.Pools = poolStatuses(v)
		return status
	}
	for i := range v.GPUs {
		status.GPUs = append(status.GPUs, gpuStatus(v, &v.GPUs[i]))
	}
	return status
}

var stateNames = [...]string{cluster.Idle: "idle", cluster.Unjudged: "unknown", cluster.Busy: "busy"}

func gpuStatus(v cluster.View, g *cluster.GPU) placement.GPUStatus {
	b := v.Blocks[g.Block]
	status := placement.GPUStatus{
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
		status.Holders = append(status.Holders, holderOf(a))
	}
	return status
}

func poolStatuses(v cluster.View) (pools []placement.PoolStatus) {
	for _, b := range v.Blocks {
		isOfType := func(p placement.PoolStatus) bool { return strings.EqualFold(p.Type, b.Type) }
		if i := slices.IndexFunc(pools, isOfType); i >= 0 {
			pools[i].Total += b.Count
			continue
		}
		p := placement.PoolStatus{Type: b.Type, Total: b.Count, Held: v.HeldByCount(strings.ToLower(b.Type))}
		if seen := snapshot.PoolOf(v.Fresh, b); seen != nil {
			p.Idle = seen.Free
		}
		pools = append(pools, p)
	}
	return pools
}
