package snapshot

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/registry"
)

// Reading is one GPU of a snapshot. What the capture does not give is nil or empty.
type Reading struct {
	Index      int      `json:"index"`
	MemUsedGB  *float64 `json:"mem_used_gb"`
	MemTotalGB *float64 `json:"mem_total_gb"`
	Util       *float64 `json:"util"`
	Free       *bool    `json:"free"`
	MIG        bool     `json:"mig,omitempty"`

	// ID is the GPU's in the registry, where that is not its index.
	ID   string `json:"id,omitempty"`
	UUID string `json:"uuid,omitempty"`
	// RuntimeID is what ROCm's runtime calls the card.
	RuntimeID string `json:"runtime_id,omitempty"`
	// Fault is why it can take no work.
	Fault string `json:"fault,omitempty"`
	// Processes are the largest first. The list is nil where the capture has none to give, and empty where none runs.
	Processes *[]GPUProcess `json:"processes,omitempty"`
	// Quiet is set for a GPU whose memory is held while it does no work.
	Quiet *Quiet `json:"quiet,omitempty"`
	// BusyAt is when a free GPU was last busy, if it has held memory ever since. Its work may only be pausing.
	BusyAt float64 `json:"busy_at,omitempty"`
	// T is when it was taken, if that was before its snapshot.
	T float64 `json:"t,omitempty"`
}

// GPUProcess is one that has a GPU open. Its arguments are never kept.
type GPUProcess struct {
	PID   int      `json:"pid"`
	Name  string   `json:"name"`
	MemGB *float64 `json:"mem_gb"`
	User  string   `json:"user,omitempty"`
	// Graphics is set for one that only draws, such as a desktop.
	Graphics bool `json:"graphics,omitempty"`
}

// Quiet is a run of snapshots in each of which a GPU did no work.
type Quiet struct {
	Since     float64 `json:"since"`
	Snapshots int     `json:"snapshots"`
}

// IsBusy is false of a GPU that was not judged, and of no reading at all.
func (r *Reading) IsBusy() bool { return r != nil && r.Free != nil && !*r.Free }

// IsFree is false of those too.
func (r *Reading) IsFree() bool { return r != nil && r.Free != nil && *r.Free }

// IDOf is the id of a reading's GPU in the registry.
func IDOf(r *Reading) string {
	if r.ID != "" {
		return r.ID
	}
	return strconv.Itoa(r.Index)
}

// ProcessesOf is nil if there is no reading, or it lists none.
func ProcessesOf(r *Reading) []GPUProcess {
	if r == nil || r.Processes == nil {
		return nil
	}
	return *r.Processes
}

const (
	// A GPU with no work on it is free while its utilisation and its used memory are within this many percent.
	freePercent = 10
	// smallestContext is the least memory, in MiB, that a process takes by opening a GPU.
	smallestContext = 100
	maxProcesses    = 32
)

// A place is a card's index, with a slice's instance or with none.
type place struct {
	card     int
	instance string
}

// Readings judges each GPU of a capture.
func Readings(c capture.Capture) []Reading {
	processes := processesByPlace(c)
	readings := make([]Reading, len(c.GPUs))
	for i, g := range c.GPUs {
		readings[i] = readingOf(g, processes[place{card: g.Index}])
	}
	return readings
}

// SliceReadings judges each MIG device of a capture. No tool gives their utilisation.
func SliceReadings(c capture.Capture) (readings []Reading) {
	processes := processesByPlace(c)
	faults := map[int]string{}
	for _, g := range c.GPUs {
		faults[g.Index] = g.Fault
	}
	for _, s := range c.Slices {
		g := capture.GPU{Index: s.GPU, UsedMiB: s.UsedMiB, TotalMiB: s.TotalMiB, UUID: s.UUID, Fault: faults[s.GPU]}
		var own *[]GPUProcess
		if s.Instance != "" {
			own = processes[place{s.GPU, s.Instance}]
		}
		r := readingOf(g, own)
		r.ID = registry.SliceID(s.GPU, s.Index)
		readings = append(readings, r)
	}
	return readings
}

// processesByPlace has a list for every card and slice, unless the capture does not list processes.
func processesByPlace(c capture.Capture) map[place]*[]GPUProcess {
	if c.Processes == nil {
		return nil
	}
	lists := map[place]*[]GPUProcess{}
	for _, g := range c.GPUs {
		lists[place{card: g.Index}] = &[]GPUProcess{}
	}
	for _, s := range c.Slices {
		lists[place{s.GPU, s.Instance}] = &[]GPUProcess{}
	}
	largestFirst := slices.Clone(c.Processes)
	slices.SortStableFunc(largestFirst, func(a, b capture.Process) int {
		return cmp.Compare(*cmp.Or(b.MemMiB, new(0.0)), *cmp.Or(a.MemMiB, new(0.0)))
	})
	for _, p := range largestFirst {
		for _, at := range slices.Compact([]place{{card: p.GPU}, {p.GPU, p.Instance}}) {
			if list := lists[at]; list != nil && len(*list) < maxProcesses {
				*list = append(*list, GPUProcess{p.PID, p.Name, inGB(p.MemMiB), p.User, p.Graphics})
			}
		}
	}
	return lists
}

func readingOf(g capture.GPU, processes *[]GPUProcess) Reading {
	r := Reading{
		Index: g.Index, MemUsedGB: inGB(g.UsedMiB), MemTotalGB: inGB(g.TotalMiB), Util: g.Util, MIG: g.MIG,
		UUID: g.UUID, RuntimeID: g.RuntimeID, Fault: g.Fault, Processes: processes,
	}
	switch {
	case g.MIG, g.Fault != "", g.Util != nil && *g.Util > freePercent, len(WorkOn(&r)) > 0:
		r.Free = new(false)
	case g.UsedMiB == nil || g.TotalMiB == nil || *g.TotalMiB <= 0:
	case (*g.UsedMiB-desktopMiB(&r))*100 > *g.TotalMiB*freePercent:
		r.Free = new(false)
	case g.Exclusive && len(ProcessesOf(&r)) == 0 && *g.UsedMiB >= smallestContext:
		// A process that the capture does not show may have the card to itself.
	default:
		r.Free = new(true)
	}
	return r
}

func inGB(mib *float64) *float64 {
	if mib == nil {
		return nil
	}
	return new(Tenths(*mib / 1024))
}
