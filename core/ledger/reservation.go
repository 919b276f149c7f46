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
	// T is when it was made.
	T     float64 `json:"t"`
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Entry is the line that made it.
	Entry string `json:"entry"`
}

// ClaimWithin is how many seconds into a reservation it can be claimed.
const ClaimWithin = 30 * 60

// MaxReservations is how many there can be at once.
const MaxReservations = 1000

// keepLapsed is how many seconds a lapsed reservation stays in the state, unless a new one needs its place.
// The lapse is judged by one writer's clock, which must not erase what is still to come by everyone else's.
const keepLapsed = 24 * 3600

// Lapses is when it is over unless it has been claimed.
func (r Reservation) Lapses() float64 { return min(r.End, r.Start+ClaimWithin) }

// overlaps reports whether two reservations name one GPU for the same time.
func (r Reservation) overlaps(other Reservation) bool {
	isOthers := func(id string) bool { return slices.Contains(other.GPUIDs, id) }
	return r.Server == other.Server && r.Start < other.End && other.Start < r.End &&
		slices.ContainsFunc(r.GPUIDs, isOthers)
}

// reserve passes over an entry that it cannot use. Earlier releases skip such entries, so none is damage.
func (f *folder) reserve(id string, _ *booking) (why string) {
	text := strings.Clone(f.line.text)
	e := ParseEntry(text)
	made := Reservation{
		ID: e.ReservationID, User: e.User, Pkg: e.Pkg, Exp: e.ExpID, Server: e.Server, GPUIDs: e.GPUIDs,
		RequestID: e.RequestID, T: e.T, Start: e.StartsAt, End: e.ExpectedEnd, Entry: text,
	}
	if made.ID != id || made.Start >= made.End || len(made.GPUIDs) == 0 {
		return ""
	}
	isFull := len(f.Reserved) >= MaxReservations
	f.Reserved = slices.DeleteFunc(slices.Clone(f.Reserved), func(r Reservation) bool {
		lapsedFor := made.T - r.Lapses()
		switch {
		case r.ID == id:
			return true
		case lapsedFor < 0:
			return false
		}
		return lapsedFor >= keepLapsed || isFull || r.overlaps(made)
	})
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
