package core

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// FoldRequest is a state and the bytes that follow it.
type FoldRequest struct {
	State ledger.State `json:"state,omitzero"`
	Data  blob.Bytes   `json:"data,omitempty"`
}

func fold(s *scope, req FoldRequest) (ledger.State, error) {
	return req.State.Feed(req.Data).Feed(s.world.attachment), nil
}

const (
	defaultPage = 1000
	largestPage = 50_000
)

// HistoryRequest filters allocations. With no period it covers all time.
type HistoryRequest struct {
	Server string `json:"server,omitempty"`
	Pkg    string `json:"pkg,omitempty"`
	User   string `json:"user,omitempty"`
	cost.Period
	Limit  int `json:"limit,omitempty" jsonschema:"The size of a page; the default is 1000"`
	Before int `json:"before,omitempty" jsonschema:"The value of next on the page before"`
}

func history(s *scope, req HistoryRequest) (page ledger.History, err error) {
	search := &ledger.Search{Server: req.Server, Pkg: req.Pkg, User: req.User, Before: req.Before, Limit: cmp.Or(req.Limit, defaultPage)}
	if req.Period != (cost.Period{}) {
		var from, to int64
		from, to, err = req.Bounds(s.world.Now + 1)
		search.From, search.To = float64(from)/1000, float64(to)/1000
	}
	against := reason.Of(err)
	if req.Limit < 0 || req.Limit > largestPage || req.Before < 0 {
		against = append(against, reason.New(reason.InvalidField, "limit must be from 1 to %d, and before must not be negative", largestPage).At("/limit"))
	}
	if against != nil {
		return page, against
	}
	if !search.SameQuery(s.state.Search) {
		s.replay = &ledger.State{Search: search}
		return page, nil
	}
	return s.state.History(), s.open(false)
}

// Verdict is the health of a store.
type Verdict struct {
	OK    bool `json:"ok"`
	Lines int  `json:"lines"`
	Open  int  `json:"open"`
	// Problems stop writes. A torn last line or a damaged snapshot does not, and is a warning.
	Problems []reason.Reason `json:"problems"`
}

func verify(s *scope, _ Nothing) (v Verdict, err error) {
	if s.state.Search == nil {
		// A search for nothing tells a fresh fold from a checkpoint, which a check must not trust.
		s.replay = &ledger.State{Search: &ledger.Search{Before: 1}}
		return v, nil
	}
	v = Verdict{Lines: s.state.Lines, Open: len(s.state.Open), Problems: []reason.Reason{}}
	for _, d := range s.state.Damage {
		why := reason.New(ledger.Damaged, "allocations.jsonl is damaged here: %s; `berth repair` moves it aside", d.Why)
		why.Line = d.Line
		v.Problems = append(v.Problems, why)
	}
	s.site, err = placement.Open(s.world.Caller, s.world.Documents, s.state)
	if v.Problems = append(v.Problems, reason.Of(err)...); err == nil {
		status, _ := s.site.Status(placement.StatusRequest{})
		for _, p := range status.Problems {
			if p.Code == placement.CodeNoStore {
				v.Problems = append(v.Problems, p)
			} else {
				s.warnings = append(s.warnings, p)
			}
		}
	}
	v.OK = len(v.Problems) == 0
	return v, nil
}

// RepairRequest mends a ledger.
type RepairRequest struct {
	Apply bool `json:"apply,omitempty" jsonschema:"Move the bytes aside; without it nothing changes"`
}

// Repaired is what a repair drops.
type Repaired struct {
	Drop []ledger.Damage `json:"drop"`
	// Remaining is how many damaged lines are left for another run.
	Remaining int  `json:"remaining"`
	Applied   bool `json:"applied"`
}

func repair(s *scope, req RepairRequest) (Repaired, error) {
	r := Repaired{append([]ledger.Damage{}, s.state.Damage...), s.state.DamagedLines - len(s.state.Damage), req.Apply}
	if whole := s.world.Ledger; whole.Tail != nil {
		if ended := whole.Feed([]byte("\n")); s.ending == ledger.EndsTorn && len(ended.Damage) > len(r.Drop) {
			r.Drop = append(r.Drop, ended.Damage[len(r.Drop)])
			r.Drop[len(r.Drop)-1].Why = "it is torn"
		}
		// The last line has no newline to drop.
		for i, d := range r.Drop {
			r.Drop[i].Length = min(d.Length, whole.Offset+whole.Tail.Size-d.Offset)
		}
	}
	if req.Apply && len(r.Drop) > 0 {
		s.drop = slices.Clone(r.Drop)
	}
	return r, nil
}

func usage(s *scope, req cost.UsageRequest) (u cost.Usage, err error) {
	meter, err := req.Meter(s.world.Now)
	if err != nil || !s.metered(meter) {
		return u, err
	}
	if err := s.open(false); err != nil {
		return u, err
	}
	return req.Report(s.state, s.site.Servers()), nil
}
