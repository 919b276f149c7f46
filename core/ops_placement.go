package core

import (
	"slices"

	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// onSite makes a rule of a function of the site.
func onSite[Request, Result any](method func(*ops.Site, Request) (Result, error)) rule[Request, Result] {
	return func(s *scope, req Request) (none Result, err error) {
		if err := s.open(); err != nil {
			return none, err
		}
		return method(s.site, req)
	}
}

// then adds a step for a request that the rule has not refused.
func (first rule[Request, Result]) then(step func(*scope, *Result)) rule[Request, Result] {
	return func(s *scope, req Request) (Result, error) {
		result, err := first(s, req)
		if err == nil {
			step(s, &result)
		}
		return result, err
	}
}

func list(site *ops.Site, _ Nothing) ([]placement.Server, error) { return site.Servers(), nil }

func environment(_ *scope, req placement.EnvironmentRequest) (placement.Environment, error) {
	return ops.Exports(req), nil
}

func finishTurn(s *scope, turn *placement.Turn) {
	if slices.ContainsFunc(s.site.Entries, func(e ledger.Entry) bool { return e.ClaimBy > 0 }) {
		s.uses(featureClaimBy)
	}
	if turn.Entry == nil {
		s.pending = true
	} else {
		consultRecord(s, turn.Entry)
	}
}
