package health

import (
	"fmt"
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Evidence of life outweighs evidence of an end. It is a clause for people, or "" if there is none.

// Ended is the proof that an allocation's work is over, or nil. Life is any sign that the work goes on all the same.
func (j *Judge) Ended(a *ledger.Allocation) (_ *End, life string) {
	end, isOver := j.Over(a)
	if !isOver {
		return nil, ""
	}
	return &end, j.lifeOf(a, end)
}

func (j *Judge) lifeOf(a *ledger.Allocation, end End) string {
	life := j.running(a, false)
	if e := j.lab.Named(a.Server); e != nil && life == "" {
		life = j.onItsGPUs(j.lab.Server(e).At(j.now, snapshot.DefaultMaxAge), a, end)
	}
	return life
}

// AgainstRelease is why an allocation must not be released by hand: its work is known to run, or a linked process
// is out of the caller's sight. A script may release its own allocation, so the caller's ancestors do not count.
func (j *Judge) AgainstRelease(a *ledger.Allocation) string {
	if life := j.running(a, true); life != "" {
		return life
	}
	for _, link := range a.Work() {
		seen := j.sightingOf(link)
		if link.PID != 0 && link.Process != nil && !seen.Gone && !seen.Ancestor {
			return fmt.Sprintf("nothing here proves that its process %d on %.255s has ended",
				link.PID, link.Process.Host)
		}
	}
	return ""
}

// running is of a linked process or job that is known to run, or of a process that a linked one has left behind.
func (j *Judge) running(a *ledger.Allocation, besidesCaller bool) string {
	counts := func(isAncestor bool) bool { return !besidesCaller || !isAncestor }
	for _, link := range a.Work() {
		if seen := j.sightingOf(link); !seen.Gone && seen.Seen != nil && counts(seen.Ancestor) {
			return fmt.Sprintf("its process %d is running", link.PID)
		}
		if ref, isJob := ParseJobRef(link.JobID); isJob && j.isUnderWay(a.Server, ref) {
			return fmt.Sprintf("its job %s is queued or running", ref)
		}
	}
	if left := j.remnantOf(a); left.Survivor != 0 && counts(left.Ancestor) {
		return fmt.Sprintf("process %d, which its work started, is running", left.Survivor)
	}
	return ""
}

func (j *Judge) isUnderWay(server string, ref JobRef) bool {
	isLive := func(row capture.Job) bool { return row.State == "RUNNING" || row.State == "PENDING" }
	return slices.ContainsFunc(j.answers[server], func(a answer) bool {
		isThere := a.IsQueued(ref.ID) || slices.ContainsFunc(capture.Latest(a.Attempts(ref.ID)), isLive)
		return isThere && a.cluster == ref.Cluster
	})
}

// onItsGPUs is of work that a fresh snapshot shows on an allocation's GPUs, and that may have outlasted its end.
func (j *Judge) onItsGPUs(v cluster.View, a *ledger.Allocation, end End) string {
	local := j.observerOfWork(a)
	for _, id := range a.GPUIDs {
		g := v.GPU(id)
		if g == nil || v.Reading(g) == nil || g.SeenAt() < a.T || end.Ended >= g.SeenAt() {
			continue
		}
		seen := v.Reading(g)
		processes := snapshot.WorkOn(seen)
		if g.IsShared() && len(g.Holders) > 1 {
			processes = slices.DeleteFunc(processes, func(p placement.GPUProcess) bool {
				return !slices.Equal(possibleOwners(g, p), []*ledger.Allocation{a})
			})
		} else if len(processes) == 0 && v.Activity(g) == cluster.Busy && g.Fault == "" && !seen.MIG {
			return fmt.Sprintf("GPU %s is busy in a snapshot %s", id, v.SnapshotAge())
		}
		for _, p := range processes {
			// A process with no name has a pid of another namespace.
			isGone := local != nil && p.Name != "" && local.sightings[p.PID].Gone
			// Root may be the holder's container.
			isIntruder := p.User != "root" && v.IsIntruder(g, p, nil)
			if !isGone && !isIntruder {
				return describe(g, []placement.GPUProcess{p}) + "; in a snapshot " + v.SnapshotAge()
			}
		}
	}
	return ""
}
