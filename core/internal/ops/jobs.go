package ops

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/jobs"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// roster has no evidence until lookAt has given it some.
func (d *Draft) roster() *jobs.Roster {
	judge := health.NewJudge(d.lab, placement.Observed{}, d.Caller.Now)
	return &jobs.Roster{Ledger: d.state, Lab: d.lab, Queue: d.openQueue(), Now: d.Caller.Now, Judge: judge}
}

// lookAt gives a roster the evidence on some jobs. As with judge, the error may be ErrAskAgain.
func (d *Draft) lookAt(roster *jobs.Roster, observed placement.Observed, some ...*jobs.Job) (err error) {
	var open []*ledger.Allocation
	for _, j := range some {
		open = append(open, j.Open...)
	}
	roster.Judge, err = d.judgeWith(observed, open, "", planOfWrappers(some))
	return err
}

// planOfWrappers asks whether the wrappers of some jobs are alive.
func planOfWrappers(some []*jobs.Job) (plan evidence.Plan) {
	for _, j := range some {
		for _, w := range j.Wrappers {
			if w.Process != nil && !w.HasLeft {
				plan.Processes = append(plan.Processes, evidence.Sighting{PID: w.PID})
			}
		}
	}
	return plan
}

// runnerOf checks what a wrapper says of itself. The job is nil if the store has yet to hear of it.
func (d *Draft) runnerOf(f *field.Faults, roster *jobs.Roster, ref placement.JobRef) (ledger.Runner, *jobs.Job) {
	runner := ledger.Runner{Job: ref.ID, Wrapper: ref.Wrapper, StopCheck: ref.StopCheck, Vouched: d.Caller.Vouched}
	if runner.Wrapper == runner.Job {
		runner.Wrapper = ""
	}
	isCheckSound := ref.StopCheck == "" || shape.IsHex(ref.StopCheck, len(placement.StopCheck("")))
	if !isJobID(runner.Job) || !isJobID(runner.WrapperID()) || !isCheckSound {
		f.Add(reason.InvalidField, "job", "job must have ids of j- and 12 hex digits, and a stop_check of 8")
		return runner, nil
	}

	j := roster.Job(ref.ID)
	if j != nil && j.User != d.Caller.User {
		f.Add(placement.CodeNotOwner, "job", "%s belongs to %s", j.ID, j.User)
	}
	return runner, j
}

func isJobID(id string) bool {
	digits, hasPrefix := strings.CutPrefix(id, "j-")
	return hasPrefix && shape.IsHex(digits, 12)
}

// parseJob notes which job a request is for, and which start of it that would be.
func (d *Draft) parseJob(f *field.Faults, r *request) {
	var digests []string
	for _, line := range r.Lines {
		digests = append(digests, line.Digest)
	}
	checkDigests(f, "lines", digests, placement.MaxLinesOffered)
	if r.Job == nil {
		return
	}
	var j *jobs.Job
	r.demand.Runner, j = d.runnerOf(f, d.roster(), *r.Job)
	switch {
	case *f != nil:
	case j == nil && r.Lines != nil:
		noJob(f, r.Job.ID)
	case j == nil:
	case j.IsClosed():
		jobOver(f, j)
	default:
		try, number, isDue := j.NextTry(r.Lines)
		r.try, r.hasNoLine = try, !isDue
		if try.Line != "" {
			r.Reason = cmp.Or(r.Reason, "line "+strconv.Itoa(number))
		}
	}
}

func checkDigests(f *field.Faults, name string, digests []string, most int) {
	isMalformed := func(digest string) bool { return !shape.IsHex(digest, ledger.DigestSize) }
	if len(digests) > most || slices.ContainsFunc(digests, isMalformed) {
		f.Add(reason.InvalidField, name, "%s must list at most %d digests of %d hex digits",
			name, most, ledger.DigestSize)
	}
}

func noJob(f *field.Faults, id string) {
	f.Add(placement.CodeNoJob, "job_id", "there is no job %.200q", id).Hint = "`berth status --mine` lists yours"
}

func jobOver(f *field.Faults, j *jobs.Job) {
	if len(j.Stops) > 0 {
		f.Add(placement.CodeJobOver, "job", "%s was stopped by %s", j.ID, j.Stops[0].By)
		return
	}
	f.Add(placement.CodeJobOver, "job", "%s has ended, as %s", j.ID, j.Outcome)
}

func linesTaken() reason.Reason {
	return reason.New(placement.CodeLinesTaken, "other wrappers have taken all of these lines")
}

// named is the job that has an id, or the only one whose id starts so. It is nil if there is none.
func named(f *field.Faults, roster *jobs.Roster, id string) *jobs.Job {
	f.Required("job_id", id)
	if j := roster.Job(id); j != nil || isJobID(id) {
		return j
	}
	found := slices.DeleteFunc(roster.All(), func(j *jobs.Job) bool { return !isStartOf(j.ID, "j-", id) })
	if len(found) > 1 {
		f.Add(reason.InvalidField, "job_id", "%.200q is the start of %d jobs", id, len(found)).Hint = "give more of it"
	}
	return cmp.Or(found...)
}

// FindJob tells how a job stands. One that ended long ago is found only by its whole id, in a replay.
func (d *Draft) FindJob(req placement.JobRequest) (none placement.Job, err error) {
	var f field.Faults
	roster := d.roster()
	j := named(&f, roster, req.Job)
	switch {
	case f != nil:
		return none, f.Err()
	case j == nil && isJobID(req.Job) && d.state.Search == nil:
		d.Replay = &ledger.State{Search: &ledger.Search{Before: 1, Job: req.Job}}
		return none, ErrAskAgain
	case j == nil:
		noJob(&f, req.Job)
		return none, f.Err()
	}
	if err := d.lookAt(roster, req.Observed, j); err != nil {
		return none, err
	}
	return roster.Status(j), nil
}

// changeOf starts an entry that changes a job. It makes the job, should that have had no entry of its own.
func (d *Draft) changeOf(j *jobs.Job) ledger.JobChange {
	d.uses(featureJobs)
	change := ledger.JobChange{Header: ledger.Header{AllocID: j.ID, User: j.User}}
	if !j.IsRecorded {
		change.Pkg, change.ExpID = j.Pkg, j.Exp
	}
	return change
}
