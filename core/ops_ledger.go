package core

import (
	"cmp"
	"math"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// FoldRequest is a state and the bytes that follow it.
type FoldRequest struct {
	State ledger.State `json:"state,omitzero"`
	Data  blob.Bytes   `json:"data,omitempty"`
}

func fold(s *scope, req FoldRequest) (ledger.State, error) {
	state := req.State.Feed(req.Data).Feed(s.world.attachment)
	return state, state.Meter.Err()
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
	search := &ledger.Search{
		Server: req.Server, Pkg: req.Pkg, User: req.User, Before: req.Before, Limit: cmp.Or(req.Limit, defaultPage),
	}
	if req.Period != (cost.Period{}) {
		var from, to int64
		from, to, err = req.Bounds(s.world.Now + 1)
		search.From, search.To = float64(from)/1000, float64(to)/1000
	}
	against := reason.Of(err)
	if req.Limit < 0 || req.Limit > largestPage || req.Before < 0 {
		against = append(against, reason.New(reason.InvalidField,
			"limit must be from 1 to %d, and before must not be negative", largestPage).At("/limit"))
	}
	if against != nil {
		return page, against
	}
	if err := s.open(); err != nil {
		return page, err
	}
	past := ops.PastOf(s.site)
	search.Renames = past.Renames
	if !search.SameQuery(s.state.Search) {
		s.replay = &ledger.State{Search: search}
		return page, nil
	}
	page = s.state.History()
	s.addUse(page.Allocations, past.Timeline(s.world.Use))
	return page, nil
}

// addUse tells of each allocation how busy its GPUs were, as far as they were observed.
func (s *scope) addUse(allocations []ledger.Entry, timeline use.Timeline) {
	first, last := math.Inf(1), 0.0
	for i, e := range allocations {
		if len(e.GPUIDs) == 0 {
			continue
		}
		from, to := cmp.Or(e.StartedAt, e.T), cmp.Or(e.EndedAt, e.ReleasedAt, s.world.Now)
		if from <= 0 || from >= to || to > 1e11 {
			continue
		}
		first, last = min(first, from), max(last, to)
		start, end := ledger.Millis(from), ledger.Millis(to)
		var seen use.Seen
		for _, id := range e.GPUIDs {
			seen = seen.Plus(timeline.Between(e.Server, id, start, start, end))
		}
		if seen.Time > 0 {
			allocations[i] = e.With(ledger.Fields{
				MeanUtil: seen.MeanUtil(), PeakMemGB: seen.MemGB,
				ObservedShare: seen.ShareOf(float64(len(e.GPUIDs)) * float64(end-start)),
			})
		}
	}
	if first <= last {
		s.recallUse(first, last)
	}
}

func usage(s *scope, req cost.UsageRequest) (u cost.Usage, err error) {
	meter, err := req.Meter(s.world.Now)
	if err != nil {
		return u, err
	}
	if err := s.open(); err != nil {
		return u, err
	}
	past := ops.PastOf(s.site)
	servers := past.Servers()
	billing.CutAtChanges(meter, servers)
	ready, err := s.metered(meter, past)
	if s.replay != nil {
		s.observe(past, meter.Cuts[0], meter.Cuts[len(meter.Cuts)-1])
	}
	if !ready {
		return u, err
	}
	return req.Report(s.state, servers), nil
}
