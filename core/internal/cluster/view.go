package cluster

import (
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
)

// A View is a Server at one time, at which its snapshot is evidence only if it is fresh.
type View struct {
	*Server
	Now float64
	// Fresh is the snapshot, or nil if it is stale.
	Fresh *placement.Snapshot

	maxAge float64
}

// At takes a snapshot to be fresh for maxAge seconds.
func (s *Server) At(now, maxAge float64) View {
	v := View{Server: s, Now: now, maxAge: maxAge}
	if snapshot.IsFresh(s.Snapshot, now, maxAge) {
		v.Fresh = s.Snapshot
	}
	return v
}

// Reading is what a fresh snapshot shows of a GPU. It is nil if none shows it, or the work that it shows has ended.
func (v View) Reading(g *GPU) *placement.Reading {
	isFresh := v.Fresh != nil && snapshot.IsRecent(g.seen, v.Now, v.maxAge)
	if !isFresh || g.hasEndedSinceBusy() {
		return nil
	}
	return g.LastReading
}

// hasEndedSinceBusy reports whether the work that its last reading shows has been released as over.
// No release ends a fault, or MIG mode.
func (g *GPU) hasEndedSinceBusy() bool {
	return g.workEnded > g.seen && g.LastReading.IsBusy() && !g.LastReading.MIG && g.Fault == ""
}

// WasLastSeenBusy goes by the last reading, however old.
func (g *GPU) WasLastSeenBusy() bool { return g.LastReading.IsBusy() && !g.hasEndedSinceBusy() }

// IsStray reports whether a sound GPU that no one holds was busy when last seen.
func (g *GPU) IsStray() bool { return len(g.Holders) == 0 && g.Fault == "" && g.WasLastSeenBusy() }

// IsReleasedUnseen reports whether it counts as busy only because no one has looked since its release.
func (g *GPU) IsReleasedUnseen() bool { return g.IsStray() && g.vacated > g.seen }

// IsUnusedSince reports whether a GPU that could be booked is seen idle, and has been held by no one since some time.
func (v View) IsUnusedSince(g *GPU, t float64) bool {
	isBookable := len(g.Holders) == 0 && g.Fault == "" && g.OutOfService == nil
	return isBookable && g.vacated <= t && v.Activity(g) == Idle
}

// SeenAt is when its last reading was taken.
func (g *GPU) SeenAt() float64 { return g.seen }

// SnapshotAge is for messages about a view that has a snapshot.
func (v View) SnapshotAge() string { return snapshot.Age(v.Snapshot, v.Now) }

// Activity is how the evidence judges a GPU, from the best to the worst for new work.
type Activity int

// The activities.
const (
	Idle Activity = iota
	Unjudged
	Busy
)

// Activity judges one GPU.
func (v View) Activity(g *GPU) Activity {
	switch r := v.Reading(g); {
	case r == nil || r.Free == nil:
		return Unjudged
	case *r.Free:
		return Idle
	}
	return Busy
}
