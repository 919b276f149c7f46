package ledger

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// openSet is the open allocations while a chunk is being fed. A small chunk touches few of many,
// so a record is scanned only once an entry names it.
type openSet struct {
	scanned map[string]*booking
	// records are those of the state that was fed, and taken the positions of the ones that have been scanned.
	records []Record
	taken   []int
	misses  int
}

// maxSearches is how many ids are searched for before it pays to scan every record.
const maxSearches = 64

// find returns nil unless the id is open.
func (o *openSet) find(id string) *booking {
	if b := o.scanned[id]; b != nil || len(o.records) == 0 {
		return b
	}
	o.misses++
	if o.misses > maxSearches {
		o.scanAll()
		return o.scanned[id]
	}
	// Most links and releases are of recent allocations.
	for i := len(o.records) - 1; i >= 0; i-- {
		record := &o.records[i]
		if !record.mayHave(id) || slices.Contains(o.taken, i) {
			continue
		}
		if b := record.booking(); b.text(keyID) == id {
			o.scanned[id] = b
			o.taken = append(o.taken, i)
			return b
		}
	}
	return nil
}

func (r *Record) mayHave(id string) bool { return r.ID == id || r.ID == "" }

func (o *openSet) scanAll() {
	for i, record := range o.records {
		if !slices.Contains(o.taken, i) {
			b := record.booking()
			o.scanned[b.text(keyID)] = b
		}
	}
	o.records, o.taken = nil, nil
}

// inOrder is the records of all that are open, by the lines that opened them.
func (o *openSet) inOrder() []Record {
	size := len(o.records) - len(o.taken) + len(o.scanned)
	if size == 0 {
		return nil
	}
	changed := make([]Record, 0, len(o.scanned))
	for _, b := range o.scanned {
		changed = append(changed, b.record())
	}
	slices.SortStableFunc(changed, func(a, b Record) int {
		return cmp.Or(a.Line-b.Line, strings.Compare(a.Allocate, b.Allocate))
	})

	all, from := make([]Record, 0, size), 0
	for _, i := range slices.Sorted(slices.Values(o.taken)) {
		all = append(all, o.records[from:i]...)
		from = i + 1
	}
	all = append(all, o.records[from:]...)
	for _, record := range changed {
		at := sort.Search(len(all), func(i int) bool { return all[i].Line > record.Line })
		all = slices.Insert(all, at, record)
	}
	return all
}
