// Package schedule decides who gets which GPUs. Recommending, booking and waiting all ask it one question,
// through Board.Evaluate: which GPUs of this server could this request have, and if none, why not and from when?
package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/reason"
)

// Requirement is what an experiment needs.
type Requirement struct {
	Pkg      string   `json:"pkg,omitempty" jsonschema:"The package or project that consumes the GPUs; allocate requires it"`
	Exp      string   `json:"exp,omitempty" jsonschema:"The experiment's id; allocate requires it"`
	GPUCount *int     `json:"gpu_count,omitempty" jsonschema:"The default is 1; 0 asks for no GPU"`
	GPUType  string   `json:"gpu_type,omitempty" jsonschema:"One type, or any of a list with commas"`
	Vendor   string   `json:"vendor,omitempty" jsonschema:"nvidia or amd"`
	MinMemGB float64  `json:"min_mem_gb,omitempty" jsonschema:"Memory of each GPU"`
	MinHours float64  `json:"min_hours,omitempty" jsonschema:"How long the job must be allowed to run"`
	Tags     []string `json:"tags,omitempty" jsonschema:"The server must have all of these"`
	MaxAge   *float64 `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	For      float64  `json:"for,omitempty" jsonschema:"Expected length in seconds"`
	Soonest  bool     `json:"soonest,omitempty" jsonschema:"Have recommend rank by expected start"`

	Here *cluster.Machine `json:"here,omitempty" jsonschema:"Consider only the servers that are this machine"`
	// Hidden comes from a probe of the caller's own, in a container that sees only some cards.
	Hidden []string `json:"hidden,omitempty" jsonschema:"UUIDs of the cards that the caller cannot see, and so is not given"`
	// FailedProbes are the caller's own, too.
	FailedProbes []FailedProbe `json:"failed_probes,omitempty" jsonschema:"Servers that the caller has just failed to probe, and so is not given"`
}

// A FailedProbe is a server whose tool did not tell what its GPUs are doing.
type FailedProbe struct {
	Server string `json:"server"`
	Error  string `json:"error"`
}

// A Need is a valid requirement, with its defaults filled in.
type Need struct {
	Requirement
	// User is whose limits it counts against, and Claims the id of the reservation that it takes up, if any.
	User, Claims string
	Count        int
	// IDs, when given, are exactly the GPUs to have. If AreReserved is set, a reservation chose them, not the caller.
	IDs         []string
	AreReserved bool
	// AvoidsBusy passes over a cluster with too few idle GPUs, and NeedsIDs a server that could grant only by count.
	AvoidsBusy, NeedsIDs bool
	// Waits is set for a need that is in the queue.
	Waits bool
	// RanksBusy is for a recommendation, which lists a server that has room but is busy, and ranks it last.
	RanksBusy bool
	// Inherited are the GPUs to which the caller's environment confines it already. They are preferred,
	// and if IsConfined is set it is given no others.
	Inherited  []string
	IsConfined bool

	maxAge float64
	// types are those of GPUType, which is among them as it stands.
	types  []string
	hidden map[string]bool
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
	if r.GPUType != "" && len(r.GPUType) <= field.MaxText {
		n.types = []string{r.GPUType}
		if strings.Contains(r.GPUType, ",") {
			n.types = append(n.types, strings.Fields(strings.ReplaceAll(r.GPUType, ",", " "))...)
		}
	}
	n.Vendor = strings.ToLower(r.Vendor)
	if !slices.Contains([]capture.Vendor{"", capture.NVIDIA, capture.AMD}, capture.Vendor(n.Vendor)) {
		f.Add(reason.InvalidField, "vendor", "vendor must be nvidia or amd")
	}
	n.readHidden(f)
	n.readFailedProbes(f)
	f.Text("tags", strings.Join(r.Tags, " "))
	f.Amount("min_mem_gb", r.MinMemGB)
	f.Amount("min_hours", r.MinHours)
	f.Amount("for", r.For)
	// Work that is expected to take some time must be allowed to.
	n.MinHours = max(r.MinHours, r.For/3600)
	return n
}

func (n *Need) readHidden(f *field.Faults) {
	if len(n.Hidden) > maxIDs || slices.ContainsFunc(n.Hidden, func(id string) bool { return !registry.IsGPUID(id) }) {
		f.Add(reason.InvalidField, "hidden", "hidden must list at most %d UUIDs", maxIDs)
	} else if len(n.Hidden) > 0 {
		n.hidden = map[string]bool{}
		for _, uuid := range n.Hidden {
			n.hidden[uuid] = true
		}
	}
}

// readFailedProbes makes the tools' errors fit to keep in the queue.
func (n *Need) readFailedProbes(f *field.Faults) {
	const most, longest = 64, 400
	if len(n.FailedProbes) > most {
		f.Add(reason.TooLarge, "failed_probes", "failed_probes names more than %d servers", most)
		return
	}
	n.FailedProbes = slices.Clone(n.FailedProbes)
	for i, p := range n.FailedProbes {
		f.Text("failed_probes", p.Server+p.Error)
		n.FailedProbes[i] = FailedProbe{
			Server: sensitive.RedactSure(p.Server),
			Error:  fmt.Sprintf("%.*s", longest, sensitive.Redact(p.Error)),
		}
	}
}

// failedProbeOf is nil unless the caller has failed to probe the server. On a cluster that does not matter,
// since Slurm picks GPUs that are free.
func (n *Need) failedProbeOf(node *cluster.Node) *FailedProbe {
	i := slices.IndexFunc(n.FailedProbes, func(p FailedProbe) bool { return p.Server == node.Name })
	if i < 0 || node.Kind == registry.Slurm {
		return nil
	}
	return &n.FailedProbes[i]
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

// endFrom is when it should end, if it starts at some time.
func (n *Need) endFrom(start float64) float64 {
	if n.For == 0 || start == unknown {
		return unknown
	}
	return start + n.For
}

// variantsOn is the need itself, or one for each vendor where a server has two, since no job spans them.
func (n *Need) variantsOn(node *cluster.Node) []*Need {
	if !node.Mixed || n.Vendor != "" || n.Count < 2 || len(n.IDs) > 0 {
		return []*Need{n}
	}
	nvidia, amd := *n, *n
	nvidia.Vendor, amd.Vendor = string(capture.NVIDIA), string(capture.AMD)
	return []*Need{&nvidia, &amd}
}

// matches reports whether a block's GPUs are of the right type, size and vendor.
func (n *Need) matches(node *cluster.Node, block int) bool {
	b := &node.Blocks[block]
	isItsType := func(t string) bool { return strings.EqualFold(t, b.Type) }
	return (n.types == nil || slices.ContainsFunc(n.types, isItsType)) &&
		(n.MinMemGB == 0 || b.MemGB != nil && *b.MemGB >= n.MinMemGB) &&
		(n.Vendor == "" || n.Vendor == string(node.Traits[block].Vendor))
}

// outlasts reports whether the need runs for longer than the partition of a block allows.
func (n *Need) outlasts(t cluster.Traits) bool { return t.MaxHours > 0 && n.MinHours > t.MaxHours }

// suits reports whether the need could be given a block's GPUs.
// A process can use only one MIG slice, and nothing beside it.
func (n *Need) suits(node *cluster.Node, block int) bool {
	t := node.Traits[block]
	return n.matches(node, block) && !n.outlasts(t) && (!t.Sliced || n.Count <= 1 || len(n.IDs) > 0)
}

// isEligible reports whether a GPU suits the need and can be used. A faulty one can be had only by its id.
func (n *Need) isEligible(node *cluster.Node, g *cluster.GPU) bool {
	return g.OutOfService == nil && (g.Fault == "" || n.namesGPUs()) && !n.hidden[g.UUID] && n.suits(node, g.Block)
}

// shuns reports whether the need cannot have a GPU because that was busy when last seen, however long ago.
// Only a need that names the GPU can, which is how work that is running already gets booked.
func (n *Need) shuns(g *cluster.GPU) bool { return !n.namesGPUs() && g.WasLastSeenBusy() }

func (n *Need) namesGPUs() bool { return len(n.IDs) > 0 && !n.AreReserved }

// idsOn is the GPUs that the need names on a server. Slurm picks its own, whatever is asked.
func (n *Need) idsOn(node *cluster.Node) []string {
	if node.Kind == registry.Slurm {
		return nil
	}
	return n.IDs
}

// couldUse reports whether the need could be given a GPU, were it free.
func (n *Need) couldUse(node *cluster.Node, g *cluster.GPU) bool {
	if g == nil || !n.isEligible(node, g) {
		return false
	}
	ids := n.idsOn(node)
	return len(ids) == 0 || slices.Contains(ids, g.ID)
}

// competesWith reports whether a server has a GPU that both needs could use.
func (n *Need) competesWith(other *Need, node *cluster.Node) bool {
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
		if node.Traits[i].Usable > 0 && n.suits(node, i) && other.suits(node, i) {
			return true
		}
	}
	return false
}

// CheckHeld refuses GPUs that the caller holds already, if it cannot see them or they are not what the need asks for.
func (n *Need) CheckHeld(node *cluster.Node, ids []string) error {
	if failed := n.failedProbeOf(node); failed != nil {
		return failed.reason().Refusal()
	}
	for _, id := range ids {
		switch g := node.GPU(id); {
		case g == nil:
		case n.hidden[g.UUID]:
			return reason.Refuse(codes.GPUIneligible, "GPU %s cannot be seen from where the request was made", id)
		case !n.matches(node, g.Block):
			return reason.Refuse(codes.NoMatchingGPU, "GPU %s does not match gpu_type/min_mem_gb/vendor", id)
		}
	}
	return nil
}
