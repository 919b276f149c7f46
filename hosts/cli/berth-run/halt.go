//go:build unix

package main

import (
	"syscall"
	"time"

	"github.com/berth/berth/hosts/internal/machine"
)

// processes are all of a job's own that are alive.
func (j *job) processes() work {
	w := machine.Adopted(j.entry.AllocID, j.Child)
	if !j.hasExited.Load() {
		w.Members = append(w.Members, j.PID)
	}
	return machine.Processes(w)
}

// halt sends TERM to all of a job's work, and after a grace KILL to what is left of it.
// It reports whether it is the first to do so, and found anything to stop.
func (j *job) halt(grace time.Duration) bool {
	alive := j.processes()
	if alive == nil || j.wasHalted.Swap(true) {
		return false
	}
	alive.signalEach(syscall.SIGTERM)
	alive.where(func(p machine.Relative) bool { return p.IsStopped }).signalEach(syscall.SIGCONT)
	go func() {
		time.Sleep(grace)
		// What is killed may just have started more.
		for left := j.processes(); left != nil && !j.isOver.Load(); left = j.processes() {
			left.signalEach(syscall.SIGKILL)
			time.Sleep(glanceEvery)
		}
	}()
	return true
}

// outlast waits for the workers of a command that has exited, since only the wrapper can stop those.
func (j *job) outlast(signals *signalRelay) {
	for pause := workersGrace / 10; j.processes() != nil; pause = min(2*pause, time.Second) {
		if signals.running.Err() != nil && !j.wasHalted.Load() {
			break
		}
		time.Sleep(pause)
	}
	j.isOver.Store(true)
}
