//go:build unix

package main

import (
	"cmp"
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// An ending is how a job ended. The status is the one that a shell would report.
type ending struct {
	outcome string
	status  int
	// runsAgain is set for a job that has given way, or is to be retried.
	runsAgain bool
	// isHandedBack is set for a line whose wrapper is leaving the sweep. Another may take it up.
	isHandedBack bool
}

// exitTimedOut is that of timeout(1).
const exitTimedOut = 124

// linkAfter spares a short command a write. A longer one is linked itself, so that status shows its pid, and so that
// it keeps the GPUs after the wrapper's death even in the eyes of one who cannot see what it started.
const linkAfter = time.Second

// finish waits for a job that has started, and sees to its release.
func (j *job) finish(b *booker, signals *signalRelay) ending {
	defer j.limitTime(b.timeLimit, b.grace)()
	linking, stopLinking := context.WithCancel(context.Background())
	timer := time.AfterFunc(linkAfter, func() {
		if !j.isBorrowed() {
			_ = b.link(linking, placement.LinkRequest{Alloc: j.entry.AllocID, PID: j.PID})
		}
	})
	status, err := j.wait(signals)
	j.hasExited.Store(true)
	timer.Stop()
	stopLinking()

	end := j.endingOf(status, err, signals)
	if b.retries > 0 && hasCrashed(status) && signals.running.Err() == nil {
		end.outcome = ledger.RunFailed
	}
	end.runsAgain = end.outcome == ledger.RunFailed && j.failures < b.retries
	if end.runsAgain || j.mayBeHalted(b) {
		j.outlast(signals)
	}
	signals.forget(j)
	end = j.concluded(end, signals)
	end.runsAgain = end.runsAgain && b.allocID == ""
	b.settle(j, end)
	return end
}

// mayBeHalted reports whether the wrapper has stopped a job's work, or stays in order that it could.
func (j *job) mayBeHalted(b *booker) bool {
	mayGiveWay := j.entry.Preemptible && !j.isBorrowed()
	hasNoOneAtHand := b.isDetached() && !j.inBackground
	return j.haltedFor.Load() != notHalted || mayGiveWay || b.timeLimit > 0 || hasNoOneAtHand
}

// endingOf goes by the command alone.
func (j *job) endingOf(status syscall.WaitStatus, err error, signals *signalRelay) ending {
	end := ending{outcome: ledger.Completed, status: status.ExitStatus()}
	switch {
	case err != nil:
		say("warning: how the command ended is not known: %s", err)
		end = ending{outcome: ledger.Ended, status: 1}
	case status.Signaled():
		end = ending{outcome: ledger.RunHalted, status: signalled + int(status.Signal())}
	case end.status != 0 && signals.wasToldToStop():
		end.outcome = ledger.RunHalted
	case end.status != 0:
		end.outcome = ledger.RunFailed
	case j.inBackground && signals.running.Err() != nil:
		// A line that saves its work and exits with 0 when asked to stop has the rest of that work to do.
		end.outcome = ledger.RunHalted
	}
	return end
}

// hasCrashed tells a command that died of its own fault from one that someone has killed.
func hasCrashed(status syscall.WaitStatus) bool {
	faults := []syscall.Signal{syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL, syscall.SIGSEGV}
	return status.Signaled() && slices.Contains(faults, status.Signal())
}

// concluded is a command's ending, given what the wrapper has done to it, and has been told.
func (j *job) concluded(end ending, signals *signalRelay) ending {
	why := j.haltedFor.Load()
	switch why {
	case gaveWay:
		end.outcome, end.runsAgain = ledger.RunHalted, true
	case ranOutOfTime:
		end = ending{outcome: ledger.RunHalted, status: exitTimedOut}
	case wasStopped:
		end = ending{outcome: ledger.RunHalted, status: cmp.Or(end.status, signalled+int(syscall.SIGTERM))}
	}
	if signals.running.Err() == nil {
		return end
	}

	isCutShort := end.outcome == ledger.RunHalted && why != ranOutOfTime
	hasMoreToDo := isCutShort || end.runsAgain
	end.runsAgain, end.isHandedBack = false, j.inBackground && hasMoreToDo && !signals.isHalting.Load()
	return end
}
