package ops

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// hash stands in the ledger for everything that makes two requests the same request.
func (req AllocateRequest) hash(count int) string {
	h := fnv.New64a()
	fmt.Fprintf(h, "%q %q %d %q %g %g %q %q %q",
		req.Pkg, req.Exp, count, strings.ToLower(req.GPUType), req.MinMemGB, req.MinHours,
		slices.Sorted(slices.Values(req.Tags)), req.Server, slices.Sorted(slices.Values(req.GPUIDs)))
	if req.Vendor != "" {
		fmt.Fprintf(h, " %q", strings.ToLower(req.Vendor))
	}
	if req.Reservation != "" {
		fmt.Fprintf(h, " %q", req.Reservation)
	}
	return strconv.FormatUint(h.Sum64(), 16)
}

// openByRequest is the caller's open allocation with a request id, or nil.
func (s *Site) openByRequest(requestID string) *ledger.Allocation {
	return s.lab.Requested(s.caller.User, requestID)
}

func requestReused(format string, args ...any) error {
	return reason.New(codes.RequestReused, format, args...).At("/request_id").WithHint("use a new one").Refusal()
}

// repeat returns the allocation that the demand's request id has made already, if there is one.
func (s *Site) repeat(d demand) (first ledger.Entry, repeated bool, err error) {
	if d.RequestID == "" {
		return first, false, nil
	}
	a := s.openByRequest(d.RequestID)
	if a == nil {
		if used, ok := s.ledger.UsedUp(s.caller.User, d.RequestID, s.caller.Now); ok {
			err = requestReused("request_id %q was used for %s, which was released %s ago",
				d.RequestID, used.AllocID, phrase.Duration(s.caller.Now-used.T))
		}
		return first, false, err
	}

	first = a.Opening().With(ledger.Fields{Server: a.Server})
	onRightServer := slices.ContainsFunc(d.servers, func(e *registry.Entry) bool { return e.Name == a.Server })
	lacksIDs := d.NeedIDs && d.need.Count > 0 && first.GPUIDs == nil && first.Sbatch == nil
	if first.RequestHash != d.hash || first.PID != d.PID || !onRightServer || lacksIDs {
		return first, false, requestReused("request_id %q was used for %s with another requirement", d.RequestID, a.ID)
	}
	if !asksSameLength(first, d.For) {
		return first, false, reason.New(codes.RequestReused, "request_id %q was used for %s with another length",
			d.RequestID, a.ID).At("/request_id").WithHint("`berth extend` moves its expected end").Refusal()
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
func repeatedLink(a *ledger.Allocation, link ledger.Fields) (earlier ledger.Entry, repeated bool, err error) {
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
func (s *Site) repeatedRelease(release ledger.Fields) (earlier ledger.Entry, repeated bool, err error) {
	used, ok := s.ledger.UsedUp(s.caller.User, release.RequestID, s.caller.Now)
	if !ok || used.Entry == "" || used.AllocID != release.AllocID {
		return earlier, false, nil
	}
	earlier = ledger.ParseEntry(used.Entry)
	if release.Outcome != "" && (earlier.Outcome != release.Outcome || earlier.EndedAt != release.EndedAt) {
		return earlier, false, requestReused("request_id %q has released %s as %s, and this request says otherwise",
			release.RequestID, used.AllocID, earlier.Outcome)
	}
	return earlier, true, nil
}
