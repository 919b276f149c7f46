//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

const shell = "/bin/sh"

// A job is one command on one booking.
type job struct {
	booking
	past
	// name is how messages call it.
	name string
	path string
	args []string
	// files are its stdin, stdout and stderr.
	files []*os.File
	// inBackground gives it a session of its own, and so no terminal. Otherwise it shares the wrapper's process group.
	inBackground bool

	// Child is set once it has started.
	machine.Child
	// hasExited is of the command, and isOver of all its work. wasHalted is set once the wrapper has stopped that.
	hasExited, isOver, wasHalted atomic.Bool
}

// A past is what a job keeps from one start to the next.
type past struct {
	// attempt counts its starts from 1.
	attempt int
	// firstAsked is when it first joined the queue, or 0 before its first start.
	firstAsked float64
}

// next is the past of the start that follows this one.
func (j *job) next() past {
	return past{j.attempt + 1, cmp.Or(j.firstAsked, j.entry.T-j.entry.Waited)}
}

// An ending is how a job ended. The status is the one that a shell would report.
type ending struct {
	outcome string
	status  int
	// runsAgain is set for a job that has given way.
	runsAgain bool
}

// runOne books nothing for a command that cannot be found. It runs the command again each time that it has given way.
func runOne(b *booker, signals *signalRelay, args []string, allocID string) (status int, err error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, cannotLaunch(args[0], err)
	}
	for before := (past{attempt: 1}); ; {
		j := &job{name: "the command", past: before, path: path, args: args}
		j.files = []*os.File{os.Stdin, os.Stdout, os.Stderr}
		if err := j.bookAndStart(b, signals, allocID); err != nil {
			return 0, err
		}
		end := j.finish(b, signals)
		if !end.runsAgain || allocID != "" {
			return end.status, nil
		}
		before = j.next()
		say("queueing again, for attempt %d", before.attempt)
	}
}

func (j *job) bookAndStart(b *booker, signals *signalRelay, allocID string) (err error) {
	if allocID == "" {
		narrate := service.Narrator(func(line string) { say("%s", line) })
		j.booking, err = b.book(signals.running, j, filepath.Base(j.args[0]), "", narrate)
	} else {
		j.booking, err = b.adopt(signals.running, allocID)
	}
	if err != nil {
		return err
	}
	err = signals.start(j)
	if err != nil && allocID == "" {
		b.settle(j, ledger.Skipped)
	}
	return err
}

func cannotLaunch(program string, err error) error {
	status := exitNotExecutable
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = exitNotFound
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	// What follows = is the value of a variable, and may be a secret.
	if name, _, isVariable := strings.Cut(program, "="); isVariable {
		return launchError{fmt.Errorf("%s=… is no program; put it before berth-run", name), status}
	}
	return launchError{fmt.Errorf("cannot run %s: %w", program, err), status}
}

func (j *job) start() (err error) {
	attributes := &os.ProcAttr{Env: j.environment(), Files: j.files}
	attributes.Sys = &syscall.SysProcAttr{Setsid: j.inBackground}
	j.Child, err = machine.Start(j.entry.AllocID, func() (int, error) {
		process, err := os.StartProcess(j.path, j.args, attributes)
		if errors.Is(err, syscall.ENOEXEC) {
			// A script with no #! line is the shell's, as it is for env and nohup.
			process, err = os.StartProcess(shell, slices.Concat([]string{shell, j.path}, j.args[1:]), attributes)
		}
		if err != nil {
			return 0, cannotLaunch(j.args[0], err)
		}
		pid := process.Pid
		_ = process.Release() // it is waited for by its pid
		return pid, nil
	})
	return err
}

func (j *job) environment() []string {
	environment := os.Environ()
	variables := placement.Variables(j.entry, os.Getenv(placement.ShareVariable) != "")
	attempt := placement.Variable{Name: "BERTH_ATTEMPT", Value: new(strconv.Itoa(j.attempt))}
	for _, v := range append(variables, loanOffer(j.entry), attempt) {
		isIt := func(pair string) bool { return strings.HasPrefix(pair, v.Name+"=") }
		environment = slices.DeleteFunc(environment, isIt)
		if v.Value != nil {
			environment = append(environment, v.Name+"="+*v.Value)
		}
	}
	return environment
}

// linkAfter spares a short command a write. A longer one is linked itself, so that status shows its pid, and so that
// it keeps the GPUs after the wrapper's death even in the eyes of one who cannot see what it started.
const linkAfter = time.Second

// finish waits for a job that has started, and sees to its release.
func (j *job) finish(b *booker, signals *signalRelay) ending {
	linking, stopLinking := context.WithCancel(context.Background())
	timer := time.AfterFunc(linkAfter, func() {
		if !j.isBorrowed() {
			_ = b.link(linking, j.entry.AllocID, j.PID)
		}
	})
	mayGiveWay := j.entry.Preemptible && !j.isBorrowed()
	if mayGiveWay {
		defer b.watcher.watch(j)()
	}
	status, err := j.wait(signals)
	j.hasExited.Store(true)
	timer.Stop()
	stopLinking()
	if mayGiveWay {
		j.outlast(signals)
	}
	signals.forget(j)

	end := j.endingOf(status, err, signals)
	if j.wasHalted.Load() {
		end.outcome, end.runsAgain = ledger.RunHalted, signals.running.Err() == nil
	}
	b.settle(j, end.outcome)
	return end
}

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

// wait stops the wrapper whenever its command stops at a terminal, so that the shell gets the terminal back.
func (j *job) wait(signals *signalRelay) (status syscall.WaitStatus, err error) {
	for {
		_, err = syscall.Wait4(j.PID, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || !status.Stopped():
			return status, err
		case !j.inBackground && inForeground() && !isForTheTerminal(status.StopSignal()):
			signals.followStop()
		}
	}
}

// isForTheTerminal reports whether a signal is for a background job's use of the terminal, which stops its group.
func isForTheTerminal(s syscall.Signal) bool { return s == syscall.SIGTTIN || s == syscall.SIGTTOU }
