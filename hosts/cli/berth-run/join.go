//go:build unix

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// begin records the sweep, or joins the same one if that is running. It gives an outcome to the lines that need
// not run.
func (s *sweep) begin(ctx context.Context, lines []*line) error {
	key := placement.SweepKey{Name: s.name, Contents: contentsOf(lines)}
	completed, err := s.completedBefore(ctx, lines, key)
	if err != nil {
		return err
	}
	begun, err := s.beginOrJoin(ctx, placement.SweepRequest{SweepKey: key, Lines: len(lines)}, completed)
	if err != nil {
		return err
	}
	s.journal.share(ctx)

	if b := s.booker; b.job != nil && b.job.Wrapper != "" {
		s.hasGoneOn = false
		say("joining the sweep %s, which runs on %s; %d of its %d lines have completed",
			begun.ID, begun.Server, begun.Sweep.Completed, begun.Sweep.Lines)
		leaveOut(lines, begun.Earlier, func(*line) bool { return false })
		return nil
	}
	for _, l := range completed {
		l.outcome = ledger.Skipped
	}
	leaveOut(lines, begun.Earlier, s.journal.isLogInUse)
	return nil
}

// completedBefore is the lines that --resume skips: those that the last such sweep completed on any machine,
// and those of the journal, unless a later sweep has taken its place.
func (s *sweep) completedBefore(ctx context.Context, lines []*line, key placement.SweepKey) (done []*line, err error) {
	if !s.resumes {
		return nil, nil
	}
	var last placement.Resumed
	if b := s.booker; b.job != nil {
		req := placement.ResumeRequest{SweepKey: key, Pkg: b.request.Pkg, Last: s.journal.last}
		if last, err = insist(ctx, b, core.JobResume, req); err != nil {
			return nil, err
		}
	}
	here, err := s.journal.completed()
	s.hasGoneOn = last.Job == "" || s.journal.last == "" || last.Job == s.journal.last

	anywhere, known := map[*line]bool{}, byDigest(lines, last.Job)
	for _, digest := range last.Completed {
		anywhere[known[digest]] = true
	}
	for _, l := range lines {
		isInJournal := s.hasGoneOn && here[l.key]
		if isInJournal || anywhere[l] {
			done = append(done, l)
		}
	}
	return done, err
}

// folderGrace is for a wrapper that has the folder, and has yet to record its sweep or is about to exit.
const folderGrace = 2 * time.Second

// beginOrJoin only joins while another wrapper is using the folder of the logs.
func (s *sweep) beginOrJoin(
	ctx context.Context, req placement.SweepRequest, completed []*line,
) (begun placement.Begun, err error) {
	b := s.booker
	for _, l := range completed {
		req.Skips = append(req.Skips, ledger.Digest(b.jobID(), l.text))
	}
	folder, _ := filepath.Abs(s.logs)
	for began := time.Now(); ; {
		req.JoinOnly = !s.journal.tryAlone()
		if b.job != nil {
			begun, err = b.record(ctx, placement.BeginRequest{Sweep: &req, Log: folder})
		}
		hasNoneToJoin := b.job == nil || reason.Of(err).Has(placement.CodeNoJob)
		if !req.JoinOnly || !hasNoneToJoin {
			return begun, err
		}
		if time.Since(began) > folderGrace || !pause(ctx, glanceEvery/4) {
			return begun, fmt.Errorf("another sweep is using %s; wait for it, or name another folder with --logs",
				s.logs)
		}
	}
}

// leaveOut marks the lines that still run from an earlier sweep, as the store or this machine shows.
func leaveOut(lines []*line, earlier []placement.RunningLine, runsHere func(*line) bool) {
	stillRuns, byJob := map[*line]bool{}, map[string]map[string]*line{}
	for _, running := range earlier {
		if byJob[running.Job] == nil {
			byJob[running.Job] = byDigest(lines, running.Job)
		}
		stillRuns[byJob[running.Job][running.Line]] = true
	}
	for _, l := range lines {
		if l.outcome != "" {
			continue
		}
		if stillRuns[l] || runsHere(l) {
			l.outcome = leftOut
			say("line %d is left out: it still runs from an earlier sweep", l.number)
		}
	}
}
