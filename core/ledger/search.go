package ledger

import (
	"slices"
	"strings"
)

// Search collects the newest allocations that match.
type Search struct {
	Server string `json:"server,omitempty"`
	Pkg    string `json:"pkg,omitempty"`
	User   string `json:"user,omitempty"`
	// From and To keep the allocations that were open at some time between them. Zero is no bound.
	From float64 `json:"from,omitempty"`
	To   float64 `json:"to,omitempty"`
	// Before keeps those whose allocate line comes before that line. Zero is no bound.
	Before  int     `json:"before,omitempty"`
	Limit   int     `json:"limit"`
	Renames Renames `json:"renames,omitempty"`
	// Job is one for the state to keep however long ago it ended, and SweepsOf a user whose sweeps to keep so.
	Job      string `json:"job,omitempty"`
	SweepsOf string `json:"sweeps_of,omitempty"`

	Found []Record `json:"found,omitempty"`
	Total int      `json:"total,omitempty"`
}

// SameQuery reports whether another search looks for the same allocations, whatever it has found so far.
func (s *Search) SameQuery(other *Search) bool {
	return other != nil &&
		s.Server == other.Server && s.Pkg == other.Pkg && s.User == other.User &&
		s.From == other.From && s.To == other.To && s.Job == other.Job && s.SweepsOf == other.SweepsOf &&
		s.Before == other.Before && s.Limit == other.Limit && slices.Equal(s.Renames, other.Renames)
}

type searching struct {
	Search
	// floor is a line that Limit newer matches have already pushed out.
	floor int
}

func (s *Search) begin() *searching {
	if s == nil {
		return nil
	}
	own := &searching{Search: *s}
	own.Found = slices.Clone(s.Found)
	return own
}

func (s *Search) matches(b *booking, release *line) bool {
	has := func(k key, wanted string) bool { return wanted == "" || b.text(k) == wanted }
	switch {
	case s.Server != "" && s.Renames.server(b) != s.Server, !has(keyPkg, s.Pkg), !has(keyUser, s.User):
		return false
	case s.Before > 0 && b.number >= s.Before:
		return false
	case s.To > 0 && number(b.allocate.raw(keyT)) >= s.To:
		return false
	}
	isOpen := release.text == ""
	return s.From <= 0 || isOpen || number(release.raw(keyT)) >= s.From
}

func (s *searching) add(b *booking, release *line) {
	if !s.matches(b, release) {
		return
	}
	s.Total++
	if b.number < s.floor {
		return
	}
	record := b.record()
	record.Release = strings.Clone(release.text)
	s.Found = append(s.Found, record)
	if len(s.Found) > 2*s.Limit {
		s.trim()
	}
}

func (s *searching) trim() {
	slices.SortStableFunc(s.Found, func(a, b Record) int { return b.Line - a.Line })
	if keep := max(0, s.Limit); len(s.Found) > keep {
		s.Found, s.floor = s.Found[:keep], s.Found[keep].Line
	}
}

func (s *searching) end() *Search {
	if s == nil {
		return nil
	}
	s.trim()
	return &s.Search
}

// History is a page of allocations, newest first.
type History struct {
	// Allocations are folded entries. A closed one has released_at and its release's fields.
	Allocations []Entry `json:"allocations"`
	// Total counts the matches on this page and after it.
	Total int `json:"total"`
	// Next is the value of "before" that gives the next page, or null on the last.
	Next *int `json:"next"`
}

// History finishes the state's Search with the allocations that are still open.
func (s State) History() History {
	search := s.Search.begin()
	for _, record := range s.Open {
		search.add(record.booking(), &line{})
	}
	search.trim()
	page := History{Allocations: []Entry{}, Total: search.Total}
	for _, record := range search.Found {
		entry := record.Allocation().Folded()
		if search.Renames != nil {
			entry = entry.With(Booking{Server: search.Renames.server(record.booking())})
		}
		if r := ParseEntry(record.Release); record.Release != "" {
			start, end := record.booking().period(new(scanned(record.Release)))
			entry = entry.With(r.End, Remarks{ReleasedAt: r.T, Length: float64(Millis(end-start)) / 1000})
		}
		page.Allocations = append(page.Allocations, entry)
	}
	if n := len(search.Found); n > 0 && search.Total > n {
		page.Next = &search.Found[n-1].Line
	}
	return page
}
