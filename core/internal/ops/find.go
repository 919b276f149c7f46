package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Find gives folded entries, oldest first. A group is one entry, unless one of its parts is to be run.
func (d *Draft) Find(req placement.FindRequest) ([]ledger.Entry, error) {
	var f field.Faults
	checkVisible(&f, req.Visible)
	if req.Mine == (req.ID != "") {
		f.Add(reason.InvalidField, "id", "give either an id or mine")
		return nil, f.Err()
	}
	found, groupID := d.matching(req)
	timeline, _ := d.timeline() // it needs no policy
	here := cmp.Or(req.ToRunOn, req.ToSelectOn)
	switch reserved := findReservation(timeline, req.ID); {
	case req.Mine:
	case found == nil && reserved != nil && here == nil:
		return []ledger.Entry{entryOfReservation(reserved)}, f.Err()
	case found == nil:
		d.allocation(&f, req.ID)
	case groupID != "" && here != nil:
		found, groupID = []*ledger.Allocation{d.partOn(*here, found)}, ""
	case groupID == "" && len(found) > 1:
		ambiguous := f.Add(reason.InvalidField, "id", "%.200q is the start of %s", req.ID, phrase.Allocations(found))
		ambiguous.Hint = "give more of it"
	}
	entries := []ledger.Entry{}
	for _, a := range found {
		if req.ToRunOn != nil {
			d.checkRunnable(&f, timeline, a, req)
		}
		if req.ToSelectOn != nil {
			d.checkSelectable(&f, a, req.ToSelectOn)
		}
		entries = append(entries, d.asSeenWith(a.Folded(), req.Visible))
	}
	switch {
	case f != nil:
		return nil, f.Err()
	case groupID != "":
		return []ledger.Entry{ledger.Together(groupID, entries)}, nil
	case req.ToRunOn != nil && len(found) == 1 && found[0].GPUCount > 0:
		return entries, d.askForProbes(found[0].Server)
	}
	return entries, nil
}

// matching is the open allocations that a request could mean, and the id of their group if it means that.
func (d *Draft) matching(req placement.FindRequest) (found []*ledger.Allocation, groupID string) {
	if exact := d.lab.Allocation(req.ID); exact != nil {
		return []*ledger.Allocation{exact}, ""
	}
	for _, a := range d.lab.Allocations() {
		isMine := req.Mine && a.User == d.Caller.User
		if isStartOf(a.GroupID, "g-", req.ID) {
			groupID = a.GroupID
		}
		if isMine || isStartOf(a.ID, "a-", req.ID) || isStartOf(a.GroupID, "g-", req.ID) {
			found = append(found, a)
		}
	}
	if slices.ContainsFunc(found, func(a *ledger.Allocation) bool { return a.GroupID != groupID }) {
		return found, ""
	}
	return found, groupID
}

// partOn is the part of a group that is on a machine, or else the first. Of several, it is one that is not running.
func (d *Draft) partOn(machine placement.Machine, parts []*ledger.Allocation) *ledger.Allocation {
	servers, _ := d.lab.Here(machine, d.Caller.OneMachine)
	here := slices.DeleteFunc(slices.Clone(parts), func(a *ledger.Allocation) bool {
		return !slices.Contains(servers, d.lab.Named(a.Server))
	})
	return slices.Concat(slices.DeleteFunc(slices.Clone(here), isLinked), here, parts)[0]
}

// isStartOf reports whether a text is the start of an id, with or without the prefix of its kind.
func isStartOf(id, prefix, text string) bool {
	if text == "" {
		return false
	}
	return strings.HasPrefix(id, text) || strings.HasPrefix(id, prefix+text)
}

func (d *Draft) checkRunnable(
	f *field.Faults, timeline *schedule.Timeline, a *ledger.Allocation, req placement.FindRequest,
) {
	servers, err := d.considered(a.Server, req.ToRunOn)
	f.Include(err)
	if len(servers) == 1 {
		wanted := *cmp.Or(req.Suiting, &placement.Requirement{})
		wanted.Hidden, wanted.FailedProbes = req.Hidden, req.FailedProbes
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

// checkSelectable refuses GPUs that are another machine's, and says how to use them. A cluster's are asked of Slurm.
func (d *Draft) checkSelectable(f *field.Faults, a *ledger.Allocation, here *placement.Machine) {
	e := d.lab.Named(a.Server)
	if _, err := d.considered(a.Server, here); err == nil || a.Opening().Sbatch != nil {
		return
	}
	command := "berth-run --alloc " + shell.Quote(a.ID) + " --"
	if e != nil {
		command = cmp.Or(placement.EnvironmentOf(a.Opening().With(ledger.Remarks{SSH: e.Host}), false).SSH, command)
	}
	f.Add(placement.CodeNotHere, "id", "%s is on %s, which is not this machine", a.ID, a.Server).
		Hint = "run the work there: " + command + " COMMAND"
}
