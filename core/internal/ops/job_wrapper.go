package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jobs"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// PollJob notes that a wrapper is alive, where nothing else shows that, and tells it what is new.
func (d *Draft) PollJob(req placement.PollRequest) (polled placement.Polled, err error) {
	var f field.Faults
	roster := d.roster()
	runner, j := d.runnerOf(&f, roster, req.Job)
	d.Pending = true
	if f != nil || j == nil {
		return polled, f.Err()
	}

	// Between two lines of a sweep its wrapper holds nothing, so that one always keeps a note.
	isQueued := roster.Queue.HasHeard(j.User, runner.WrapperID(), schedule.Lease/2)
	isUnseen := j.Open == nil && !isQueued
	needsNote := j.IsSweep() || isUnseen
	if j.IsRecorded && j.Outcome == "" && needsNote {
		roster.Queue.Hear(j.User, runner)
		d.saveQueue(roster.Queue)
	}
	polled.Stops, polled.Outcome = j.Stops, j.Outcome
	polled.Ends, polled.Next = j.Lines.EndsSince(req.Seen)
	for _, a := range j.Open {
		if a.Line != "" {
			polled.Running = append(polled.Running, jobs.RunningLine(a))
		}
	}
	return polled, nil
}

// EndJob takes a wrapper off its job, and ends the job if that leaves it with nothing.
func (d *Draft) EndJob(req placement.EndRequest) (none placement.Job, err error) {
	var f field.Faults
	roster := d.roster()
	runner, j := d.runnerOf(&f, roster, req.Job)
	f.Text("reason", req.Reason)
	if j == nil && f == nil {
		noJob(&f, req.Job.ID)
	}
	if f != nil {
		return none, f.Err()
	}
	if err := d.lookAt(roster, req.Observed, j); err != nil {
		return none, err
	}
	own := j.Wrapper(runner.WrapperID())
	if j.Outcome != "" || own == nil || own.HasLeft {
		return roster.Status(j), nil
	}

	change := d.changeOf(j)
	change.Leaves = runner.WrapperID()
	isOtherPresent := slices.ContainsFunc(j.Wrappers, func(w ledger.Wrapper) bool {
		return w.WrapperID() != change.Leaves && roster.IsPresent(j, w, schedule.Remembered)
	})
	if !isOtherPresent && j.Open == nil {
		change.Outcome, change.Reason = j.OutcomeNow(), sensitive.Redact(req.Reason)
	}
	d.append(change)
	roster.Ledger = d.state.Supposing(d.Entries)
	return roster.Status(roster.Job(j.ID)), nil
}

// Resume finds the newest of the caller's sweeps of some kind that has got anywhere.
func (d *Draft) Resume(req placement.ResumeRequest) (placement.Resumed, error) {
	resumed := placement.Resumed{Completed: []string{}}
	if d.state.Search == nil {
		d.Replay = &ledger.State{Search: &ledger.Search{Before: 1, SweepsOf: d.Caller.User}}
		return resumed, ErrAskAgain
	}

	pkg := sensitive.RedactNamed(req.Pkg)
	req.Name = d.storableKey(req.Name)
	for _, j := range slices.Backward(d.roster().All()) {
		isLast := j.ID == req.Last && j.IsAkin(d.Caller.User, pkg, req.Name)
		isSame := isLast || j.IsSweepOf(d.Caller.User, pkg, req.SweepKey)
		hasBegun := j.Lines.Marks != nil || j.Open != nil
		if !isSame || !hasBegun {
			continue
		}
		resumed.Job = j.ID
		ends, _ := j.Lines.EndsSince(0)
		for _, end := range ends {
			if end.Outcome == ledger.Completed || end.Outcome == ledger.Skipped {
				resumed.Completed = append(resumed.Completed, end.Line)
			}
		}
		break
	}
	return resumed, nil
}
