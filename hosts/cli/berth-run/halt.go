//go:build unix

package main

import (
	"cmp"
	"math"
	"syscall"
	"time"

	"github.com/berth/berth/hosts/internal/machine"
)

// A cause is why the wrapper itself has stopped some work.
type cause = int32

const (
	notHalted cause = iota
	gaveWay
	ranOutOfTime
	wasStopped
)

// processes are all of a job's own that are alive.
func (j *job) processes() work {
	w := machine.Adopted(j.entry.AllocID, j.Child)
	if j.isBorrowed() {
		// The allocation's mark is on the parent's other work too.
		w = machine.Work{AllocID: "borrowed", Leaders: []int{j.PID}}
	}
	if !j.hasExited.Load() {
		w.Members = append(w.Members, j.PID)
	}
	return machine.Processes(w)
}

// halt sends TERM to all of a job's work, and after a grace KILL to what is left of it.
// It reports whether it is the first to do so, and found anything to stop.
func (j *job) halt(why cause, grace time.Duration) bool {
	alive := j.processes()
	if alive == nil || !j.haltedFor.CompareAndSwap(notHalted, why) {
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

// halt stops all the work, and lets no more start.
func (r *signalRelay) halt(grace time.Duration, why string) {
	r.mutex.Lock()
	r.note(syscall.SIGTERM)
	r.mutex.Unlock()
	if r.isHalting.Swap(true) {
		return
	}
	say("%s", why)
	for _, j := range r.started() {
		j.halt(wasStopped, grace)
	}
}

// limitTime stops a job once it has run for so long, unless that is 0. The function that it returns calls that off.
func (j *job) limitTime(limit, grace time.Duration) (cancel func() bool) {
	return time.AfterFunc(cmp.Or(limit, math.MaxInt64), func() {
		if j.halt(ranOutOfTime, grace) {
			say("%s has reached its time limit of %s, and has %s to stop", j.name, limit, grace)
		}
	}).Stop
}

// outlast waits for the workers of a command that has exited. Only the wrapper can stop those, and nothing runs
// again beside them. A signal to the wrapper leaves them to a retrier.
func (j *job) outlast(signals *signalRelay) {
	const longest = time.Second
	for wait := workersGrace / 10; ; wait = min(2*wait, longest) {
		left := j.processes()
		isHalted := j.haltedFor.Load() != notHalted || signals.isHalting.Load()
		isInterrupted := signals.running.Err() != nil && !isHalted
		if left == nil || isInterrupted {
			break
		}
		if wait < longest && 2*wait >= longest {
			say("%s has ended, but process %d, which it started, has yet to", j.name, left[0].PID)
		}
		time.Sleep(wait)
	}
	j.isOver.Store(true)
}
