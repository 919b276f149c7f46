// Package codes names the reasons of placement. Package placement exports them.
package codes

import "github.com/berth/berth/core/reason"

// Why a server is blocked, or a request refused.
const (
	Disabled       reason.Code = "server_disabled"
	MissingTag     reason.Code = "missing_tag"
	MaxHours       reason.Code = "max_hours"
	NoMatchingGPU  reason.Code = "no_matching_gpu"
	Capacity       reason.Code = "capacity"
	ServerInvalid  reason.Code = "server_invalid"
	UnknownServer  reason.Code = "unknown_server"
	NoServers      reason.Code = "no_servers"
	NotHere        reason.Code = "not_here"
	GPUUnknown     reason.Code = "gpu_unknown"
	GPUIneligible  reason.Code = "gpu_ineligible"
	GPUHeld        reason.Code = "gpu_held"
	IDsUncertain   reason.Code = "gpu_ids_uncertain"
	QueuedAhead    reason.Code = "queued_ahead"
	RequestReused  reason.Code = "request_id_reused"
	Withdrawn      reason.Code = "wait_withdrawn"
	NotOpen        reason.Code = "allocation_not_open"
	NotOwner       reason.Code = "not_owner"
	BadOutcome     reason.Code = "bad_outcome"
	NameClash      reason.Code = "name_clash"
	Secret         reason.Code = "inline_secret"
	WrongCapture   reason.Code = "capture_wrong_kind"
	OtherMachine   reason.Code = "capture_of_other_machine"
	PartialCapture reason.Code = "capture_partial"
	InUse          reason.Code = "server_in_use"
	BadJobID       reason.Code = "bad_job_id"
	ProbeFailed    reason.Code = "probe_failed"
)

// Why a candidate ranks where it does.
const (
	ConfirmedFree reason.Code = "confirmed_free"
	NoEvidence    reason.Code = "availability_unknown"
	Busy          reason.Code = "busy_now"
	StartLatency  reason.Code = "start_latency"
	FreeDeclared  reason.Code = "free_declared"
)

// What deserves a warning, or fails a check.
const (
	FieldDropped     reason.Code = "field_dropped"
	StillHeld        reason.Code = "still_held"
	Drift            reason.Code = "drift"
	Stale            reason.Code = "snapshot_stale"
	SnapshotDamaged  reason.Code = "snapshot_damaged"
	RegistryDamaged  reason.Code = "registry_damaged"
	Conflict         reason.Code = "conflict"
	Leak             reason.Code = "leak"
	EvidenceUnread   reason.Code = "evidence_unread"
	NoStore          reason.Code = "no_store"
	NotCaptured      reason.Code = "not_captured"
	SameGPUs         reason.Code = "same_gpus"
	Faulty           reason.Code = "gpu_faulty"
	CannotCombine    reason.Code = "gpus_cannot_combine"
	OutsideInherited reason.Code = "outside_visible_devices"
	JobUnsure        reason.Code = "job_unsure"
	StillRunning     reason.Code = "still_running"
)

// What comes of the policy, of reservations and of expected ends.
const (
	OverLimit     reason.Code = "over_limit"
	OverMaxFor    reason.Code = "over_max_for"
	PolicyDamaged reason.Code = "policy_damaged"
	Reserved      reason.Code = "reserved"
	NoReservation reason.Code = "no_reservation"
	TooEarly      reason.Code = "reservation_not_begun"
	InTheWay      reason.Code = "in_the_way"
	DelaysWaiter  reason.Code = "delays_waiter"
	NotSimulated  reason.Code = "not_simulated"
)
