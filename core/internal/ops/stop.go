package ops

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jobs"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Stop asks a job's wrappers to stop it. A job that holds nothing ends at once.
func (d *Draft) Stop(req placement.JobRequest) (none placement.Job, err error) {
	var f field.Faults
	roster := d.roster()
	j := named(&f, roster, req.Job)
	isAdmin := d.Caller.Vouched && !d.Caller.Restricted
	switch {
	case f != nil:
	case j == nil:
		noJob(&f, req.Job)
	case j.User != d.Caller.User && !isAdmin:
		f.Add(placement.CodeNotOwner, "job_id", "%s belongs to %s", j.ID, j.User).
			Hint = "only they can stop it, or an admin through a server"
	}
	if f != nil {
		return none, f.Err()
	}
	if j.Outcome != "" {
		d.warn(placement.CodeJobOver, "%s had ended already", j.ID)
		return roster.Status(j), nil
	}

	roster.Judge, err = d.judgeWith(req.Observed, j.Open, "", planToStop(j))
	if err != nil {
		return none, err
	}
	stop, err := d.stopOf(roster, j, req.Observed)
	if err != nil {
		return none, err
	}
	change := d.changeOf(j)
	change.Stop = &stop
	if !slices.ContainsFunc(j.Open, roster.MayRun) {
		change.Outcome = ledger.RunHalted
	}
	d.append(change)
	roster.Queue.Dismiss(j.ID)
	d.saveQueue(roster.Queue)
	roster.Ledger = d.state.Supposing(d.Entries)
	return roster.Status(roster.Job(j.ID)), nil
}

func planToStop(j *jobs.Job) evidence.Plan {
	plan := planOfWrappers([]*jobs.Job{j})
	for _, w := range j.Wrappers {
		plan.Proofs = append(plan.Proofs, evidence.Proof{Wrapper: w.WrapperID()})
	}
	return plan
}

// stopOf is the caller's request, with what each wrapper needs in order to obey it. It is refused if none would.
func (d *Draft) stopOf(roster *jobs.Roster, j *jobs.Job, observed placement.Observed) (stop ledger.Stop, err error) {
	if running := slices.IndexFunc(j.Open, roster.MayRun); running >= 0 && roster.IsDeserted(j) {
		a := j.Open[running]
		return stop, reason.New(placement.CodeStillRunning,
			"the wrapper of %s is gone, and nothing else signals its work, "+
				"though %s", j.ID, cmp.Or(roster.Judge.AgainstRelease(a), "that may go on")).
			WithHint("end that by hand on " + a.Server).Refusal()
	}

	stop = ledger.Stop{By: d.Caller.User, Vouched: d.Caller.Vouched}
	var isObeyed bool
	var unheeding []string
	for _, w := range j.Wrappers {
		switch proof := proofFor(w, observed); {
		case proof != "":
			isObeyed, stop.Proofs = true, append(stop.Proofs, proof)
		case w.Vouched && stop.Vouched:
			isObeyed = true
		case roster.IsPresent(j, w, schedule.Lease):
			unheeding = append(unheeding, w.Server)
		}
	}

	why := reason.New(placement.CodeUnverified,
		"the wrapper of %s on %s cannot verify that this comes from its own account", j.ID,
		cmp.Or(phrase.Some(unheeding), "its machine")).
		WithHint("run `berth stop` there, or wherever you have the same home folder")
	switch {
	case !isObeyed:
		return stop, why.Refusal()
	case unheeding != nil:
		d.Warnings = append(d.Warnings, why.Continued(", so it lets its running lines finish"))
	}
	return stop, nil
}

// proofFor is the one that a wrapper would accept, among those that the caller's host has made, or "".
func proofFor(w ledger.Wrapper, observed placement.Observed) string {
	for _, plan := range append(slices.Clip(observed.Observations), observed.Evidence) {
		for _, p := range plan.Proofs {
			if shape.IsHex(p.Proof, 2*sha256.Size) && placement.StopCheck(p.Proof) == w.StopCheck {
				return p.Proof
			}
		}
	}
	return ""
}
