package ledger

import (
	"cmp"
	"slices"
	"strings"
)

// Reservation is GPUs that are set aside from one time to another.
type Reservation struct {
	ID        string   `json:"id"`
	User      string   `json:"user"`
	Pkg       string   `json:"pkg"`
	Exp       string   `json:"exp"`
	Server    string   `json:"server"`
	GPUIDs    []string `json:"gpu_ids"`
	RequestID string   `json:"request_id,omitempty"`
	// T is when it was last written.
	T     float64 `json:"t"`
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// GroupID is as in Booking, and the fields after it are as in Window.
	GroupID  string   `json:"group_id,omitempty"`
	ClaimBy  float64  `json:"claim_by,omitempty"`
	Revision int      `json:"revision,omitempty"`
	IsWindow bool     `json:"window,omitempty"`
	With     []string `json:"with,omitempty"`
	Wanted   bool     `json:"wanted,omitempty"`
	// Drawn is set once an allocation has drawn on it, or on another part of its group.
	Drawn bool `json:"drawn,omitempty"`
	// Entry is the line that last wrote it.
	Entry string `json:"entry"`
}

// ClaimWithin is how many seconds into a reservation something must first draw on it.
const ClaimWithin = 30 * 60

// MaxReservations is how many there can be at once.
const MaxReservations = 1000

// keepLapsed is how many seconds a lapsed reservation stays in the state, unless there is no room for a new one.
// The lapse is judged by one writer's clock, which must not erase what is still to come by everyone else's.
const keepLapsed = 24 * 3600

// Lapses is when it is over, unless something draws on it for the first time before then.
func (r Reservation) Lapses() float64 {
	if r.Drawn {
		return r.End
	}
	return min(r.End, max(r.ClaimBy, r.Start+ClaimWithin))
}

// WholeID is the id of its group, or else its own.
func (r Reservation) WholeID() string { return cmp.Or(r.GroupID, r.ID) }

// reserve makes a reservation, or replaces the one that has its id.
func (f *folder) reserve(id string, _ *booking) (why string) {
	text := strings.Clone(f.line.text)
	e := ParseEntry(text)
	made := Reservation{
		ID: e.ReservationID, User: e.User, Pkg: e.Pkg, Exp: e.ExpID, Server: e.Server, GPUIDs: e.GPUIDs,
		RequestID: e.RequestID, T: e.T, Start: e.StartsAt, End: e.ExpectedEnd,
		GroupID: e.GroupID, ClaimBy: e.ClaimBy, Revision: e.Revision,
		IsWindow: e.IsWindow, With: e.WithUsers, Wanted: e.Wanted, Entry: text,
	}
	if made.ID != id || made.Start >= made.End || len(made.GPUIDs) == 0 {
		return "it does not say which reservation it is, for when, or of which GPUs"
	}
	f.Reserved = slices.Clone(f.Reserved)
	if i := slices.IndexFunc(f.Reserved, func(r Reservation) bool { return r.ID == id }); i >= 0 {
		made.Drawn = f.Reserved[i].Drawn
		f.Reserved[i] = made
		return ""
	}
	keptFor := float64(keepLapsed)
	if len(f.Reserved) >= MaxReservations {
		keptFor = 0
	}
	f.Reserved = slices.DeleteFunc(f.Reserved, func(r Reservation) bool { return made.T-r.Lapses() >= keptFor })
	if len(f.Reserved) < MaxReservations {
		f.Reserved = append(f.Reserved, made)
	}
	return ""
}

func (f *folder) unreserve(id string, _ *booking) (why string) {
	if i := slices.IndexFunc(f.Reserved, func(r Reservation) bool { return r.ID == id }); i >= 0 {
		f.Reserved = slices.Concat(f.Reserved[:i], f.Reserved[i+1:])
	}
	return ""
}

// draw notes that an allocation has drawn on a reservation, which ends one that is no window.
func (f *folder) draw(id string) {
	i := slices.IndexFunc(f.Reserved, func(r Reservation) bool { return r.ID == id })
	if i < 0 || !f.Reserved[i].IsWindow {
		f.unreserve(id, nil)
		return
	}
	f.Reserved = slices.Clone(f.Reserved)
	f.Reserved[i].Wanted = false
	for k, r := range f.Reserved {
		f.Reserved[k].Drawn = r.Drawn || r.WholeID() == f.Reserved[i].WholeID()
	}
}
