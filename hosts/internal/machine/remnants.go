package machine

import (
	"hash/fnv"
	"slices"

	"github.com/berth/berth/core/evidence"
)

// Work tells the processes of one allocation from all others.
type Work struct {
	AllocID string
	// Members are known to be of the work, though they bear no mark.
	Members []int
	// Leaders were of the work. A process in the group or the session of one was started by it.
	Leaders []int
	// Except is a process that has only come to report the work's end, or 0.
	Except int
}

// MarkOf is a number that stands for an allocation, and that no one would choose for a limit.
func MarkOf(allocID string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(allocID))
	return 1<<50 | h.Sum64()>>14
}

// A Child is a process that this one has started.
type Child struct {
	PID int
	// began is in clock ticks since the machine started.
	began uint64
}

// A Relative is a live process that descends from this one.
type Relative struct {
	PID, Group int
	IsStopped  bool
}

// findRemnants looks only for the allocations that have lost a linked process on this machine.
func findRemnants(wanted []evidence.Remnant, plan evidence.Plan, callers []int) (found []evidence.Remnant) {
	now := map[int]evidence.Sighting{}
	for _, sighting := range plan.Processes {
		now[sighting.PID] = sighting
	}
	var work []Work
	for _, r := range wanted {
		w, hasLostOne := Work{AllocID: r.AllocID}, false
		for _, then := range r.Linked {
			if then.Seen == nil || plan.Observer == nil || then.Seen.Host != plan.Observer.Host {
				continue
			}
			seen := now[then.PID]
			hasLostOne = hasLostOne || seen.Seen == nil || *seen.Seen != *then.Seen
			if seen.Gone && then.Seen.BootID == plan.Observer.BootID {
				w.Leaders = append(w.Leaders, then.PID)
			}
		}
		if hasLostOne {
			note := ReadNote(r.AllocID)
			w.Except = note.Retrier
			work = append(work, w)
			found = append(found, evidence.Remnant{AllocID: r.AllocID, Outcome: note.Outcome, EndedAt: note.EndedAt})
		}
	}
	for i, pid := range Survivors(work) {
		found[i].Survivor, found[i].Ancestor = pid, pid != 0 && slices.Contains(callers, pid)
	}
	return found
}
