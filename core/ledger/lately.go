package ledger

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// Lately is what the queue needs to know of the allocations that have ended.
type Lately struct {
	// Use is by user.
	Use map[string]RecentUse `json:"use,omitempty"`
	// Waits are by server: the seconds from booking to start of the last jobs whose start was recorded.
	Waits map[string][]float64 `json:"waits,omitempty"`
}

// RecentUse is GPU-seconds that halve at each midnight, UTC. Halving is exact, so every engine agrees on it.
type RecentUse struct {
	Seconds float64 `json:"seconds"`
	// At is when it was last added to, and Granted when the newest of those allocations began.
	At      float64 `json:"at"`
	Granted float64 `json:"granted"`
}

// AsOf is its seconds at a later time.
func (u RecentUse) AsOf(t float64) float64 {
	const day = 24 * 3600
	return math.Ldexp(u.Seconds, -int(min(max(0, math.Floor(t/day)-math.Floor(u.At/day)), 2000)))
}

// With adds an allocation that has ended.
func (u RecentUse) With(gpus, start, end float64) RecentUse {
	start, end = min(max(0, start), latest), min(max(0, end), latest)
	used := float64(max(0, gpus) * max(0, end-start)) // the conversion keeps it from being fused with the sum
	return RecentUse{u.AsOf(end) + used, max(u.At, end), max(u.Granted, start)}
}

const (
	// Past mostNames users or servers, the record of them starts afresh.
	mostNames = 2000
	mostWaits = 25
)

// recalling is a State's Lately while a chunk is being fed. It copies a map only to change it.
type recalling struct {
	Lately
	ownsUse, ownsWaits bool
}

func (r *recalling) note(b *booking, release *line) {
	start, end := b.period(release)
	if user := b.text(keyUser); user != "" && len(user) <= maxVacancyName {
		before, isKnown := r.Use[user]
		r.Use = ownMap(r.Use, &r.ownsUse, isKnown)
		r.Use[strings.Clone(user)] = before.With(float64(b.gpus())*b.fraction(), start, end)
	}
	// A job that was cancelled in the queue has no length, and its wait was cut short.
	if release.raw(keyStarted) == "" || end <= start {
		return
	}
	if server := b.text(keyServer); len(server) <= maxVacancyName {
		before, isKnown := r.Waits[server]
		r.Waits = ownMap(r.Waits, &r.ownsWaits, isKnown)
		wait := min(max(0, start-number(b.allocate.raw(keyT))), latest)
		r.Waits[strings.Clone(server)] = slices.Concat(before[max(0, len(before)+1-mostWaits):], []float64{wait})
	}
}

// ownMap returns a map that may be changed, and that has room for a key.
func ownMap[V any](m map[string]V, isOwn *bool, hasKey bool) map[string]V {
	isFull := !hasKey && len(m) >= mostNames
	switch {
	case m == nil || isFull:
		m = map[string]V{}
	case !*isOwn:
		m = maps.Clone(m)
	}
	*isOwn = true
	return m
}
