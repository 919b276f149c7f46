package ops

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A manifest is store.json: what a store says of itself. A store has none until there is something to say.
type manifest struct {
	// Features are those that the store uses and an earlier release lacks. A write that first uses one adds it here.
	Features []string               `json:"features,omitempty"`
	Revoked  []placement.Revocation `json:"revoked,omitempty"`
	// LedgerLost is how many bytes release 0.2.0 found the ledger to have lost. It stays until a repair.
	LedgerLost int64 `json:"ledger_lost,omitempty"`
}

// knownFeatures are those that this release can write beside.
var knownFeatures = []string{
	featureRenames, featurePolicy, featureReservations, featureClaimBy,
	featureShares, featureGroups, featurePreemption, featureWindows, featureFirst, featureJobs, featureRevocations,
}

const (
	// featureRenames is former names in the registry, which a writer must keep, and under which GPUs may be held.
	featureRenames = "renames"
	// featurePolicy and featureReservations are rules that a writer must book by.
	featurePolicy, featureReservations = "policy", "reservations"
	// featureClaimBy is reservations whose lapse has been put off, which a writer must not take for lapsed.
	featureClaimBy = "claim_by"
	// featureShares, featureGroups and featurePreemption are kinds of allocation that a writer must tell from others.
	featureShares, featureGroups, featurePreemption = "shares", "groups", "preemption"
	// featureWindows is reservations that outlast their first allocation, and featureFirst the policy's precedences.
	featureWindows, featureFirst = "windows", "first"
	// featureJobs is the entries of that kind.
	featureJobs = "jobs"
	// featureRevocations is tokens that a server must refuse, though its own file has them.
	featureRevocations = "revocations"
)

// uses adds a feature to the manifest that the decision's writes come with.
func (d *Draft) uses(feature string) {
	if !slices.Contains(d.manifest.Features, feature) {
		d.manifest.Features = append(d.manifest.Features, feature)
		d.Changed.Manifest = d.manifest.encode()
	}
}

// readManifest also returns why this release must not write to the store, if it must not.
func readManifest(data []byte) (m manifest, against []reason.Reason) {
	if len(data) == 0 {
		return m, nil
	}
	doc, err := jsondoc.ParseStored(text.Repair(data))
	if err == nil {
		// A later release may add fields. Any that an earlier one must respect come with a feature.
		isUnknownField := func(r reason.Reason) bool { return r.Code == reason.UnknownField }
		err = reason.Err(slices.DeleteFunc(reason.Of(jsondoc.Decode(doc, &m)), isUnknownField))
	}
	if err != nil {
		return m, []reason.Reason{reason.New(placement.CodeManifestDamaged,
			"store.json cannot be read (%s), so nothing is written; restore it from a backup", err)}
	}
	unknown := slices.DeleteFunc(slices.Clone(m.Features), func(f string) bool {
		return slices.Contains(knownFeatures, f)
	})
	if len(unknown) > 0 {
		return m, []reason.Reason{reason.New(placement.CodeStoreTooNew,
			"the store uses features that this berth lacks (%.200s), so it writes nothing and may not show all; "+
				"upgrade berth", strings.Join(unknown, ", "))}
	}
	return m, nil
}

// encode leaves a loss out, since nothing is written until a repair has accepted that.
func (m manifest) encode() []byte {
	m.LedgerLost = 0
	return jsondoc.File(jsondoc.From(m))
}
