package ops

import (
	"math"
	"slices"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// openByRequest is the caller's open allocation with a request id, or nil.
func (d *Draft) openByRequest(requestID string) *ledger.Allocation {
	return d.lab.Requested(d.Caller.User, requestID)
}

func requestReused(format string, args ...any) error {
	return reason.New(placement.CodeRequestReused, format, args...).
		At("/request_id").WithHint("use a new one").Refusal()
}

// repeat returns the allocation that the request's id has made already, if there is one.
func (d *Draft) repeat(r *request) (first ledger.Entry, isRepeat bool, err error) {
	if r.RequestID == "" {
		return first, false, nil
	}
	a := d.openByRequest(r.RequestID)
	if a == nil {
		if used, ok := d.state.UsedUp(d.Caller.User, r.RequestID, d.Caller.Now); ok {
			err = requestReused("request_id %q was used for %s, which was released %s ago",
				r.RequestID, reason.AllocID(used.AllocID), phrase.Duration(d.Caller.Now-used.T))
		}
		return first, false, err
	}
	first = a.Opening().With(ledger.Booking{Server: a.Server})
	isElsewhere := r.demand.Servers != nil && !slices.Contains(r.demand.Servers, a.Server)
	lacksIDs := r.NeedIDs && r.demand.Count > 0 && first.GPUIDs == nil && first.Sbatch == nil
	if first.RequestHash != r.digest || first.PID != r.PID || isElsewhere || lacksIDs {
		return first, false, requestReused("request_id %q was used for %s with another requirement",
			r.RequestID, reason.AllocID(a.ID))
	}
	if !asksSameLength(first, r.For) {
		return first, false, reason.New(placement.CodeRequestReused,
			"request_id %q was used for %s with another length", r.RequestID, reason.AllocID(a.ID)).
			At("/request_id").WithHint("`berth extend` moves its expected end").Refusal()
	}
	return first, true, nil
}

// asksSameLength compares a request's length with the one that an entry was asked for, if it says, or was given.
func asksSameLength(first ledger.Entry, seconds float64) bool {
	if first.RequestFor > 0 || seconds == 0 {
		return seconds == first.RequestFor
	}
	return math.Abs(first.T+seconds-first.ExpectedEnd) <= 0.001
}

// repeatedLink returns the link that makes a new one needless, if there is one.
func repeatedLink(a *ledger.Allocation, link ledger.Work) (earlier ledger.Entry, repeated bool, err error) {
	if link.LinkRequestID == "" {
		return earlier, false, nil
	}
	sameWork := func(e ledger.Entry) bool {
		return e.RunID == link.RunID && e.RunsRoot == link.RunsRoot && e.JobID == link.JobID && e.PID == link.PID
	}
	links := a.Links()
	for _, e := range links {
		if e.LinkRequestID != link.LinkRequestID || e.LinkedBy != link.LinkedBy {
			continue
		}
		if !sameWork(e) {
			return earlier, false, requestReused("request_id %q has linked %s to other work", e.LinkRequestID, a.ID)
		}
		return e, true, nil
	}
	if last := len(links) - 1; last >= 0 && sameWork(links[last]) {
		return links[last], true, nil
	}
	return earlier, false, nil
}

// repeatedRelease returns the release that the same request has made already, if there is one.
func (d *Draft) repeatedRelease(release ledger.Release) (earlier ledger.Entry, repeated bool, err error) {
	used, ok := d.state.UsedUp(d.Caller.User, release.RequestID, d.Caller.Now)
	if !ok || used.Entry == "" || used.AllocID != release.AllocID {
		return earlier, false, nil
	}
	earlier = ledger.ParseEntry(used.Entry)
	saysOtherwise := earlier.Outcome != release.Outcome || earlier.EndedAt != release.EndedAt
	if release.Outcome != "" && saysOtherwise {
		return earlier, false, requestReused("request_id %q has released %s as %s, and this request says otherwise",
			release.RequestID, used.AllocID, earlier.Outcome)
	}
	return earlier, true, nil
}
