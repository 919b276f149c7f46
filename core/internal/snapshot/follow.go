package snapshot

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/placement"
)

// What follows carries over from one snapshot of a server to the next. Times are in seconds.
const (
	// quietGap is the most time between two snapshots of one quiet run.
	quietGap = 3600 + ClockSkew
	// A span of use takes in further snapshots for shortSpan, and up to longSpan while no GPU's utilisation
	// strays by more than steadyPercent.
	shortSpan     = DefaultMaxAge
	longSpan      = 3600
	steadyPercent = 10
)

// An Absence is why a capture has no reading of a GPU.
type Absence int

// The absences. That of a GPU which the capture shows is the zero one.
const (
	// OutOfSight is a GPU that the capture could not have shown. Its last reading still holds.
	OutOfSight Absence = iota + 1
	// Unexplained is one that may be out of sight, or may have been taken out. It is no longer known to be free.
	Unexplained
	// Replaced is one in whose stead the capture shows a card that the registry lacks.
	Replaced
)

// replaced is the fault of such a GPU.
const replaced = "another card has taken its place, so register the server anew"

// Follow gives a snapshot what still holds of the last, which may be nil: the readings of the GPUs that are absent,
// by their ids, and what the others have been doing.
func Follow(s, last *placement.Snapshot, absent map[string]Absence) {
	if last != nil {
		s.Drift, s.Watch = last.Drift, last.Watch
	}
	before := map[string]placement.Reading{}
	for r := range All(last) {
		earlier := *r
		earlier.T = cmp.Or(r.T, last.T)
		before[IDOf(r)] = earlier
	}
	for _, id := range slices.Sorted(maps.Keys(absent)) {
		earlier, wasSeen := before[id]
		stillCounts := wasSeen && (absent[id] == OutOfSight || !earlier.IsFree())
		switch {
		case absent[id] == Replaced:
			s.Earlier = append(s.Earlier, placement.Reading{ID: id, Free: new(false), Fault: replaced})
		case stillCounts:
			s.Earlier = append(s.Earlier, earlier)
		}
	}
	for i := range s.GPUs {
		r := &s.GPUs[i]
		earlier := before[IDOf(r)]
		if r.UUID == "" || r.UUID == earlier.UUID {
			r.RuntimeID = cmp.Or(r.RuntimeID, earlier.RuntimeID)
		}
		if r.UUID != "" && earlier.UUID != "" && r.UUID != earlier.UUID {
			earlier = placement.Reading{}
		}
		r.Quiet, r.BusyAt = quietOf(r, &earlier, s.T), pausedSince(r, &earlier)
	}
}

// quietOf is since when a GPU has held memory and done no work, given a reading at some time. Otherwise it is nil.
func quietOf(r, earlier *placement.Reading, t float64) *placement.Quiet {
	if r.Util == nil || *r.Util > use.QuietPercent || !r.IsBusy() || r.Fault != "" {
		return nil
	}
	if gap := t - earlier.T; earlier.Quiet != nil && gap >= 0 && gap <= quietGap {
		return &placement.Quiet{Since: earlier.Quiet.Since, Snapshots: earlier.Quiet.Snapshots + 1}
	}
	return &placement.Quiet{Since: t, Snapshots: 1}
}

// pausedSince is a reading's BusyAt. Work whose process was listed does not pause: it is there, or it is over.
func pausedSince(r, earlier *placement.Reading) float64 {
	holdsMemory := r.MemUsedGB != nil && *r.MemUsedGB*1024 >= smallestContext
	switch {
	case !r.IsFree() || !holdsMemory || len(WorkOn(earlier)) > 0:
		return 0
	case earlier.IsBusy():
		return earlier.T
	}
	return earlier.BusyAt
}

// Doubted returns a snapshot in which no GPU is known to be free.
func Doubted(s placement.Snapshot) placement.Snapshot {
	s.GPUs, s.Slices, s.Earlier = slices.Clone(s.GPUs), slices.Clone(s.Slices), slices.Clone(s.Earlier)
	for r := range All(&s) {
		if r.IsFree() {
			r.Free = nil
		}
	}
	return s
}

// usesOf is the GPUs whose utilisation a snapshot gives.
func usesOf(s *placement.Snapshot) (gpus []use.GPU) {
	for r := range All(s) {
		isRecent := r.T == 0 || s.T-r.T < DefaultMaxAge
		if r.Util != nil && isRecent {
			gpus = append(gpus, use.GPU{ID: IDOf(r), Util: *r.Util, MemGB: *cmp.Or(r.MemUsedGB, new(0.0))})
		}
	}
	slices.SortStableFunc(gpus, func(a, b use.GPU) int { return cmp.Compare(a.ID, b.ID) })
	return gpus
}

func haveSameIDs(a, b []use.GPU) bool {
	return slices.EqualFunc(a, b, func(x, y use.GPU) bool { return x.ID == y.ID })
}

// SpanUntil is the use that a snapshot holds. Its own readings stand for as long as they are fresh.
func SpanUntil(s *placement.Snapshot, t float64) use.Span {
	span := use.Span{From: s.T, Last: s.T, To: max(s.T, min(t, s.T+DefaultMaxAge)), GPUs: usesOf(s)}
	if s.Recent == nil || s.Recent.From >= s.T || !haveSameIDs(s.Recent.GPUs, span.GPUs) {
		return span
	}
	span.From = s.Recent.From
	share := (s.T - span.From) / (span.To - span.From)
	for i, earlier := range s.Recent.GPUs {
		g := &span.GPUs[i]
		g.Util = math.Round((earlier.Util*share+g.Util*(1-share))*100) / 100
		g.MemGB = max(g.MemGB, earlier.MemGB)
	}
	return span
}

// TakeOverUse moves the last snapshot's span into the next one. If the span cannot go on, it returns it to be stored.
// No span goes on past the time at which a GPU of the server last changed hands.
func TakeOverUse(s, last *placement.Snapshot, changedHands, now float64) (ended use.Span) {
	if last == nil {
		return ended
	}
	if s.T < last.T {
		return SpanUntil(last, now)
	}
	span, next := SpanUntil(last, s.T), usesOf(s)
	isNear := func(a, b use.GPU) bool { return math.Abs(a.Util-b.Util) <= steadyPercent }
	isSteady := slices.EqualFunc(span.GPUs, next, isNear)
	age := s.T - span.From
	mayGrow := age < longSpan && isSteady
	hasRoom := age < shortSpan || mayGrow
	if span.To < s.T || changedHands > span.From || !hasRoom || !haveSameIDs(span.GPUs, next) {
		return span
	}
	if len(span.GPUs) > 0 {
		s.Recent = &span
	}
	return ended
}
