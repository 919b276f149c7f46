package ops

import (
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// allocation finds an open allocation that the caller may touch. Otherwise it adds why not, and returns nil.
func (d *Draft) allocation(f *field.Faults, id string) *ledger.Allocation {
	a := d.lab.Allocation(id)
	var parts []*ledger.Allocation
	if a == nil {
		parts = d.lab.Group(id)
	}
	if len(parts) == 1 {
		a = parts[0]
	}
	switch {
	case len(parts) > 1:
		f.Add(reason.InvalidField, "alloc", "%s is a group",
			id).Hint = "name one of its parts, as `berth status` lists them"
	case a == nil:
		f.Required("alloc", id)
		if id != "" {
			unknown := f.Add(placement.CodeNotOpen, "alloc", "no open allocation with alloc_id %q%s",
				id, d.nearestID(id))
			unknown.Hint = "`berth status` lists the open ones"
		}
	case d.Caller.Restricted && a.User != d.Caller.User:
		f.Add(reason.Forbidden, "alloc", "%s is not yours; only an admin may touch it", phrase.Allocation(a))
		return nil
	}
	return a
}

func (d *Draft) nearestID(id string) string {
	var ids []string
	for _, a := range d.lab.Allocations() {
		ids = append(ids, a.ID)
	}
	return suggest.Hint(id, ids)
}

func (d *Draft) isAnothers(a *ledger.Allocation) bool { return a.User != "" && a.User != d.Caller.User }

// partsOf is allocation for an id that may be a group's. It gives the parts that are open, or nil.
func (d *Draft) partsOf(f *field.Faults, id string) []*ledger.Allocation {
	parts := []*ledger.Allocation{d.lab.Allocation(id)}
	if parts[0] == nil {
		parts = d.lab.Group(id)
	}
	if parts != nil {
		id = parts[0].ID
	}
	if d.allocation(f, id) == nil {
		return nil
	}
	return parts
}

// groupNamed is an id if that is the group's of some parts, and otherwise "".
func groupNamed(id string, parts []*ledger.Allocation) string {
	if id != parts[0].GroupID {
		return ""
	}
	return id
}
