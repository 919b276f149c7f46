package lab

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A Node is one server, with who holds what on it and what was last seen there.
type Node struct {
	*registry.Entry
	sighting
	// Open is its allocations, oldest first.
	Open []*ledger.Allocation
	GPUs []GPU
	// InService is how many GPUs of each block are.
	InService []int
	// ByCount are the allocations that do not say which GPUs they are on, oldest first.
	ByCount []CountHold
	// OnUnknownGPUs are those that name GPUs which the server lacks.
	OnUnknownGPUs []*ledger.Allocation

	// byID has the GPUs whose id is not their position.
	byID        map[string]*GPU
	heldByCount map[string]int
}

type sighting struct {
	// Snapshot is the last one, fresh or not. It is nil if there is none, or it is damaged.
	Snapshot *snapshot.Snapshot
	source   []byte
	stored   bool
}

// GPU is one of a Node's.
type GPU struct {
	registry.Device
	// Type is the block's type in lower case.
	Type    string
	Holders []*ledger.Allocation
	reading *snapshot.Reading
}

// A CountHold is a number of GPUs that are held, and no one knows which.
type CountHold struct {
	// Type is "" for a hold that counts against every type.
	Type  string
	Count int
	T     float64
}

func newNode(e *registry.Entry, open []*ledger.Allocation, seen sighting) *Node {
	n := &Node{Entry: e, sighting: seen, Open: open, InService: make([]int, len(e.Blocks))}
	types := make([]string, len(e.Blocks))
	for i, b := range e.Blocks {
		types[i] = strings.ToLower(b.Type)
	}
	devices := e.Devices()
	n.GPUs, n.byID = make([]GPU, len(devices)), map[string]*GPU{}
	for i, d := range devices {
		n.GPUs[i] = GPU{Device: d, Type: types[d.Block]}
		if d.ID != strconv.Itoa(i) {
			n.byID[d.ID] = &n.GPUs[i]
		}
		if d.OutOfService == nil {
			n.InService[d.Block]++
		}
	}
	if seen.Snapshot != nil {
		for i, r := range seen.Snapshot.GPUs {
			if g := n.GPU(strconv.Itoa(r.Index)); g != nil {
				g.reading = &seen.Snapshot.GPUs[i]
			}
		}
	}
	n.heldByCount = map[string]int{}
	for _, a := range open {
		n.place(a, types)
	}
	return n
}

// GPU is nil for an id that the server lacks.
func (n *Node) GPU(id string) *GPU {
	if i, err := strconv.Atoi(id); err == nil && i >= 0 && i < len(n.GPUs) && n.GPUs[i].ID == id {
		return &n.GPUs[i]
	}
	return n.byID[id]
}

// place puts an allocation on the GPUs that it names. What it cannot place, it holds by count.
func (n *Node) place(a *ledger.Allocation, types []string) {
	unplaced := a.GPUCount
	if len(a.GPUIDs) > 0 && n.Kind != registry.Slurm {
		allKnown := true
		for _, id := range a.GPUIDs {
			g := n.GPU(id)
			switch {
			case g == nil:
				allKnown = false
			case len(g.Holders) == 0 || g.Holders[len(g.Holders)-1] != a:
				g.Holders = append(g.Holders, a)
				unplaced--
			}
		}
		if allKnown {
			return
		}
		n.OnUnknownGPUs = append(n.OnUnknownGPUs, a)
	}
	if unplaced <= 0 {
		return
	}
	gpuType := strings.ToLower(a.GPUType)
	if !slices.Contains(types, gpuType) {
		gpuType = ""
	}
	n.ByCount = append(n.ByCount, CountHold{gpuType, unplaced, a.T})
	n.heldByCount[gpuType] += unplaced
}

// HeldByCount adds up the holds of one type.
func (n *Node) HeldByCount(gpuType string) int { return n.heldByCount[gpuType] }

// HeldByCountSince is HeldByCount for the holds that began after a time.
func (n *Node) HeldByCountSince(gpuType string, t float64) (total int) {
	for _, h := range slices.Backward(n.ByCount) {
		if h.T <= t {
			break
		}
		if h.Type == gpuType {
			total += h.Count
		}
	}
	return total
}

// HasDamagedSnapshot reports whether one is stored that cannot be read.
func (n *Node) HasDamagedSnapshot() bool { return n.stored && n.Snapshot == nil }

// IsAMD goes by the registry, or by the tool that took the last snapshot.
func (n *Node) IsAMD() bool {
	return n.HasAMD() || n.Snapshot != nil && n.Snapshot.Vendor == capture.AMD
}

// NoSuchGPU is the reason to give for an id that the server lacks.
func (n *Node) NoSuchGPU(id string) reason.Reason {
	ids := make([]string, len(n.GPUs))
	for i, g := range n.GPUs {
		ids[i] = g.ID
	}
	return reason.New(codes.GPUUnknown, "gpu_ids: %s has no GPU %q; its ids are [%s]", n.Name, id, phrase.Some(ids)).
		At("/gpu_ids")
}

// A View is a Node at one time, at which its snapshot is evidence only if it is fresh.
type View struct {
	*Node
	Now float64
	// Fresh is the snapshot, or nil if it is stale.
	Fresh *snapshot.Snapshot
}

// At takes a snapshot to be fresh for maxAge seconds.
func (n *Node) At(now, maxAge float64) View {
	v := View{Node: n, Now: now}
	if snapshot.IsFresh(n.Snapshot, now, maxAge) {
		v.Fresh = n.Snapshot
	}
	return v
}

// Reading is nil unless a fresh snapshot shows the GPU.
func (v View) Reading(g *GPU) *snapshot.Reading {
	if v.Fresh == nil {
		return nil
	}
	return g.reading
}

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
