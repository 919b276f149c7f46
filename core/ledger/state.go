// Package ledger folds the append-only ledger into what is open now, and answers questions about the past.
package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/reason"
)

// What can be wrong with a ledger.
const (
	Damaged reason.Code = "ledger_damaged"
	Torn    reason.Code = "ledger_torn"
)

// Limits.
const (
	// MaxLine is the length of the longest entry, in bytes.
	MaxLine = 1 << 20
	// maxDamage bounds the state of a file that is no ledger at all.
	maxDamage = 1000
	// requestMemory is how long a request id is remembered after its release, in seconds.
	requestMemory = 24 * 3600
)

// State is the fold of a ledger's first bytes. The zero State is that of an empty ledger. No method changes
// a State, and its JSON holds all of it, so hosts share it, cache it and pass it to other engines freely.
type State struct {
	// Folded is set by Feed, so that an empty ledger can be told from one that a host has left out.
	Folded bool `json:"folded,omitempty"`
	// Offset is where the last finished line ends, and Lines is how many lines that is.
	Offset int64 `json:"offset"`
	Lines  int   `json:"lines"`
	// Tail is what was fed after Offset. A host that reads on from Offset drops it first.
	Tail *Tail `json:"tail,omitempty"`

	Open     []Record   `json:"open,omitempty"`
	Released []Released `json:"released,omitempty"`
	// Vacated is by server.
	Vacated map[string][]Vacancy `json:"vacated,omitempty"`
	// Reserved are in the order in which they were made, and may have lapsed.
	Reserved []Reservation `json:"reserved,omitempty"`
	Lately   Lately        `json:"lately,omitzero"`
	// Jobs are those that have entries of their own and have yet to end, and those that have ended lately.
	Jobs    []Job     `json:"jobs,omitempty"`
	Untaken []Untaken `json:"untaken,omitempty"`
	// Unfinished are the last lines, if those are only the first parts of a group.
	Unfinished []string `json:"unfinished,omitempty"`
	// Damage is the first of the DamagedLines.
	Damage       []Damage `json:"damage,omitempty"`
	DamagedLines int      `json:"damaged_lines,omitempty"`

	// Search and Meter, when set, collect each allocation as it closes.
	Search *Search `json:"search,omitempty"`
	Meter  *Meter  `json:"meter,omitempty"`
}

// Tail is a line that has no newline yet. Bytes is empty when Size is over MaxLine.
type Tail struct {
	Size  int64      `json:"size"`
	Bytes blob.Bytes `json:"bytes"`
}

// Record is the lines of one allocation.
type Record struct {
	// Line is the number of the allocate line. Unlike an id it is never used again.
	Line int `json:"line"`
	// ID spares a search for an allocation the reading of every line. It may be left out.
	ID       string   `json:"id,omitempty"`
	Allocate string   `json:"allocate"`
	Links    []string `json:"links,omitempty"`
	Release  string   `json:"release,omitempty"`
}

// Released is a request id that was used up in the last day.
type Released struct {
	User      string  `json:"user"`
	RequestID string  `json:"request_id"`
	AllocID   string  `json:"alloc_id"`
	T         float64 `json:"t"`
	// Entry is the release line, where the id is that of the release and not of the allocation.
	Entry string `json:"entry,omitempty"`
}

// Damage is bytes that are no entry.
type Damage struct {
	Line   int    `json:"line"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	Why    string `json:"why"`
	// Excerpt is how the bytes begin, with secrets redacted.
	Excerpt string `json:"excerpt"`
}

// Feed returns the state after more bytes. How the bytes are cut into chunks makes no difference.
func (s State) Feed(data []byte) State {
	s.Folded = true
	if len(data) == 0 {
		return s
	}
	f := newFolder(s, len(data))
	f.feed(string(data))
	return f.state()
}

// Ending is how a ledger ends.
type Ending uint8

// A last line with no newline is an entry if it is whole.
const (
	EndsClean Ending = iota
	EndsWhole
	EndsTorn
)

// Settle returns the state as readers see it when no more bytes follow.
func (s State) Settle() (State, Ending) {
	if s.Tail == nil {
		return s, EndsClean
	}
	if whole := s.Feed([]byte("\n")); whole.DamagedLines == s.DamagedLines || !s.Tail.couldBeTorn() {
		return whole, EndsWhole
	}
	s.Tail = nil
	return s, EndsTorn
}

// couldBeTorn tells part of one entry from a ledger that was saved as one line, which must never be cut off as a tail.
func (t *Tail) couldBeTorn() bool {
	// After a crash, some file systems show zeros where the rest was.
	l := line{text: strings.TrimRight(strings.TrimPrefix(string(t.Bytes), "\uFEFF"), "\x00")}
	if t.Size > MaxLine || strings.HasPrefix(l.text, "[") || strings.Contains(l.text, "\"\x00") {
		return false
	}
	end := l.value(0, 0)
	return end == 0 || !strings.Contains(l.text[end:], "{")
}

// Allocations returns the open allocations, oldest first.
func (s State) Allocations() []Allocation {
	open := make([]Allocation, len(s.Open))
	for i, record := range s.Open {
		open[i] = record.Allocation()
	}
	slices.SortStableFunc(open, func(a, b Allocation) int { return cmp.Compare(a.T, b.T) })
	return open
}

// detached returns a copy that does not keep a whole chunk alive.
func (r Record) detached() Record {
	r.ID, r.Allocate = strings.Clone(r.ID), strings.Clone(r.Allocate)
	r.Release = strings.Clone(r.Release)
	r.Links = slices.Clone(r.Links)
	for i, link := range r.Links {
		r.Links[i] = strings.Clone(link)
	}
	return r
}

// Supposing is the state as it would be after some entries that are yet to be written.
func (s State) Supposing(entries []Entry) State {
	if entries == nil {
		return s
	}
	var lines []byte
	for _, e := range entries {
		lines = append(lines, e.Line()...)
	}
	later := s.Feed(lines)
	later.Offset, later.Lines = s.Offset, s.Lines
	return later
}
