package placement

import (
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// StatusRequest asks who holds what, and what needs mending.
type StatusRequest struct {
	Mine      bool     `json:"mine,omitempty" jsonschema:"Only the caller's allocations and jobs, and the servers of those allocations"`
	User      string   `json:"user,omitempty" jsonschema:"Only this user's allocations"`
	Server    string   `json:"server,omitempty" jsonschema:"Only this server"`
	MaxAge    *float64 `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	IdleAfter *float64 `json:"idle_after,omitempty" jsonschema:"Seconds after which an allocation on idle GPUs is listed; the default is 1800"`
	Observed
	// Machine is the one on which a suggested command would be run, if the world does not say.
	Machine *Machine `json:"machine,omitempty"`
}

// Status is the state of the whole store.
type Status struct {
	Servers      []ServerStatus `json:"servers"`
	Open         []ledger.Entry `json:"open"`
	Queue        []Waiter       `json:"queue"`
	Reservations []Event        `json:"reservations"`
	// Jobs are berth-run's that have yet to end, and those that have lately.
	Jobs []Job `json:"jobs"`
	// Attention is all that someone should look at, the gravest first.
	Attention []Attention `json:"attention"`

	// These lists have the same findings by kind. An allocation that has leaked may be in several of them.
	Leaks      []ledger.Entry `json:"leaks"`
	Conflicts  []Conflict     `json:"conflicts"`
	Strays     []Stray        `json:"strays"`
	Intrusions []Intrusion    `json:"intrusions"`
	Idle       []Lingering    `json:"idle"`
	Overdue    []Lingering    `json:"overdue"`
	// Problems are those for which the check before stopping work fails: of the store, leaks and conflicts,
	// and with mine the caller's allocations to which nothing is linked.
	Problems []reason.Reason `json:"problems"`

	Now float64 `json:"now"`
}

// ServerStatus is one server at a glance.
type ServerStatus struct {
	Name           string `json:"name"`
	Kind           string `json:"kind"`
	Status         string `json:"status"`
	DisabledReason string `json:"disabled_reason,omitempty"`
	// Invalid is what is wrong with its entry in the registry. Nothing is booked on such a server.
	Invalid         string   `json:"invalid,omitempty"`
	OpenAllocations int      `json:"open_allocations"`
	SnapshotAge     *float64 `json:"snapshot_age"`
	SnapshotFresh   *bool    `json:"snapshot_fresh"`
	// SnapshotAt is when that snapshot was taken, in Unix seconds.
	SnapshotAt float64 `json:"snapshot_at,omitempty"`
	// GPUs is empty on Slurm, which has Pools instead.
	GPUs      []GPUStatus  `json:"gpus"`
	Pools     []PoolStatus `json:"pools,omitempty"`
	TotalGPUs int          `json:"total_gpus"`
	HeldGPUs  int          `json:"held_gpus"`
	// HeldByCount is how many of those are held by allocations that do not say which.
	HeldByCount int `json:"held_by_count"`
}

// GPUStatus is one GPU. Its figures come from a fresh snapshot only.
type GPUStatus struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	UUID string `json:"uuid,omitempty"`
	// State is "idle", "busy", "unknown" or "faulty". A card stays faulty until a snapshot shows it sound.
	State     string   `json:"state"`
	MemGB     *float64 `json:"mem_gb,omitempty"`
	MemUsedGB *float64 `json:"mem_used_gb,omitempty"`
	Util      *float64 `json:"util,omitempty"`
	Holders   []Holder `json:"holders,omitempty"`
	// SetAside is set if a reservation or a waiter keeps it from whoever would book it now, with no expected end.
	SetAside     *SetAside    `json:"set_aside,omitempty"`
	OutOfService *string      `json:"out_of_service,omitempty"`
	Fault        string       `json:"fault,omitempty"`
	Processes    []GPUProcess `json:"processes,omitempty"`
	// BusyAt is when an idle GPU was last busy, if it has held memory ever since.
	BusyAt float64 `json:"busy_at,omitempty"`
}

// SetAside is for whom a GPU is reserved, or else held back.
type SetAside struct {
	// ReservationID is left out for a waiter.
	ReservationID string `json:"reservation_id,omitempty"`
	User          string `json:"user"`
	Pkg           string `json:"pkg"`
	// Until is the reservation's end, or the waiter's expected start where that is known.
	Until float64 `json:"until,omitempty"`
}

// PoolStatus is a cluster's GPUs of one type. Idle comes from a fresh snapshot only.
type PoolStatus struct {
	Type  string `json:"type"`
	Total int    `json:"total"`
	Held  int    `json:"held"`
	Idle  *int   `json:"idle"`
}
