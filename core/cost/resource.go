package cost

import (
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/inventory"
)

// ShowRequest asks for one resource, with its cost over a period.
type ShowRequest struct {
	ID string `json:"resource_id"`
	Period
}

// Shown is a record, and what the ledger knows of it.
type Shown struct {
	inventory.Resource
	Document          *jsondoc.Value  `json:"record"`
	Missing           []inventory.Gap `json:"missing"`
	Servers           []string        `json:"servers"`
	ObservedConsumers []Observed      `json:"observed_consumers"`
	// Cost is null while the inventory has errors that could change it.
	Cost *Report `json:"cost"`
}

// Observed is a consumer that the ledger has seen on a resource's servers, at any time.
type Observed struct {
	Consumer string  `json:"consumer"`
	GPUHours float64 `json:"gpu_hours"`
}

// Gaps is the to-do list.
type Gaps struct {
	Gaps []inventory.Gap `json:"gaps"`
}

// ImpactRequest asks what would be hit if a resource were gone.
type ImpactRequest struct {
	ID string `json:"resource_id"`
}

// Impact is a resource, and all that depends on it. Its own lists take in those of its dependants.
type Impact struct {
	ResourceID string `json:"resource_id"`
	Stake
	// Dependants are nearest first.
	Dependants []Dependant `json:"dependants"`
}

// Stake is who and what hangs on some resources.
type Stake struct {
	// Consumers are those that the records declare for today, and those that the ledger has ever seen.
	Consumers []string `json:"consumers"`
	Servers   []string `json:"servers"`
	// Unspent is what is left of purchases that are being spread over their months.
	Unspent []Price `json:"unspent"`
}

// Dependant is a resource that names another under depends_on, or is among its actual consumers.
type Dependant struct {
	ResourceID string `json:"resource_id"`
	Status     string `json:"status"`
	// Via is the resource that it depends on directly, and Depth is how many such steps away it is.
	Via   string `json:"via"`
	Depth int    `json:"depth"`
	Stake
}

// Purchase sets what some added servers would have saved against what they would have cost.
type Purchase struct {
	ResourceIDs []string `json:"resource_ids"`
	// Hours is the time that the demand took, and Cost is the servers' for that time.
	Hours    float64 `json:"hours"`
	Cost     string  `json:"cost"`
	Currency string  `json:"currency"`
	// GPUHours ran on them, and Use is that part of what they could have run.
	GPUHours float64 `json:"gpu_hours"`
	Use      float64 `json:"use"`
	// RentSaved is what the lab would have paid less for the servers that it rents today, at their own prices.
	// NetCost is Cost less that. Both are left out for a lab that rents nothing.
	RentSaved string `json:"rent_saved,omitempty"`
	NetCost   string `json:"net_cost,omitempty"`
	// SavedWaitHours is over all the jobs that could run without them too. MoreJobs could not.
	SavedWaitHours   float64 `json:"saved_wait_hours"`
	MoreJobs         int     `json:"more_jobs"`
	CostPerSavedHour *string `json:"cost_per_saved_hour"`
	// RentCost is that of renting the same GPU-hours. BreakEvenUse is the Use above which buying is cheaper,
	// and is left out if it never is.
	RentCost     string   `json:"rent_cost,omitempty"`
	BreakEvenUse *float64 `json:"break_even_use,omitempty"`
}
