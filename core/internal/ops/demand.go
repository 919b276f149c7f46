package ops

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A demand is a valid request for GPUs, whose texts are fit to store.
type demand struct {
	AllocateRequest
	need *schedule.Need
	// servers are those that the request would take.
	servers registry.Registry
	// hash is that of the request as it came.
	hash string
	// claims is the reservation that it takes up, or nil.
	claims *ledger.Reservation
}

// behind is those of a line whom the demand must let go first.
func (d demand) behind(line schedule.Line) schedule.Line {
	if d.SkipQueue || d.claims != nil {
		return schedule.Line{}
	}
	return line
}

// read is how allocate and wait both begin.
func (s *Site) read(req AllocateRequest) (scene *schedule.Scene, d demand, err error) {
	scene, err = s.scene()
	if err != nil {
		return nil, d, err
	}
	var f field.Faults
	if req.Reservation == "" {
		d = s.readDemand(&f, req)
	} else {
		d = s.readClaim(&f, scene, req)
	}
	return scene, d, f.Err()
}

// readDemand adds what is wrong with the request to the faults. If there are any, the demand is not to be used.
func (s *Site) readDemand(f *field.Faults, req AllocateRequest) demand {
	f.Required("pkg", req.Pkg)
	f.Required("exp", req.Exp)
	need := schedule.ReadNeed(f, req.Requirement, req.GPUIDs)
	f.Text("reason", req.Reason)
	f.Text("request_id", req.RequestID)
	checkProcess(f, req.PID, req.Process)
	f.Text("inherited", strings.Join(req.Inherited, ","))
	checkVisible(f, req.Visible)
	if len(req.GPUIDs) > 0 && req.Server == "" && req.Here == nil {
		f.Add(reason.MissingField, "server", "gpu_ids needs a server").Hint = "give --server or --here"
	}
	if req.SkipQueue && s.caller.Restricted {
		f.Add(reason.Forbidden, "skip_queue", "only an admin may skip the queue")
	}
	if len(s.caller.Nonce) < 12 || strings.Trim(s.caller.Nonce, "0123456789abcdef") != "" {
		f.Add(reason.MissingField, "nonce", "the host gave no nonce of 12 hex digits to make an id from")
	}
	servers, err := s.considered(req.Server, req.Here)
	f.Include(err)
	if err == nil && len(servers) == 0 {
		f.Include(noServers().Refusal())
	}
	if *f != nil {
		return demand{}
	}

	need.AvoidsBusy = req.Server == "" && len(req.GPUIDs) == 0
	need.NeedsIDs = req.NeedIDs
	d := demand{AllocateRequest: req, need: need, servers: servers, hash: req.hash(need.Count)}
	need.Inherited = s.confinement(req.Inherited, servers)
	need.IsConfined = req.InSlurmJob
	d.Pkg = s.storableName("pkg", req.Pkg)
	d.Exp = s.storableLabel("exp", req.Exp)
	d.GPUIDs = s.storableNames("gpu_ids", req.GPUIDs)
	d.Reason = s.storableProse("reason", req.Reason)
	d.RequestID = s.storableKey(req.RequestID)
	need.User, need.Pkg, need.Exp, need.IDs = s.caller.User, d.Pkg, d.Exp, d.GPUIDs
	return d
}

// confinement is nil for GPUs that an open allocation has selected, as when one shell books twice.
func (s *Site) confinement(inherited []string, servers registry.Registry) []string {
	if len(inherited) == 0 {
		return nil
	}
	for _, e := range servers {
		for _, a := range s.lab.On(e.Name) {
			if slices.Equal(a.GPUIDs, inherited) || slices.Equal(a.Opening().Devices, inherited) {
				return nil
			}
		}
	}
	return inherited
}
