//go:build unix

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// runOne books nothing for a command that cannot be found. It runs the command again each time that it has given way,
// or has failed and has retries left.
func runOne(b *booker, signals *signalRelay, args []string) (status int, err error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, cannotLaunch(args[0], err)
	}
	b.nameWork(filepath.Base(args[0]))
	if err := b.beginOne(signals.running); err != nil {
		b.leave(err)
		return 0, err
	}

	for before := (past{attempt: 1}); ; {
		j := &job{id: b.jobID(), name: "the command", past: before, path: path, args: args}
		j.files = []*os.File{os.Stdin, os.Stdout, os.Stderr}
		if err := j.bookAndStart(b, signals); err != nil {
			b.leave(err)
			return 0, err
		}
		end := j.finish(b, signals)
		if !end.runsAgain {
			b.watcher.close()
			return end.status, nil
		}
		before = j.next(end)
		say("attempt %d ended with status %d; queueing again", j.attempt, end.status)
	}
}

// beginOne does all that comes before a single job's first booking.
func (b *booker) beginOne(ctx context.Context) (err error) {
	var req placement.BeginRequest
	if b.allocID != "" && b.loan == nil {
		if b.adopted, err = b.findToAdopt(ctx); err != nil {
			return err
		}
		req.Alloc = b.adopted.AllocID
	}
	if b.job != nil && b.needsRecord() {
		if _, err := b.record(ctx, req); err != nil {
			return err
		}
	}
	if b.waits && b.allocID == "" {
		b.accept()
	}
	b.watcher.start()
	return b.awaitEarlierJobs(ctx)
}

func (j *job) bookAndStart(b *booker, signals *signalRelay) (err error) {
	if b.allocID == "" {
		j.booking, err = b.book(signals.running, j.past, nil, service.Narrator(func(line string) { say("%s", line) }))
	} else {
		j.booking, err = b.adopt(signals.running)
	}
	if err != nil {
		return err
	}
	b.accept()
	err = signals.start(j)
	if err != nil && b.allocID == "" {
		b.settle(j, ending{outcome: ledger.Skipped})
	}
	return err
}
