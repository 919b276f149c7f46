package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/store"
)

// Probe takes a snapshot of a server that is this machine. The request's capture is not used.
func (s *Service) Probe(
	ctx context.Context, caller Caller, req placement.SnapshotRequest,
) (a Answer[placement.Stored], err error) {
	probe, err := Do(ctx, s, caller, core.Probe, placement.ProbeRequest{Server: req.Server, Here: machine.This()})
	if err != nil {
		return a, err
	}
	captures, failure := machine.Capture(ctx, req.Server, probe.Result.Queries)
	a, err = s.record(ctx, caller, captures, req)
	return a, cmp.Or(err, failure)
}

// record stores what a probe has captured. Of a server that takes several captures it gives the last snapshot,
// with the warnings of all, and all the cards that they did and did not see.
func (s *Service) record(
	ctx context.Context, caller Caller, captures [][]byte, req placement.SnapshotRequest,
) (all Answer[placement.Stored], err error) {
	req.Probed, req.Confined = true, machine.IsConfined()
	for _, req.Capture = range captures {
		a, err := Do(ctx, s, caller, core.Snapshot, req)
		if err != nil {
			s.contradict(ctx, caller, req, reason.Of(err))
			return all, err
		}
		a.Result.Hidden = append(a.Result.Hidden, all.Result.Hidden...)
		if all.Result.Visible != nil {
			a.Result.Visible = all.Result.Visible
		}
		all.Result = a.Result
		all.Warnings, all.Notes = append(all.Warnings, a.Warnings...), append(all.Notes, a.Notes...)
	}
	return all, nil
}

// contradict tells the store that its snapshot is of cards which are no longer there, if a refusal shows that.
func (s *Service) contradict(ctx context.Context, caller Caller, req placement.SnapshotRequest, why reason.Refusal) {
	lacksCards := why.Has(placement.CodePartialCapture) && !req.Confined
	if lacksCards || why.Has(placement.CodeOtherMachine) {
		_, _ = Do(ctx, s, caller, core.Snapshot, placement.SnapshotRequest{Server: req.Server, Contradicted: true})
	}
}

// probeDue probes the servers that are this machine, or one of them, unless a snapshot has just been taken.
// Its error is the store's. That of a tool is among its findings.
func (s *Service) probeDue(ctx context.Context, caller Caller, server string) (found findings, err error) {
	req := placement.DueRequest{Machine: *machine.This(), Server: server, Confined: machine.IsConfined()}
	due, err := Do(ctx, s, caller, core.ProbesDue, req)
	if err != nil {
		return found, err
	}
	found.lasts = time.Duration(due.Result.Again * float64(time.Second))
	for _, probe := range due.Result.Probes {
		captures, failure := machine.Capture(ctx, "", probe.Queries)
		a, err := s.record(ctx, caller, captures, placement.SnapshotRequest{Server: probe.Server})
		if isOutage(err) && !store.IsDenied(err) {
			return found, err
		}
		found.warnings = append(found.warnings, a.Warnings...)
		found.Hidden = append(found.Hidden, a.Result.Hidden...)
		found.Visible = append(found.Visible, a.Result.Visible...)
		if errors.Is(failure, machine.ErrNoTool) && !probe.HasTool {
			failure = nil
		}
		if failure = cmp.Or(err, failure); failure != nil {
			found.FailedProbes = append(found.FailedProbes,
				placement.FailedProbe{Server: probe.Server, Error: failure.Error()})
			found.warnings = append(found.warnings,
				reason.New(placement.CodeNoEvidence, "%s could not be probed: %s", probe.Server, failure))
		}
	}
	return found, nil
}

// isOutage tells a store that has failed, or is damaged, from one that has refused a request.
func isOutage(err error) bool {
	refusal := reason.Of(err)
	hasFailed := err != nil && refusal == nil
	return hasFailed || core.IsStoreFault(refusal)
}
