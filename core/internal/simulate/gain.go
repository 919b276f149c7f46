package simulate

import (
	"maps"
	"math"
	"slices"
)

// Gain is what some more servers would have changed.
type Gain struct {
	// Hours is from the first job's arrival to the last one's end, and GPUHours ran on those servers.
	Hours, GPUHours float64
	// SavedHours is the waiting that they spared the jobs that ran either way. MoreJobs ran only with them.
	SavedHours float64
	MoreJobs   int
	// Relieved is the GPU-hours that each of today's servers would have run less.
	Relieved map[string]float64
}

// GainOf compares two runs of one demand.
func GainOf(jobs []*Job, without, with Run, added []string) (g Gain) {
	first, last := math.Inf(1), 0.0
	for _, j := range jobs {
		wait, ran := with.waitOf[j]
		if !ran {
			continue
		}
		first, last = min(first, j.Submit), max(last, j.Submit+wait+j.Duration)
		if before, ranBefore := without.waitOf[j]; ranBefore {
			g.SavedHours += (before - wait) / 3600
		} else {
			g.MoreJobs++
		}
	}
	for _, server := range added {
		g.GPUHours += with.gpuHoursOn[server]
	}
	g.Hours = max(0, last-first) / 3600
	return g
}

// Relief is the GPU-hours that each server of one run has less in another. One that is replaced has none there.
func Relief(before, after Run, replaced []string) map[string]float64 {
	relieved := maps.Clone(before.gpuHoursOn)
	for server, gpuHours := range after.gpuHoursOn {
		if !slices.Contains(replaced, server) {
			relieved[server] -= gpuHours
		}
	}
	return relieved
}
