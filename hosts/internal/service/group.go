package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/store"
)

const largestGroup = 256

// writers is the line of jobs that wait to write. One goroutine serves it, in rounds:
// it takes the store's lock, takes the jobs that have arrived by then, and commits them as one group.
type writers struct {
	mu      sync.Mutex
	waiting []*job
	serving bool
	// locking is the round that is waiting for the lock, if one is.
	locking *round
}

type round struct {
	ctx    context.Context
	cancel context.CancelFunc
	// first is the jobs that were waiting as it began, and so have waited for as long as it has.
	first []*job
	over  chan struct{}
}

// write lets a caller give up while its job is in line. Once the job is taken, the caller
// waits for the outcome whatever happens, so that it learns whether it holds GPUs.
func (s *Service) write(j *job) error {
	if j.ctx.Err() != nil {
		return s.gaveUp(j)
	}
	j.done = make(chan struct{})
	if s.writers.join(j) {
		go s.serveWriters()
	}
	select {
	case <-j.done:
		return j.err
	case <-j.ctx.Done():
	}
	if !s.writers.leave(j) {
		<-j.done
		return j.err
	}
	return s.gaveUp(j)
}

func (s *Service) gaveUp(j *job) error {
	if errors.Is(j.ctx.Err(), context.DeadlineExceeded) {
		return store.Locked(s.Store, time.Since(j.started))
	}
	return j.ctx.Err()
}

func (s *Service) serveWriters() {
	for r := s.writers.nextRound(); r != nil; r = s.writers.nextRound() {
		s.play(r)
		r.cancel()
		close(r.over)
	}
}

func (s *Service) play(r *round) {
	tx, err := s.lock(r.ctx)
	if err != nil {
		finish(s.writers.takeFirst(r), err)
		return
	}
	group := s.writers.takeGroup(r)
	if len(group) > 0 {
		err = s.commit(r.ctx, tx, group)
	}
	tx.Close()
	if errors.Is(err, store.ErrAgain) {
		s.writers.putBack(group)
		return
	}
	finish(group, err)
}

func finish(group []*job, err error) {
	for _, j := range group {
		// A refusal may rest on an earlier write of the group, so it falls with it.
		if err != nil {
			j.err = err
		}
		close(j.done)
	}
}

// join reports whether the caller must start serving the line.
func (w *writers) join(j *job) (start bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = append(w.waiting, j)
	start = !w.serving
	w.serving = true
	return start
}

// leave reports whether the job was still in line.
func (w *writers) leave(j *job) bool {
	w.mu.Lock()
	at := slices.Index(w.waiting, j)
	if at >= 0 {
		w.waiting = slices.Delete(w.waiting, at, at+1)
	}
	r := w.locking
	needless := at >= 0 && len(w.waiting) == 0 && r != nil
	if needless {
		r.cancel()
	}
	w.mu.Unlock()
	// The process may be about to exit, and must not do so with a lock that it has just won.
	if needless {
		<-r.over
	}
	return at >= 0
}

// nextRound begins a round for those in line. It is nil if there are none.
func (w *writers) nextRound() *round {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.waiting) == 0 {
		w.serving = false
		return nil
	}
	w.locking = &round{first: slices.Clone(w.waiting), over: make(chan struct{})}
	w.locking.ctx, w.locking.cancel = context.WithCancel(context.Background())
	return w.locking
}

// takeFirst is for a round that has failed to get the lock. Jobs that came later get a round of their own.
func (w *writers) takeFirst(r *round) (failed []*job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.locking = nil
	n := 0
	for n < len(w.waiting) && slices.Contains(r.first, w.waiting[n]) {
		n++
	}
	return w.take(n)
}

// takeGroup takes the jobs in line, up to any that must run alone.
func (w *writers) takeGroup(r *round) []*job {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.locking = nil
	if r.ctx.Err() != nil {
		return nil
	}
	runsAlone := func(j *job) bool { return j.info.Is(core.RunsAlone) }
	n := min(len(w.waiting), largestGroup)
	if alone := slices.IndexFunc(w.waiting[:n], runsAlone); alone >= 0 {
		n = max(1, alone)
	}
	return w.take(n)
}

func (w *writers) take(n int) []*job {
	taken := slices.Clone(w.waiting[:n])
	w.waiting = slices.Delete(w.waiting, 0, n)
	return taken
}

func (w *writers) putBack(group []*job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = slices.Concat(group, w.waiting)
}
