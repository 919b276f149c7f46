package mcp

import (
	"cmp"
	"context"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

func do[Request, Result any](
	ctx context.Context, s *server, op core.Op[Request, Result], req Request,
) (service.Answer[Result], error) {
	return service.Do(ctx, s.Service, s.Caller, op, req)
}

// unchanged calls an operation with the tool's input as it is.
func unchanged[Request, Result any](
	s *server, op core.Op[Request, Result],
) func(context.Context, Request) (service.Answer[Result], error) {
	return func(ctx context.Context, req Request) (service.Answer[Result], error) { return do(ctx, s, op, req) }
}

// wrapped is for a result that may be a list, since a tool's must be an object.
func wrapped[Request, Result, Object any](s *server, op core.Op[Request, Result], wrap func(Result) Object) {
	offer(s, op.Info, func(ctx context.Context, req Request) (service.Answer[Object], error) {
		a, err := do(ctx, s, op, req)
		return service.Answer[Object]{Result: wrap(a.Result), Warnings: a.Warnings}, err
	})
}

type servers struct {
	Servers []placement.Server `json:"servers"`
}

type resources struct {
	Resources []inventory.Resource `json:"resources"`
}

// addTools offers every operation that is for agents. First come those to which this host has something to add.
func (s *server) addTools() {
	wrapped(s, core.Register, func(r placement.Registered) servers { return servers{r.Servers} })
	wrapped(s, core.List, func(list []placement.Server) servers { return servers{list} })
	wrapped(s, core.InventoryList, func(list []inventory.Resource) resources { return resources{list} })
	offer(s, core.Probe.Info, unchanged(s, core.Probe), "here")
	offer(s, core.Discover.Info, unchanged(s, core.Discover), "here")
	offer(s, core.Snapshot.Info, s.snapshot)
	offer(s, core.Recommend.Info, s.recommend, "hidden", "failed_probes", "exp", "preemptible")
	offer(s, core.Allocate.Info, s.allocate, "hidden", "visible", "failed_probes", "inherited", "in_slurm_job",
		"process", "evidence", "observations", "soonest", "for_user", "preemptible", "first_asked",
		"job", "lines", "over_ssh")
	offer(s, core.Link.Info, s.link, "process", "job")
	offer(s, core.Extend.Info, s.extend)
	offer(s, core.Reserve.Info, s.reserve, "hidden", "failed_probes", "here", "soonest", "max_age", "min_hours",
		"share_gb", "preemptible", "for_user")
	offer(s, core.Calendar.Info, unchanged(s, core.Calendar), "ics")
	offer(s, core.Release.Info, s.release, "evidence", "observations", "again")
	offer(s, core.Stop.Info, unchanged(s, core.Stop), "evidence", "observations")
	offer(s, core.Environment.Info, s.environment, "after_share")
	offer(s, core.Status.Info, unchanged(s, core.Status), "evidence", "observations", "machine")
	offer(s, core.Reconcile.Info, s.reconcile, "evidence", "observations", "allocs")
	offer(s, core.Cost.Info, unchanged(s, core.Cost), "csv", "focus_version", "currency", "rates")
	offer(s, core.InventoryValidate.Info, unchanged(s, core.InventoryValidate), "ignored")
	for _, op := range core.Operations() {
		addTool(s, op.Info, unchanged(s, op))
	}
}

type snapshotInput struct {
	Server  string  `json:"server"`
	Probe   bool    `json:"probe,omitempty" jsonschema:"Run the query on this machine"`
	Capture string  `json:"capture,omitempty" jsonschema:"Or else the output of the command that the probe tool gives, run on the server"`
	TakenAt float64 `json:"taken_at,omitempty" jsonschema:"Unix seconds; the default is now"`
}

func (s *server) snapshot(ctx context.Context, in snapshotInput) (none service.Answer[placement.Stored], err error) {
	req := placement.SnapshotRequest{Server: in.Server, Capture: blob.Bytes(in.Capture), TakenAt: in.TakenAt}
	if in.Probe == (in.Capture != "") {
		return none, reason.Refuse(reason.InvalidField, "give either probe or capture")
	}
	if in.Probe {
		return s.Service.Probe(ctx, s.Caller, req)
	}
	return do(ctx, s, core.Snapshot, req)
}

func here(wanted bool) *placement.Machine {
	if wanted {
		return machine.This()
	}
	return nil
}

type recommendInput struct {
	placement.Requirement
	Here bool `json:"here,omitempty" jsonschema:"Consider only this machine"`
}

func (s *server) recommend(ctx context.Context, in recommendInput) (service.Answer[placement.Recommendation], error) {
	in.Requirement.Here = here(in.Here)
	return do(ctx, s, core.Recommend, in.Requirement)
}

type allocateInput struct {
	placement.AllocateRequest
	Here        bool    `json:"here,omitempty" jsonschema:"Consider only this machine"`
	WaitSeconds float64 `json:"wait_seconds,omitempty" jsonschema:"Wait this long in the queue for the GPUs"`
	NoProbe     bool    `json:"no_probe,omitempty" jsonschema:"With here or a wait, do not probe this machine first"`
}

func (allocateInput) markRequired(s *jsonschema.Schema) { s.Required = []string{"pkg", "exp"} }

func (s *server) allocate(ctx context.Context, in allocateInput) (service.Answer[ledger.Entry], error) {
	in.AllocateRequest.Here = here(in.Here)
	in.Process = machine.Sight(in.PID).Seen
	caller := s.Caller
	caller.Probes = !in.NoProbe
	if in.WaitSeconds <= 0 {
		return service.Do(ctx, s.Service, caller, core.Allocate, in.AllocateRequest)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(in.WaitSeconds, 86400)*float64(time.Second)))
	defer cancel()
	return s.Service.Wait(ctx, caller, in.AllocateRequest, func(service.Progress) {})
}

// named is an allocation by the name that results give its id. The requests' own "alloc" is still read.
type named struct {
	AllocID string `json:"alloc_id"`
}

func (named) markRequired(s *jsonschema.Schema) {
	s.Required = []string{"alloc_id"}
	delete(s.Properties, "alloc")
	delete(s.Properties, "entry")
}

type linkInput struct {
	named
	placement.LinkRequest
}

func (s *server) link(ctx context.Context, in linkInput) (service.Answer[ledger.Entry], error) {
	in.Alloc, in.Process = cmp.Or(in.AllocID, in.Alloc), machine.Sight(in.PID).Seen
	return do(ctx, s, core.Link, in.LinkRequest)
}

type extendInput struct {
	named
	placement.ExtendRequest
}

func (s *server) extend(ctx context.Context, in extendInput) (service.Answer[ledger.Entry], error) {
	in.Alloc = cmp.Or(in.AllocID, in.Alloc)
	return do(ctx, s, core.Extend, in.ExtendRequest)
}

type reserveInput struct{ placement.ReserveRequest }

func (reserveInput) markRequired(s *jsonschema.Schema) {
	s.Required = []string{"pkg", "exp", "at", "for"}
}

func (s *server) reserve(ctx context.Context, in reserveInput) (service.Answer[ledger.Entry], error) {
	return do(ctx, s, core.Reserve, in.ReserveRequest)
}

type releaseInput struct {
	named
	placement.ReleaseRequest
}

func (s *server) release(ctx context.Context, in releaseInput) (service.Answer[ledger.Entry], error) {
	in.Alloc = cmp.Or(in.AllocID, in.Alloc)
	return do(ctx, s, core.Release, in.ReleaseRequest)
}

type environmentInput struct {
	named
	placement.EnvironmentRequest
}

// environment refuses an allocation of another machine, whose GPUs' numbers mean other cards here.
func (s *server) environment(
	ctx context.Context, in environmentInput,
) (none service.Answer[placement.Environment], err error) {
	find := placement.FindRequest{ID: cmp.Or(in.AllocID, in.Entry.AllocID), ToSelectOn: machine.This()}
	found, err := do(ctx, s, core.Find, find)
	if err != nil {
		return none, err
	}
	return do(ctx, s, core.Environment, placement.EnvironmentRequest{Entry: found.Result[0]})
}

type reconcileInput struct {
	placement.ReconcileRequest
	Sacct string `json:"sacct,omitempty" jsonschema:"The output of sacct on that server, if it is not this machine's cluster"`
}

func (s *server) reconcile(ctx context.Context, in reconcileInput) (service.Answer[placement.Reconciled], error) {
	if in.Sacct != "" {
		in.Evidence = machine.Sacct(in.Server, []byte(in.Sacct))
	}
	return do(ctx, s, core.Reconcile, in.ReconcileRequest)
}
