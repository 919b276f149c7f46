package core

import (
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Nothing is the request of an operation that takes none.
type Nothing = struct{}

// table is every operation. Each is a plain value, so that the table takes no work at start-up.
func table() []anyOp {
	return []anyOp{
		Register, List, Disable, Enable, Discover, Edit, Rename, Remove, ProbesDue, Probe, Snapshot, Recommend,
		Allocate, Wait, Leave, Withdraw, CheckIn, Link, Release, Find, Status, EvidencePlan, Reconcile, Environment,
		JobBegin, JobPoll, JobEnd, JobFind, JobResume, Stop, Revoke, Revocations,
		Extend, Reserve, Unreserve, Calendar, PolicySet, PolicyShow, Simulate, Fold, History, Verify, Repair, Usage,
		Cost,
		CostClose, CostReopen, CostBill, CostBillSave, CostStatement, Budget, BudgetSet,
		Notices, NoticesClaim, NoticesSettle,
		InventoryValidate, InventoryList, InventoryReefs, InventoryShow, InventoryGaps, InventoryImpact,
		InventoryWaive, InventoryMigrate, InventoryNew, InventoryPrice, InventoryImport, InventoryExport, InventoryRefs,
		InventoryConsult, Check,
	}
}

// What several operations need.
const (
	toRecord = NeedsStore | NeedsNoQueue
	toSee    = NeedsStore | NeedsSnapshots
	toChoose = toSee | LikesInventory
	toReport = NeedsStore | NeedsNoQueue | NeedsNoFold
	toPrice  = toReport | NeedsInventory | NeedsPapers
)

// The operations on the registry and its snapshots.
var (
	Register = Op[placement.RegisterRequest, placement.Registered]{Info{
		Name: "register", Summary: "Add servers to the registry, or replace those of the same names",
		Access: Administers, Needs: toRecord, Traits: LargeBody | BareBody | Destructive | ForAgents,
	}, (*ops.Draft).Register}

	List = Op[Nothing, []placement.Server]{Info{
		Name: "list", Summary: "List the registered servers",
		Needs: toRecord, Traits: ForAgents | LedgerOptional,
	}, (*ops.Draft).List}

	Disable = Op[placement.ServiceRequest, placement.Server]{Info{
		Name: "disable", Summary: "Take a server, or some of its GPUs, out of service",
		Access: Administers, Needs: toRecord, Traits: Destructive | ForAgents,
	}, (*ops.Draft).Disable}

	Enable = Op[placement.ServiceRequest, placement.Server]{Info{
		Name: "enable", Summary: "Put a server, or some of its GPUs, back in service",
		Access: Administers, Needs: toRecord, Traits: Destructive | ForAgents,
	}, (*ops.Draft).Enable}

	Discover = Op[placement.DiscoverRequest, placement.Server]{Info{
		Name: "discover", Summary: "Make a server's entry from a capture, and with apply register it",
		Access: Administers, Needs: toRecord | NeedsSnapshots | NeedsApply,
		Traits: LargeBody | Destructive | ForAgents | ForMachines,
	}, (*ops.Draft).Discover}

	Edit = Op[placement.EditRequest, placement.Server]{Info{
		Name: "edit", Summary: "Change a server's tags or single fields",
		Access: Administers, Needs: toRecord, Traits: Destructive | ForAgents,
	}, (*ops.Draft).Edit}

	Rename = Op[placement.RenameRequest, placement.Server]{Info{
		Name: "rename", Summary: "Rename a server; its open allocations and its history follow",
		Access: Administers, Needs: toRecord | NeedsSnapshots, Traits: Destructive,
	}, (*ops.Draft).Rename}

	Remove = Op[placement.RemoveRequest, placement.Server]{Info{
		Name: "remove", Summary: "Take a server out of the registry; its past stays in reports",
		Access: Administers, Needs: toRecord | NeedsSnapshots, Traits: Destructive,
	}, (*ops.Draft).Remove}

	ProbesDue = Op[placement.DueRequest, placement.Due]{Info{
		Name: "probes_due", Summary: "Say what to probe before a booking on the caller's machine",
		Needs: toSee | NeedsNoQueue,
	}, (*ops.Draft).ProbesDue}

	Probe = Op[placement.ProbeRequest, placement.Probe]{Info{
		Name: "probe", Summary: "Say which read-only command captures a server's GPUs",
		Needs: toSee | NeedsNoQueue, Traits: ForAgents,
	}, (*ops.Draft).Probe}

	Snapshot = Op[placement.SnapshotRequest, placement.Stored]{Info{
		Name: "snapshot", Summary: "Record a capture of what a server's GPUs are doing",
		Access: Books, Needs: toRecord | NeedsSnapshots, Traits: LargeBody | ForAgents | ForMachines,
	}, (*ops.Draft).Snapshot}
)

// The operations on allocations.
var (
	Recommend = Op[placement.Requirement, placement.Recommendation]{Info{
		Name: "recommend", Summary: "Rank the servers for a requirement, with reasons",
		Needs: toChoose, Traits: ForAgents,
	}, (*ops.Draft).Recommend}

	Allocate = Op[placement.AllocateRequest, ledger.Entry]{Info{
		Name: "allocate", Summary: "Book GPUs",
		Access: Books, Needs: toChoose, Traits: Idempotent | ForAgents,
	}, (*ops.Draft).Allocate}

	Wait = Op[placement.WaitRequest, placement.Turn]{Info{
		Name: "wait", Summary: "Book GPUs if it is the caller's turn, or else hold a place in the queue",
		Access: Books, Needs: toChoose, Traits: Idempotent | Polls,
	}, (*ops.Draft).Wait}

	Leave = Op[placement.LeaveRequest, placement.Left]{Info{
		Name: "leave", Summary: "Give up a place in the queue",
		Access: Books, Needs: NeedsStore,
	}, (*ops.Draft).Leave}

	Withdraw = Op[placement.WithdrawRequest, placement.Withdrawn]{Info{
		Name: "withdraw", Summary: "End a wait, and release what it alone was granted",
		Access: Books, Needs: NeedsStore,
	}, (*ops.Draft).Withdraw}

	CheckIn = Op[placement.CheckInRequest, placement.CheckedIn]{Info{
		Name: "check_in", Summary: "Say whether the caller's preemptible work must give way",
		Access: Books, Needs: toSee, Traits: Polls,
	}, (*ops.Draft).CheckIn}

	Link = Op[placement.LinkRequest, ledger.Entry]{Info{
		Name: "link", Summary: "Tie an allocation to its run, Slurm job or process",
		Access: Books, Needs: toRecord, Traits: Idempotent | ForAgents,
	}, (*ops.Draft).Link}

	Release = Op[placement.ReleaseRequest, ledger.Entry]{Info{
		Name: "release", Summary: "Close an allocation whose work is over",
		Access: Books, Needs: toRecord, Traits: Idempotent | Destructive | ForAgents,
	}, (*ops.Draft).Release}

	Find = Op[placement.FindRequest, []ledger.Entry]{Info{
		Name: "find", Summary: "Find an open allocation by the start of its id, or all of the caller's",
		Needs: toRecord,
	}, (*ops.Draft).Find}

	Status = Op[placement.StatusRequest, placement.Status]{Info{
		Name: "status", Summary: "Show who holds what, with leaks, conflicts, strays and the queue",
		Needs: toSee, Traits: Advises | ForAgents,
	}, (*ops.Draft).Status}

	EvidencePlan = Op[placement.PlanRequest, evidence.Plan]{Info{
		Name: "evidence_plan", Summary: "List the files, jobs and processes that could prove allocations over",
		Needs: toRecord | NeedsSnapshots,
	}, (*ops.Draft).EvidencePlan}

	Reconcile = Op[placement.ReconcileRequest, placement.Reconciled]{Info{
		Name:    "reconcile",
		Summary: "Find the allocations whose work is proved over, and with apply release them",
		Access:  Books, Needs: toRecord | NeedsSnapshots | NeedsApply,
		Traits: Destructive | ForAgents | ForMachines,
	}, (*ops.Draft).Reconcile}

	Environment = Op[placement.EnvironmentRequest, placement.Environment]{Info{
		Name: "environment", Summary: "Give the shell lines that select an allocation's GPUs",
		Traits: ForAgents,
	}, (*ops.Draft).Environment}
)

// The operations on berth-run's jobs.
var (
	JobBegin = Op[placement.BeginRequest, placement.Begun]{Info{
		Name: "job_begin", Summary: "Record a wrapper's job, or join the same sweep",
		Access: Books, Needs: toSee, Traits: LargeBody,
	}, (*ops.Draft).BeginJob}
	JobPoll = Op[placement.PollRequest, placement.Polled]{Info{
		Name: "job_poll", Summary: "Tell a wrapper whether to stop, and which lines of its sweep are taken",
		Access: Books, Needs: NeedsStore, Traits: Polls,
	}, (*ops.Draft).PollJob}
	JobEnd = Op[placement.EndRequest, placement.Job]{Info{
		Name: "job_end", Summary: "Take a wrapper off its job",
		Access: Books, Needs: NeedsStore,
	}, (*ops.Draft).EndJob}
	JobFind = Op[placement.JobRequest, placement.Job]{Info{
		Name: "job_find", Summary: "Show how a job stands, and where its log is",
		Needs: NeedsStore,
	}, (*ops.Draft).FindJob}
	JobResume = Op[placement.ResumeRequest, placement.Resumed]{Info{
		Name: "job_resume", Summary: "List the lines that the caller's last such sweep has completed",
		Needs: toReport,
	}, (*ops.Draft).Resume}
	Stop = Op[placement.JobRequest, placement.Job]{Info{
		Name: "stop", Summary: "Ask a job's wrapper to stop it, or take it out of the queue",
		Access: Books, Needs: NeedsStore, Traits: Destructive | ForAgents,
	}, (*ops.Draft).Stop}
)

// The operations on tokens that have been taken back. The tokens themselves are a server's own.
var (
	Revoke = Op[placement.RevokeRequest, placement.Departure]{Info{
		Name: "revoke", Summary: "Have every server refuse a token, or all of a user's",
		Access: Administers, Needs: NeedsStore, Traits: Destructive,
	}, (*ops.Draft).Revoke}
	Revocations = Op[Nothing, placement.Revocations]{Info{
		Name: "revocations", Summary: "List the tokens that every server refuses",
		Needs: toRecord, Traits: LedgerOptional | ChecksStore,
	}, (*ops.Draft).Revocations}
)

// The operations on time, and on how it is shared.
var (
	Extend = Op[placement.ExtendRequest, ledger.Entry]{Info{
		Name: "extend", Summary: "Move the end of an allocation, a group or a reservation",
		Access: Books, Needs: toSee, Traits: ForAgents,
	}, (*ops.Draft).Extend}

	Reserve = Op[placement.ReserveRequest, ledger.Entry]{Info{
		Name: "reserve", Summary: "Set GPUs aside for a time to come",
		Access: Books, Needs: toSee, Traits: Idempotent | ForAgents,
	}, (*ops.Draft).Reserve}

	Unreserve = Op[placement.UnreserveRequest, ledger.Entry]{Info{
		Name: "unreserve", Summary: "Give up a reservation",
		Access: Books, Needs: toRecord, Traits: Destructive | ForAgents,
	}, (*ops.Draft).Unreserve}

	Calendar = Op[placement.CalendarRequest, placement.Calendar]{Info{
		Name: "calendar", Summary: "Show what is held and reserved in the coming days",
		Needs: toSee | NeedsNoQueue, Traits: ForAgents,
	}, (*ops.Draft).Calendar}

	PolicySet = Op[placement.PolicyRequest, placement.Policy]{Info{
		Name: "policy_set", Summary: "Replace the queue's order and the limits",
		Access: Administers, Needs: toRecord, Traits: LargeBody | BareBody | Destructive | ForAgents,
	}, (*ops.Draft).SetPolicy}

	PolicyShow = Op[Nothing, placement.Policy]{Info{
		Name: "policy_show", Summary: "Show the queue's order and the limits",
		Needs: toRecord, Traits: ForAgents | LedgerOptional,
	}, (*ops.Draft).Policy}

	Simulate = Op[placement.SimulateRequest, placement.Simulated]{Info{
		Name: "simulate", Summary: "Replay a trace or the ledger's past, under today's set-up or another",
		Needs: toPrice | NeedsSnapshots, Traits: LargeBody | ForAgents,
	}, (*ops.Draft).Simulate}
)

// The operations on the ledger as a whole.
var (
	Fold = Op[FoldRequest, ledger.State]{Info{
		Name: "fold", Summary: "Feed the next bytes of a ledger to its state",
		Traits: LargeBody,
	}, fold}

	History = Op[HistoryRequest, ledger.History]{Info{
		Name: "history", Summary: "List past and open allocations, newest first",
		Needs: toReport | NeedsSnapshots, Traits: ForAgents,
	}, history}

	Verify = Op[Nothing, placement.Verdict]{Info{
		Name: "verify", Summary: "Read the whole store, and report what is damaged",
		Needs: toReport | NeedsSnapshots, Traits: ForAgents | ChecksStore,
	}, (*ops.Draft).Verify}

	Repair = Op[placement.RepairRequest, placement.Repaired]{Info{
		Name: "repair", Summary: "Show the damaged bytes of the ledger, and with apply move them aside",
		Access: Administers, Needs: toRecord | NeedsApply, Traits: RunsAlone | Destructive | ChecksStore,
	}, (*ops.Draft).Repair}

	Usage = Op[cost.UsageRequest, cost.Usage]{Info{
		Name: "usage", Summary: "Add up GPU-hours over a period",
		Needs: toReport | NeedsSnapshots, Traits: ForAgents,
	}, (*ops.Draft).Usage}
)

// The operations on money. None writes: those that make files return them.
var (
	Cost = Op[cost.Request, cost.Report]{Info{
		Name: "cost", Summary: "Show what each consumer, resource, reef, owner or provider cost over a period",
		Needs: toPrice | NeedsSnapshots, Traits: ForAgents,
	}, (*ops.Draft).Cost}

	CostClose = Op[cost.CloseRequest, cost.Closed]{Info{
		Name: "cost_close", Summary: "Give the file that keeps a month's figures as they are",
		Needs: toPrice,
	}, (*ops.Draft).CloseMonth}

	CostReopen = Op[cost.MonthRequest, cost.Reopened]{Info{
		Name: "cost_reopen", Summary: "Name the file whose removal opens a closed month again",
		Needs: NeedsPapers,
	}, (*ops.Draft).ReopenMonth}

	CostBill = Op[cost.BillRequest, cost.Variance]{Info{
		Name: "cost_bill", Summary: "Set providers' bills against the records",
		Needs: toPrice, Traits: LargeBody,
	}, (*ops.Draft).CompareBills}

	CostBillSave = Op[cost.BillRequest, cost.SavedBills]{Info{
		Name: "cost_bill_save", Summary: "Give the files that keep some bills' sums",
		Needs: NeedsPapers, Traits: LargeBody,
	}, (*ops.Draft).SaveBills}

	CostStatement = Op[cost.StatementRequest, cost.Statement]{Info{
		Name: "cost_statement", Summary: "Give the statement of a budget or a consumer, which an auditor can follow",
		Needs: toPrice,
	}, (*ops.Draft).Statement}

	Budget = Op[cost.BudgetRequest, cost.Budgets]{Info{
		Name: "budget", Summary: "Show how much of each budget is used, and when it runs out",
		Needs: toPrice, Traits: ForAgents,
	}, (*ops.Draft).Budgets}

	BudgetSet = Op[cost.SetBudgetRequest, inventory.File]{Info{
		Name: "budget_set", Summary: "Give the file of budgets, with one added or changed",
		Needs: NeedsInventory | NeedsPapers,
	}, (*ops.Draft).SetBudget}
)

// The operations on notices.
var (
	Notices = Op[placement.NoticesRequest, placement.Causes]{Info{
		Name: "notices", Summary: "List what is worth telling whom, whether or not it has been told",
		Needs: toSee | NeedsInventory | NeedsPapers,
	}, (*ops.Draft).Notices}

	NoticesClaim = Op[placement.Causes, placement.Claimed]{Info{
		Name: "notices_claim", Summary: "Take the next notice to post, or a digest of many",
		Access: Administers, Needs: toRecord, Traits: Polls | LargeBody,
	}, (*ops.Draft).ClaimNotices}

	NoticesSettle = Op[placement.Settlement, Nothing]{Info{
		Name: "notices_settle", Summary: "Record which claimed notices were sent",
		Access: Administers, Needs: toRecord,
	}, (*ops.Draft).SettleNotices}
)

// The operations on the inventory. None writes: those that make files return them.
var (
	InventoryValidate = Op[inventory.ValidateRequest, inventory.Report]{Info{
		Name: "inventory_validate", Summary: "Check the records and views, and report every finding",
		Needs: toPrice, Traits: ForAgents | ChecksStore,
	}, (*ops.Draft).Validate}

	InventoryList = Op[inventory.ListRequest, []inventory.Resource]{Info{
		Name: "inventory_list", Summary: "List the resources",
		Needs: NeedsInventory, Traits: ForAgents,
	}, (*ops.Draft).ListResources}

	InventoryReefs = Op[Nothing, []inventory.Reef]{Info{
		Name: "inventory_reefs", Summary: "List the reef views, with their shares and exclusions",
		Needs: NeedsInventory,
	}, (*ops.Draft).ListReefs}

	InventoryShow = Op[cost.ShowRequest, cost.Shown]{Info{
		Name: "inventory_show", Summary: "Show one resource, with its observed consumers and its cost",
		Needs: toPrice, Traits: ForAgents,
	}, (*ops.Draft).ShowResource}

	InventoryGaps = Op[Nothing, cost.Gaps]{Info{
		Name: "inventory_gaps", Summary: "List every missing decision, reference, handle and consumer",
		Needs: toPrice, Traits: ForAgents,
	}, (*ops.Draft).Gaps}

	InventoryImpact = Op[cost.ImpactRequest, cost.Impact]{Info{
		Name: "inventory_impact", Summary: "List all that depends on a resource",
		Needs: toPrice, Traits: ForAgents,
	}, (*ops.Draft).Impact}

	InventoryWaive = Op[inventory.WaiveRequest, inventory.File]{Info{
		Name: "inventory_waive", Summary: "Give a record with a false alarm waived",
		Traits: LargeBody,
	}, (*ops.Draft).Waive}

	InventoryMigrate = Op[inventory.MigrateRequest, inventory.Migration]{Info{
		Name: "inventory_migrate", Summary: "Give each 0.2 record as 0.3",
		Needs: NeedsInventory,
	}, (*ops.Draft).MigrateRecords}

	InventoryNew = Op[inventory.NewRequest, inventory.File]{Info{
		Name: "inventory_new", Summary: "Give a new record, with explicit gaps",
		Needs: NeedsInventory,
	}, (*ops.Draft).NewRecord}

	InventoryPrice = Op[inventory.PriceRequest, inventory.File]{Info{
		Name: "inventory_price", Summary: "Give a record with its old price ended, and a new one begun",
		Needs: NeedsInventory,
	}, (*ops.Draft).PriceRecord}

	InventoryImport = Op[inventory.ImportRequest, inventory.Imported]{Info{
		Name: "inventory_import", Summary: "Give the records that a CSV describes",
		Needs: NeedsInventory, Traits: LargeBody,
	}, (*ops.Draft).ImportRecords}

	InventoryExport = Op[Nothing, inventory.Sheet]{Info{
		Name: "inventory_export", Summary: "Give the records as CSV",
		Needs: NeedsInventory,
	}, (*ops.Draft).ExportRecords}

	InventoryRefs = Op[Nothing, []inventory.Ref]{Info{
		Name: "inventory_refs", Summary: "List the reef: references and secret: handles",
		Needs: NeedsInventory,
	}, (*ops.Draft).ListRefs}

	InventoryConsult = Op[cost.ConsultRequest, cost.Consulted]{Info{
		Name: "inventory_consult", Summary: "Warn of what its record says against running on a server",
		Needs: NeedsInventory | NeedsPapers,
	}, (*ops.Draft).ConsultRecord}

	Check = Op[CheckRequest, Checked]{Info{
		Name:    "check",
		Summary: "Check files of any kind that berth reads: records, views, servers, captures and ledgers",
		Traits:  LargeBody,
	}, check}
)
