package ops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Probe says which queries fit a server.
func (d *Draft) Probe(req placement.ProbeRequest) (placement.Probe, error) {
	e, err := d.lab.Find(d.ownName(req.Server))
	if err != nil {
		return placement.Probe{}, err
	}
	if req.Here != nil && e.Kind != placement.Slurm && d.ownName(req.Here.Here) != e.Name {
		if here, _ := d.lab.Here(*req.Here, d.Caller.OneMachine); !slices.Contains(here, e) {
			return placement.Probe{}, cannotProbe(shell.Quote(e.Name), req.Here.Hostname)
		}
	}
	server := d.lab.Server(e)
	vendors := vendorsOf(server)
	switch asked := capture.Vendor(strings.ToLower(req.Vendor)); {
	case asked != "" && !slices.Contains(vendors, asked):
		return placement.Probe{},
			reason.New(reason.InvalidField, "vendor must be nvidia or amd, and is not for a cluster").
				At("/vendor").Refusal()
	case asked != "":
		vendors = []capture.Vendor{asked}
	case e.Mixed && req.Here == nil:
		d.warn(placement.CodeNotCaptured, "%s has GPUs of two vendors, and this line captures NVIDIA's", e.Name).
			Hint = "for the others, add --vendor amd"
	}
	return probeOf(server, vendors), nil
}

func cannotProbe(server, hostname string) error {
	hint := fmt.Sprintf(`pipe in a capture: ssh HOST "$(berth snapshot --server %s --print-command)" | `+
		`berth snapshot --server %[1]s --from -, or, if it is this machine, set BERTH_HERE=%[1]s`, server)
	return reason.New(placement.CodeNotHere, "%s is not this machine (%s), and berth never connects to another",
		server, hostname).
		WithHint(hint).Refusal()
}

// vendorsOf are those whose tools to try, likeliest first. A cluster has the one vendor "".
func vendorsOf(server *cluster.Server) []capture.Vendor {
	switch {
	case server.Kind == placement.Slurm:
		return []capture.Vendor{""}
	case !server.Mixed && len(server.Traits) > 0 && server.Traits[0].Vendor == capture.AMD:
		return []capture.Vendor{capture.AMD, capture.NVIDIA}
	}
	return []capture.Vendor{capture.NVIDIA, capture.AMD}
}

func probeOf(server *cluster.Server, vendors []capture.Vendor) placement.Probe {
	wanted := capture.Wanted{
		Slices: slices.ContainsFunc(server.Traits, func(t cluster.Traits) bool { return t.Sliced }),
	}
	for _, a := range server.Open {
		wanted.Accounts = append(wanted.Accounts, a.User)
	}
	wanted.Accounts = slices.Compact(slices.Sorted(slices.Values(wanted.Accounts)))

	p := placement.Probe{Server: server.Name, HasTool: server.Snapshot != nil && server.Snapshot.TakenBy != ""}
	for i, vendor := range vendors {
		for _, q := range capture.Queries(vendor, wanted) {
			if server.Mixed {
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

// probedLately is for how many seconds a snapshot spares a booking its own probe.
const probedLately = 5

// ProbesDue never refuses. The booking that follows says what is wrong with its request.
func (d *Draft) ProbesDue(req placement.DueRequest) (placement.Due, error) {
	due := placement.Due{Probes: []placement.Probe{}}
	servers, _ := d.considered(req.Server, &req.Machine)
	for _, e := range servers {
		if e.Status != placement.Active || e.Fault != "" || e.GPUCount() == 0 {
			continue
		}
		due.Again = probedLately
		server := d.lab.Server(e)
		if req.Confined || !d.isProbeSpared(server) {
			due.Probes = append(due.Probes, probeOf(server, vendorsOf(server)))
		}
	}
	return due, nil
}

// isProbeSpared reports whether a server's snapshot shows all that a probe would. That of a registration is
// for `status`: the first job on a new server gets a look of its own.
func (d *Draft) isProbeSpared(server *cluster.Server) bool {
	isOutdated := func(g cluster.GPU) bool { return g.IsReleasedUnseen() }
	return snapshot.IsFresh(server.Snapshot, d.Caller.Now, probedLately) &&
		!server.Snapshot.Renumbered && server.Snapshot.TakenBy != placement.ByRegister &&
		!slices.ContainsFunc(server.GPUs, isOutdated)
}
