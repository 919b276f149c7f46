package ops

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A request is a valid one for GPUs, whose texts are fit to store.
type request struct {
	placement.AllocateRequest
	demand *schedule.Demand
	// digest is that of the request as it came.
	digest string
	// try is which start of its job it would be. hasNoLine is set for a sweep whose offered lines are all taken.
	try       ledger.Try
	hasNoLine bool
}

// parseRequest is how allocate and wait both begin.
func (d *Draft) parseRequest(req placement.AllocateRequest) (*schedule.Timeline, *request, error) {
	timeline, err := d.timeline()
	if err != nil {
		return nil, nil, err
	}
	var f field.Faults
	var r *request
	if req.Reservation == "" {
		r = d.parseDemand(&f, req)
	} else {
		r = d.parseClaim(&f, timeline, req)
	}
	if r != nil {
		d.parseJob(&f, r)
	}
	return timeline, r, f.Err()
}

// parseDemand returns nil if anything is wrong with the request, and adds that to the faults.
func (d *Draft) parseDemand(f *field.Faults, req placement.AllocateRequest) *request {
	req.NeedIDs = req.NeedIDs || req.OverSSH
	f.Required("pkg", req.Pkg)
	f.Required("exp", req.Exp)
	demand := schedule.ParseDemand(f, req.Requirement, req.GPUIDs)
	d.checkRequest(f, req)
	servers, err := d.considered(req.Server, req.Here)
	f.Include(err)
	if err == nil && len(servers) == 0 {
		f.Include(noServers().Refusal())
	}
	if req.OverSSH && len(servers) > 0 {
		servers = reachable(f, servers)
	}
	if req.Nodes > 1 && req.NeedIDs && clustersAmong(servers) == nil {
		f.Add(reason.InvalidField, "nodes", "work on %d nodes cannot be started from one of them", req.Nodes).
			Hint = "book them with `berth allocate --nodes`, and then run `berth-run --alloc GROUP` on each"
	}
	if *f != nil {
		return nil
	}

	r := &request{AllocateRequest: req, demand: demand, digest: digestOf(req, demand.Count)}
	r.Pkg = d.storableName("pkg", req.Pkg)
	r.Exp = d.storableLabel("exp", req.Exp)
	r.GPUIDs = d.storableNames("gpu_ids", req.GPUIDs)
	r.Reason = d.storableProse("reason", req.Reason)
	r.RequestID = d.storableKey(req.RequestID)

	demand.User, demand.Pkg, demand.Exp, demand.IDs = d.Caller.User, r.Pkg, r.Exp, r.GPUIDs
	if req.Server != "" || req.Here != nil || req.OverSSH {
		demand.Servers = namesOf(servers)
	}
	demand.AvoidsBusy = req.Server == "" && len(req.GPUIDs) == 0
	demand.NeedsIDs = req.NeedIDs
	if req.Preemptible {
		demand.FirstAsked = min(req.FirstAsked, d.Caller.Now)
	}
	demand.Inherited, demand.IsConfined = d.externalGPULimit(req.Inherited, servers), req.InSlurmJob
	return r
}

func (d *Draft) checkRequest(f *field.Faults, req placement.AllocateRequest) {
	f.Text("reason", req.Reason)
	f.Text("request_id", req.RequestID)
	f.Amount("first_asked", req.FirstAsked)
	checkProcess(f, req.PID, req.Process)
	f.Text("inherited", strings.Join(req.Inherited, ","))
	checkVisible(f, req.Visible)
	if len(req.GPUIDs) > 0 && req.Server == "" && req.Here == nil {
		f.Add(reason.MissingField, "server", "{gpu_ids} needs a server").Hint = "give --server or --here"
	}
	isSureOfItsGPUs := req.Nodes > 1 || req.Reservation != ""
	if req.Preemptible && isSureOfItsGPUs {
		f.Add(reason.InvalidField, "preemptible", "preemptible work runs on one server, and draws on no reservation")
	}
	if req.SkipQueue && d.Caller.Restricted {
		f.Add(reason.Forbidden, "skip_queue", "only an admin may skip the queue")
	}
	if len(d.Caller.Nonce) < 12 || strings.Trim(d.Caller.Nonce, "0123456789abcdef") != "" {
		f.Add(reason.MissingField, "nonce", "the host gave no nonce of 12 hex digits to make an id from")
	}
}

// digestOf stands for a request as its caller made it, before anything is filled in or redacted.
// It is "" for one without a request id, which nothing could repeat.
func digestOf(req placement.AllocateRequest, count int) string {
	if req.RequestID == "" {
		return ""
	}
	asked := schedule.Demand{Requirement: req.Requirement, Count: count, IDs: req.GPUIDs}
	asked.Servers, asked.Reservation = []string{req.Server}, &ledger.Reservation{ID: req.Reservation}
	return asked.Key().Digest()
}

// reachable are the servers among some on which ssh could start a wrapper.
func reachable(f *field.Faults, servers registry.Registry) registry.Registry {
	found := slices.DeleteFunc(slices.Clone(servers), func(e *registry.Entry) bool {
		_, isValid := shape.SSHDestination(e.Host)
		return e.Kind == placement.Slurm || !isValid
	})
	if len(found) == 0 {
		f.Add(placement.CodeNoHost, "over_ssh", "ssh needs a server with a valid host, and no Slurm cluster, unlike %s",
			phrase.Some(namesOf(servers))).Hint = "give it one with `berth edit --server NAME --set control.host=HOST`"
	}
	return found
}

func namesOf(servers registry.Registry) (names []string) {
	for _, e := range servers {
		names = append(names, e.Name)
	}
	return names
}

// externalGPULimit returns the GPUs to which something other than berth, such as Slurm, has limited the caller.
// It is nil if the limit is that of an open allocation, as when one shell books twice.
func (d *Draft) externalGPULimit(inherited []string, servers registry.Registry) []string {
	if len(inherited) == 0 {
		return nil
	}
	for _, e := range servers {
		for _, a := range d.lab.On(e.Name) {
			if slices.Equal(a.GPUIDs, inherited) || slices.Equal(a.Opening().Devices, inherited) {
				return nil
			}
		}
	}
	return inherited
}

// aheadOfNewcomer is those who would be served before a demand, were it to join the queue now.
func (d *Draft) aheadOfNewcomer(timeline *schedule.Timeline, demand *schedule.Demand) []*schedule.Waiter {
	queue := d.openQueue()
	if queue.IsEmpty() {
		return nil
	}
	return timeline.AheadOf(queue.With(d.ticket(""), demand))
}

// plan is for a request that has some waiters ahead of it, unless it is one that may pass them.
func (d *Draft) plan(timeline *schedule.Timeline, r *request, ahead []*schedule.Waiter) *schedule.Plan {
	if r.SkipQueue {
		ahead, r.demand.Adopts = nil, r.ForUser != "" && timeline.NamesOnlyStrays(r.demand)
	}
	if r.demand.Reservation != nil {
		d.boundClaim(timeline, r, ahead)
		ahead = nil
	}
	return timeline.Behind(ahead).Plan(r.demand)
}
