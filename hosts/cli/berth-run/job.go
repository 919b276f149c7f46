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
	"github.com/berth/berth/hosts/internal/suspend"
)

const shell = "/bin/sh"

// A job is one command on one allocation.
type job struct {
	entry ledger.Entry
	path  string
	args  []string
	// files are its stdin, stdout and stderr.
	files []*os.File
	// inBackground gives it a process group of its own. Otherwise it shares the wrapper's, and so its terminal.
	inBackground bool

	process *os.Process
}

// An ending is how a job ended. The status is the one that a shell would report.
type ending struct {
	outcome string
	status  int
}

// runOne books nothing for a command that cannot be found.
func runOne(d *desk, signals *relay, args []string, allocID string) (status int, err error) {
	j := &job{args: args, files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}
	j.path, err = exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, cannotLaunch(args[0], err)
	}
	if allocID == "" {
		narrate := service.Narrator(func(line string) { say("%s", line) })
		j.entry, err = d.book(signals.running, filepath.Base(args[0]), "", narrate)
	} else {
		j.entry, err = d.adopt(signals.running, allocID)
	}
	if err != nil {
		return 0, err
	}
	if err := signals.start(j); err != nil {
		if allocID == "" {
			d.settle(j.entry.AllocID, ledger.Skipped)
		}
		return 0, err
	}
	return j.finish(d, signals).status, nil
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

func (j *job) start() error {
	attributes := &os.ProcAttr{Env: environmentFor(j.entry), Files: j.files}
	attributes.Sys = &syscall.SysProcAttr{Setpgid: j.inBackground}
	return machine.Marked(j.entry.AllocID, func() (err error) {
		j.process, err = os.StartProcess(j.path, j.args, attributes)
		if errors.Is(err, syscall.ENOEXEC) {
			// A script with no #! line is the shell's, as it is for env and nohup.
			j.process, err = os.StartProcess(shell, slices.Concat([]string{shell, j.path}, j.args[1:]), attributes)
		}
		if err != nil {
			return cannotLaunch(j.args[0], err)
		}
		return nil
	})
}

func environmentFor(e ledger.Entry) []string {
	environment := os.Environ()
	for _, v := range placement.Variables(e) {
		isIt := func(pair string) bool { return strings.HasPrefix(pair, v.Name+"=") }
		environment = slices.DeleteFunc(environment, isIt)
		if v.Value != nil {
			environment = append(environment, v.Name+"="+*v.Value)
		}
	}
	return environment
}

func (j *job) signal(s syscall.Signal) {
	if j.inBackground {
		_ = syscall.Kill(-j.process.Pid, s)
	} else {
		_ = j.process.Signal(s)
	}
}

// linkAfter spares a short command a write. A longer one is linked itself, so that status shows its pid, and so that
// it keeps the GPUs after the wrapper's death even in the eyes of one who cannot see what it started.
const linkAfter = time.Second

// finish waits for a job that has started, and sees to its release.
func (j *job) finish(d *desk, signals *relay) ending {
	linking, stopLinking := context.WithCancel(context.Background())
	timer := time.AfterFunc(linkAfter, func() { _ = d.link(linking, j.entry.AllocID, j.process.Pid) })
	status, err := j.wait()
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
	}
	d.settle(j.entry.AllocID, end.outcome)
	return end
}

// wait stops the wrapper whenever its command stops at a terminal, so that the shell gets the terminal back.
func (j *job) wait() (status syscall.WaitStatus, err error) {
	for {
		_, err = syscall.Wait4(j.process.Pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || !status.Stopped():
			return status, err
		case !j.inBackground && inForeground() && !isForTheTerminal(status.StopSignal()):
			suspend.Now()
		}
	}
}

// isForTheTerminal is true of the signals for a background job's use of the terminal, which stop its whole group.
func isForTheTerminal(s syscall.Signal) bool { return s == syscall.SIGTTIN || s == syscall.SIGTTOU }
