package placement

import (
	"strings"

	"github.com/berth/berth/core/reason"
)

// Requirement is what an experiment needs.
type Requirement struct {
	Pkg      string   `json:"pkg,omitempty" jsonschema:"The package or project that consumes the GPUs; allocate requires it"`
	Exp      string   `json:"exp,omitempty" jsonschema:"The experiment's id; allocate requires it"`
	GPUCount *int     `json:"gpu_count,omitempty" jsonschema:"The default is 1; 0 asks for no GPU"`
	GPUType  string   `json:"gpu_type,omitempty"`
	MinMemGB float64  `json:"min_mem_gb,omitempty" jsonschema:"Memory of each GPU"`
	MinHours float64  `json:"min_hours,omitempty" jsonschema:"How long the job must be allowed to run"`
	Tags     []string `json:"tags,omitempty" jsonschema:"The server must have all of these"`
	MaxAge   *float64 `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	Here     *Machine `json:"here,omitempty" jsonschema:"Consider only the servers that are this machine"`
}

// A need is a valid requirement, with its defaults filled in.
type need struct {
	Requirement
	count  int
	ids    []string
	maxAge float64
}

// maxIDs is the most GPU ids that one request can name or be given.
const maxIDs = 4096

func (f *faults) need(r Requirement, ids []string) need {
	n := need{Requirement: r, count: max(1, len(ids)), ids: ids, maxAge: f.maxAge(r.MaxAge)}
	if r.GPUCount != nil {
		n.count = *r.GPUCount
	}
	switch {
	case n.count < 0 || n.count > maxGPUs:
		f.add(reason.InvalidField, "gpu_count", "gpu_count must be from 0 to %d, not %d", maxGPUs, n.count)
	case len(ids) > 0 && n.count != len(ids):
		f.add(reason.InvalidField, "gpu_count", "gpu_count is %d, but gpu_ids names %d; drop one or make them agree", n.count, len(ids))
	}
	f.ids(ids)
	f.text("gpu_type", r.GPUType)
	f.text("tags", strings.Join(r.Tags, " "))
	f.amount("min_mem_gb", r.MinMemGB)
	f.amount("min_hours", r.MinHours)
	return n
}

func (f *faults) ids(ids []string) {
	if len(ids) > maxIDs {
		f.add(reason.TooLarge, "gpu_ids", "gpu_ids names more than %d GPUs", maxIDs)
		return
	}
	seen := map[string]bool{}
	for _, id := range ids {
		if !isGPUID(id) {
			f.add(reason.InvalidField, "gpu_ids", "gpu_ids must be indices or UUIDs, such as 0,1")
		} else if seen[id] {
			f.add(reason.InvalidField, "gpu_ids", "gpu_ids names GPU %s twice", id)
		}
		seen[id] = true
	}
}

func (n need) suits(b Block) bool {
	return (n.GPUType == "" || strings.EqualFold(n.GPUType, b.Type)) && (n.MinMemGB == 0 || b.MemGB != nil && *b.MemGB >= n.MinMemGB)
}
