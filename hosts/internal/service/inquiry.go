package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/machine"
)

// findings are what one look at this machine has found.
type findings struct {
	placement.Findings
	warnings []reason.Reason
	// lasts is how soon a waiter should probe again.
	lasts time.Duration
}

// answers reports whether a server's client sees to an inquiry itself. The server looks only once the client has.
func (h *Host) answers(inquiry *placement.Inquiry) bool {
	if h == nil {
		return false
	}
	return inquiry.Probes != nil || h.Looks
}

var errAskedTwice = errors.New("the engine has made an inquiry that this host cannot answer, or has answered")

// inquire answers an inquiry, and notes in the caller that it has.
func (s *Service) inquire(ctx context.Context, caller *Caller, inquiry *placement.Inquiry) (found findings, err error) {
	switch {
	case inquiry.Probes != nil && caller.Probes:
		caller.Probes = false
		return s.probeDue(ctx, *caller, inquiry.Probes.Server)
	case inquiry.Evidence != nil && s.Look != nil && !caller.hasLooked:
		caller.hasLooked = true
		seen, err := s.look(ctx, *inquiry.Evidence, caller.Starters)
		found.Observations = []evidence.Plan{seen}
		return found, err
	}
	return found, errAskedTwice
}

func (s *Service) look(ctx context.Context, plan evidence.Plan, starters []int) (evidence.Plan, error) {
	if len(plan.Files) > 0 {
		if err := s.lanes().evidence.enter(ctx); err != nil {
			return evidence.Plan{}, err
		}
		defer s.lanes().evidence.leave()
	}
	seen := s.Look(ctx, plan)
	for i, sighting := range seen.Processes {
		seen.Processes[i].Ancestor = sighting.Ancestor || slices.Contains(starters, sighting.PID)
	}
	return seen, nil
}

// dropNotesOf removes what berth-run has noted on this machine of the allocations that a reconcile has released.
func dropNotesOf[Result any](result Result) {
	if done, isReconciled := any(result).(placement.Reconciled); isReconciled && done.Applied {
		for _, release := range done.Releases {
			machine.DropNote(release.AllocID)
		}
	}
}
