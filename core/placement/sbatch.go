package placement

import (
	"fmt"
	"math"

	"github.com/berth/berth/core/internal/shell"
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

func (f *fit) submission(a assignment) (s Submission) {
	if f.server.Kind != Slurm {
		return s
	}
	s.Account = f.server.account
	kind := ""
	if b := a.block; b != nil {
		s.Partition, s.QOS, kind = b.partition, b.qos, b.gresType()
		if pool := f.stored.pool(*b); pool != nil {
			kind = pool.name()
		}
	}
	if kind != "" {
		kind += ":"
	}
	for _, flag := range [...][2]string{{"--account=", s.Account}, {"--partition=", s.Partition}, {"--qos=", s.QOS}} {
		if flag[1] != "" {
			s.Sbatch = append(s.Sbatch, flag[0]+flag[1])
		}
	}
	if count := f.need.count; count > largestNode {
		s.Sbatch = append(s.Sbatch, fmt.Sprintf("--gpus=%s%d", kind, count))
	} else if count > 0 {
		s.Sbatch = append(s.Sbatch, fmt.Sprintf("--gres=gpu:%s%d", kind, count))
	}
	if minutes := int64(math.Ceil(f.need.MinHours * 60)); minutes > 0 {
		s.Sbatch = append(s.Sbatch, fmt.Sprintf("--time=%02d:%02d:00", minutes/60, minutes%60))
	}
	return s
}

// SbatchLine is the start of the command to submit with, quoted for a shell.
func (s Submission) SbatchLine() string { return "sbatch " + shell.Line(s.Sbatch...) }
