//go:build unix

package main

import (
	"cmp"
	"slices"
	"sync"

	"github.com/berth/berth/core/placement"
)

// A board is what one wrapper knows of the lines of its sweep. The store has the last word on which are free.
type board struct {
	mutex    sync.Mutex
	lines    []*line
	byDigest map[string]*line
	// free are the lines to offer, in order, and elsewhere those that were last seen with another wrapper.
	free      []*line
	elsewhere []placement.RunningLine
	tally
	// changed has a token once any of this has changed.
	changed chan struct{}
}

// A tally is how far the sweep has come.
type tally struct {
	// left counts the lines that have no outcome, and running those of them that this wrapper runs.
	left, running int
	// isClosed is set once the store would grant no more.
	isClosed bool
}

// newBoard takes lines of which some may have an outcome already.
func newBoard(lines []*line, jobID string) *board {
	b := &board{lines: lines, byDigest: byDigest(lines, jobID), changed: make(chan struct{}, 1)}
	for digest, l := range b.byDigest {
		l.digest = digest
		if l.outcome == "" {
			b.left++
		}
	}
	b.update(placement.Polled{})
	return b
}

// change applies a function under the lock.
func (b *board) change(apply func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	apply()
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *board) update(polled placement.Polled) {
	b.change(func() {
		b.isClosed = polled.Stops != nil || polled.Outcome != ""
		for _, end := range polled.Ends {
			switch l := b.byDigest[end.Line]; {
			case l == nil:
			case l.isRunning:
				l.recorded = end.Outcome
			default:
				b.conclude(l, end.Outcome)
			}
		}

		isTaken := map[*line]bool{}
		b.free, b.elsewhere = nil, nil
		for _, running := range polled.Running {
			if l := b.byDigest[running.Line]; l != nil && l.isIdle() {
				isTaken[l], b.elsewhere = true, append(b.elsewhere, running)
			}
		}
		for _, l := range b.lines {
			if l.isIdle() && !isTaken[l] {
				b.free = append(b.free, l)
			}
		}
	})
}

// isIdle reports whether a line has yet to end, and this wrapper does not run it.
func (l *line) isIdle() bool { return l.outcome == "" && !l.isRunning }

func (b *board) conclude(l *line, outcome string) {
	if l.outcome == "" {
		l.outcome, b.left = outcome, b.left-1
	}
}

// offer is the first few lines that seem free.
func (b *board) offer() (offered []placement.Line) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, l := range b.free[:min(len(b.free), placement.MaxLinesOffered)] {
		offered = append(offered, placement.Line{Digest: l.digest, Number: l.number})
	}
	return offered
}

// take is for the line that has been granted. Those that were offered before it are other wrappers'.
func (b *board) take(digest string) (l *line) {
	b.change(func() {
		l = b.byDigest[digest]
		l.isRunning, b.running = true, b.running+1
		b.free = b.free[slices.Index(b.free, l)+1:]
	})
	return l
}

// put is for a line that this wrapper no longer runs. With no outcome it is free again.
func (b *board) put(l *line, outcome string) (left int) {
	b.change(func() {
		l.isRunning, b.running = false, b.running-1
		if outcome = cmp.Or(outcome, l.recorded); outcome == "" {
			b.free = append(b.free, l)
		} else {
			l.hasRun = true
			b.conclude(l, outcome)
		}
		left = b.left
	})
	return left
}

func (b *board) look() (t tally, hasFree bool, elsewhere []placement.RunningLine) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.tally, len(b.free) > 0, b.elsewhere
}
