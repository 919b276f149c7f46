package jobs

import (
	"slices"

	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// IsSweepOf reports whether a job is a user's sweep with a name, or else with a project and some contents.
// An empty project stands for any.
func (j *Job) IsSweepOf(user, pkg string, key placement.SweepKey) bool {
	if !j.IsAkin(user, pkg, key.Name) {
		return false
	}
	return key.Name != "" || j.Sweep.Contents == ledger.Digest(j.ID, key.Contents)
}

// IsAkin is IsSweepOf, whatever the contents.
func (j *Job) IsAkin(user, pkg, name string) bool {
	isOfProject := name != "" || pkg == "" || j.Pkg == pkg
	return j.IsSweep() && j.User == user && j.Sweep.Name == name && isOfProject
}

// IsJoinable reports whether a sweep is running. It allows for wrappers that an outage of the store has kept silent.
func (r *Roster) IsJoinable(j *Job) bool {
	return !j.IsClosed() && !j.hasNoLineLeft() && r.IsAttended(j, schedule.Remembered)
}

func (j *Job) hasNoLineLeft() bool { return j.IsSweep() && j.Lines.Over() >= j.Sweep.Lines }

// NextTry is the start that a job is due. Of a sweep it is that of the first of some lines which is free, if any is.
func (j *Job) NextTry(lines []placement.Line) (_ ledger.Try, number int, isDue bool) {
	if !j.IsSweep() {
		return ledger.Try{Attempt: j.Attempts + len(j.Open) + 1, Failures: j.Failures}, 0, true
	}
	for _, line := range lines {
		if slices.ContainsFunc(j.Open, func(a *ledger.Allocation) bool { return a.Line == line.Digest }) {
			continue
		}
		if try, isOver := j.Lines.NextTry(line.Digest); !isOver {
			return try, line.Number, true
		}
	}
	return ledger.Try{}, 0, false
}

// RunningLine is an open allocation of a sweep, as its wrappers are told of it.
func RunningLine(a *ledger.Allocation) placement.RunningLine {
	return placement.RunningLine{Job: a.Job, Line: a.Line, AllocID: a.ID, Server: a.Server}
}

// progress is nil for a job that is no sweep.
func (j *Job) progress() *placement.Sweep {
	if !j.IsSweep() {
		return nil
	}
	s := &placement.Sweep{
		Name: j.Sweep.Name, Lines: max(j.Sweep.Lines, j.Lines.Over()+len(j.Open)), Running: len(j.Open),
		Completed: j.Lines.Completed + j.Lines.Skipped, Failed: j.Lines.Failed, Halted: j.Lines.Halted,
		Members: []placement.SweepMember{},
	}
	for _, w := range j.Wrappers {
		s.Members = append(s.Members, placement.SweepMember{ID: w.WrapperID(), Server: w.Server, Log: w.Log})
	}
	return s
}
