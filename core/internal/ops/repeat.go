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
		return first, false, d.checkUnspent(r.RequestID)
	}
	var parts []ledger.Entry
	for _, part := range d.lab.WithGroup(a) {
		parts = append(parts, part.Opening().With(ledger.Booking{Server: part.Server}))
	}
	first = parts[0]
	if first.NodeRank != nil && len(parts) < first.Nodes {
		return first, false, requestReused("request_id %q was used for %s, of which a part has been released",
			r.RequestID, reason.AllocID(a.GroupID))
	}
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
	return ledger.Together(a.GroupID, parts), true, nil
}

// checkUnspent refuses a request id that a release has used up in the last day.
func (d *Draft) checkUnspent(requestID string) error {
	all := d.state.UsedUp(d.Caller.User, requestID, d.Caller.Now)
	if all == nil {
		return nil
	}
	used := all[len(all)-1]
	return requestReused("request_id %q was used for %s, which was released %s ago",
		requestID, reason.AllocID(used.AllocID), phrase.Duration(d.Caller.Now-used.T))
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
	var parts []ledger.Entry
	groupID := ""
	for _, used := range d.state.UsedUp(d.Caller.User, release.RequestID, d.Caller.Now) {
		switch e := ledger.ParseEntry(used.Entry); {
		case used.Entry == "":
		case e.AllocID == release.AllocID:
			parts = []ledger.Entry{e}
		case e.GroupID != "" && e.GroupID == release.AllocID:
			parts, groupID = append(parts, e), e.GroupID
		}
	}
	if parts == nil {
		return earlier, false, nil
	}
	earlier = ledger.Together(groupID, parts)
	saysOtherwise := earlier.Outcome != release.Outcome || earlier.EndedAt != release.EndedAt
	if release.Outcome != "" && saysOtherwise {
		return earlier, false, requestReused("request_id %q has released %s as %s, and this request says otherwise",
			release.RequestID, release.AllocID, earlier.Outcome)
	}
	return earlier, true, nil
}
