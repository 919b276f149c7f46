//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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
	path string
	args []string
	// files are its stdin, stdout and stderr.
	files []*os.File
	// inBackground gives it a session of its own, and so no terminal. Otherwise it shares the wrapper's process group.
	inBackground bool

	// Child is set once it has started.
	machine.Child
}

// An ending is how a job ended. The status is the one that a shell would report.
type ending struct {
	outcome string
	status  int
}

// runOne books nothing for a command that cannot be found.
func runOne(b *booker, signals *signalRelay, args []string, allocID string) (status int, err error) {
	j := &job{args: args, files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}
	j.path, err = exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, cannotLaunch(args[0], err)
	}
	if allocID == "" {
		narrate := service.Narrator(func(line string) { say("%s", line) })
		j.booking, err = b.book(signals.running, filepath.Base(args[0]), "", narrate)
	} else {
		j.booking, err = b.adopt(signals.running, allocID)
	}
	if err != nil {
		return 0, err
	}
	if err := signals.start(j); err != nil {
		if allocID == "" {
			b.settle(j, ledger.Skipped)
		}
		return 0, err
	}
	return j.finish(b, signals).status, nil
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
	attributes := &os.ProcAttr{Env: environmentFor(j.entry), Files: j.files}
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

func environmentFor(e ledger.Entry) []string {
	environment := os.Environ()
	for _, v := range append(placement.Variables(e), loanOffer(e)) {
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
	status, err := j.wait(signals)
	signals.forget(j)
	timer.Stop()
	stopLinking()

	end := ending{ledger.Completed, status.ExitStatus()}
	switch {
	case err != nil:
		say("warning: how the command ended is not known: %s", err)
		end = ending{ledger.Ended, 1}
	case status.Signaled():
		end = ending{ledger.RunHalted, signalled + int(status.Signal())}
	case end.status != 0 && signals.wasToldToStop():
		end.outcome = ledger.RunHalted
	case end.status != 0:
		end.outcome = ledger.RunFailed
	case j.inBackground && signals.running.Err() != nil:
		// A line that saves its work and exits with 0 when asked to stop has the rest of that work to do.
		end.outcome = ledger.RunHalted
	}
	b.settle(j, end.outcome)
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
