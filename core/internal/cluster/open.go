package cluster

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/core/ledger"
)

// OpenAllocations is the open allocations.
type OpenAllocations struct {
	// Latest is when the newest of them began, or 0.
	Latest func() float64

	// all[i] is what records[i] says. Both are in the ledger's order.
	records  []ledger.Record
	all      []indexed
	byServer map[string][]*ledger.Allocation
}

// A indexed has hashes of its allocation's ids, so that a search of thousands follows few pointers.
type indexed struct {
	*ledger.Allocation
	id, requestID uint32
}

func hashOf(id string) uint32 { return crc32.ChecksumIEEE([]byte(id)) }

// updated reads only the records that are new or changed, and keeps the list of every server that they spare.
func updated(old *OpenAllocations, records []ledger.Record) *OpenAllocations {
	if old == nil {
		old = &OpenAllocations{Latest: func() float64 { return 0 }, byServer: map[string][]*ledger.Allocation{}}
	}
	if isSameSlice(old.records, records) {
		return old
	}
	h := &OpenAllocations{records: records, all: make([]indexed, len(records)), byServer: maps.Clone(old.byServer)}
	h.Latest = sync.OnceValue(h.latest)
	var gone, added []indexed
	next := 0
	for i := range records {
		if next < len(old.records) && old.records[next].Line < records[i].Line {
			stillOpen, _ := slices.BinarySearchFunc(old.records[next:], records[i].Line, byLine)
			gone = append(gone, old.all[next:next+stillOpen]...)
			next += stillOpen
		}
		if next < len(old.records) && isSameRecord(&old.records[next], &records[i]) {
			h.all[i] = old.all[next]
			next++
			continue
		}
		a := records[i].Allocation()
		h.all[i] = indexed{&a, hashOf(a.ID), hashOf(a.RequestID)}
		added = append(added, h.all[i])
	}
	h.relist(append(gone, old.all[next:]...), added)
	return h
}

func byLine(r ledger.Record, line int) int { return cmp.Compare(r.Line, line) }

func isSameRecord(a, b *ledger.Record) bool {
	return a.Line == b.Line && a.Allocate == b.Allocate && slices.Equal(a.Links, b.Links)
}

// relist gives each server that has changed a new list, since the old OpenAllocations still has the old one.
func (h *OpenAllocations) relist(gone, added []indexed) {
	isGone := make(map[*ledger.Allocation]bool, len(gone))
	for _, g := range gone {
		isGone[g.Allocation] = true
	}
	lists := map[string][]*ledger.Allocation{}
	for _, changed := range slices.Concat(gone, added) {
		list, started := lists[changed.Server]
		if !started {
			list = slices.DeleteFunc(slices.Clone(h.byServer[changed.Server]), func(a *ledger.Allocation) bool {
				return isGone[a]
			})
		}
		if !isGone[changed.Allocation] {
			list = append(list, changed.Allocation)
		}
		lists[changed.Server] = list
	}
	for server, list := range lists {
		slices.SortFunc(list, ledger.OldestFirst)
		h.byServer[server] = list
	}
}

func (h *OpenAllocations) latest() (t float64) {
	for _, a := range h.all {
		t = max(t, a.T)
	}
	return t
}

// On is the allocations on one server, oldest first.
func (h *OpenAllocations) On(server string) []*ledger.Allocation { return h.byServer[server] }

// Allocations is all of them, oldest first.
func (h *OpenAllocations) Allocations() []*ledger.Allocation {
	all := make([]*ledger.Allocation, len(h.all))
	for i, a := range h.all {
		all[i] = a.Allocation
	}
	slices.SortFunc(all, ledger.OldestFirst)
	return all
}

// Allocation is the open one that has an id, or nil.
func (h *OpenAllocations) Allocation(id string) *ledger.Allocation {
	hash := hashOf(id)
	for _, a := range h.all {
		if a.id == hash && a.ID == id {
			return a.Allocation
		}
	}
	return nil
}

// Group is the open parts of a group, in order.
func (h *OpenAllocations) Group(id string) (parts []*ledger.Allocation) {
	for _, a := range h.all {
		if a.GroupID == id && id != "" {
			parts = append(parts, a.Allocation)
		}
	}
	return parts
}

// OfJob is those of one of berth-run's jobs, in order.
func (h *OpenAllocations) OfJob(id string) (open []*ledger.Allocation) {
	for _, a := range h.all {
		if a.Job == id && id != "" {
			open = append(open, a.Allocation)
		}
	}
	return open
}

// WithGroup is an allocation, or all the open parts of its group.
func (h *OpenAllocations) WithGroup(a *ledger.Allocation) []*ledger.Allocation {
	if a.GroupID == "" {
		return []*ledger.Allocation{a}
	}
	return h.Group(a.GroupID)
}

// Requested is the open allocation that a user made under a request id, or nil.
func (h *OpenAllocations) Requested(user, requestID string) *ledger.Allocation {
	hash := hashOf(requestID)
	for _, a := range h.all {
		if a.requestID == hash && a.RequestID == requestID && a.User == user {
			return a.Allocation
		}
	}
	return nil
}
