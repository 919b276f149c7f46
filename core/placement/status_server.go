package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/ledger"
)

func (r *report) server(server *Server) {
	st := ServerStatus{Name: server.Name, Kind: server.Kind, Status: server.Status, DisabledReason: server.disabledReason(), GPUs: []GPUStatus{}}
	if server.fault != "" {
		st.Invalid = server.fault
		r.Warnings = append(r.Warnings, server.invalidEntry())
	}
	snap := r.snapshotOf(server)
	if snap != nil {
		st.SnapshotAge, st.SnapshotFresh = new(tenths(r.caller.Now-snap.T)), new(snap.fresh(r.caller.Now, r.maxAge))
		if !*st.SnapshotFresh {
			snap = nil
		}
	}
	o := r.occupy(server, snap)
	st.OpenAllocations = len(o.open)
	for _, h := range o.loose {
		st.HeldByCount += h.count
	}
	st.TotalGPUs, st.HeldGPUs = len(o.slots), st.HeldByCount
	for _, g := range o.slots {
		st.HeldGPUs += min(1, len(g.holders))
	}
	if server.Kind == Slurm {
		st.Pools = o.pools()
	} else {
		for i := range o.slots {
			st.GPUs = append(st.GPUs, o.slots[i].status(server))
		}
		r.strays(o, st.HeldByCount)
		r.idlers(o)
	}
	r.out.Servers = append(r.out.Servers, st)
	for _, c := range o.conflicts() {
		if slices.ContainsFunc(o.open, func(a ledger.Allocation) bool { return r.shows(a.User) && slices.Contains(c.AllocIDs, a.ID) }) {
			r.out.Conflicts = append(r.out.Conflicts, c)
		}
	}
}

func (g *slot) status(server *Server) GPUStatus {
	b := server.Blocks[g.block]
	st := GPUStatus{ID: g.id, Type: b.Type, MemGB: b.MemGB, State: [...]string{"idle", "unknown", "busy"}[g.tier()], OutOfService: g.outOfService}
	if g.reading != nil {
		st.MemUsedGB, st.Util = g.reading.MemUsedGB, g.reading.Util
	}
	for _, a := range g.holders {
		st.Holders = append(st.Holders, Holder{a.ID, a.User, a.Pkg})
	}
	return st
}

func (o *occupancy) pools() (pools []PoolStatus) {
	for _, b := range o.server.Blocks {
		if i := slices.IndexFunc(pools, func(p PoolStatus) bool { return strings.EqualFold(p.Type, b.Type) }); i >= 0 {
			pools[i].Total += b.Count
			continue
		}
		p := PoolStatus{Type: b.Type, Total: b.Count, Held: o.looseOf(strings.ToLower(b.Type), always)}
		if pool := o.fresh.pool(b); pool != nil {
			p.Idle = pool.Free
		}
		pools = append(pools, p)
	}
	return pools
}

func (r *report) strays(o *occupancy, heldByCount int) {
	var strays []Stray
	for _, g := range o.slots {
		// A card in MIG mode is never free, which says nothing of whether anyone uses it.
		if g.tier() != busy || len(g.holders) > 0 || g.reading.MIG {
			continue
		}
		evidence := "busy in a snapshot " + o.fresh.age(r.caller.Now)
		if g.reading.Util != nil {
			evidence += ", " + figure(*g.reading.Util) + "% utilised"
		}
		if g.reading.MemUsedGB != nil {
			evidence += ", " + figure(*g.reading.MemUsedGB) + " GB used"
		}
		if heldByCount > 0 {
			evidence += fmt.Sprintf(" (allocations without ids account for %d of the busy GPUs)", heldByCount)
		}
		strays = append(strays, Stray{o.server.Name, g.id, evidence, shell.Line("berth", "allocate", "--server", o.server.Name, "--gpu-ids", g.id, "--pkg", "PKG", "--exp", "EXP")})
	}
	if len(strays) > heldByCount {
		r.out.Strays = append(r.out.Strays, strays...)
	}
}

func (r *report) idlers(o *occupancy) {
	for _, a := range o.open {
		if o.fresh == nil || !r.shows(a.User) || o.fresh.T-a.T < r.idleAfter {
			continue
		}
		if ids := slices.DeleteFunc(slices.Clone(a.GPUIDs), func(id string) bool { g := o.slot(id); return g == nil || g.tier() != idle }); len(ids) > 0 {
			r.out.Idle = append(r.out.Idle, lingering(a, ids, fmt.Sprintf("held for %s, but GPU %s is idle in a snapshot %s", duration(r.caller.Now-a.T), some(ids), o.fresh.age(r.caller.Now))))
		}
	}
}
