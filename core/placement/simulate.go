package placement

import (
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
)

// WhatIf is how a simulation differs from the store as it is.
type WhatIf struct {
	Order           string     `json:"order,omitempty" jsonschema:"arrival, fair or shortest"`
	NoBackfill      bool       `json:"no_backfill,omitempty"`
	IgnoreEstimates bool       `json:"ignore_estimates,omitempty"`
	NoPreemption    bool       `json:"no_preemption,omitempty"`
	Add             blob.Bytes `json:"add,omitempty" jsonschema:"Servers, as for register"`
	Without         []string   `json:"without,omitempty" jsonschema:"Names of servers"`
}

// Simulation is how a demand would have fared.
type Simulation struct {
	Figures
	// Today is the same on the store as it is. It is there if the request asks "what if".
	Today    *Figures    `json:"today,omitempty"`
	Schedule []Placement `json:"schedule,omitzero"`
}

// Figures are how the demand fared. The waits are in seconds. They and the hours are of the jobs that ran.
type Figures struct {
	Jobs        int     `json:"jobs"`
	Unplaceable int     `json:"unplaceable" jsonschema:"Jobs that no server, or the policy, could ever take"`
	MeanWait    float64 `json:"mean_wait"`
	P95Wait     float64 `json:"p95_wait"`
	MaxWait     float64 `json:"max_wait"`
	GPUHours    float64 `json:"gpu_hours"`
	// Stops is how often a preemptible job gave way.
	Stops int `json:"stops,omitempty"`
}

// Placement is one stretch of a job, on one of its servers.
type Placement struct {
	Row    int      `json:"row"`
	Server string   `json:"server"`
	GPUIDs []string `json:"gpu_ids" ts:"string[] | null"`
	Start  float64  `json:"start"`
	End    float64  `json:"end"`
}

// SimulateRequest replays a trace, or else the allocations that began in a period.
type SimulateRequest struct {
	Trace blob.Bytes `json:"trace,omitempty" jsonschema:"CSV with submit, duration and gpus, and optionally estimate, user, pkg, gpu_type, nodes, share_gb and preemptible"`
	cost.Period
	WhatIf
	Schedule    bool     `json:"schedule,omitempty" jsonschema:"Also list where and when each job ran"`
	RestartCost *float64 `json:"restart_cost,omitempty" jsonschema:"Seconds of work that a stopped job loses; the default is 600"`
	Rent        string   `json:"rent,omitempty" jsonschema:"The price of a rented GPU-hour, to set the added servers against"`
}

// Simulated is a simulation, and for added servers that have priced records, whether they would have paid.
type Simulated struct {
	Simulation
	Purchase *cost.Purchase `json:"purchase,omitempty"`
}

// MaxTraceBytes is the size of the largest trace.
const MaxTraceBytes = 16 << 20
