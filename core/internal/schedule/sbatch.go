package schedule

import (
	"fmt"
	"math"
	"strconv"

	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/snapshot"
)

// Submission is how to submit to a Slurm cluster.
type Submission struct {
	Account   string   `json:"account,omitempty"`
	Partition string   `json:"partition,omitempty"`
	QOS       string   `json:"qos,omitempty"`
	Sbatch    []string `json:"sbatch,omitempty"`
}

// largestNode is the most GPUs that are asked of one node; --gres counts per node, and --gpus per job.
const largestNode = 8

func (v *Verdict) submission() (s Submission) {
	if v.Kind != registry.Slurm {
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

	gpus := strconv.Itoa(v.need.Count)
	if gpuType != "" {
		gpus = gpuType + ":" + gpus
	}
	if v.need.Count > largestNode {
		flag("gpus", gpus)
	} else if v.need.Count > 0 {
		flag("gres", "gpu:"+gpus)
	}
	if minutes := int64(math.Ceil(v.need.MinHours * 60)); minutes > 0 {
		flag("time", fmt.Sprintf("%02d:%02d:00", minutes/60, minutes%60))
	}
	return s
}

// SbatchLine is the start of the command to submit with, quoted for a shell.
func (s Submission) SbatchLine() string { return "sbatch " + shell.Line(s.Sbatch...) }
