package proof

import (
	"fmt"

	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/shell"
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

func releaseCommand(a *ledger.Allocation) string {
	return shell.Line("berth", "release", "--alloc", a.ID, "--outcome", ledger.Ended)
}

// Conflict is open allocations that cannot all be right.
type Conflict struct {
	Server   string   `json:"server"`
	GPUID    string   `json:"gpu_id,omitempty"`
	AllocIDs []string `json:"alloc_ids"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
}

// conflict suggests releasing the newest of the allocations.
func conflict(problem string, among ...*ledger.Allocation) Conflict {
	newest := among[len(among)-1]
	c := Conflict{
		Server: newest.Server, Message: problem + ": " + phrase.Allocations(among), Fix: releaseCommand(newest),
	}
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
func Conflicts(n *lab.Node) (all []Conflict) {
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
func isOverbooked(n *lab.Node) bool {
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

// Stray is a GPU that is busy, and held by no one.
type Stray struct {
	Server   string `json:"server"`
	GPUID    string `json:"gpu_id"`
	Evidence string `json:"evidence"`
	Fix      string `json:"fix"`
}

// Strays lists none if the GPUs that are held by count could account for them all.
func Strays(v lab.View, heldByCount int) (strays []Stray) {
	for i := range v.GPUs {
		g := &v.GPUs[i]
		seen := v.Reading(g)
		// A card in MIG mode is never free, which says nothing of whether anyone uses it.
		if v.Activity(g) != lab.Busy || len(g.Holders) > 0 || seen.MIG {
			continue
		}
		evidence := "busy in a snapshot " + v.SnapshotAge()
		if seen.Util != nil {
			evidence += ", " + phrase.Number(*seen.Util) + "% utilised"
		}
		if seen.MemUsedGB != nil {
			evidence += ", " + phrase.Number(*seen.MemUsedGB) + " GB used"
		}
		if heldByCount > 0 {
			evidence += fmt.Sprintf(" (allocations without ids account for %d of the busy GPUs)", heldByCount)
		}
		fix := shell.Line("berth", "allocate", "--server", v.Name, "--gpu-ids", g.ID, "--pkg", "PKG", "--exp", "EXP")
		strays = append(strays, Stray{v.Name, g.ID, evidence, fix})
	}
	if len(strays) <= heldByCount {
		return nil
	}
	return strays
}

// Lingering is an allocation that its owner should look at. Nothing releases it.
type Lingering struct {
	Holder
	Server   string   `json:"server"`
	GPUIDs   []string `json:"gpu_ids"`
	Evidence string   `json:"evidence"`
	Fix      string   `json:"fix"`
}

// Idle finds the GPUs of an allocation that a fresh snapshot shows idle, at least some seconds into it.
func Idle(v lab.View, a *ledger.Allocation, after float64) (l Lingering, isIdle bool) {
	if v.Fresh == nil || v.Fresh.T-a.T < after {
		return l, false
	}
	var ids []string
	for _, id := range a.GPUIDs {
		if g := v.GPU(id); g != nil && v.Activity(g) == lab.Idle {
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return l, false
	}
	evidence := fmt.Sprintf("held for %s, but GPU %s is idle in a snapshot %s",
		phrase.Duration(v.Now-a.T), phrase.Some(ids), v.SnapshotAge())
	return Lingering{HolderOf(a), a.Server, ids, evidence, releaseCommand(a)}, true
}

// Overdue finds whether an allocation is past its expected end.
func Overdue(a *ledger.Allocation, now float64) (l Lingering, isOverdue bool) {
	if a.ExpectedEnd == 0 || now <= a.ExpectedEnd {
		return l, false
	}
	evidence := "it was expected to end " + phrase.Duration(now-a.ExpectedEnd) + " ago"
	return Lingering{HolderOf(a), a.Server, a.GPUIDs, evidence, releaseCommand(a)}, true
}
