package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// grant writes an allocation for each part of a plan. Nothing comes between those entries.
func (d *Draft) grant(timeline *schedule.Timeline, r *request, plan *schedule.Plan, waited float64) ledger.Entry {
	var parts []ledger.Allocate
	for _, part := range plan.Parts {
		d.recordMoves(timeline, part.Entry, part.ReservationID())
		e := d.allocationOf(r, part)
		e.AllocID = d.newID("a-", func(id string) bool {
			isOtherPart := slices.ContainsFunc(parts, func(e ledger.Allocate) bool { return e.AllocID == id })
			return isOtherPart || d.lab.Allocation(id) != nil
		})
		e.Waited = math.Round(max(0, waited)*1000) / 1000
		parts = append(parts, e)
	}
	if r.demand.Parts > 1 {
		d.join(timeline, parts, r.demand.Parts, plan.Parts[0].Server)
	}
	d.warnAll(r.cutShort())
	var entries []ledger.Entry
	for _, e := range parts {
		entries = append(entries, d.append(e))
	}
	return ledger.Together(parts[0].GroupID, entries)
}

func (d *Draft) allocationOf(r *request, part *schedule.Verdict) ledger.Allocate {
	d.warnOfDamagedSnapshot(part.Server)
	offer := part.Offer()
	end, warningsOfEnd := part.Deadline()
	d.warnAll(slices.Concat(part.Caveats(), warningsOfEnd))
	e := ledger.Allocate{
		Header: ledger.Header{User: d.Caller.User, Reason: r.Reason, RequestID: r.RequestID},
		Booking: ledger.Booking{
			Server: part.Name, Pkg: r.Pkg, ExpID: r.Exp, BookedBy: d.agent,
			GPUCount: offer.Count, GPUType: offer.GPUType, GPUIDs: offer.GPUIDs, ShareGB: r.ShareGB,
			CardGB:      offer.CardGB,
			ExpectedEnd: end, ReservationID: part.ReservationID(), RequestHash: r.digest,
		},
		Grant: ledger.Grant{
			Devices: offer.Devices, Mixed: part.Mixed && offer.GPUIDs != nil, Sbatch: offer.Sbatch,
			SkipQueue: r.SkipQueue, Preemptible: r.Preemptible,
		},
	}
	if part.Kind == placement.Slurm {
		e.GPUIDs = r.GPUIDs
	} else if offer.Vendor == capture.AMD || r.demand.Count == 0 {
		e.Vendor = string(offer.Vendor)
	}
	if r.RequestID != "" {
		e.RequestFor = r.For
	}
	e.Runner, e.Try = r.demand.Runner, r.try
	if r.OverSSH {
		e.TakeBy = d.Caller.Now + ledger.TakeWithin
	}
	if r.PID > 0 {
		e.PID, e.Process = r.PID, d.storableProcess(r.Process)
	}
	if e.ShareGB > 0 {
		d.uses(featureShares)
	}
	if e.Preemptible {
		d.uses(featurePreemption)
	}
	return e
}

// join makes a group of some allocations, which meet on the server of the first and end with the earliest.
func (d *Draft) join(timeline *schedule.Timeline, parts []ledger.Allocate, nodes int, first *cluster.Server) {
	groupID, port, end := d.newGroupID(timeline), d.freePort(first), 0.0
	for _, e := range parts {
		end = min(cmp.Or(end, e.ExpectedEnd), cmp.Or(e.ExpectedEnd, end))
	}
	for rank := range parts {
		e := &parts[rank]
		e.GroupID, e.Nodes, e.ExpectedEnd = groupID, nodes, end
		if first.Kind != placement.Slurm {
			e.NodeRank, e.MasterAddr, e.MasterPort = &rank, addressOf(first.Entry), port
		}
	}
}

func (d *Draft) newGroupID(timeline *schedule.Timeline) string {
	d.uses(featureGroups)
	return d.newID("g-", func(id string) bool { return d.lab.Group(id) != nil || findReservation(timeline, id) != nil })
}

// addressOf is a server's host without the user or the port that ssh may need, or else its name.
func addressOf(e *registry.Entry) string {
	host := cmp.Or(e.Host, e.Name)
	host = host[strings.LastIndexByte(host, '@')+1:]
	if strings.Count(host, ":") == 1 {
		host, _, _ = strings.Cut(host, ":")
	}
	return host
}

// freePort is one that no other group meets at. It is below torchrun's default, and the kernel's own choices.
func (d *Draft) freePort(server *cluster.Server) int {
	const lowest, count = 20000, 9000
	n, _ := strconv.ParseUint(d.Caller.Nonce[:12], 16, 64)
	port := lowest + int(n%count)
	isTaken := func(a *ledger.Allocation) bool { return a.GroupID != "" && a.Opening().MasterPort == port }
	for slices.ContainsFunc(server.Open, isTaken) {
		port++
	}
	return port
}

// wholeID is the id of a result's group, or else its own.
func wholeID(e ledger.Entry) string { return cmp.Or(e.GroupID, e.AllocID) }

// newID counts on from the nonce past any id that is in use.
func (d *Draft) newID(prefix string, isInUse func(string) bool) string {
	for n, _ := strconv.ParseUint(d.Caller.Nonce[:12], 16, 64); ; n++ {
		if id := fmt.Sprintf("%s%012x", prefix, n&(1<<48-1)); !isInUse(id) {
			return id
		}
	}
}
