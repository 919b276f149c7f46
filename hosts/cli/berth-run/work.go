//go:build unix

package main

import (
	"slices"
	"syscall"

	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/suspend"
)

// work is every live process of the wrapper's jobs, as they were a moment ago.
type work []machine.Relative

// workOf has only the jobs' own commands on a system that does not show what those have started.
func workOf(jobs []*job) work {
	var pids []int
	var commands work
	for _, j := range jobs {
		pids = append(pids, j.PID)
		if group, err := syscall.Getpgid(j.PID); err == nil {
			commands = append(commands, machine.Relative{PID: j.PID, Group: group})
		}
	}
	if family := machine.Family(pids); family != nil {
		return family
	}
	return commands
}

func (w work) where(holds func(machine.Relative) bool) work {
	return slices.DeleteFunc(slices.Clone(w), func(p machine.Relative) bool { return !holds(p) })
}

// outsideOwnGroup is those that neither the keyboard nor a signal to the wrapper's group reaches.
func (w work) outsideOwnGroup() work {
	own := syscall.Getpgrp()
	return w.where(func(p machine.Relative) bool { return p.Group != own })
}

// signalEach sends a signal to exactly these processes.
func (w work) signalEach(s syscall.Signal) {
	for _, p := range w {
		_ = syscall.Kill(p.PID, s)
	}
}

// signalAll signals whole groups where it can, which also reaches what has been started since.
func (w work) signalAll(s syscall.Signal) {
	own, done := syscall.Getpgrp(), map[int]bool{}
	for _, p := range w {
		switch {
		case p.Group == own:
			_ = syscall.Kill(p.PID, s)
		case !done[p.Group]:
			done[p.Group] = true
			_ = syscall.Kill(-p.Group, s)
		}
	}
}

// pass gives the work a signal that the wrapper has had, leaving out the wrapper's group if that has had it too.
// A message goes only to those that listen for it, if any do, since it would kill the others.
func (w work) pass(s syscall.Signal, groupHasIt bool) {
	listeners := w.where(func(p machine.Relative) bool { return slices.Contains(messages, s) && p.Catches(s) })
	targets, send := w, work.signalAll
	if len(listeners) > 0 {
		targets, send = listeners, work.signalEach
	}
	if groupHasIt {
		targets = targets.outsideOwnGroup()
	}
	send(targets, s)
	if slices.Contains(stoppers, s) {
		// A process that is stopped would not act on it.
		w.where(func(p machine.Relative) bool { return p.IsStopped }).signalEach(syscall.SIGCONT)
	}
}

// suspend stops the work and the wrapper, and lets the work go on when the wrapper does.
// Outside the terminal's session the kernel drops a TSTP that has no handler, so such a process gets STOP.
func (w work) suspend() {
	for _, p := range w {
		stop := syscall.SIGSTOP
		if p.Catches(syscall.SIGTSTP) {
			stop = syscall.SIGTSTP
		}
		_ = syscall.Kill(p.PID, stop)
	}
	suspend.Now()
	w.signalAll(syscall.SIGCONT)
}
