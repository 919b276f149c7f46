package ops

import (
	"strings"

	"github.com/berth/berth/core/internal/field"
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
		d.shareGrant(queue, wholeID(entry))
		d.saveQueue(queue)
		return d.handOver(entry, r), nil
	}
	if r.hasNoLine {
		return none, linesTaken().Refusal()
	}
	if early := d.tooEarly(r); early != nil {
		return none, early.WithHint("add --wait to claim it then").Refusal()
	}

	plan := d.plan(timeline, r, d.aheadOfNewcomer(timeline, r.demand))
	if !plan.Fits() {
		return none, d.refuse(plan, req.Observed)
	}
	return d.handOver(d.grant(timeline, r, plan, 0), r), nil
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

// handOver is an allocation as its caller is to see it, with the warnings of its server's record to follow.
func (d *Draft) handOver(e ledger.Entry, r *request) ledger.Entry {
	d.consultLater(e)
	if server := d.lab.Named(e.Server); r.OverSSH && server != nil {
		e = e.With(ledger.Remarks{SSH: server.Host})
	}
	return d.asSeenWith(e, r.Visible)
}
