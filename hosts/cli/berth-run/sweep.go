//go:build unix

package main

import (
	"cmp"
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

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

type sweepOptions struct {
	file, logs string
	// atOnce is 0 for as many as fit.
	atOnce  int
	resumes bool
}

// A sweep books for one line at a time, so it has one place in the queue, and each next line joins at the back.
type sweep struct {
	sweepOptions
	booker  *booker
	signals *signalRelay
	journal *sweepJournal
	total   int

	running atomic.Int32
	mutex   sync.Mutex
	// ended has the numbers of the lines that ended with each outcome.
	ended map[string][]int
	count int
	// elsewhere has the numbers of the lines that still run from an earlier sweep.
	elsewhere []int
}

func runSweep(b *booker, signals *signalRelay, options sweepOptions) (status int, err error) {
	lines, err := readLines(options.file)
	if err != nil {
		return 0, err
	}
	journal, err := openJournal(cmp.Or(options.logs, options.file+".logs"), options.resumes)
	if err != nil {
		return 0, err
	}
	if b.request.GPUCount == nil && b.request.GPUIDs == nil {
		b.request.GPUCount = new(1) // not all of a reservation
	}
	all := len(lines)
	lines = slices.DeleteFunc(lines, journal.hasCompleted)
	s := &sweep{sweepOptions: options, booker: b, signals: signals, journal: journal, total: len(lines)}
	s.ended = map[string][]int{}

	started, err := s.runAll(lines)
	if err == nil && started == 0 && s.elsewhere != nil {
		err = errors.New("there is nothing else to start; wait for that to end, or stop it")
	}
	if err != nil && started == 0 {
		return 0, err
	}
	if err != nil {
		say("%s", err)
	}
	s.summarise(all - len(lines))
	if len(s.ended[ledger.Completed]) < len(lines) {
		return signals.statusOr(1), nil
	}
	return 0, nil
}

// runAll starts no more after the first line that cannot be booked or started, but waits for those that have.
func (s *sweep) runAll(lines []line) (started int, err error) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	slots := make(chan struct{}, min(cmp.Or(s.atOnce, len(lines)), len(lines)))
	queue := newLineQueue(lines)
	for l := range queue.lines {
		select {
		case slots <- struct{}{}:
		case <-s.signals.running.Done():
			return started, errors.New("interrupted; no more lines are started")
		}
		if s.stillRuns(l) {
			say("line %d is left out: it still runs from an earlier sweep", l.number)
			s.elsewhere = append(s.elsewhere, l.number)
			<-slots
			queue.done()
			continue
		}
		j, err := s.start(l)
		if err != nil {
			return started, fmt.Errorf("line %d did not start: %w", l.number, err)
		}
		started++
		s.running.Add(1)
		jobs.Go(func() {
			end := s.finish(l, j)
			s.running.Add(-1)
			<-slots
			if end.runsAgain {
				l.past = j.next()
				queue.lines <- l
			} else {
				queue.done()
			}
		})
	}
	return started, nil
}

// stillRuns reports whether a line has outlived an earlier sweep.
// On another machine, only a release shows that it has not.
func (s *sweep) stillRuns(l line) bool {
	last, wasStarted := s.journal.lastStarts[l.key]
	switch {
	case s.journal.isLogInUse(l):
		return true
	case !wasStarted || last.allocID == borrowed:
		return false
	case last.host != s.booker.request.Here.Hostname:
		find := placement.FindRequest{ID: last.allocID}
		_, err := service.Do(s.signals.running, s.booker.service, s.booker.caller, core.Find, find)
		return !isReleased(err)
	}
	work := machine.Work{AllocID: last.allocID}
	if note := machine.ReadNote(last.allocID); note.EndedAt != 0 {
		work.Except = note.Retrier
	}
	return survivorAmong(work) != 0
}

// borrowed stands in the journal for the allocation of a line that has none of its own.
const borrowed = "-"

func (s *sweep) start(l line) (j *job, err error) {
	j = &job{name: "line " + strconv.Itoa(l.number), past: l.past, inBackground: true}
	j.path, j.args = shell, []string{shell, "-c", l.command}
	j.booking, err = s.booker.book(s.signals.running, j, filepath.Base(s.file), j.name, s.narrator())
	if err != nil {
		return nil, err
	}
	if err := s.launch(l, j); err != nil {
		s.booker.settle(j, ledger.Skipped)
		return nil, err
	}
	say("line %d started on GPU %s", l.number, cmp.Or(strings.Join(j.entry.GPUIDs, ","), "none"))
	return j, nil
}

func (s *sweep) launch(l line, j *job) error {
	where := start{j.entry.AllocID, s.booker.request.Here.Hostname}
	if j.isBorrowed() {
		where.allocID = borrowed
	}
	log, err := s.journal.begin(l, where)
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
		if s.running.Load() == 0 || p.Failure != nil || len(p.Released) > 0 {
			narrate(p)
		}
	}
}

func (s *sweep) finish(l line, j *job) ending {
	began := time.Now()
	end := j.finish(s.booker, s.signals)
	if !end.runsAgain {
		s.record(l, end, time.Since(began).Round(time.Second))
	}
	return end
}

func (s *sweep) record(l line, end ending, took time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.count++
	s.ended[end.outcome] = append(s.ended[end.outcome], l.number)
	progress := fmt.Sprintf("[%d/%d] line %d", s.count, s.total, l.number)
	if end.outcome != ledger.Completed {
		say("%s ended with status %d after %s; see %s", progress, end.status, took, s.journal.pathOf(l))
		return
	}
	say("%s completed in %s", progress, took)
	if err := s.journal.recordCompleted(l); err != nil {
		say("warning: --resume would run line %d again: %s", l.number, err)
	}
}

func (s *sweep) summarise(skipped int) {
	parts := []string{fmt.Sprintf("%d completed", len(s.ended[ledger.Completed]))}
	if skipped > 0 {
		parts = append(parts, fmt.Sprintf("%d skipped as completed before", skipped))
	}
	if failed := slices.Concat(s.ended[ledger.RunFailed], s.ended[ledger.Ended]); failed != nil {
		parts = append(parts, fmt.Sprintf("%d failed (%s)", len(failed), lineNumbers(failed)))
	}
	if halted := s.ended[ledger.RunHalted]; halted != nil {
		parts = append(parts, fmt.Sprintf("%d halted (%s)", len(halted), lineNumbers(halted)))
	}
	if s.elsewhere != nil {
		parts = append(parts, fmt.Sprintf("%d still running (%s)", len(s.elsewhere), lineNumbers(s.elsewhere)))
	}
	if left := s.total - s.count - len(s.elsewhere); left > 0 {
		parts = append(parts, fmt.Sprintf("%d not started", left))
	}
	say("%s; the logs are in %s", strings.Join(parts, ", "), s.journal.folder)
	if len(s.ended[ledger.Completed]) < s.total {
		say("add --resume to run only what has not completed")
	}
}

func lineNumbers(numbers []int) string {
	const most = 10
	if len(numbers) == 1 {
		return "line " + strconv.Itoa(numbers[0])
	}
	slices.Sort(numbers)
	var words []string
	for _, n := range numbers[:min(len(numbers), most)] {
		words = append(words, strconv.Itoa(n))
	}
	if len(numbers) > most {
		words = append(words, "…")
	}
	return "lines " + strings.Join(words, ", ")
}
