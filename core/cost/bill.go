package cost

import (
	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/inventory"
)

// BillRequest gives some bills, each as it is or as bill.Read has added it up.
type BillRequest struct {
	CSV     []blob.Bytes `json:"csv,omitempty" jsonschema:"Files of CSV in FOCUS 1.0 or later"`
	Sums    []bill.Sums  `json:"sums,omitempty" jsonschema:"Or their sums, for files that are too large to send"`
	Month   string       `json:"month,omitempty" jsonschema:"Only this billing period, as YYYY-MM"`
	Quarter string       `json:"quarter,omitempty" jsonschema:"Or only those of this YYYY-QN"`
	Replace bool         `json:"replace,omitempty" jsonschema:"A file that overlaps an earlier or a saved one corrects what it restates"`
	Add     bool         `json:"add,omitempty" jsonschema:"A file that overlaps an earlier or a saved one adds to it"`
}

// BillTotal is what some bills come to in one currency.
type BillTotal struct {
	Currency string `json:"currency"`
	// Billed is what was invoiced, and Effective has purchases spread over the use that they cover.
	Billed    string `json:"billed"`
	Effective string `json:"effective"`
	// Gap is Billed less Effective. It is above 0 where more was paid ahead than was used up.
	Gap string `json:"gap"`
}

// Variance is some bills, set against the records. What was billed is exact.
type Variance struct {
	Months []string      `json:"months"`
	Totals []BilledTotal `json:"totals"`
	Rows   []BilledRow   `json:"rows"`
	// Unrecorded is largest first.
	Unrecorded []Unrecorded `json:"unrecorded"`
	NotBilled  []NotBilled  `json:"not_billed"`
}

// BilledTotal is all that was billed in one currency, and the part of it that no record claims.
type BilledTotal struct {
	BillTotal
	Unrecorded string `json:"unrecorded"`
}

// BilledRow is a resource, over the months in which it was billed.
type BilledRow struct {
	ResourceID string `json:"resource_id"`
	// Planned and Variance are null where its record gives no whole price in this currency.
	Planned  *string `json:"planned"`
	Billed   string  `json:"billed"`
	Variance *string `json:"variance"`
	// Effective is what an actual report charges for it.
	Effective string `json:"effective"`
	Currency  string `json:"currency"`
}

// NotBilled is a resource with external_ids that none of the bills names. Planned is null where it is not known.
type NotBilled struct {
	ResourceID string  `json:"resource_id"`
	Planned    *string `json:"planned"`
	Currency   string  `json:"currency,omitempty"`
}

// Unrecorded is spend that no record claims: on one resource, or on a service whose rows name none.
type Unrecorded struct {
	ExternalID string `json:"external_id,omitempty"`
	Name       string `json:"name,omitempty"`
	Provider   string `json:"provider,omitempty"`
	SubAccount string `json:"sub_account,omitempty"`
	Service    string `json:"service,omitempty"`
	Billed     string `json:"billed"`
	Currency   string `json:"currency"`
	// Command starts a record for it. Where no resource is named, that is a record for its whole sub-account.
	Command string `json:"command,omitempty"`
}

// SavedBills is the files to write, all or none. The core writes nothing.
type SavedBills struct {
	Files []inventory.File `json:"files"`
	// Unchanged are the months that had these bills already.
	Unchanged []string `json:"unchanged"`
}
