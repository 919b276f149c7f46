package health

import (
	"fmt"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
)

// Holder is an allocation that holds a GPU.
type Holder struct {
	AllocID string `json:"alloc_id"`
	User    string `json:"user,omitempty"`
	Pkg     string `json:"pkg"`
}

// HolderOf names an allocation.
func HolderOf(a *ledger.Allocation) Holder { return Holder{a.ID, a.User, a.Pkg} }

// Conflict is open allocations that cannot all be right.
type Conflict struct {
	Server   string   `json:"server"`
	GPUID    string   `json:"gpu_id,omitempty"`
	AllocIDs []string `json:"alloc_ids"`
	Message  string   `json:"message"`
	// Fix is a command that releases the newest of them, or "" if the reader could not.
	Fix string `json:"fix"`
}

func conflict(problem string, among ...*ledger.Allocation) Conflict {
	newest := among[len(among)-1]
	c := Conflict{Server: newest.Server, Message: problem + ": " + phrase.Allocations(among)}
	for _, a := range among {
		c.AllocIDs = append(c.AllocIDs, a.ID)
	}
	return c
}

// Unregistered is the conflict of an allocation on a server that the registry lacks.
func Unregistered(a *ledger.Allocation) Conflict {
	return conflict(a.Server+" is held but not registered", a)
}

// Conflicts lists those on one server.
func Conflicts(n *cluster.Node) (all []Conflict) {
	for _, g := range n.GPUs {
		if len(g.Holders) > 1 {
			c := conflict(fmt.Sprintf("GPU %s of %s is held more than once", g.ID, n.Name), g.Holders...)
			c.GPUID = g.ID
			all = append(all, c)
		}
	}
	for _, a := range n.OnUnknownGPUs {
		problem := fmt.Sprintf("%s does not have all of the GPUs [%s] that are held", n.Name, phrase.Some(a.GPUIDs))
		all = append(all, conflict(problem, a))
	}
	if !n.Queues && n.OnUnknownGPUs == nil && isOverbooked(n) {
		all = append(all, conflict("more GPUs are held on "+n.Name+" than it has", n.Open...))
	}
	return all
}

// isOverbooked reports whether the holds by count need more than the GPUs that no one holds by id.
func isOverbooked(n *cluster.Node) bool {
	roomByType, room := map[string]int{}, 0
	for _, g := range n.GPUs {
		if len(g.Holders) == 0 {
			roomByType[g.Type]++
			room++
		}
	}
	for _, h := range n.ByCount {
		roomByType[h.Type] -= h.Count
		room -= h.Count
		if room < 0 || h.Type != "" && roomByType[h.Type] < 0 {
			return true
		}
	}
	return false
}

// Lingering is an allocation that its owner should look at. Nothing releases it.
type Lingering struct {
	Holder
	Server   string   `json:"server"`
	GPUIDs   []string `json:"gpu_ids"`
	Evidence string   `json:"evidence"`
	// Fix is a command that releases it, or "" if its work is known to run, or the reader could not.
	Fix string `json:"fix"`
}

// quietSnapshots is how many must have shown a GPU doing no work before that is more than a pause.
const quietSnapshots = 3

// isQuietSince reports whether a GPU has held its memory with no work since some time or earlier.
func isQuietSince(r *snapshot.Reading, since float64) bool {
	return r.Quiet != nil && r.Quiet.Snapshots >= quietSnapshots && r.Quiet.Since <= since && r.MemUsedGB != nil
}

// Idle finds the GPUs of an allocation that a fresh snapshot shows idle, at least some seconds into it,
// and those whose memory it has held for as long with no work.
func Idle(v cluster.View, a *ledger.Allocation, after float64) (l Lingering, isIdle bool) {
	var empty, ids, findings []string
	for _, id := range a.GPUIDs {
		g := v.GPU(id)
		if g == nil || v.Reading(g) == nil || g.SeenAt()-a.T < after {
			continue
		}
		seen := v.Reading(g)
		switch quiet := seen.Quiet; {
		case v.Activity(g) == cluster.Idle:
			empty = append(empty, id)
		case isQuietSince(seen, g.SeenAt()-after):
			findings = append(findings,
				fmt.Sprintf("GPU %s has held %s GB with no work for %s, in each of %d snapshots",
					id, phrase.Number(*seen.MemUsedGB), phrase.Duration(g.SeenAt()-quiet.Since), quiet.Snapshots))
		default:
			continue
		}
		ids = append(ids, id)
	}
	if ids == nil {
		return l, false
	}
	if empty != nil {
		finding := fmt.Sprintf("GPU %s is idle in a snapshot %s", phrase.Some(empty), v.SnapshotAge())
		findings = slices.Insert(findings, 0, finding)
	}
	evidence := "held for " + phrase.Duration(v.Now-a.T) + ", but " + phrase.Some(findings)
	return Lingering{Holder: HolderOf(a), Server: a.Server, GPUIDs: ids, Evidence: evidence}, true
}

// Overdue finds whether an allocation is past its expected end.
func Overdue(a *ledger.Allocation, now float64) (l Lingering, isOverdue bool) {
	if a.ExpectedEnd == 0 || now <= a.ExpectedEnd {
		return l, false
	}
	evidence := "it was expected to end " + phrase.Duration(now-a.ExpectedEnd) + " ago"
	return Lingering{Holder: HolderOf(a), Server: a.Server, GPUIDs: a.GPUIDs, Evidence: evidence}, true
}
