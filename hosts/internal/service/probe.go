package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/machine"
)

// Probe takes a snapshot of a server that is this machine. The request's capture is not used.
func (s *Service) Probe(
	ctx context.Context, caller Caller, req placement.SnapshotRequest,
) (a Answer[placement.Stored], err error) {
	probe, err := Do(ctx, s, caller, core.Probe, placement.ProbeRequest{Server: req.Server, Here: machine.This()})
	if err != nil {
		return a, err
	}
	return s.runProbe(ctx, caller, probe.Result, req)
}

// runProbe gives the last snapshot of a server that takes several, with the warnings and the hidden cards of all.
func (s *Service) runProbe(
	ctx context.Context, caller Caller, probe placement.Probe, req placement.SnapshotRequest,
) (all Answer[placement.Stored], err error) {
	captures, err := machine.Capture(ctx, req.Server, machine.QueriesOf(probe))
	for _, capture := range captures {
		req.Capture, req.Probed = capture, true
		a, err := Do(ctx, s, caller, core.Snapshot, req)
		if err != nil {
			return all, err
		}
		a.Result.Hidden = append(a.Result.Hidden, all.Result.Hidden...)
		all = Answer[placement.Stored]{a.Result, append(all.Warnings, a.Warnings...), append(all.Notes, a.Notes...)}
	}
	return all, err
}

// A scout probes this machine for one booking. Whatever goes wrong, the booking goes on without that evidence.
type scout struct {
	service *Service
	caller  Caller
	server  string
	// next is when to look again. It is the zero time at first, and done is set once that is of no use.
	next time.Time
	done bool

	hidden   []string
	warnings []reason.Reason
}

// afterFailure is how long a probe that has failed is left alone.
const afterFailure = time.Minute

func (s *Service) scout(caller Caller, req placement.AllocateRequest) *scout {
	asksForNoGPU := req.GPUCount != nil && *req.GPUCount == 0
	return &scout{service: s, caller: caller, server: req.Server, done: !caller.Probes || asksForNoGPU}
}

func (sc *scout) look(ctx context.Context) {
	if sc.done || time.Now().Before(sc.next) {
		return
	}
	req := placement.DueRequest{Machine: *machine.This(), Server: sc.server, Confined: machine.IsConfined()}
	due, err := Do(ctx, sc.service, sc.caller, core.ProbesDue, req)
	pause := time.Duration(due.Result.Again * float64(time.Second))
	sc.done = pause == 0 && (err == nil || reason.Of(err) != nil)
	if len(due.Result.Probes) > 0 {
		sc.warnings = nil
	}
	for _, probe := range due.Result.Probes {
		a, err := sc.service.runProbe(ctx, sc.caller, probe, placement.SnapshotRequest{Server: probe.Server})
		sc.warnings = append(sc.warnings, a.Warnings...)
		switch {
		case errors.Is(err, machine.ErrNoTool):
			sc.done = true
		case err != nil:
			pause = afterFailure
			sc.warnings = append(sc.warnings, reason.New(placement.CodeNoEvidence,
				"%s was not probed before booking: %s", probe.Server, err))
		default:
			sc.hidden = a.Result.Hidden
		}
	}
	sc.next = time.Now().Add(max(pause, time.Second))
}

// Allocate books at once, after a probe if the caller wants one.
func (s *Service) Allocate(
	ctx context.Context, caller Caller, req placement.AllocateRequest,
) (Answer[ledger.Entry], error) {
	sc := s.scout(caller, req)
	sc.look(ctx)
	req.Hidden = slices.Concat(req.Hidden, sc.hidden)
	a, err := Do(ctx, s, caller, core.Allocate, req)
	if refusal := reason.Of(err); refusal.Has(placement.CodeCapacity) || refusal.Has(placement.CodeGPUHeld) {
		// With evidence, the refusal also says which holders are over.
		req.Evidence = s.evidenceOn(ctx, caller)
		if req.Evidence != nil {
			a, err = Do(ctx, s, caller, core.Allocate, req)
		}
	}
	a.Warnings = slices.Concat(sc.warnings, a.Warnings)
	return a, err
}
