package placement

import (
	"github.com/berth/berth/core/ledger"
)

// PlanRequest asks what to look at.
type PlanRequest struct {
	Machine Machine `json:"machine,omitzero"`
	// Server says that this machine's sacct speaks for that cluster.
	Server string `json:"server,omitempty"`
	// Allocs, when given, are the only allocations of interest.
	Allocs []string `json:"allocs,omitempty"`
	// NoQueries is for a caller that has sacct's output already.
	NoQueries bool `json:"no_queries,omitempty"`
	// QueueOnly is for one that has it, and can still ask squeue. That output may lack jobs which are held.
	QueueOnly bool `json:"queue_only,omitempty"`
}

// ReconcileRequest finds the allocations whose work is proved to be over.
type ReconcileRequest struct {
	Mine   bool     `json:"mine,omitempty" jsonschema:"Only the caller's allocations"`
	Server string   `json:"server,omitempty"`
	Allocs []string `json:"allocs,omitempty" jsonschema:"Only these allocations"`
	Apply  bool     `json:"apply,omitempty" jsonschema:"Write the releases; without it nothing changes"`
	Observed
}

// Reconciled is the releases that the evidence supports.
type Reconciled struct {
	Releases []ledger.Entry `json:"releases"`
	Applied  bool           `json:"applied"`
}
