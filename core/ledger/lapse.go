package ledger

import (
	"slices"
	"strings"
)

// TakeWithin is how many seconds a wrapper has to take up an allocation that was booked for it from another machine.
const TakeWithin = 5 * 60

// Untaken is an open allocation that lapses unless work is linked to it by some time.
type Untaken struct {
	ID   string  `json:"id"`
	User string  `json:"user"`
	By   float64 `json:"by"`
}

// noteUntaken is for the current line, which opens an allocation.
func (f *folder) noteUntaken() {
	if f.line.raw(keyTakeBy) != "" {
		e := ParseEntry(strings.Clone(f.line.text))
		f.Untaken = append(slices.Clip(f.Untaken), Untaken{e.AllocID, e.User, e.TakeBy})
	}
}

// dropUntaken is for the current line, a link or a release. A link counts only if it names some work.
func (f *folder) dropUntaken(id string) {
	at := slices.IndexFunc(f.Untaken, func(u Untaken) bool { return u.ID == id })
	if at < 0 {
		return
	}
	if e := ParseEntry(f.line.text); e.Op == (Release{}).op() || e.namesWork() {
		f.Untaken = slices.Concat(f.Untaken[:at], f.Untaken[at+1:])
	}
}

// WithoutLapsed is the state without the allocations that no wrapper has taken up in time. As with Whole, their
// releases are for the next writer to append.
func (s State) WithoutLapsed(now float64) (_ State, releases []Entry) {
	for _, u := range s.Untaken {
		if now > u.By {
			releases = append(releases, NewEntry(Release{
				Header: Header{AllocID: u.ID, User: u.User, Reason: "no wrapper took it up in time"},
				End:    End{Outcome: Skipped, EndedAt: u.By},
			}, now))
		}
	}
	return s.Supposing(releases), releases
}
