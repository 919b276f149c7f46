package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// The ledger is shared and never rewritten, so no secret may reach it. Any match may be a false alarm, which
// must not stop a script: so a request is never refused for one. The secret is left out, with a warning.

// storableProse is a text that only people read, without anything that could be a secret.
func (d *Draft) storableProse(field, text string) string {
	return d.storable(field, text, sensitive.Redact)
}

// storableLabel is the same for a text that may be a hash, as an experiment's id often is.
func (d *Draft) storableLabel(field, label string) string {
	return d.storable(field, label, sensitive.RedactLabel)
}

// storableName is a name that programs match. Names often look random, so that alone makes none a secret.
func (d *Draft) storableName(field, name string) string {
	return d.storable(field, name, sensitive.RedactNamed)
}

func (d *Draft) storable(field, text string, redact func(string) string) string {
	stored := redact(text)
	if stored != text {
		d.warn(placement.CodeSecret, "%s holds what looks like a secret, which is stored as [redacted]", field).
			Hint = "keep secrets out of it"
	}
	return stored
}

func (d *Draft) storableNames(field string, names []string) []string {
	stored := slices.Clone(names)
	for i, name := range names {
		stored[i] = d.storableName(field, name)
	}
	return stored
}

// storableKey is a request id, a ticket or a user's name. Two that differ must stay different,
// so one that holds a secret is stored as its digest.
func (d *Draft) storableKey(key string) string {
	stored := sensitive.DigestIfSure(key)
	if stored == key {
		return key
	}
	// Release 0.1.0 stored such a key as it was, and its allocation must still be found.
	hasKey := func(a *ledger.Allocation) bool { return a.RequestID == key || a.User == key }
	if slices.ContainsFunc(d.lab.Allocations(), hasKey) {
		return key
	}
	return stored
}
