package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jobs"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Limits of a new job.
const (
	maxJobsEach, maxAfter = 1000, 100
	// skipsInAnEntry keeps one well within a line of the ledger.
	skipsInAnEntry = 20_000
	// giveUpAfter is the seconds without an entry after which a job whose wrappers are silent is recorded as lost.
	giveUpAfter = 7 * 24 * 3600
)

// BeginJob records a job, or joins a sweep. A repeat finds what the first call did.
func (d *Draft) BeginJob(req placement.BeginRequest) (none placement.Begun, err error) {
	roster := d.roster()
	first, err := d.firstEntryOf(roster, req)
	if err != nil {
		return none, err
	}
	all := roster.All()
	var akin []*jobs.Job
	if req.Sweep != nil {
		req.Sweep = new(*req.Sweep)
		req.Sweep.Name = first.Sweep.Name
		isOther := func(j *jobs.Job) bool { return !j.IsAkin(first.User, first.Pkg, first.Sweep.Name) }
		akin = slices.DeleteFunc(slices.Clone(all), isOther)
	}
	if err := d.lookAt(roster, req.Observed, akin...); err != nil {
		return none, err
	}

	wrapper, running := *first.Joins, sweepToJoin(roster, akin, req)
	isOwn := func(j *jobs.Job) bool { return j.User == first.User && j.Wrapper(wrapper.Job) != nil }
	switch repeated := slices.IndexFunc(all, isOwn); {
	case repeated >= 0:
		wrapper = *all[repeated].Wrapper(wrapper.Job)
	case running != nil:
		wrapper.Job, wrapper.Wrapper = running.ID, wrapper.Job
		err = d.joinSweep(running, wrapper, first)
	case req.Sweep != nil && req.Sweep.JoinOnly:
		err = reason.Refuse(placement.CodeNoJob, "no such sweep is running")
	default:
		err = d.recordJob(roster, all, first, req.Sweep)
	}
	if err != nil {
		return none, err
	}

	roster.Queue.Hear(first.User, wrapper.Runner)
	d.saveQueue(roster.Queue)
	earlier := earlierLines(roster, akin, wrapper.Job)
	roster.Ledger = d.state.Supposing(d.Entries)
	return placement.Begun{Job: roster.Status(roster.Job(wrapper.Job)), Earlier: earlier}, nil
}

// firstEntryOf checks a request, and gives the entry that would make its job.
func (d *Draft) firstEntryOf(roster *jobs.Roster, req placement.BeginRequest) (first ledger.JobChange, err error) {
	var f field.Faults
	runner, _ := d.runnerOf(&f, roster, *cmp.Or(req.Job, &placement.JobRef{}))
	runner.Wrapper = ""
	checkProcess(&f, req.PID, req.Process)
	f.Text("log", req.Log)
	if len(req.After) > maxAfter || slices.ContainsFunc(req.After, func(id string) bool { return !isJobID(id) }) {
		f.Add(reason.InvalidField, "after", "after must list the whole ids of at most %d jobs", maxAfter)
	}
	if req.Sweep != nil {
		first.Sweep = d.sweepOf(&f, runner.Job, *req.Sweep)
	}
	if f != nil {
		return first, f.Err()
	}

	work, err := d.workAskedFor(req)
	first.Header = ledger.Header{AllocID: runner.Job, User: d.Caller.User}
	first.Pkg, first.ExpID, first.After, first.Notify = work.Pkg, work.ExpID, req.After, req.Notify
	first.Joins = &ledger.Wrapper{
		Runner: runner, Server: work.Server, Log: sensitive.RedactSure(req.Log),
		PID: req.PID, Process: d.storableProcess(req.Process),
	}
	return first, err
}

func (d *Draft) sweepOf(f *field.Faults, jobID string, req placement.SweepRequest) *ledger.Sweep {
	f.Required("contents", req.Contents)
	if req.Name != "" && !shape.IsName(req.Name) {
		f.Add(reason.InvalidField, "name", "a sweep's name has only letters, digits, dots, underscores and hyphens")
	}
	if req.Lines < 1 || req.Lines > ledger.MaxSweepLines {
		f.Add(reason.InvalidField, "lines", "a sweep has from 1 to %d lines", ledger.MaxSweepLines).Hint = "split it"
	}
	checkDigests(f, "skips", req.Skips, req.Lines)
	return &ledger.Sweep{Name: d.storableKey(req.Name), Contents: ledger.Digest(jobID, req.Contents), Lines: req.Lines}
}

// workAskedFor is the project, experiment and server of a job. It refuses one that could never start.
func (d *Draft) workAskedFor(req placement.BeginRequest) (work ledger.Booking, err error) {
	if req.Alloc != "" {
		var f field.Faults
		if a := d.allocation(&f, req.Alloc); a != nil {
			work = a.Folded().Booking
		}
		return work, f.Err()
	}

	req.Job = nil
	timeline, r, err := d.parseRequest(req.AllocateRequest)
	if err != nil {
		return work, err
	}
	if plan := d.plan(timeline, r, nil); d.tooEarly(r) == nil && plan.CanNeverFit() {
		return work, neverFits(plan)
	}
	return ledger.Booking{Pkg: r.Pkg, ExpID: r.Exp, Server: cmp.Or(r.demand.Servers...)}, nil
}

// sweepToJoin is the running one among some that is the same as a request's, or nil.
func sweepToJoin(roster *jobs.Roster, akin []*jobs.Job, req placement.BeginRequest) *jobs.Job {
	for _, j := range akin {
		if j.IsSweepOf(j.User, j.Pkg, req.Sweep.SweepKey) && roster.IsJoinable(j) {
			return j
		}
	}
	return nil
}

// joinSweep takes the entry with which the wrapper would have begun a sweep of its own.
func (d *Draft) joinSweep(j *jobs.Job, wrapper ledger.Wrapper, own ledger.JobChange) error {
	if len(j.Wrappers) >= ledger.MaxWrappers {
		return reason.New(reason.TooLarge, "%d wrappers have joined %s", len(j.Wrappers), j.ID).
			WithHint("stop it, and go on with --resume").Refusal()
	}
	change := d.changeOf(j)
	change.Joins, change.Notify = &wrapper, own.Notify
	if lines := own.Sweep.Lines; lines > j.Sweep.Lines {
		change.Sweep = &ledger.Sweep{Name: j.Sweep.Name, Contents: j.Sweep.Contents, Lines: lines}
	}
	d.append(change)
	return nil
}

// recordJob first ends the jobs that are given up: those long silent, and a lost sweep that the new one replaces.
func (d *Draft) recordJob(
	roster *jobs.Roster, all []*jobs.Job, first ledger.JobChange, sweep *placement.SweepRequest,
) error {
	var unended, own int
	for _, j := range all {
		isReplaced := sweep != nil && j.IsSweepOf(first.User, first.Pkg, sweep.SweepKey)
		isStale := j.Open == nil && d.Caller.Now-j.At > giveUpAfter
		mayGiveUp := isReplaced || isStale
		switch {
		case j.Outcome != "":
		case mayGiveUp && !roster.IsAttended(j, schedule.Remembered):
			status, change := roster.Status(j), d.changeOf(j)
			change.Outcome, change.Reason = cmp.Or(status.Outcome, ledger.Ended), status.Reason
			d.append(change)
		case j.User == first.User:
			unended, own = unended+1, own+1
		default:
			unended++
		}
	}
	if unended >= ledger.MaxJobs || own >= maxJobsEach {
		return reason.New(reason.TooLarge, "%d jobs have yet to end, of which %d are yours", unended, own).
			WithHint("put many commands in one sweep, with --each").Refusal()
	}

	d.uses(featureJobs)
	d.append(first)
	if sweep != nil {
		for skips := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(sweep.Skips))), skipsInAnEntry) {
			d.append(ledger.JobChange{Header: first.Header, Skips: skips})
		}
	}
	return nil
}

// earlierLines are those that may still run from the sweeps among some that no wrapper could join.
func earlierLines(roster *jobs.Roster, akin []*jobs.Job, ownID string) (lines []placement.RunningLine) {
	for _, j := range akin {
		if j.ID == ownID || roster.IsJoinable(j) {
			continue
		}
		for _, a := range j.Open {
			if roster.MayRun(a) {
				lines = append(lines, jobs.RunningLine(a))
			}
		}
	}
	return lines
}
