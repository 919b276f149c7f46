package ledger

import (
	"cmp"
	"slices"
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
const maxSearches = 8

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
	for i := range o.records {
		// Without an escape, a line can spell an id only as it is.
		line := o.records[i].Allocate
		mayMatch := strings.Contains(line, id) || strings.IndexByte(line, '\\') >= 0
		if !mayMatch || slices.Contains(o.taken, i) {
			continue
		}
		if b := o.records[i].booking(); b.text(keyID) == id {
			o.scanned[id], o.taken = b, append(o.taken, i)
			return b
		}
	}
	return nil
}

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
	slices.SortFunc(changed, func(a, b Record) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Allocate, b.Allocate)) })

	all := make([]Record, 0, size)
	for i := range o.records {
		for len(changed) > 0 && changed[0].Line < o.records[i].Line {
			all, changed = append(all, changed[0]), changed[1:]
		}
		if !slices.Contains(o.taken, i) {
			all = append(all, o.records[i])
		}
	}
	return append(all, changed...)
}
