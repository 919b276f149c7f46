//go:build unix

package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// checkInEvery lets a request be noticed within five seconds, even if one call is lost.
const checkInEvery = 2 * time.Second

// A watcher asks the store whether the wrapper's work must stop or give way, and sees to that.
// While the store is away the work goes on.
type watcher struct {
	booker  *booker
	signals *signalRelay

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	// polling is held for one poll, so that a sweep hears the answers in order.
	polling sync.Mutex
	seen    int
	// listener, when set, hears each answer.
	listener func(placement.Polled)
}

func newWatcher(b *booker, signals *signalRelay) *watcher {
	w := &watcher{booker: b, signals: signals}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	return w
}

// start is for when the job's id is settled.
func (w *watcher) start() {
	if w.booker.job != nil {
		w.every(checkInEvery, w.poll)
		w.every(checkInEvery, w.checkIn)
	}
}

// close waits for a call that is under way, since the process must not exit with the store's lock.
func (w *watcher) close() {
	w.cancel()
	w.workers.Wait()
}

func (w *watcher) every(interval time.Duration, look func()) {
	w.workers.Go(func() {
		for pause(w.ctx, interval) {
			look()
		}
	})
}

// poll shows that the wrapper is alive, and obeys a request to stop.
func (w *watcher) poll() {
	b := w.booker
	if b.job == nil {
		return
	}
	w.polling.Lock()
	defer w.polling.Unlock()
	ctx, cancel := context.WithTimeout(w.ctx, 2*checkInEvery)
	defer cancel()
	a, err := service.Do(ctx, b.service, b.caller, core.JobPoll, placement.PollRequest{Job: b.job.JobRef, Seen: w.seen})
	if err != nil {
		return
	}

	if at := slices.IndexFunc(a.Result.Stops, w.isGenuine); at >= 0 {
		w.signals.halt(b.grace, a.Result.Stops[at].By+" has asked that the job stop")
	}
	w.seen = max(w.seen, a.Result.Next)
	if w.listener != nil {
		w.listener(a.Result)
	}
}

// isGenuine does not go by the core's own check, since anyone who shares a folder can write an entry there.
func (w *watcher) isGenuine(stop ledger.Stop) bool {
	isVouched := stop.Vouched && w.booker.service.Remote != nil
	isProved := w.booker.job.proof != "" && slices.Contains(stop.Proofs, w.booker.job.proof)
	return isVouched || isProved
}

// checkIn stops the preemptible work that must give way.
func (w *watcher) checkIn() {
	b, preemptible := w.booker, map[string]*job{}
	for _, j := range w.signals.started() {
		if j.entry.Preemptible {
			preemptible[j.entry.AllocID] = j
		}
	}
	if len(preemptible) == 0 {
		return
	}

	ctx, cancel := context.WithTimeout(w.ctx, 2*checkInEvery)
	defer cancel()
	req := placement.CheckInRequest{Allocs: slices.Collect(maps.Keys(preemptible)), Grace: b.grace.Seconds()}
	a, _ := service.Do(ctx, b.service, b.caller, core.CheckIn, req)
	for _, stop := range a.Result.Stops {
		if j := preemptible[stop.AllocID]; j != nil && j.halt(gaveWay, b.grace) {
			say("%s gives way to %s, and has %s to stop", j.name, stop.By, b.grace)
		}
	}
}

// watchConnection stops the work once the ssh that started the wrapper has gone. Without a terminal sshd sends no
// signal. It only closes the pipes of the output.
func (w *watcher) watchConnection() {
	w.every(glanceEvery, func() {
		output := []unix.PollFd{{Fd: int32(syscall.Stdout)}, {Fd: int32(syscall.Stderr)}}
		if closed, err := unix.Poll(output, 0); err == nil && closed == len(output) {
			w.signals.halt(w.booker.grace, "the connection has closed")
		}
	})
}
