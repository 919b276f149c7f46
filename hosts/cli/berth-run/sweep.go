//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/internal/service"
)

type sweepOptions struct {
	file, name, logs string
	// atOnce is 0 for as many as fit.
	atOnce  int
	resumes bool
}

// A sweep is this wrapper's part in one. It books for one line at a time, so it has one place in the queue, and each
// next line joins at the back. It stays until every line is over, in case another wrapper leaves some.
type sweep struct {
	sweepOptions
	booker  *booker
	signals *signalRelay
	journal *sweepJournal
	board   *board
	// hasGoneOn is set if what the journal has counts as completed in this sweep.
	hasGoneOn bool
	// follow makes the journal this sweep's, once.
	follow func() error

	// total counts the lines that were to run, and started this wrapper's starts of them.
	total, started int
	// firstAsked is set while a line that has given way is owed its seniority.
	firstAsked atomic.Pointer[float64]
}

func runSweep(b *booker, signals *signalRelay, options sweepOptions) (status int, err error) {
	lines, err := readLines(options.file)
	if err != nil {
		return 0, err
	}
	s := &sweep{sweepOptions: options, booker: b, signals: signals}
	if s.journal, err = openJournal(options.logs); err != nil {
		return 0, err
	}
	if b.request.GPUCount == nil && b.request.GPUIDs == nil {
		b.request.GPUCount = new(1) // not all of a reservation
	}
	b.nameWork(filepath.Base(options.file))
	if err := s.begin(signals.running, lines); err != nil {
		return 0, err
	}

	s.follow = sync.OnceValue(func() error { return s.journal.follow(b.jobID(), s.hasGoneOn) })
	s.board = newBoard(lines, b.jobID())
	b.watcher.listener = s.board.update
	b.watcher.poll()
	s.total = len(lines) - len(s.board.numbersOf(ledger.Skipped))
	b.watcher.start()
	b.accept()
	if err = b.awaitEarlierJobs(signals.running); err == nil {
		err = s.runAll()
	}
	b.watcher.poll()
	b.leave(err)
	return s.conclude(err)
}

var errNoLineLeft = errors.New("no line is free")

// runAll starts no more after the first line that cannot be booked or started, but waits for those that have.
func (s *sweep) runAll() error {
	defer s.showProgress()()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for {
		if hasMore, err := s.awaitLine(); !hasMore {
			return err
		}
		l, j, err := s.start()
		switch {
		case errors.Is(err, errNoLineLeft):
		case err != nil:
			return err
		default:
			s.started++
			jobs.Go(func() { s.finish(l, j) })
		}
	}
}

// awaitLine waits until there is a line to start here, and room for it, or until there never will be.
func (s *sweep) awaitLine() (hasMore bool, err error) {
	ctx, idleSince := s.signals.running, time.Now()
	nextLook, hasSaidWhy := idleSince.Add(glanceEvery/4), false
	for {
		t, hasFree, elsewhere := s.board.look()
		hasRoom := s.atOnce == 0 || t.running < s.atOnce
		switch {
		case t.left == 0:
			return false, nil
		case ctx.Err() != nil:
			return false, errors.New("interrupted; no more lines are started")
		case t.isClosed:
			return false, errors.New("the sweep has been ended; no more lines are started")
		case hasFree && hasRoom:
			return true, nil
		}

		awaitsOthers := !hasFree && t.left > t.running
		if awaitsOthers && !time.Now().Before(nextLook) {
			s.lookAtOthers(elsewhere)
			nextLook = time.Now().Add(min(glanceEvery/4+time.Since(idleSince)/10, checkInEvery))
		}
		if t.running == 0 && elsewhere != nil && !hasSaidWhy && time.Since(idleSince) > checkInEvery {
			hasSaidWhy = true
			say("waiting for the lines that run elsewhere, as on %s, in case one has to run again", elsewhere[0].Server)
		}
		select {
		case <-s.board.changed:
		case <-time.After(glanceEvery / 4):
		case <-ctx.Done():
		}
	}
}

// lookAtOthers frees the lines of other wrappers whose work it can prove dead, and learns which have ended.
func (s *sweep) lookAtOthers(elsewhere []placement.RunningLine) {
	b := s.booker
	var allocIDs []string
	for _, running := range elsewhere {
		allocIDs = append(allocIDs, running.AllocID)
	}
	if allocIDs != nil {
		for _, e := range b.service.ReleaseLeaks(s.signals.running, b.caller, allocIDs) {
			say("released %s, since %s", e.AllocID, e.Evidence)
		}
	}
	b.watcher.poll()
}

func (s *sweep) start() (l *line, j *job, err error) {
	held, digest, err := s.book()
	if err != nil {
		return nil, nil, err
	}
	l = s.board.take(digest)
	j = &job{
		booking: held, id: s.booker.jobID(), name: "line " + strconv.Itoa(l.number), past: l.past, inBackground: true,
	}
	j.path, j.args = shell, []string{shell, "-c", l.command}
	if !held.isBorrowed() {
		j.attempt, j.failures = held.entry.Attempt, held.entry.Failures
	}

	if err := s.launch(l, j); err != nil {
		s.booker.settle(j, ending{outcome: ledger.Skipped})
		s.board.put(l, "")
		return nil, nil, fmt.Errorf("line %d did not start: %w", l.number, err)
	}
	say("line %d started on GPU %s", l.number, cmp.Or(strings.Join(j.entry.GPUIDs, ","), "none"))
	return l, j, nil
}

// book gets GPUs for whichever line is the first that is free by then. It gives up once none is.
func (s *sweep) book() (held booking, digest string, err error) {
	offered := s.board.offer()
	if offered == nil {
		return held, "", errNoLineLeft
	}
	ctx, giveUp := context.WithCancelCause(s.signals.running)
	defer giveUp(nil)
	narrate := s.narrator()
	before := past{firstAsked: option.OrZero(s.firstAsked.Swap(nil))}

	held, err = s.booker.book(ctx, before, offered, func(p service.Progress) {
		if slices.Contains(p.Turn.Codes, placement.CodeLinesTaken) {
			s.booker.watcher.poll()
		} else {
			narrate(p)
		}
		if *p.Lines = s.board.offer(); *p.Lines == nil {
			giveUp(errNoLineLeft)
		}
	})
	switch {
	case err == nil:
		return held, cmp.Or(held.line(), offered[0].Digest), nil
	case errors.Is(context.Cause(ctx), errNoLineLeft):
		return held, "", errNoLineLeft
	}
	return held, "", fmt.Errorf("line %d did not start: %w", offered[0].Number, err)
}

// line is the digest of the one that the store has granted. It is "" for GPUs that are borrowed.
func (held booking) line() string {
	if held.isBorrowed() {
		return ""
	}
	return held.entry.Try.Line
}

func (s *sweep) launch(l *line, j *job) error {
	if err := s.follow(); err != nil {
		return err
	}
	log, err := s.journal.newLog(l)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // it is the job that writes
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer nothing.Close() //nolint:errcheck // it is only read
	j.files = []*os.File{nothing, log, log}
	return s.signals.start(j)
}

// narrator says nothing of a wait for the sweep's own lines, which is how a sweep goes.
func (s *sweep) narrator() func(service.Progress) {
	narrate := service.Narrator(func(line string) { say("%s", line) })
	return func(p service.Progress) {
		if t, _, _ := s.board.look(); t.running == 0 || p.Failure != nil || len(p.Released) > 0 {
			narrate(p)
		}
	}
}

func (s *sweep) finish(l *line, j *job) {
	began := time.Now()
	end := j.finish(s.booker, s.signals)
	took := time.Since(began).Round(time.Second)
	if end.runsAgain {
		say("line %d ended with status %d after %s, and is to run again", l.number, end.status, took)
		l.past = j.next(end)
		s.firstAsked.Store(new(l.firstAsked))
		s.board.put(l, "")
		return
	}

	if end.outcome == ledger.Completed {
		if err := s.journal.recordCompleted(l); err != nil {
			say("warning: %s", err)
		}
	}
	progress := fmt.Sprintf("[%d/%d] line %d", s.total-s.board.put(l, end.outcome), s.total, l.number)
	if end.outcome == ledger.Completed {
		say("%s completed in %s", progress, took)
	} else {
		say("%s ended with status %d after %s; see %s", progress, end.status, took, s.journal.pathOf(l))
	}
}
