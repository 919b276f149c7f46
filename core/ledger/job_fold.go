package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
)

// Limits of the jobs in a state, which every command reads.
const (
	// MaxJobs is how many may have yet to end, and MaxWrappers how many may ever work on one.
	MaxJobs     = 5000
	MaxWrappers = 1000
	// endedJobs is how many are kept after their end, of which endedJobsEach for one user.
	endedJobs, endedJobsEach = 200, 50
)

// jobChange applies the current line, an entry of that kind.
func (f *folder) jobChange(id string, _ *booking) (why string) {
	var c JobChange
	doc, _ := jsondoc.ParseStored(strings.Clone(f.line.text))
	_ = jsondoc.Decode(doc, &c) // a later release may add fields
	t := number(f.line.raw(keyT))
	j := f.ownJob(Job{ID: c.AllocID, User: c.User, Pkg: c.Pkg, Exp: c.ExpID, After: c.After, Since: t})
	if j == nil || j.Outcome != "" {
		return ""
	}

	j.At = t
	j.apply(c)
	if c.Outcome != "" {
		f.endJob(id, c.Outcome, c.Reason)
	}
	return ""
}

func (j *Job) apply(c JobChange) {
	j.Notifies = j.Notifies || c.Notify
	if c.Sweep != nil {
		j.Sweep = *c.Sweep
	}
	for _, line := range c.Skips {
		j.Lines.add(line, markSkipped)
	}
	if c.Joins != nil && len(j.Wrappers) < MaxWrappers {
		j.Wrappers = append(slices.Clip(j.Wrappers), *c.Joins)
	}
	if at := slices.IndexFunc(j.Wrappers, func(w Wrapper) bool { return w.WrapperID() == c.Leaves }); at >= 0 {
		j.Wrappers = slices.Clone(j.Wrappers)
		j.Wrappers[at].HasLeft = true
	}
	if c.Stop != nil && len(j.Stops) < MaxWrappers {
		j.Stops = append(slices.Clip(j.Stops), *c.Stop)
	}
}

// endAttempt applies the current line, a release, to the job of the allocation that it closes.
func (f *folder) endAttempt(b *booking) {
	id, line := b.text(keyJob), b.text(keyLine)
	isForgottenSweep := line != "" && f.Job(id) == nil
	if id == "" || isForgottenSweep {
		return
	}
	own := func(k key) string { return strings.Clone(b.text(k)) }
	j := f.ownJob(Job{
		ID: own(keyJob), User: own(keyUser), Pkg: own(keyPkg), Exp: own(keyExp), Since: number(b.allocate.raw(keyT)),
	})
	if j == nil {
		return
	}
	if line != "" {
		j.Lines.add(line, markOf(&f.line))
	}
	if j.Outcome != "" {
		return
	}
	j.At = number(f.line.raw(keyT))
	if line != "" {
		return
	}

	outcome, _ := Outcome(unquote(f.line.raw(keyOutcome)))
	j.Attempts, j.Server = j.Attempts+1, own(keyServer)
	if outcome == RunFailed {
		j.Failures++
	}
	if f.line.raw(keyAgain) != "true" {
		why := cmp.Or(unquote(f.line.raw(keyEvidence)), unquote(f.line.raw(keyReason)))
		f.endJob(id, strings.Clone(cmp.Or(outcome, Ended)), strings.Clone(why))
	}
}

// ownJob is the job with an id, for the folder to change. If there is none it adds the given one, unless it has no
// room, or is for a report that asks about no job. The result is then nil.
func (f *folder) ownJob(fresh Job) *Job {
	if f.meter != nil {
		return nil
	}
	if !f.ownsJobs {
		f.Jobs, f.ownsJobs = slices.Clone(f.Jobs), true
		for i := range f.Jobs {
			f.Jobs[i].Lines.Marks = slices.Clip(f.Jobs[i].Lines.Marks)
		}
	}
	if j := f.Job(fresh.ID); j != nil || len(f.Jobs) >= 2*MaxJobs {
		return j
	}
	f.Jobs = append(f.Jobs, fresh)
	return &f.Jobs[len(f.Jobs)-1]
}

// endJob moves a job to the end of the list, so that those which have ended are in the order of their ends.
func (f *folder) endJob(id, outcome, why string) {
	at := slices.IndexFunc(f.Jobs, func(j Job) bool { return j.ID == id })
	j := f.Jobs[at]
	j.Outcome, j.Reason, j.After = outcome, why, nil
	j.Wrappers = slices.Clone(j.Wrappers)
	for i, w := range j.Wrappers {
		j.Wrappers[i] = Wrapper{Runner: Runner{Job: w.Job, Wrapper: w.Wrapper}, Server: w.Server, Log: w.Log}
	}
	if !f.Search.keeps(&j) {
		j.Lines.Marks = nil
	}
	f.Jobs = append(slices.Delete(f.Jobs, at, at+1), j)
	f.forgetOldestJob(j.User)
}

// forgetOldestJob is for when a job of a user has ended. That pushes one of their own out before anyone else's.
func (f *folder) forgetOldestJob(user string) {
	var all, own, oldest, oldestOwn int
	for i := len(f.Jobs) - 1; i >= 0; i-- {
		j := &f.Jobs[i]
		if j.Outcome == "" || f.Search.keeps(j) {
			continue
		}
		all, oldest = all+1, i
		if j.User == user {
			own, oldestOwn = own+1, i
		}
	}
	switch {
	case own > endedJobsEach:
		f.Jobs = slices.Delete(f.Jobs, oldestOwn, oldestOwn+1)
	case all > endedJobs:
		f.Jobs = slices.Delete(f.Jobs, oldest, oldest+1)
	}
}

// keeps reports whether a search is for a job, which is then not forgotten however long ago it ended.
func (s *Search) keeps(j *Job) bool {
	if s == nil {
		return false
	}
	isWantedSweep := j.IsSweep() && s.SweepsOf != "" && j.User == s.SweepsOf
	return isWantedSweep || j.ID == s.Job
}
