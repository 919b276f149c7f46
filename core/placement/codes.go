package placement

import "github.com/berth/berth/core/internal/codes"

// Why a server is blocked, or a request refused.
const (
	CodeDisabled       = codes.Disabled
	CodeMissingTag     = codes.MissingTag
	CodeMaxHours       = codes.MaxHours
	CodeNoMatchingGPU  = codes.NoMatchingGPU
	CodeCapacity       = codes.Capacity
	CodeServerInvalid  = codes.ServerInvalid
	CodeUnknownServer  = codes.UnknownServer
	CodeNoServers      = codes.NoServers
	CodeNotHere        = codes.NotHere
	CodeGPUUnknown     = codes.GPUUnknown
	CodeGPUIneligible  = codes.GPUIneligible
	CodeGPUHeld        = codes.GPUHeld
	CodeIDsUncertain   = codes.IDsUncertain
	CodeQueuedAhead    = codes.QueuedAhead
	CodeRequestReused  = codes.RequestReused
	CodeWithdrawn      = codes.Withdrawn
	CodeNotOpen        = codes.NotOpen
	CodeNotOwner       = codes.NotOwner
	CodeBadOutcome     = codes.BadOutcome
	CodeNameClash      = codes.NameClash
	CodeSecret         = codes.Secret
	CodeWrongCapture   = codes.WrongCapture
	CodeOtherMachine   = codes.OtherMachine
	CodePartialCapture = codes.PartialCapture
	CodeInUse          = codes.InUse
	CodeBadJobID       = codes.BadJobID
	CodeProbeFailed    = codes.ProbeFailed
)

// Why a candidate ranks where it does.
const (
	CodeConfirmedFree = codes.ConfirmedFree
	CodeNoEvidence    = codes.NoEvidence
	CodeBusy          = codes.Busy
	CodeStartLatency  = codes.StartLatency
	CodeFreeDeclared  = codes.FreeDeclared
)

// What deserves a warning, or fails a check.
const (
	CodeFieldDropped     = codes.FieldDropped
	CodeStillHeld        = codes.StillHeld
	CodeDrift            = codes.Drift
	CodeStale            = codes.Stale
	CodeSnapshotDamaged  = codes.SnapshotDamaged
	CodeRegistryDamaged  = codes.RegistryDamaged
	CodeConflict         = codes.Conflict
	CodeLeak             = codes.Leak
	CodeEvidenceUnread   = codes.EvidenceUnread
	CodeNoStore          = codes.NoStore
	CodeNotCaptured      = codes.NotCaptured
	CodeSameGPUs         = codes.SameGPUs
	CodeFaulty           = codes.Faulty
	CodeCannotCombine    = codes.CannotCombine
	CodeOutsideInherited = codes.OutsideInherited
	CodeJobUnsure        = codes.JobUnsure
	CodeStillRunning     = codes.StillRunning

	CodeOverLimit     = codes.OverLimit
	CodeOverMaxFor    = codes.OverMaxFor
	CodePolicyDamaged = codes.PolicyDamaged
	CodeReserved      = codes.Reserved
	CodeNoReservation = codes.NoReservation
	CodeTooEarly      = codes.TooEarly
	CodeInTheWay      = codes.InTheWay
	CodeDelaysWaiter  = codes.DelaysWaiter
	CodeNotSimulated  = codes.NotSimulated
)
