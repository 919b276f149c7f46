package lab

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/core/ledger"
)

// Holdings is the open allocations.
type Holdings struct {
	// Latest is when the newest of them began, or 0.
	Latest float64

	// all[i] is what records[i] says. Both are in the ledger's order.
	records  []ledger.Record
	all      []*ledger.Allocation
	byServer map[string][]*ledger.Allocation
}

// update reads only the records that are new or changed, and keeps the list of every server that they spare.
func (old *Holdings) update(records []ledger.Record) *Holdings {
	if old == nil {
		old = &Holdings{byServer: map[string][]*ledger.Allocation{}}
	}
	if isSameSlice(old.records, records) {
		return old
	}
	h := &Holdings{records: records, all: make([]*ledger.Allocation, len(records)), byServer: maps.Clone(old.byServer)}
	changed := map[string]bool{}
	next := 0
	for i := range records {
		for next < len(old.records) && old.records[next].Line < records[i].Line {
			changed[old.all[next].Server] = true
			next++
		}
		if next < len(old.records) && isSameRecord(&old.records[next], &records[i]) {
			h.all[i] = old.all[next]
			next++
		} else {
			h.all[i] = new(records[i].Allocation())
			changed[h.all[i].Server] = true
		}
		h.Latest = max(h.Latest, h.all[i].T)
	}
	for _, gone := range old.all[next:] {
		changed[gone.Server] = true
	}
	h.relist(changed)
	return h
}

func isSameRecord(a, b *ledger.Record) bool {
	return a.Line == b.Line && a.Allocate == b.Allocate && slices.Equal(a.Links, b.Links)
}

func (h *Holdings) relist(servers map[string]bool) {
	for server := range servers {
		delete(h.byServer, server)
	}
	for _, a := range h.all {
		if servers[a.Server] {
			h.byServer[a.Server] = append(h.byServer[a.Server], a)
		}
	}
	for server := range servers {
		sortOldestFirst(h.byServer[server])
	}
}

func sortOldestFirst(all []*ledger.Allocation) {
	byTime := func(a, b *ledger.Allocation) int { return cmp.Compare(a.T, b.T) }
	if !slices.IsSortedFunc(all, byTime) {
		slices.SortStableFunc(all, byTime)
	}
}

// On is the allocations on one server, oldest first.
func (h *Holdings) On(server string) []*ledger.Allocation { return h.byServer[server] }

// Allocations is all of them, oldest first.
func (h *Holdings) Allocations() []*ledger.Allocation {
	all := slices.Clone(h.all)
	sortOldestFirst(all)
	return all
}

// FirstAllocation is nil if none matches.
func (h *Holdings) FirstAllocation(matches func(*ledger.Allocation) bool) *ledger.Allocation {
	if i := slices.IndexFunc(h.all, matches); i >= 0 {
		return h.all[i]
	}
	return nil
}

// Allocation is nil unless one with that id is open.
func (h *Holdings) Allocation(id string) *ledger.Allocation {
	return h.FirstAllocation(func(a *ledger.Allocation) bool { return a.ID == id })
}
