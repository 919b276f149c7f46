package discover

import (
	"cmp"
	"math"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/snapshot"
)

type slurm struct {
	MaxHours   float64              `json:"max_hours,omitempty"`
	Partitions map[string]partition `json:"partitions,omitempty"`
}

type partition struct {
	Partition string  `json:"partition"`
	MaxHours  float64 `json:"max_hours,omitempty"`
}

// describeCluster gives each type the partition that a job would go to, and counts its GPUs there.
func describeCluster(c capture.Capture) (d Draft) {
	facts := slurm{Partitions: map[string]partition{}}
	for _, kind := range snapshot.Kinds(c) {
		home := kind.Home()
		pool := kind.In(home.Name)
		b := block{Type: cmp.Or(strings.ToLower(kind.Type), untyped), Count: pool.Total, PerNode: pool.NodeGPUs}
		if b.Type != kind.Type {
			b.Gres = cmp.Or(kind.Type, untyped)
		}
		if b.Count == 0 {
			continue
		}
		d.GPUs = append(d.GPUs, b)
		if home.Name != "" {
			facts.Partitions[b.Type] = partition{home.Name, home.MaxHours}
		}
		facts.MaxHours = max(facts.MaxHours, cmp.Or(home.MaxHours, math.Inf(1)))
	}
	if math.IsInf(facts.MaxHours, 1) {
		facts.MaxHours = 0
	}
	if len(facts.Partitions) > 0 {
		d.Slurm = &facts
	}
	return d
}
