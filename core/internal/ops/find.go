package ops

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// FindRequest picks open allocations.
type FindRequest struct {
	ID      string           `json:"id,omitempty" jsonschema:"An id, or the start of only one, with or without its a-"`
	Mine    bool             `json:"mine,omitempty" jsonschema:"Or else all of the caller's"`
	ToRunOn *cluster.Machine `json:"to_run_on,omitempty" jsonschema:"Refuse one on which the caller could not start work on this machine"`
	// Hidden, Visible and FailedProbes are as in a request to allocate.
	Hidden       []string               `json:"hidden,omitempty" jsonschema:"With to_run_on: UUIDs of the cards that the caller cannot see"`
	Visible      []string               `json:"visible,omitempty" jsonschema:"UUIDs of the cards in the caller's own order, where that is not the registry's"`
	FailedProbes []schedule.FailedProbe `json:"failed_probes,omitempty"`
	// Suiting is for a command that is to run on some of the GPUs.
	Suiting *schedule.Requirement `json:"suiting,omitempty" jsonschema:"Refuse one whose GPUs are not of this type, size and vendor"`
}

// Find gives folded entries, oldest first.
func (s *Site) Find(req FindRequest) ([]ledger.Entry, error) {
	var f field.Faults
	var found []*ledger.Allocation
	for _, a := range s.lab.Allocations() {
		hasPrefix := req.ID != "" && (strings.HasPrefix(a.ID, req.ID) || strings.HasPrefix(a.ID, "a-"+req.ID))
		if hasPrefix || req.Mine && a.User == s.caller.User {
			found = append(found, a)
		}
	}
	switch exact := s.lab.Allocation(req.ID); {
	case req.Mine == (req.ID != ""):
		f.Add(reason.InvalidField, "id", "give either an id or mine")
	case req.Mine:
	case exact != nil:
		found = []*ledger.Allocation{exact}
	case len(found) == 0:
		s.allocation(&f, req.ID)
	case len(found) > 1:
		ambiguous := f.Add(reason.InvalidField, "id", "%.200q is the start of %s", req.ID, phrase.Allocations(found))
		ambiguous.Hint = "give more of it"
	}
	checkVisible(&f, req.Visible)
	entries := []ledger.Entry{}
	for _, a := range found {
		if req.ToRunOn != nil {
			s.checkRunnable(&f, a, req)
		}
		entries = append(entries, s.asSeenWith(a.Folded(), req.Visible))
	}
	return entries, f.Err()
}

func (s *Site) checkRunnable(f *field.Faults, a *ledger.Allocation, req FindRequest) {
	servers, err := s.considered(a.Server, req.ToRunOn)
	f.Include(err)
	if len(servers) == 1 {
		wanted := *cmp.Or(req.Suiting, &schedule.Requirement{})
		wanted.Hidden, wanted.FailedProbes = req.Hidden, req.FailedProbes
		need := schedule.ReadNeed(f, wanted, nil)
		f.Include(need.CheckHeld(s.lab.Node(servers[0]), a.GPUIDs))
	}
	if s.isAnothers(a) {
		f.Add(codes.NotOwner, "id", "%s belongs to %s", a.ID, a.User).Hint = "book your own"
	}
	if a.GPUCount > 0 && a.GPUIDs == nil {
		f.Add(reason.InvalidField, "id", "%s holds GPUs by count, so which they are is not known", a.ID).
			Hint = "release it, and let berth-run book"
	}
}
