package simulate

import (
	"slices"

	"github.com/berth/berth/core/placement"
)

// Gain is what some more servers would have changed.
type Gain struct {
	// Hours is from the first job's arrival to the last one's end, and GPUHours ran on those servers.
	Hours, GPUHours float64
	// SavedHours is the waiting that they spared the jobs that ran either way. MoreJobs ran only with them.
	SavedHours float64
	MoreJobs   int
}

// GainOf compares two schedules of one demand.
func GainOf(jobs []*Job, without, with []placement.Placement, added []string) (g Gain) {
	if added == nil {
		return g
	}
	byRow, startWithout := map[int]*Job{}, map[int]float64{}
	for _, j := range jobs {
		byRow[j.Row] = j
	}
	for _, p := range without {
		startWithout[p.Row] = p.Start
	}
	var first, last float64
	for i, p := range with {
		j := byRow[p.Row]
		if i == 0 || j.Submit < first {
			first = j.Submit
		}
		last = max(last, p.Start+j.Duration)
		if slices.Contains(added, p.Server) {
			g.GPUHours += float64(j.GPUs) * j.Duration / 3600
		}
		if start, ran := startWithout[p.Row]; ran {
			g.SavedHours += (start - p.Start) / 3600
		} else {
			g.MoreJobs++
		}
	}
	g.Hours = max(0, last-first) / 3600
	return g
}
