package jobs

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// IsPresent reports whether a wrapper is taken to be working on its job. Where it cannot be seen, that goes by what
// it holds, and by whether it has been heard from within some seconds.
func (r *Roster) IsPresent(j *Job, w ledger.Wrapper, within float64) bool {
	seen := r.Judge.Sighting(w.PID, w.Process)
	switch {
	case w.HasLeft || seen.Gone:
		return false
	case seen.Seen != nil || j.Holds(w.WrapperID()):
		return true
	}
	// The wrapper of a single job says nothing while it holds GPUs, so its last entry counts as a word from it.
	hasJustWritten := !j.IsSweep() && r.Now-j.At < within
	return hasJustWritten || r.Queue.HasHeard(j.User, w.WrapperID(), within)
}

// IsAttended reports whether any wrapper of a job is present.
func (r *Roster) IsAttended(j *Job, within float64) bool {
	return slices.ContainsFunc(j.Wrappers, func(w ledger.Wrapper) bool { return r.IsPresent(j, w, within) })
}

// MayRun reports whether an allocation's work is not proved to be over.
func (r *Roster) MayRun(a *ledger.Allocation) bool {
	end, life := r.Judge.Ended(a)
	return end == nil || life != ""
}

// OutcomeNow is the outcome that a job would have, were it to end with nothing more started.
func (j *Job) OutcomeNow() string {
	isCutShort := j.Lines.Over() < j.Sweep.Lines || j.Lines.Halted > 0
	switch {
	case j.Stops != nil:
		return ledger.RunHalted
	case j.Attempts == 0 && j.Lines.Marks == nil:
		return ledger.Skipped
	case j.Lines.Failed > 0:
		return ledger.RunFailed
	case !j.IsSweep() || isCutShort:
		return ledger.RunHalted
	}
	return ledger.Completed
}

// isDone reports whether a job that holds nothing has no more to do, though no entry has ended it.
func (j *Job) isDone() bool {
	hasStayed := func(w ledger.Wrapper) bool { return !w.HasLeft }
	haveAllLeft := j.Wrappers != nil && !slices.ContainsFunc(j.Wrappers, hasStayed)
	return haveAllLeft || j.Stops != nil || j.hasNoLineLeft()
}

// Status is how a job stands.
func (r *Roster) Status(j *Job) placement.Job {
	s := placement.Job{
		ID: j.ID, User: j.User, Pkg: j.Pkg, Exp: j.Exp, Since: j.Since, After: j.After,
		Reason: j.Reason, Server: j.Server, Sweep: j.progress(),
	}
	for _, a := range j.Open {
		s.AllocIDs = append(s.AllocIDs, a.ID)
	}
	if len(j.Wrappers) > 0 {
		s.Server, s.Log = cmp.Or(j.Wrappers[0].Server, j.Server), j.Wrappers[0].Log
	}
	if len(j.Stops) > 0 {
		s.StoppedBy = j.Stops[0].By
	}
	if !j.IsSweep() {
		s.Attempts = j.Attempts + len(j.Open)
	}

	switch {
	case j.Outcome == ledger.Ended:
		s.State, s.Outcome, s.EndedAt = placement.JobLost, j.Outcome, j.At
	case j.Outcome != "":
		s.State, s.Outcome, s.EndedAt = placement.JobEnded, j.Outcome, j.At
	case slices.ContainsFunc(j.Open, r.MayRun):
		s.State = placement.JobRunning
	case j.Open == nil && j.isDone():
		s.State, s.Outcome, s.EndedAt = placement.JobEnded, j.OutcomeNow(), j.At
	case r.IsAttended(j, schedule.Lease):
		s.State = placement.JobWaiting
	case r.notedOutcome(j) != "":
		s.State, s.Outcome = placement.JobEnded, r.notedOutcome(j)
	case r.IsDeserted(j):
		s.State, s.Reason = placement.JobLost, "its wrapper is gone, as after a restart of its machine"
	default:
		s.State, s.Reason = placement.JobLost, "its wrapper has gone silent"
	}
	return s
}

// notedOutcome is that of a single job whose wrapper could not release it, or "".
func (r *Roster) notedOutcome(j *Job) string {
	if j.IsSweep() || j.Open == nil {
		return ""
	}
	if end, _ := r.Judge.Over(j.Open[len(j.Open)-1]); end.Outcome != ledger.Ended {
		return end.Outcome
	}
	return ""
}

// IsDeserted reports whether every wrapper of a job has left it, or is proved to be gone.
func (r *Roster) IsDeserted(j *Job) bool {
	mayLive := func(w ledger.Wrapper) bool { return !w.HasLeft && !r.Judge.Sighting(w.PID, w.Process).Gone }
	return j.Wrappers != nil && !slices.ContainsFunc(j.Wrappers, mayLive)
}
