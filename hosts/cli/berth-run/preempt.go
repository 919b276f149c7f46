//go:build unix

package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// checkInEvery lets a request be noticed within five seconds, even if one call is lost.
const checkInEvery = 2 * time.Second

// A watcher asks the store whether the wrapper's preemptible jobs must give way, and stops those that must.
type watcher struct {
	booker *booker
	// grace is how long the work has between TERM and KILL.
	grace time.Duration

	mutex sync.Mutex
	// jobs are by the ids of their allocations.
	jobs  map[string]*job
	begin sync.Once
}

// watch lasts until the function that it returns is called.
func (w *watcher) watch(j *job) (forget func()) {
	w.begin.Do(func() {
		w.jobs = map[string]*job{}
		go func() {
			for range time.Tick(checkInEvery) {
				w.checkIn()
			}
		}()
	})
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.jobs[j.entry.AllocID] = j
	return func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		delete(w.jobs, j.entry.AllocID)
	}
}

// checkIn lets the work go on if the store is away. Whoever needs the GPUs then looks elsewhere.
func (w *watcher) checkIn() {
	w.mutex.Lock()
	req := placement.CheckInRequest{Allocs: slices.Collect(maps.Keys(w.jobs)), Grace: w.grace.Seconds()}
	w.mutex.Unlock()
	if req.Allocs == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*checkInEvery)
	defer cancel()
	a, _ := service.Do(ctx, w.booker.service, w.booker.caller, core.CheckIn, req)

	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, stop := range a.Result.Stops {
		if j := w.jobs[stop.AllocID]; j != nil && j.halt(w.grace) {
			say("%s gives way to %s, and has %s to stop", j.name, stop.By, w.grace)
		}
	}
}
