package ops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/reason"
)

// ProbeRequest asks how to capture a server.
type ProbeRequest struct {
	Server string `json:"server"`
	// Here is set when the caller means to run the command itself.
	Here *cluster.Machine `json:"here,omitempty"`
	// Vendor picks the line for a server that has GPUs of two.
	Vendor string `json:"vendor,omitempty" jsonschema:"nvidia or amd, for a server that has both"`
}

// Probe is the ways to capture a server, best first.
type Probe struct {
	Server  string          `json:"server"`
	Queries []capture.Query `json:"queries"`
	// Line is a shell line to run on the server.
	Line string `json:"line"`
	// HasTool is set if a probe took the last snapshot. A tool that cannot be found is then a failure.
	HasTool bool `json:"has_tool,omitempty"`
}

// Probe says which queries fit a server.
func (s *Site) Probe(req ProbeRequest) (Probe, error) {
	e, err := s.lab.Find(req.Server)
	if err != nil {
		return Probe{}, err
	}
	if req.Here != nil && e.Kind != registry.Slurm {
		if here, _ := s.lab.Here(*req.Here, s.caller.OneMachine); !slices.Contains(here, e) {
			return Probe{}, cannotProbe(shell.Quote(e.Name), req.Here.Hostname)
		}
	}
	node := s.lab.Node(e)
	vendors := vendorsOf(node)
	switch asked := capture.Vendor(strings.ToLower(req.Vendor)); {
	case asked != "" && !slices.Contains(vendors, asked):
		return Probe{}, reason.New(reason.InvalidField, "vendor must be nvidia or amd, and is not for a cluster").
			At("/vendor").Refusal()
	case asked != "":
		vendors = []capture.Vendor{asked}
	case e.Mixed && req.Here == nil:
		s.warn(codes.NotCaptured, "%s has GPUs of two vendors, and this line captures NVIDIA's", e.Name).
			Hint = "for the others, add --vendor amd"
	}
	return probeOf(node, vendors), nil
}

func cannotProbe(server, hostname string) error {
	hint := fmt.Sprintf(`pipe in a capture: ssh HOST "$(berth snapshot --server %s --print-command)" | `+
		`berth snapshot --server %[1]s --from -, or, if it is this machine, set BERTH_HERE=%[1]s`, server)
	return reason.New(codes.NotHere, "%s is not this machine (%s), and berth never connects to another",
		server, hostname).
		WithHint(hint).Refusal()
}

// vendorsOf are those whose tools to try, likeliest first. A cluster has the one vendor "".
func vendorsOf(n *cluster.Node) []capture.Vendor {
	switch {
	case n.Kind == registry.Slurm:
		return []capture.Vendor{""}
	case !n.Mixed && len(n.Traits) > 0 && n.Traits[0].Vendor == capture.AMD:
		return []capture.Vendor{capture.AMD, capture.NVIDIA}
	}
	return []capture.Vendor{capture.NVIDIA, capture.AMD}
}

func probeOf(n *cluster.Node, vendors []capture.Vendor) Probe {
	wanted := capture.Wanted{Slices: slices.ContainsFunc(n.Traits, func(t cluster.Traits) bool { return t.Sliced })}
	for _, a := range n.Open {
		wanted.Accounts = append(wanted.Accounts, a.User)
	}
	wanted.Accounts = slices.Compact(slices.Sorted(slices.Values(wanted.Accounts)))

	p := Probe{Server: n.Name, HasTool: n.Snapshot != nil && n.Snapshot.TakenBy != ""}
	for i, vendor := range vendors {
		for _, q := range capture.Queries(vendor, wanted) {
			if n.Mixed {
				q.Part = i
			}
			p.Queries = append(p.Queries, q)
		}
	}
	p.Line = p.Queries[0].String()
	if vendors[0] == capture.AMD {
		p.Line = fmt.Sprintf("{ %s; } 2>/dev/null || { %s; }", p.Queries[0], p.Queries[1])
	}
	return p
}

// DueRequest asks what to probe before booking on the caller's machine.
type DueRequest struct {
	Machine cluster.Machine `json:"machine"`
	Server  string          `json:"server,omitempty" jsonschema:"Only this server"`
	// Confined is set for a caller that may see only some of the cards, which no one else's snapshot would show.
	Confined bool `json:"confined,omitempty"`
}

// Due is the probes to run now.
type Due struct {
	Probes []Probe `json:"probes"`
	// Again is in how many seconds to ask again, or 0 if no server is that machine just now.
	Again float64 `json:"again"`
}

// probedLately is for how many seconds a snapshot spares a booking its own probe.
const probedLately = 5

// ProbesDue never refuses. The booking that follows says what is wrong with its request.
func (s *Site) ProbesDue(req DueRequest) (Due, error) {
	due := Due{Probes: []Probe{}}
	servers, _ := s.considered(req.Server, &req.Machine)
	for _, e := range servers {
		if e.Status != registry.Active || e.Fault != "" || e.GPUCount() == 0 {
			continue
		}
		due.Again = probedLately
		n := s.lab.Node(e)
		if req.Confined || !s.isProbeSpared(n) {
			due.Probes = append(due.Probes, probeOf(n, vendorsOf(n)))
		}
	}
	return due, nil
}

// isProbeSpared reports whether a server's snapshot shows all that a probe would. That of a registration is
// for `status`: the first job on a new server gets a look of its own.
func (s *Site) isProbeSpared(n *cluster.Node) bool {
	isOutdated := func(g cluster.GPU) bool { return g.IsReleasedUnseen() }
	return snapshot.IsFresh(n.Snapshot, s.caller.Now, probedLately) &&
		!n.Snapshot.Renumbered && n.Snapshot.TakenBy != snapshot.ByRegister &&
		!slices.ContainsFunc(n.GPUs, isOutdated)
}
