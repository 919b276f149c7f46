package operations

import (
	"strings"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// FindRequest picks open allocations.
type FindRequest struct {
	ID      string       `json:"id,omitempty" jsonschema:"An id, or the start of only one, with or without its a-"`
	Mine    bool         `json:"mine,omitempty" jsonschema:"Or else all of the caller's"`
	ToRunOn *lab.Machine `json:"to_run_on,omitempty" jsonschema:"Refuse one on which the caller could not start work on this machine"`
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
	entries := []ledger.Entry{}
	for _, a := range found {
		if req.ToRunOn != nil {
			s.checkRunnable(&f, a, req.ToRunOn)
		}
		entries = append(entries, a.Folded())
	}
	return entries, f.Err()
}

func (s *Site) checkRunnable(f *field.Faults, a *ledger.Allocation, here *lab.Machine) {
	_, err := s.considered(a.Server, here)
	f.Include(err)
	if s.isAnothers(a) {
		f.Add(codes.NotOwner, "id", "%s belongs to %s", a.ID, a.User).Hint = "book your own"
	}
	if a.GPUCount > 0 && a.GPUIDs == nil {
		f.Add(reason.InvalidField, "id", "%s holds GPUs by count, so which they are is not known", a.ID).
			Hint = "release it, and let berth-run book"
	}
}
