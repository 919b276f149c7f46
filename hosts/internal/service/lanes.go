package service

import (
	"context"
	"errors"
	"runtime"

	"github.com/berth/berth/core"
)

// A lane bounds how many callers do one kind of work at once. The rest wait, in order.
type lane chan struct{}

func (l lane) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lane) leave() { <-l }

// lanes keep readers from using up the processors, the memory and the connections that a booking needs.
// Each kind of read has its own, so that a slow kind holds up no other.
type lanes struct {
	// Lookups read the end of the ledger, and reports all of it or the inventory. Evidence reads the logs of runs,
	// and shaped calls are those for the sandbox.
	lookups, reports, evidence, shaped lane
	// coldFold lets the requests that arrive together share one fold from the start.
	coldFold lane
}

// threadsPerLane is how many threads there are for each place in a lane.
const threadsPerLane = 3

func (s *Service) lanes() *lanes {
	s.makeLanes.Do(func() {
		width := max(2, runtime.GOMAXPROCS(0)/threadsPerLane)
		s.ownLanes = lanes{
			lookups: make(lane, width), reports: make(lane, width),
			evidence: make(lane, width), shaped: make(lane, width),
			coldFold: make(lane, 1),
		}
	})
	return &s.ownLanes
}

var errWrongLane = errors.New("a lookup may not read the whole ledger")

func (l *lanes) of(j *job) lane {
	switch {
	case j.isShapedByCaller():
		return l.shaped
	case j.isReport || j.info.Needs&(core.NeedsNoFold|core.NeedsInventory) != 0:
		return l.reports
	}
	return l.lookups
}

// ReserveThreads is for a program that serves. Go runs goroutines in turn, so a booking would queue behind every
// busy reader at each step. With more threads than readers it is the kernel that chooses, and it favours
// the thread that has slept.
func ReserveThreads() { runtime.GOMAXPROCS(threadsPerLane * runtime.GOMAXPROCS(0)) }
