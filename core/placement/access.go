package placement

import (
	"slices"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A Token is what the core knows of the one that a caller has shown to a server.
type Token struct {
	ID string `json:"id"`
	// Created is in Unix seconds.
	Created float64 `json:"created,omitempty"`
}

// A Revocation takes back one token, or all that a user had by some time. It is kept in the store,
// so that it holds on every server, whichever tokens file that has.
type Revocation struct {
	ID   string  `json:"id,omitempty"`
	User string  `json:"user,omitempty"`
	By   float64 `json:"by,omitempty"`
}

// Revocations are all that a store has.
type Revocations struct {
	Revoked []Revocation `json:"revoked"`
}

// Cover reports whether a user's token is among them.
func (all Revocations) Cover(user string, t Token) bool {
	return slices.ContainsFunc(all.Revoked, func(r Revocation) bool {
		if r.ID != "" {
			return r.ID == t.ID
		}
		return r.User == user && t.Created <= r.By
	})
}

// CodeUnauthorized is for a token that is missing, unknown or revoked.
const CodeUnauthorized reason.Code = "unauthorized"

// RevokeRequest takes tokens back.
type RevokeRequest struct {
	ID   string `json:"id,omitempty" jsonschema:"A token's id"`
	User string `json:"user,omitempty" jsonschema:"Or else all of this user's tokens"`
	// Leaving is for a user who has left the lab.
	Leaving bool `json:"leaving,omitempty" jsonschema:"With user: also drop their places in the queue and their reservations"`
}

// Departure is what has become of a leaving user's claims. Nothing that runs is touched.
type Departure struct {
	Waiters      []Waiter       `json:"dropped_waiters"`
	Reservations []ledger.Entry `json:"dropped_reservations"`
	StillHeld    []ledger.Entry `json:"still_held"`
}
