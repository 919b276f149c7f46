// Package schedule decides who gets which GPUs. Recommending, booking and waiting all ask it one question,
// through Evaluate: which GPUs of this server could this request have, and if none, why not?
package schedule

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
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

	Here *lab.Machine `json:"here,omitempty" jsonschema:"Consider only the servers that are this machine"`
}

// A Need is a valid requirement, with its defaults filled in.
type Need struct {
	Requirement
	Count int
	// IDs, when given, are exactly the GPUs to have.
	IDs []string
	// AvoidsBusy passes over a server with too few idle GPUs, and NeedsIDs one that could grant only by count.
	AvoidsBusy, NeedsIDs bool

	maxAge float64
}

// maxIDs is the most GPU ids that one request can name or be given.
const maxIDs = 4096

// ReadNeed adds what is wrong with a requirement to the faults.
func ReadNeed(f *field.Faults, r Requirement, ids []string) *Need {
	n := &Need{Requirement: r, Count: max(1, len(ids)), IDs: ids}
	n.maxAge = f.AmountOr("max_age", r.MaxAge, snapshot.DefaultMaxAge)
	if r.GPUCount != nil {
		n.Count = *r.GPUCount
	}
	switch {
	case n.Count < 0 || n.Count > registry.MaxGPUs:
		f.Add(reason.InvalidField, "gpu_count", "gpu_count must be from 0 to %d, not %d", registry.MaxGPUs, n.Count)
	case len(ids) > 0 && n.Count != len(ids):
		clash := f.Add(reason.InvalidField, "gpu_count", "gpu_count is %d, but gpu_ids names %d", n.Count, len(ids))
		clash.Hint = "drop one or make them agree"
	}
	CheckIDs(f, ids)
	f.Text("gpu_type", r.GPUType)
	f.Text("tags", strings.Join(r.Tags, " "))
	f.Amount("min_mem_gb", r.MinMemGB)
	f.Amount("min_hours", r.MinHours)
	return n
}

// CheckIDs wants a list of distinct GPU ids, and reports whether it is within the limit.
func CheckIDs(f *field.Faults, ids []string) bool {
	if len(ids) > maxIDs {
		f.Add(reason.TooLarge, "gpu_ids", "gpu_ids names more than %d GPUs", maxIDs)
		return false
	}
	seen := map[string]bool{}
	for _, id := range ids {
		if !registry.IsGPUID(id) {
			f.Add(reason.InvalidField, "gpu_ids", "gpu_ids must be indices or UUIDs, such as 0,1")
		} else if seen[id] {
			f.Add(reason.InvalidField, "gpu_ids", "gpu_ids names GPU %s twice", id)
		}
		seen[id] = true
	}
	return true
}

// suits reports whether a block's GPUs are of the right type and size.
func (n *Need) suits(b *registry.Block) bool {
	rightType := n.GPUType == "" || strings.EqualFold(n.GPUType, b.Type)
	return rightType && (n.MinMemGB == 0 || b.MemGB != nil && *b.MemGB >= n.MinMemGB)
}

// isEligible reports whether a GPU suits the need and is in service.
func (n *Need) isEligible(node *lab.Node, g *lab.GPU) bool {
	return g.OutOfService == nil && n.suits(&node.Blocks[g.Block])
}

// idsOn is the GPUs that the need names on a server. Slurm picks its own, whatever is asked.
func (n *Need) idsOn(node *lab.Node) []string {
	if node.Kind == registry.Slurm {
		return nil
	}
	return n.IDs
}

// couldUse reports whether the need could be given a GPU, were it free.
func (n *Need) couldUse(node *lab.Node, g *lab.GPU) bool {
	if g == nil || !n.isEligible(node, g) {
		return false
	}
	ids := n.idsOn(node)
	return len(ids) == 0 || slices.Contains(ids, g.ID)
}

// competesWith reports whether a server has a GPU that both needs could use.
func (n *Need) competesWith(other *Need, node *lab.Node) bool {
	named := n.idsOn(node)
	if len(named) == 0 {
		named = other.idsOn(node)
	}
	for _, id := range named {
		if g := node.GPU(id); n.couldUse(node, g) && other.couldUse(node, g) {
			return true
		}
	}
	if len(named) > 0 {
		return false
	}
	for i := range node.Blocks {
		if b := &node.Blocks[i]; node.InService[i] > 0 && n.suits(b) && other.suits(b) {
			return true
		}
	}
	return false
}
