package snapshot

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
)

// IDOf is the id of a reading's GPU in the registry.
func IDOf(r *placement.Reading) string {
	if r.ID != "" {
		return r.ID
	}
	return strconv.Itoa(r.Index)
}

// ProcessesOf are those that a reading lists. The reading may be nil.
func ProcessesOf(r *placement.Reading) []placement.GPUProcess {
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
func Readings(c capture.Capture) []placement.Reading {
	processes := processesByPlace(c)
	readings := make([]placement.Reading, len(c.GPUs))
	for i, g := range c.GPUs {
		readings[i] = readingOf(g, processes[place{card: g.Index}])
	}
	return readings
}

// SliceReadings judges each MIG device of a capture. No tool gives their utilisation.
func SliceReadings(c capture.Capture) (readings []placement.Reading) {
	processes := processesByPlace(c)
	faults := map[int]string{}
	for _, g := range c.GPUs {
		faults[g.Index] = g.Fault
	}
	for _, s := range c.Slices {
		g := capture.GPU{Index: s.GPU, UsedMiB: s.UsedMiB, TotalMiB: s.TotalMiB, UUID: s.UUID, Fault: faults[s.GPU]}
		var own *[]placement.GPUProcess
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
func processesByPlace(c capture.Capture) map[place]*[]placement.GPUProcess {
	if c.Processes == nil {
		return nil
	}
	lists := map[place]*[]placement.GPUProcess{}
	for _, g := range c.GPUs {
		lists[place{card: g.Index}] = &[]placement.GPUProcess{}
	}
	for _, s := range c.Slices {
		lists[place{s.GPU, s.Instance}] = &[]placement.GPUProcess{}
	}
	largestFirst := slices.Clone(c.Processes)
	slices.SortStableFunc(largestFirst, func(a, b capture.Process) int {
		return cmp.Compare(*cmp.Or(b.MemMiB, new(0.0)), *cmp.Or(a.MemMiB, new(0.0)))
	})
	for _, p := range largestFirst {
		for _, at := range slices.Compact([]place{{card: p.GPU}, {p.GPU, p.Instance}}) {
			if list := lists[at]; list != nil && len(*list) < maxProcesses {
				*list = append(*list, placement.GPUProcess{
					PID: p.PID, Name: p.Name, MemGB: inGB(p.MemMiB), User: p.User, Graphics: p.Graphics,
				})
			}
		}
	}
	return lists
}

func readingOf(g capture.GPU, processes *[]placement.GPUProcess) placement.Reading {
	r := placement.Reading{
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
