package placement

import (
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Verdict is the health of a store.
type Verdict struct {
	OK    bool `json:"ok"`
	Lines int  `json:"lines"`
	Open  int  `json:"open"`
	// Problems stop writes, block a server, or mean lost entries. Anything less is a warning.
	Problems []reason.Reason `json:"problems"`
}

// RepairRequest mends a ledger.
type RepairRequest struct {
	Apply bool `json:"apply,omitempty" jsonschema:"Move the bytes aside; without it nothing changes"`
}

// Repaired is what a repair drops.
type Repaired struct {
	Drop []ledger.Damage `json:"drop"`
	// Remaining is how many damaged lines are left for another run.
	Remaining int `json:"remaining"`
	// LostBytes is how much the ledger was found to have shrunk. A repair accepts the loss.
	LostBytes int64 `json:"lost_bytes,omitempty"`
	Applied   bool  `json:"applied"`
}
