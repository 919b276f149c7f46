//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/cli/internal/view"
)

// conclude tells how the sweep went, and gives its exit status. The cause is why it started no more lines, or nil.
// It is returned only if none was started at all.
func (s *sweep) conclude(cause error) (status int, err error) {
	completed, stillRunning := s.board.numbersOf(ledger.Completed), s.board.numbersOf(leftOut)
	hasGotNowhere := s.started == 0 && completed == nil
	if cause == nil && hasGotNowhere && stillRunning != nil {
		cause = errors.New("there is nothing else to start; wait for that to end, or stop it")
	}
	if cause != nil && s.started == 0 {
		return 0, cause
	}
	if cause != nil {
		say("%s", cause)
	}
	if !hasGotNowhere {
		_ = s.follow() // any line that ran here has told of a failure
	}

	say("%s; the logs are in %s", s.summary(), s.journal.folder)
	if len(completed) < s.total {
		say("add --resume to run only what has not completed")
		return s.signals.statusOr(1), nil
	}
	return 0, nil
}

func (s *sweep) summary() string {
	b := s.board
	completed, skipped := len(b.numbersOf(ledger.Completed)), len(b.numbersOf(ledger.Skipped))
	parts := []string{fmt.Sprintf("%d completed", completed)}
	isHere := func(l *line) bool { return l.outcome == ledger.Completed && l.hasRun }
	if here := len(b.numbersWhere(isHere)); here < completed {
		parts[0] += fmt.Sprintf(" (%d here)", here)
	}
	if skipped > 0 {
		parts = append(parts, fmt.Sprintf("%d skipped as completed before", skipped))
	}
	list := func(what string, outcomes ...string) {
		if numbers := b.numbersOf(outcomes...); numbers != nil {
			parts = append(parts, fmt.Sprintf("%d %s (%s)", len(numbers), what, lineNumbers(numbers)))
		}
	}
	list("failed", ledger.RunFailed, ledger.Ended)
	list("halted", ledger.RunHalted)
	list("still running", leftOut)

	t, _, elsewhere := b.look()
	if len(elsewhere) > 0 {
		parts = append(parts, fmt.Sprintf("%d running elsewhere", len(elsewhere)))
	}
	if waiting := t.left - len(elsewhere); waiting > 0 {
		parts = append(parts, fmt.Sprintf("%d not started", waiting))
	}
	return strings.Join(parts, ", ")
}

func (b *board) numbersOf(outcomes ...string) []int {
	return b.numbersWhere(func(l *line) bool { return slices.Contains(outcomes, l.outcome) })
}

func (b *board) numbersWhere(holds func(*line) bool) (numbers []int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, l := range b.lines {
		if holds(l) {
			numbers = append(numbers, l.number)
		}
	}
	return numbers
}

func lineNumbers(numbers []int) string {
	const most = 10
	if len(numbers) == 1 {
		return "line " + strconv.Itoa(numbers[0])
	}
	var words []string
	for _, n := range numbers[:min(len(numbers), most)] {
		words = append(words, strconv.Itoa(n))
	}
	if len(numbers) > most {
		words = append(words, "…")
	}
	return "lines " + strings.Join(words, ", ")
}

// showProgress keeps a bar on the terminal, if there is one, until the function that it returns is called.
func (s *sweep) showProgress() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var drawing sync.WaitGroup
	atFirst, _, _ := s.board.look()
	drawing.Go(func() {
		defer showBar("")
		for began := time.Now(); view.IsTerminal(os.Stderr); {
			if t, _, _ := s.board.look(); canShowBar() {
				showBar(progressBar(s.total, t.left, atFirst.left-t.left, time.Since(began)))
			}
			if !pause(ctx, glanceEvery) {
				return
			}
		}
	})
	return func() {
		cancel()
		drawing.Wait()
	}
}

// progressBar takes the lines that are left to go at the pace of those that have ended in some time, on all machines.
func progressBar(total, left, ended int, took time.Duration) string {
	bar := fmt.Sprintf("%s %d/%d", view.Gauge(total-left, total), total-left, total)
	if ended == 0 {
		return bar + ", time left unknown"
	}
	timeLeft := took / time.Duration(ended) * time.Duration(left)
	return bar + ", about " + view.Span(timeLeft.Seconds()) + " left"
}
