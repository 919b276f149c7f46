package tokens

import (
	"fmt"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/store"
)

// Revoked is what a revocation has done. The Departure is set for a user who is leaving.
type Revoked struct {
	Grants []Grant `json:"revoked"`
	*placement.Departure
}

// A Recorder puts a revocation in the store.
type Recorder func(placement.RevokeRequest) (placement.Departure, error)

// Revoke takes tokens back: first in the store, where every server sees that, and then from the file.
// With no recorder, it reaches only the servers that read this file.
func (f *File) Revoke(req placement.RevokeRequest, record Recorder) (done Revoked, err error) {
	if req.ID+req.User == "" {
		return done, reason.Refuse(reason.MissingField, "give a token's id, or a user")
	}
	if done.Grants, err = f.Matching(req.ID, req.User); err != nil {
		return done, err
	}
	// Someone may leave whose tokens have been revoked already.
	mayHaveNone := req.Leaving && req.ID == ""
	if done.Grants == nil && !mayHaveNone {
		return done, reason.Refuse(reason.InvalidField,
			"no token matches; `berth token list` shows their ids and users")
	}

	switch {
	case req.ID != "" && req.Leaving:
		return f.Revoke(placement.RevokeRequest{User: done.Grants[0].User, Leaving: true}, record)
	case req.ID != "":
		req = placement.RevokeRequest{ID: done.Grants[0].ID}
	}
	if record != nil {
		departure, err := record(req)
		if err != nil {
			return Revoked{}, err
		}
		if req.Leaving {
			done.Departure = &departure
		}
	}
	done.Grants = append([]Grant{}, done.Grants...)
	if err = f.Remove(done.Grants); err != nil && record != nil {
		err = store.Unsure(fmt.Errorf("every server refuses it now, but it stays in the tokens file: %w", err))
	}
	return done, err
}
