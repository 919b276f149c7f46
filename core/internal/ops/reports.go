package ops

import (
	"cmp"
	"math"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const (
	defaultPage = 1000
	largestPage = 50_000
)

// History is a page of the allocations that a search finds within a period, or with none in all time.
func (d *Draft) History(search ledger.Search, period cost.Period) (page ledger.History, err error) {
	var f field.Faults
	if period != (cost.Period{}) {
		from, to, err := billing.Bounds(period, d.Caller.Now+1)
		search.From, search.To = float64(from)/1000, float64(to)/1000
		f.Include(err)
	}
	if search.Limit < 0 || search.Limit > largestPage || search.Before < 0 {
		f.Add(reason.InvalidField, "limit", "limit must be from 1 to %d, and before must not be negative", largestPage)
	}
	if f != nil {
		return page, f.Err()
	}
	past := d.past()
	search.Limit = cmp.Or(search.Limit, defaultPage)
	page, err = d.search(search, past)
	d.addUse(page.Allocations, past.Timeline(d.Use))
	return page, err
}

// search has the host replay the ledger for a search, unless it has done so. The error is then ErrAskAgain.
func (d *Draft) search(search ledger.Search, past past) (ledger.History, error) {
	search.Renames = past.Renames
	if !search.SameQuery(d.state.Search) {
		d.Replay = &ledger.State{Search: &search}
		return ledger.History{}, ErrAskAgain
	}
	return d.state.History(), nil
}

// addUse tells of each allocation how busy its GPUs were, as far as they were observed.
func (d *Draft) addUse(allocations []ledger.Entry, timeline use.Timeline) {
	first, last := math.Inf(1), 0.0
	for i, e := range allocations {
		if len(e.GPUIDs) == 0 {
			continue
		}
		from, to := cmp.Or(e.StartedAt, e.T), cmp.Or(e.EndedAt, e.ReleasedAt, d.Caller.Now)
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
			allocations[i] = e.With(ledger.Remarks{
				MeanUtil: seen.MeanUtil(), PeakMemGB: seen.MemGB,
				ObservedShare: seen.ShareOf(float64(len(e.GPUIDs)) * float64(end-start)),
			})
		}
	}
	if first <= last {
		d.recallUse(first, last)
	}
}

// Usage adds up GPU-hours.
func (d *Draft) Usage(req cost.UsageRequest) (none cost.Usage, err error) {
	meter, err := billing.MeterOfUsage(req, d.Caller.Now)
	if err != nil {
		return none, err
	}
	past := d.past()
	servers := past.Servers()
	billing.CutAtChanges(meter, servers)
	err = d.meter(meter, past)
	if d.Replay != nil {
		d.observe(past, meter.Cuts[0], meter.Cuts[len(meter.Cuts)-1])
	}
	if err != nil {
		return none, err
	}
	return billing.ReportUsage(req, d.state, servers), nil
}

// meter has the host replay the ledger with a meter, unless it has done so. The error is then ErrAskAgain.
func (d *Draft) meter(m *ledger.Meter, past past) error {
	m.Renames = past.Renames
	if !m.SameQuery(d.state.Meter) {
		d.Replay = &ledger.State{Meter: m}
		return ErrAskAgain
	}
	d.state = d.state.WithOpenMetered()
	return d.state.Meter.Err()
}

// observe has the meter of a replay also tell how busy the GPUs were between two Unix milliseconds.
func (d *Draft) observe(past past, from, to int64) {
	d.Replay.Meter.Use = past.Timeline(d.Use)
	d.recallUse(float64(from)/1000, float64(to)/1000)
}

// recallUse asks for the history of use between two times, unless the host has given it.
func (d *Draft) recallUse(from, to float64) {
	if d.Use == nil {
		from = max(from, d.Caller.Now-use.KeptDays*24*3600) - use.LongestSpan
		d.Recall = &placement.Days{First: use.Day(max(0, from)), Last: use.Day(min(to, d.Caller.Now))}
	}
}
