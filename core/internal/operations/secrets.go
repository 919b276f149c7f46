package operations

import (
	"slices"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
)

// The ledger is shared and never rewritten, so no secret may reach it. Any match may be a false alarm, which
// must not stop a script: so a request is never refused for one. The secret is left out, with a warning.

// storableProse is a text that only people read, without anything that could be a secret.
func (s *Site) storableProse(field, text string) string {
	stored := sensitive.Redact(text)
	if stored != text {
		s.warnOfSecret(field)
	}
	return stored
}

// storableName is a name that programs match. Names often look random, so only a sure secret is left out.
func (s *Site) storableName(field, name string) string {
	stored := sensitive.RedactSure(name)
	switch {
	case stored != name:
		s.warnOfSecret(field)
	case sensitive.NamesSecret(name):
		s.warn(codes.Secret, "%s may hold a key or token, and is stored as it is", field).Hint = "if it does, revoke it"
	}
	return stored
}

func (s *Site) storableNames(field string, names []string) []string {
	stored := slices.Clone(names)
	for i, name := range names {
		stored[i] = s.storableName(field, name)
	}
	return stored
}

// storableKey is a request id, a ticket or a user's name. Two that differ must stay different,
// so one that holds a secret is stored as its digest.
func (s *Site) storableKey(key string) string {
	stored := sensitive.DigestIfSure(key)
	if stored == key {
		return key
	}
	// Release 0.1.0 stored such a key as it was, and its allocation must still be found.
	hasKey := func(a *ledger.Allocation) bool { return a.RequestID == key || a.User == key }
	if slices.ContainsFunc(s.lab.Allocations(), hasKey) {
		return key
	}
	return stored
}

func (s *Site) warnOfSecret(field string) {
	warning := s.warn(codes.Secret, "%s holds what looks like a secret, which is stored as [redacted]", field)
	warning.Hint = "keep secrets out of it"
}
