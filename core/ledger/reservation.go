package ledger

import (
	"slices"
	"strings"
)

// Reservation is GPUs that are set aside from one time to another, and not yet claimed.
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
	// ClaimBy and Revision are as in Window.
	ClaimBy  float64 `json:"claim_by,omitempty"`
	Revision int     `json:"revision,omitempty"`
	// Entry is the line that last wrote it.
	Entry string `json:"entry"`
}

// ClaimWithin is how many seconds into a reservation it can be claimed.
const ClaimWithin = 30 * 60

// MaxReservations is how many there can be at once.
const MaxReservations = 1000

// keepLapsed is how many seconds a lapsed reservation stays in the state, unless there is no room for a new one.
// The lapse is judged by one writer's clock, which must not erase what is still to come by everyone else's.
const keepLapsed = 24 * 3600

// Lapses is when it is over unless it has been claimed.
func (r Reservation) Lapses() float64 { return min(r.End, max(r.ClaimBy, r.Start+ClaimWithin)) }

// reserve makes a reservation, or replaces the one that has its id.
func (f *folder) reserve(id string, _ *booking) (why string) {
	text := strings.Clone(f.line.text)
	e := ParseEntry(text)
	made := Reservation{
		ID: e.ReservationID, User: e.User, Pkg: e.Pkg, Exp: e.ExpID, Server: e.Server, GPUIDs: e.GPUIDs,
		RequestID: e.RequestID, T: e.T, Start: e.StartsAt, End: e.ExpectedEnd,
		ClaimBy: e.ClaimBy, Revision: e.Revision, Entry: text,
	}
	if made.ID != id || made.Start >= made.End || len(made.GPUIDs) == 0 {
		return "it does not say which reservation it is, for when, or of which GPUs"
	}
	f.Reserved = slices.Clone(f.Reserved)
	if i := slices.IndexFunc(f.Reserved, func(r Reservation) bool { return r.ID == id }); i >= 0 {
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
