//go:build unix

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/machine"
)

const shell = "/bin/sh"

// A job is one command on one booking.
type job struct {
	booking
	past
	// id is that of the job or the sweep, or "" for one that borrows its GPUs.
	id string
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
	// hasExited is of the command, and isOver of all its work.
	hasExited, isOver atomic.Bool
	// haltedFor is the cause for which the wrapper has stopped that work.
	haltedFor atomic.Int32
}

// A past is what a job keeps from one start to the next.
type past struct {
	// attempt counts its starts from 1, and failures those of the earlier ones that failed.
	attempt, failures int
	// firstAsked is when it first joined the queue, or 0 before its first start.
	firstAsked float64
}

// next is the past of the start that follows this one.
func (j *job) next(end ending) past {
	next := past{
		attempt: j.attempt + 1, failures: j.failures, firstAsked: cmp.Or(j.firstAsked, j.entry.T-j.entry.Waited),
	}
	if end.outcome == ledger.RunFailed {
		next.failures++
	}
	return next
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
	for _, v := range slices.Concat(variables, j.ownVariables()) {
		isIt := func(pair string) bool { return strings.HasPrefix(pair, v.Name+"=") }
		environment = slices.DeleteFunc(environment, isIt)
		if v.Value != nil {
			environment = append(environment, v.Name+"="+*v.Value)
		}
	}
	return environment
}

// ownVariables are those that only a wrapper sets.
func (j *job) ownVariables() []placement.Variable {
	attempt := strconv.Itoa(j.attempt)
	// A container descends from its daemon, so it must be given the mark. Without an init, its command ignores TERM.
	docker := fmt.Sprintf("%s --env BERTH_ATTEMPT=%s --ulimit locks=%d --init",
		placement.EnvironmentOf(j.entry, false).Docker, attempt, machine.MarkOf(j.entry.AllocID))
	variables := []placement.Variable{
		loanOffer(j.entry), {Name: "BERTH_ATTEMPT", Value: &attempt}, {Name: "BERTH_DOCKER", Value: &docker},
	}
	if j.id != "" {
		variables = append(variables, placement.Variable{Name: "BERTH_JOB", Value: &j.id})
	}
	return variables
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
