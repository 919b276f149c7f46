package ops

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Find gives folded entries, oldest first.
func (d *Draft) Find(req placement.FindRequest) ([]ledger.Entry, error) {
	var f field.Faults
	var found []*ledger.Allocation
	for _, a := range d.lab.Allocations() {
		hasPrefix := isStartOf(a.ID, "a-", req.ID)
		isMine := req.Mine && a.User == d.Caller.User
		if hasPrefix || isMine {
			found = append(found, a)
		}
	}
	switch exact := d.lab.Allocation(req.ID); {
	case req.Mine == (req.ID != ""):
		f.Add(reason.InvalidField, "id", "give either an id or mine")
	case req.Mine:
	case exact != nil:
		found = []*ledger.Allocation{exact}
	case len(found) == 0:
		d.allocation(&f, req.ID)
	case len(found) > 1:
		ambiguous := f.Add(reason.InvalidField, "id", "%.200q is the start of %s", req.ID, phrase.Allocations(found))
		ambiguous.Hint = "give more of it"
	}
	checkVisible(&f, req.Visible)
	entries := []ledger.Entry{}
	for _, a := range found {
		if req.ToRunOn != nil {
			d.checkRunnable(&f, a, req)
		}
		entries = append(entries, d.asSeenWith(a.Folded(), req.Visible))
	}
	if f == nil && req.ToRunOn != nil && len(found) == 1 && found[0].GPUCount > 0 {
		return entries, d.askForProbes(found[0].Server)
	}
	return entries, f.Err()
}

// isStartOf reports whether a text is the start of an id, with or without the prefix of its kind.
func isStartOf(id, prefix, text string) bool {
	if text == "" {
		return false
	}
	return strings.HasPrefix(id, text) || strings.HasPrefix(id, prefix+text)
}

func (d *Draft) checkRunnable(f *field.Faults, a *ledger.Allocation, req placement.FindRequest) {
	servers, err := d.considered(a.Server, req.ToRunOn)
	f.Include(err)
	if len(servers) == 1 {
		wanted := *cmp.Or(req.Suiting, &placement.Requirement{})
		wanted.Hidden, wanted.FailedProbes = req.Hidden, req.FailedProbes
		timeline, _ := d.timeline() // it needs no policy
		f.Include(timeline.CheckHeld(schedule.ParseDemand(f, wanted, nil), servers[0], a.GPUIDs))
	}
	if d.isAnothers(a) {
		f.Add(placement.CodeNotOwner, "id", "%s belongs to %s", a.ID, a.User).Hint = "book your own"
	}
	if a.GPUCount > 0 && a.GPUIDs == nil {
		f.Add(reason.InvalidField, "id", "%s holds GPUs by count, so which they are is not known", a.ID).
			Hint = "release it, and let berth-run book"
	}
}
