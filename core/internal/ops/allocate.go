package ops

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Allocate chooses and books in one step.
func (d *Draft) Allocate(req placement.AllocateRequest) (none ledger.Entry, err error) {
	if err := d.actFor(req.ForUser); err != nil {
		return none, err
	}
	timeline, r, err := d.parseRequest(req)
	if err != nil {
		return none, err
	}
	isForThisMachine := req.Here != nil || req.NeedIDs
	if isForThisMachine && r.demand.Count > 0 {
		if err := d.askForProbes(req.Server); err != nil {
			return none, err
		}
	}

	entry, isRepeat, err := d.repeat(r)
	switch {
	case err != nil:
		return none, err
	case isRepeat:
		queue := d.openQueue()
		d.shareGrant(queue, entry.AllocID)
		d.saveQueue(queue)
		return d.handOver(entry, r), nil
	}
	if early := d.tooEarly(r); early != nil {
		return none, early.WithHint("add --wait to claim it then").Refusal()
	}

	plan := d.plan(timeline, r, d.aheadOfNewcomer(timeline, r.demand))
	if !plan.Fits() {
		return none, d.refuse(plan, req.Observed)
	}
	return d.handOver(d.grant(timeline, r, plan.Parts[0], 0), r), nil
}

// actFor makes the rest of the decision another user's, under that user's limits.
func (d *Draft) actFor(user string) error {
	var f field.Faults
	switch {
	case user == "" || user == d.Caller.User:
		return nil
	case d.Caller.Restricted:
		f.Add(reason.Forbidden, "for_user", "only an admin may book for another user")
	default:
		f.Required("for_user", strings.TrimSpace(user))
		d.agent, d.Caller.User = d.Caller.User, d.storableKey(strings.TrimSpace(user))
	}
	return f.Err()
}

// grant writes the allocation for a part of a plan.
func (d *Draft) grant(timeline *schedule.Timeline, r *request, part *schedule.Verdict, waited float64) ledger.Entry {
	d.recordMoves(timeline, part.Entry, r.demand.ReservationID())
	d.warnOfDamagedSnapshot(part.Server)
	offer := part.Offer()
	end, warningsOfEnd := part.Deadline()
	id := d.newID("a-", func(id string) bool { return d.lab.Allocation(id) != nil })
	e := ledger.Allocate{
		Header: ledger.Header{AllocID: id, User: d.Caller.User, Reason: r.Reason, RequestID: r.RequestID},
		Booking: ledger.Booking{
			Server: part.Name, Pkg: r.Pkg, ExpID: r.Exp,
			GPUCount: r.demand.Count, GPUType: offer.GPUType, GPUIDs: offer.GPUIDs,
			ExpectedEnd: end, ReservationID: r.demand.ReservationID(), RequestHash: r.digest,
		},
		Grant: ledger.Grant{
			Devices: offer.Devices, Mixed: part.Mixed && offer.GPUIDs != nil, Sbatch: offer.Sbatch,
			SkipQueue: r.SkipQueue, BookedBy: d.agent, Waited: math.Round(max(0, waited)*1000) / 1000,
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
	if r.PID > 0 {
		e.PID, e.Process = r.PID, d.storableProcess(r.Process)
	}
	d.warnAll(slices.Concat(part.Caveats(), warningsOfEnd, r.cutShort()))
	return d.append(e)
}

// handOver is an allocation as its caller is to see it, with the warnings of its server's record to follow.
func (d *Draft) handOver(e ledger.Entry, r *request) ledger.Entry {
	d.consultLater(e)
	return d.asSeenWith(e, r.Visible)
}

// newID counts on from the nonce past any id that is in use.
func (d *Draft) newID(prefix string, isInUse func(string) bool) string {
	for n, _ := strconv.ParseUint(d.Caller.Nonce[:12], 16, 64); ; n++ {
		if id := fmt.Sprintf("%s%012x", prefix, n&(1<<48-1)); !isInUse(id) {
			return id
		}
	}
}
