package schedule

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
)

// usualNode is taken for a node's count of GPUs where that is not known.
const usualNode = 8

// fitsOneNode decides between --gres, which counts per node, and --gpus, which counts per job.
func (d *Demand) fitsOneNode(t cluster.Traits) bool {
	return d.Nodes <= 1 && d.Count <= cmp.Or(t.PerNode, usualNode)
}

func (v *Verdict) submission() (s placement.Submission) {
	if !v.isSlurm() {
		return s
	}
	s.Account = v.Account
	gpuType := ""
	if v.block != nil {
		names := registry.InSlurm(*v.block)
		s.Partition = names.Partition
		s.QOS = names.QOS
		gpuType = names.Type
		// Slurm minds the letter case, which only a snapshot knows.
		if pool := snapshot.PoolOf(v.Snapshot, *v.block); pool != nil {
			gpuType = snapshot.TypeOf(*pool)
			s.Partition = cmp.Or(s.Partition, pool.Partition)
		}
	}
	flag := func(name, value string) {
		if value != "" {
			s.Sbatch = append(s.Sbatch, "--"+name+"="+value)
		}
	}
	flag("account", s.Account)
	flag("partition", s.Partition)
	flag("qos", s.QOS)

	gpus, hasNodes := strconv.Itoa(v.demand.Count), v.demand.Nodes > 1
	if hasNodes {
		flag("nodes", strconv.Itoa(v.demand.Nodes))
		gpus = strconv.Itoa(v.demand.perNode())
	}
	if gpuType != "" {
		gpus = gpuType + ":" + gpus
	}
	// No one type has enough for a job without a block, so no node is known to.
	spansTypes := v.block == nil
	switch {
	case v.demand.Count == 0:
	case hasNodes, v.demand.fitsOneNode(v.traits) && !spansTypes:
		flag("gres", "gpu:"+gpus)
	default:
		flag("gpus", gpus)
	}
	if minutes := int64(math.Ceil(math.Round(v.demand.hours()*3600*1000) / 60_000)); minutes > 0 {
		flag("time", fmt.Sprintf("%02d:%02d:00", minutes/60, minutes%60))
	}
	return s
}
