// Package refcheck follows references out of the inventory: into checkouts of reefs, and to OpenBao's metadata.
package refcheck

import (
	"context"

	"github.com/berth/berth/core/inventory"
)

// Where a reference leads.
const (
	Found   = "found"
	Missing = "missing"
	Unknown = "unknown"
)

// Checker knows where to look.
type Checker struct {
	// Reefs are checkouts by reef id.
	Reefs map[string]string
	Vault *Vault
}

// Report is the status of every reference.
type Report struct {
	OK   bool      `json:"ok"`
	Refs []Checked `json:"refs"`
}

// Checked is one reference. Detail never holds anything that was read from a reef or a secret store.
type Checked struct {
	inventory.Ref
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
}

// Check follows each reference once.
func (c Checker) Check(ctx context.Context, refs []inventory.Ref, strict bool) Report {
	report, seen := Report{true, []Checked{}}, map[string]Checked{}
	for _, ref := range refs {
		checked, again := seen[ref.Ref]
		switch checkout := c.Reefs["reef-"+ref.Scope]; {
		case again:
		case ref.Scheme == "secret" && c.Vault == nil:
			checked.Status = Unknown
			checked.Detail = "set BAO_ADDR or VAULT_ADDR to check it"
		case ref.Scheme == "secret":
			checked.Status, checked.Detail = c.Vault.check(ctx, ref)
		case checkout == "":
			checked.Status = Unknown
			checked.Detail = "give --reef " + ref.Scope + "=DIR to check it"
		default:
			checked.Status, checked.Detail = checkReef(checkout, ref)
		}
		checked.Ref = ref
		seen[ref.Ref], report.Refs = checked, append(report.Refs, checked)
		isExcused := checked.Status == Unknown && !strict
		passes := checked.Status == Found || isExcused
		report.OK = report.OK && passes
	}
	return report
}
