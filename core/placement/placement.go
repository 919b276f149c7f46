// Package placement holds the requests and results of the operations that decide where work runs.
// Package core declares those operations. Their rules, and the fields of these types, are in core/internal;
// schemas/openapi.json describes every field.
package placement

import (
	"github.com/berth/berth/core/internal/calendar"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/simulate"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
)

// What every decision is given.
type (
	// Caller is who asks, and when.
	Caller = ops.Caller
	// Documents are the files of a store other than its ledger. One that does not exist is empty.
	Documents = ops.Documents
	// Machine is the caller's machine.
	Machine = cluster.Machine
)

// The registry.
type (
	// Server is one entry of the registry. Its JSON is the entry as stored; the fields are a view of that,
	// which reads whatever the Python tool let in.
	Server = registry.Server
	// Block is a server's GPUs of one type and size.
	Block = registry.Block
	// RegisterRequest adds servers, or replaces those of the same names.
	RegisterRequest = ops.RegisterRequest
	// Registered is the stored servers. Its JSON is one server or a list, whichever was given.
	Registered = ops.Registered
	// ServiceRequest takes a server, or some of its GPUs, out of service or back in.
	ServiceRequest = ops.ServiceRequest
	// DiscoverRequest makes a server's entry from a capture.
	DiscoverRequest = ops.DiscoverRequest
	// EditRequest changes some of a server's fields, and leaves the rest.
	EditRequest = ops.EditRequest
	// RenameRequest gives a server another name.
	RenameRequest = ops.RenameRequest
	// RemoveRequest takes a server out of the registry.
	RemoveRequest = ops.RemoveRequest
)

// Kinds and states of a server.
const (
	Local    = registry.Local
	SSH      = registry.SSH
	Slurm    = registry.Slurm
	Active   = registry.Active
	Disabled = registry.Disabled
)

// MaxRegistryBytes is the size of the largest registry, and of the largest input to register.
const MaxRegistryBytes = registry.MaxBytes

// Snapshots.
type (
	// ProbeRequest asks how to capture a server.
	ProbeRequest = ops.ProbeRequest
	// Probe is the ways to capture a server, best first.
	Probe = ops.Probe
	// DueRequest asks what to probe before booking on the caller's machine.
	DueRequest = ops.DueRequest
	// Due is the probes to run now.
	Due = ops.Due
	// SnapshotRequest records a capture.
	SnapshotRequest = ops.SnapshotRequest
	// Stored is a snapshot and its place in the store.
	Stored = ops.Stored
	// Snapshot is what a server's GPUs were doing at one time.
	Snapshot = snapshot.Snapshot
	// Reading is one GPU of a snapshot. What the capture does not give is nil.
	Reading = snapshot.Reading
	// Pool is a Slurm cluster's GPUs of one type.
	Pool = snapshot.Pool
	// GPUProcess is one that has a GPU open.
	GPUProcess = snapshot.GPUProcess
	// Days is a run of days in the history of use.
	Days = use.Days
)

// Ranking.
type (
	// Requirement is what an experiment needs.
	Requirement = schedule.Requirement
	// FailedProbe is a server whose tool did not tell what its GPUs are doing.
	FailedProbe = schedule.FailedProbe
	// Recommendation ranks the servers that can take a requirement, and explains those that cannot.
	Recommendation = ops.Recommendation
	// Candidate is a server that has room.
	Candidate = ops.Candidate
	// Blocked is a server that cannot take the requirement.
	Blocked = ops.Blocked
	// Why is sentences for people, and beside each its code for programs.
	Why = ops.Why
	// Price is an exact decimal amount.
	Price = ops.Price
	// Submission is how to submit to a Slurm cluster.
	Submission = schedule.Submission
)

// Availability is what the evidence says of a server, best first.
const (
	ConfirmedFree = schedule.ConfirmedFreeName
	Unknown       = schedule.UnknownName
	BusyNow       = schedule.BusyNowName
)

// Booking and waiting.
type (
	// AllocateRequest books GPUs.
	AllocateRequest = ops.AllocateRequest
	// LinkRequest ties an allocation to the work that uses it, so that its end can be proved.
	LinkRequest = ops.LinkRequest
	// ReleaseRequest closes an allocation.
	ReleaseRequest = ops.ReleaseRequest
	// FindRequest picks open allocations.
	FindRequest = ops.FindRequest
	// Variable is to be set, or with a nil value unset.
	Variable = ops.Variable
	// EnvironmentRequest asks how a shell selects an allocation's GPUs.
	EnvironmentRequest = ops.EnvironmentRequest
	// Environment is lines for a POSIX shell.
	Environment = ops.Environment
	// WaitRequest asks for GPUs, and for a place in the queue until they are free.
	// The caller repeats it every second or so.
	WaitRequest = ops.WaitRequest
	// Turn is how a wait stands.
	Turn = ops.Turn
	// Waiter is a place in the queue, held for as long as its owner keeps asking.
	Waiter = schedule.Waiter
	// LeaveRequest gives up a place in the queue.
	LeaveRequest = ops.LeaveRequest
	// Left tells whether there was a place to give up.
	Left = ops.Left
	// WithdrawRequest ends a wait whose caller will not use what its tries were granted, seen or not.
	WithdrawRequest = ops.WithdrawRequest
	// Withdrawn is what became of the allocation that a wait's request id names. Both are empty if there is none.
	Withdrawn = ops.Withdrawn
)

// RefusedScript is what a shell must run when no allocation was made: no job can then see a GPU, and eval fails.
const RefusedScript = ops.RefusedScript

// RefusedDockerFlags stop `docker run` when no allocation was made.
const RefusedDockerFlags = ops.RefusedDockerFlags

// Variables are what a process must change in its environment in order to use an allocation.
func Variables(e ledger.Entry) []Variable { return ops.Variables(e) }

// Time, and how it is shared.
type (
	// Start is when a request should get its GPUs.
	Start = schedule.Start
	// Prospect is a server, and when a request should get GPUs there.
	Prospect = ops.Prospect
	// ExtendRequest moves an allocation's expected end.
	ExtendRequest = ops.ExtendRequest
	// ReserveRequest sets GPUs aside for a time to come.
	ReserveRequest = ops.ReserveRequest
	// UnreserveRequest gives a reservation up.
	UnreserveRequest = ops.UnreserveRequest
	// CalendarRequest asks what is booked for the coming days.
	CalendarRequest = ops.CalendarRequest
	// Calendar is the open allocations and the reservations between two times.
	Calendar = ops.Calendar
	// Event is an open allocation, or a reservation.
	Event = calendar.Event
	// PolicyRequest replaces the policy.
	PolicyRequest = ops.PolicyRequest
	// Policy is how a store's GPUs are shared.
	Policy = schedule.Policy
	// Limit bounds the GPUs that one user or package holds at once.
	Limit = schedule.Limit
	// WhatIf is how a simulation differs from the store as it is.
	WhatIf = ops.WhatIf
	// Simulation is how a demand would have fared.
	Simulation = ops.Simulation
	// Figures are a simulation's waits and hours.
	Figures = simulate.Figures
	// Placement is where and when one job of a simulation ran.
	Placement = simulate.Placement
)

// NeverFits is the basis of a Start where waiting would be of no use.
const NeverFits = schedule.NeverFits

// ParseDuration reads 90s, 6h, 1h30m or 2d, as seconds.
func ParseDuration(s string) (float64, error) { return schedule.ParseDuration(s) }

// Status.
type (
	// StatusRequest asks who holds what, and what needs mending.
	StatusRequest = ops.StatusRequest
	// Status is the state of the whole store.
	Status = ops.Status
	// ServerStatus is one server at a glance.
	ServerStatus = ops.ServerStatus
	// GPUStatus is one GPU. Its figures come from a fresh snapshot only.
	GPUStatus = ops.GPUStatus
	// PoolStatus is a cluster's GPUs of one type. Idle comes from a fresh snapshot only.
	PoolStatus = ops.PoolStatus
	// Holder is an allocation that holds a GPU.
	Holder = health.Holder
	// Conflict is open allocations that cannot all be right.
	Conflict = health.Conflict
	// Stray is a GPU that is busy, and held by no one.
	Stray = health.Stray
	// Intrusion is other users' processes on a GPU that an allocation holds.
	Intrusion = health.Intrusion
	// Lingering is an allocation that its owner should look at. Nothing releases it.
	Lingering = health.Lingering
)

// Evidence.
type (
	// PlanRequest asks what to look at.
	PlanRequest = ops.PlanRequest
	// Plan is what a host should look at to learn which open allocations are over. Filled in, it is the evidence.
	Plan = health.Plan
	// RunFile is a file in which another program records runs.
	RunFile = health.RunFile
	// Cluster is a Slurm server with linked jobs.
	Cluster = health.Cluster
	// Sighting is what has a pid now. With neither Gone nor Seen, the host could not tell.
	Sighting = health.Sighting
	// Remnant is what an allocation's linked processes have left behind.
	Remnant = health.Remnant
	// ReconcileRequest finds the allocations whose work is proved to be over.
	ReconcileRequest = ops.ReconcileRequest
	// Reconciled is the releases that the evidence supports.
	Reconciled = ops.Reconciled
)
