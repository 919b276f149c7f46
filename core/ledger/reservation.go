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

// Lapses is when it is over unless it has been claimed.
func (r Reservation) Lapses() float64 { return min(r.End, r.Start+ClaimWithin) }

// reserve passes over an entry that it cannot use. Earlier releases skip such entries, so none is damage.
func (f *folder) reserve(id string, _ *booking) (why string) {
	text := strings.Clone(f.line.text)
	e := ParseEntry(text)
	f.Reserved = slices.DeleteFunc(slices.Clone(f.Reserved), func(r Reservation) bool {
		return r.ID == id || r.Lapses() <= e.T
	})
	if e.ReservationID == id && e.StartsAt < e.ExpectedEnd && len(e.GPUIDs) > 0 && len(f.Reserved) < MaxReservations {
		f.Reserved = append(f.Reserved, Reservation{
			ID: e.ReservationID, User: e.User, Pkg: e.Pkg, Exp: e.ExpID, Server: e.Server, GPUIDs: e.GPUIDs,
			RequestID: e.RequestID, T: e.T, Start: e.StartsAt, End: e.ExpectedEnd, Entry: text,
		})
	}
	return ""
}

func (f *folder) unreserve(id string, _ *booking) (why string) {
	if i := slices.IndexFunc(f.Reserved, func(r Reservation) bool { return r.ID == id }); i >= 0 {
		f.Reserved = slices.Concat(f.Reserved[:i], f.Reserved[i+1:])
	}
	return ""
}
