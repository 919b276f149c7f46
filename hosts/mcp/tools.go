package mcp

import (
	"context"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

func do[Request, Result any](ctx context.Context, s *server, op core.Op[Request, Result], req Request) (service.Answer[Result], error) {
	return service.Do(ctx, s.Service, s.Caller, op, req)
}

func plain[Request, Result any](s *server, op core.Op[Request, Result], ownFields ...string) {
	offer(s, op.Info, func(ctx context.Context, req Request) (service.Answer[Result], error) { return do(ctx, s, op, req) }, ownFields...)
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

// addTools leaves out the operations that are steps of these, and those that rewrite files, which are a person's to run.
func (s *server) addTools() {
	if s.AllowRegister {
		wrapped(s, core.Register, func(r placement.Registered) servers { return servers{r.Servers} })
		plain(s, core.Disable)
		plain(s, core.Enable)
	}
	wrapped(s, core.List, func(list []placement.Server) servers { return servers{list} })
	plain(s, core.Probe, "here")
	offer(s, core.Snapshot.Info, s.snapshot)
	offer(s, core.Recommend.Info, s.recommend)
	offer(s, core.Allocate.Info, s.allocate)
	plain(s, core.Environment)
	offer(s, core.Link.Info, s.link, "process")
	plain(s, core.Release)
	offer(s, core.Status.Info, s.status, "evidence")
	offer(s, core.Reconcile.Info, s.reconcile, "evidence")
	plain(s, core.History)
	plain(s, core.Verify)
	plain(s, core.Usage)
	plain(s, core.Cost)
	plain(s, core.InventoryValidate)
	wrapped(s, core.InventoryList, func(list []inventory.Resource) resources { return resources{list} })
	plain(s, core.InventoryShow)
	plain(s, core.InventoryGaps)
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
		probe, err := do(ctx, s, core.Probe, placement.ProbeRequest{Server: in.Server, Here: machine.This()})
		if err == nil {
			req.Capture, err = machine.Capture(ctx, in.Server, probe.Result.Commands)
		}
		if err != nil {
			return none, err
		}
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
	Here        bool `json:"here,omitempty" jsonschema:"Consider only this machine"`
	WaitSeconds int  `json:"wait_seconds,omitempty" jsonschema:"Wait this long in the queue for the GPUs"`
}

func (s *server) allocate(ctx context.Context, in allocateInput) (service.Answer[ledger.Entry], error) {
	if in.AllocateRequest.Here = here(in.Here); in.WaitSeconds <= 0 {
		return do(ctx, s, core.Allocate, in.AllocateRequest)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(in.WaitSeconds, 86400))*time.Second)
	defer cancel()
	return s.Service.Wait(ctx, s.Caller, in.AllocateRequest, func(service.Progress) {})
}

func (s *server) link(ctx context.Context, req placement.LinkRequest) (service.Answer[ledger.Entry], error) {
	req.Process = machine.Sight(req.PID).Seen
	return do(ctx, s, core.Link, req)
}

func (s *server) status(ctx context.Context, req placement.StatusRequest) (none service.Answer[placement.Status], err error) {
	if req.Evidence, err = s.Service.Evidence(ctx, s.Caller, placement.PlanRequest{Machine: machine.Named()}); err != nil {
		return none, err
	}
	return do(ctx, s, core.Status, req)
}

type reconcileInput struct {
	placement.ReconcileRequest
	Sacct string `json:"sacct,omitempty" jsonschema:"The output of sacct on that server, if it is not this machine's cluster"`
}

func (s *server) reconcile(ctx context.Context, in reconcileInput) (none service.Answer[placement.Reconciled], err error) {
	if in.Evidence, err = s.Service.Evidence(ctx, s.Caller, placement.PlanRequest{Machine: machine.Named(), Server: in.Server, NoQueries: in.Sacct != ""}); err != nil {
		return none, err
	}
	if in.Sacct != "" {
		in.Evidence.Clusters = []placement.Cluster{{Server: in.Server, Output: blob.Bytes(in.Sacct)}}
	}
	return do(ctx, s, core.Reconcile, in.ReconcileRequest)
}
