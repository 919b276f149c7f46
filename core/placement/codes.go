package placement

import (
	"github.com/berth/berth/core/reason"
)

// Why a server is blocked, or a request refused.
const (
	CodeDisabled       reason.Code = "server_disabled"
	CodeMissingTag     reason.Code = "missing_tag"
	CodeMaxHours       reason.Code = "max_hours"
	CodeNoMatchingGPU  reason.Code = "no_matching_gpu"
	CodeCapacity       reason.Code = "capacity"
	CodeServerInvalid  reason.Code = "server_invalid"
	CodeUnknownServer  reason.Code = "unknown_server"
	CodeNoServers      reason.Code = "no_servers"
	CodeNotHere        reason.Code = "not_here"
	CodeGPUUnknown     reason.Code = "gpu_unknown"
	CodeGPUIneligible  reason.Code = "gpu_ineligible"
	CodeGPUHeld        reason.Code = "gpu_held"
	CodeIDsUncertain   reason.Code = "gpu_ids_uncertain"
	CodeQueuedAhead    reason.Code = "queued_ahead"
	CodeRequestReused  reason.Code = "request_id_reused"
	CodeWithdrawn      reason.Code = "wait_withdrawn"
	CodeNotOpen        reason.Code = "allocation_not_open"
	CodeNotOwner       reason.Code = "not_owner"
	CodeBadOutcome     reason.Code = "bad_outcome"
	CodeNameClash      reason.Code = "name_clash"
	CodeSecret         reason.Code = "inline_secret"
	CodeWrongCapture   reason.Code = "capture_wrong_kind"
	CodeOtherMachine   reason.Code = "capture_of_other_machine"
	CodePartialCapture reason.Code = "capture_partial"
	CodeInUse          reason.Code = "server_in_use"
	CodeBadJobID       reason.Code = "bad_job_id"
	CodeTooFewServers  reason.Code = "too_few_servers"
	CodeSlurmDecides   reason.Code = "slurm_decides"
	CodeProbeFailed    reason.Code = "probe_failed"
)

// Why a candidate ranks where it does.
const (
	CodeConfirmedFree reason.Code = "confirmed_free"
	CodeNoEvidence    reason.Code = "availability_unknown"
	CodeBusy          reason.Code = "busy_now"
	CodeStartLatency  reason.Code = "start_latency"
	CodeFreeDeclared  reason.Code = "free_declared"
)

// What deserves a warning, or fails a check.
const (
	CodeFieldDropped     reason.Code = "field_dropped"
	CodeStillHeld        reason.Code = "still_held"
	CodeDrift            reason.Code = "drift"
	CodeStale            reason.Code = "snapshot_stale"
	CodeSnapshotDamaged  reason.Code = "snapshot_damaged"
	CodeRegistryDamaged  reason.Code = "registry_damaged"
	CodeConflict         reason.Code = "conflict"
	CodeLeak             reason.Code = "leak"
	CodeUnlinked         reason.Code = "unlinked"
	CodeEvidenceUnread   reason.Code = "evidence_unread"
	CodeNoStore          reason.Code = "no_store"
	CodeNotCaptured      reason.Code = "not_captured"
	CodeSameGPUs         reason.Code = "same_gpus"
	CodeFaulty           reason.Code = "gpu_faulty"
	CodeCannotCombine    reason.Code = "gpus_cannot_combine"
	CodeOutsideInherited reason.Code = "outside_visible_devices"
	CodeJobUnsure        reason.Code = "job_unsure"
	CodeStillRunning     reason.Code = "still_running"
)

// What comes of the policy, of reservations and of expected ends.
const (
	CodeOverLimit     reason.Code = "over_limit"
	CodeOverMaxFor    reason.Code = "over_max_for"
	CodePolicyDamaged reason.Code = "policy_damaged"
	CodeReserved      reason.Code = "reserved"
	CodeNoReservation reason.Code = "no_reservation"
	CodeTooEarly      reason.Code = "reservation_not_begun"
	CodeInTheWay      reason.Code = "in_the_way"
	CodeDelaysWaiter  reason.Code = "delays_waiter"
	CodeNotSimulated  reason.Code = "not_simulated"
)

// What stands in the way of berth-run's jobs.
const (
	CodeNoJob      reason.Code = "no_job"
	CodeJobOver    reason.Code = "job_over"
	CodeLinesTaken reason.Code = "lines_taken"
	CodeUnverified reason.Code = "stop_unverified"
	CodeNoHost     reason.Code = "no_ssh_host"
)

// What can be wrong with a store as a whole.
const (
	CodeStoreTooNew     reason.Code = "store_too_new"
	CodeManifestDamaged reason.Code = "manifest_damaged"
	CodeLedgerShrunk    reason.Code = "ledger_shrunk"
	CodeLedgerAbsent    reason.Code = "ledger_absent"
	CodeClockWrong      reason.Code = "clock_wrong"
)
