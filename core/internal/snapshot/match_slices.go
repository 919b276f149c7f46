package snapshot

import (
	"maps"
	"math"
	"slices"

	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
)

func (m *matcher) matchSlices(readings []placement.Reading) {
	known, byID := rollOf(m.slices), map[string]*registry.Device{}
	for i, d := range m.slices {
		byID[d.ID] = &m.slices[i]
	}
	var unnamed []*placement.Reading
	for i := range readings {
		r := &readings[i]
		d, isComparable := known.find(*r)
		if d == nil && !isComparable {
			d = byID[r.ID]
		}
		switch {
		case d != nil:
			r.ID, m.taken[d.ID] = d.ID, true
		case r.UUID == "":
			unnamed = append(unnamed, r)
		case len(m.slices) > 0:
			m.Extra++
		}
	}
	m.Slices = readings
	if len(unnamed) > 0 && len(readings) == len(m.slices) && len(readings) <= mostSlicesBySize {
		m.matchBySize(unnamed)
	}
}

// mostSlicesBySize is those of a machine with sixteen cards.
const mostSlicesBySize = 16 * 7

// matchBySize is for slices that the registry knows by UUIDs, and the capture does not. Where several are of one
// size, it matches them only if they are all free, so that it does not matter which is which.
func (m *matcher) matchBySize(unnamed []*placement.Reading) {
	bySize := map[float64][]registry.Device{}
	for _, d := range m.slices {
		if gb := m.entry.Blocks[d.Block].MemGB; gb != nil && !m.taken[d.ID] {
			bySize[*gb] = append(bySize[*gb], d)
		}
	}
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		alike := slices.DeleteFunc(slices.Clone(unnamed), func(r *placement.Reading) bool {
			return r.MemTotalGB == nil || math.Abs(*r.MemTotalGB-size) > size/8
		})
		isInUse := func(r *placement.Reading) bool { return r.Free == nil || !*r.Free || len(ProcessesOf(r)) > 0 }
		cannotTellApart := len(alike) > 1 && slices.ContainsFunc(alike, isInUse)
		if len(alike) != len(bySize[size]) || cannotTellApart {
			continue
		}
		for i, r := range alike {
			r.ID, m.taken[bySize[size][i].ID] = bySize[size][i].ID, true
		}
	}
}
