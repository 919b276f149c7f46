//go:build unix

package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/hosts/internal/machine"
)

// signalled, plus a signal's number, is the status that a shell gives to a process which that signal has ended.
const signalled = 128

var (
	// stoppers ask for the work to end.
	stoppers = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT}
	// messages mean whatever the command takes them to.
	messages = []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM}
)

// A signalRelay keeps signals from ending the wrapper, and sees that each reaches all of the work once.
type signalRelay struct {
	// running ends with the first signal that asks for the work to end.
	running context.Context
	stop    context.CancelFunc

	mutex sync.Mutex
	jobs  []*job
	// canary is nil unless a job shares the wrapper's process group.
	canary    *canary
	stoppedBy syscall.Signal
	// isHalting is set if it is the wrapper that stops the work, and not a signal to the wrapper.
	isHalting atomic.Bool
}

func newSignalRelay() *signalRelay {
	r := &signalRelay{}
	r.running, r.stop = context.WithCancel(context.Background())
	received := make(chan os.Signal, 32)
	// SIGPIPE is caught so that a closed stderr cannot end the wrapper before it has released.
	for _, s := range slices.Concat(stoppers, messages, []syscall.Signal{syscall.SIGTSTP, syscall.SIGPIPE}) {
		// One that is ignored, as under nohup, must stay so for the command.
		if !signal.Ignored(s) {
			signal.Notify(received, s)
		}
	}
	go func() {
		for s := range received {
			r.handle(s.(syscall.Signal), received)
		}
	}()
	return r
}

// handle also takes the signals that arrive while it finds out whom the first was sent to.
func (r *signalRelay) handle(first syscall.Signal, more <-chan os.Signal) {
	switch first {
	case syscall.SIGPIPE:
		return
	case syscall.SIGTSTP:
		r.handleSuspension(inForeground())
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.note(first)
	groupHasIt := r.canary.wasKilled()
	batch := []syscall.Signal{first}
	for len(more) > 0 {
		s := (<-more).(syscall.Signal)
		if s != syscall.SIGPIPE && s != syscall.SIGTSTP && !slices.Contains(batch, s) {
			r.note(s)
			batch = append(batch, s)
		}
	}
	if groupHasIt {
		r.canary = newCanary()
	}
	for _, s := range batch {
		workOf(r.jobs).pass(s, groupHasIt)
	}
}

func (r *signalRelay) note(s syscall.Signal) {
	if r.stoppedBy == 0 && slices.Contains(stoppers, s) {
		r.stoppedBy = s
		r.stop()
	}
}

// handleSuspension leaves Ctrl-Z to a command that has the terminal. The wrapper stops if that does.
func (r *signalRelay) handleSuspension(isFromKeyboard bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	all := workOf(r.jobs)
	if len(r.jobs) == 0 || r.jobs[0].inBackground || !isFromKeyboard {
		all.suspend()
		return
	}
	isCommand := func(p machine.Relative) bool { return p.PID == r.jobs[0].PID }
	all.where(isCommand).outsideOwnGroup().signalAll(syscall.SIGTSTP)
}

// followStop is for a command that has stopped at the terminal.
func (r *signalRelay) followStop() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	workOf(r.jobs).outsideOwnGroup().suspend()
}

// start starts a job, unless a signal has asked for the work to end.
func (r *signalRelay) start(j *job) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.stoppedBy != 0 {
		return errors.New("interrupted before the command started")
	}
	machine.AdoptOrphans()
	if !j.inBackground && r.canary == nil {
		r.canary = newCanary()
	}
	err := j.start()
	if err == nil {
		r.jobs = append(r.jobs, j)
	}
	return err
}

// started are the jobs that have started, and whose work the wrapper still looks after.
func (r *signalRelay) started() []*job {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.jobs)
}

func (r *signalRelay) forget(ended *job) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.jobs = slices.DeleteFunc(r.jobs, func(j *job) bool { return j == ended })
}

// wasToldToStop allows a moment for a signal that reached the command and the wrapper together.
func (r *signalRelay) wasToldToStop() bool {
	select {
	case <-r.running.Done():
		return true
	case <-time.After(10 * time.Millisecond):
		return r.running.Err() != nil
	}
}

// statusOr is for a wrapper that has started nothing. If a signal is why, the status says so.
func (r *signalRelay) statusOr(status int) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.stoppedBy != 0 {
		return signalled + int(r.stoppedBy)
	}
	return status
}

// exit dies of Ctrl-C if that is what ended the work, since only then does a shell leave its loop or its script.
func (r *signalRelay) exit(status int) {
	if status == signalled+int(syscall.SIGINT) && r.running.Err() != nil && inForeground() {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second)
	}
	os.Exit(status)
}

// inForeground reports whether the keys of a terminal signal this process.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close() //nolint:errcheck // it was only asked
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
