package core

import (
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Nothing is the request of an operation that takes none.
type Nothing struct{}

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
	Register = declare(Info{
		Name: "register", Summary: "Add servers to the registry, or replace those of the same names",
		Access: Administers, Needs: toRecord, Traits: LargeBody | BareBody | Destructive | ForAgents,
	}, onSite((*ops.Site).Register))

	List = declare(Info{
		Name: "list", Summary: "List the registered servers",
		Needs: toRecord, Traits: ForAgents | LedgerOptional,
	}, onSite(list))

	Disable = declare(Info{
		Name: "disable", Summary: "Take a server, or some of its GPUs, out of service",
		Access: Administers, Needs: toRecord, Traits: Destructive | ForAgents,
	}, onSite((*ops.Site).Disable))

	Enable = declare(Info{
		Name: "enable", Summary: "Put a server, or some of its GPUs, back in service",
		Access: Administers, Needs: toRecord, Traits: Destructive | ForAgents,
	}, onSite((*ops.Site).Enable))

	Discover = declare(Info{
		Name: "discover", Summary: "Make a server's entry from a capture, and with apply register it",
		Access: Administers, Needs: toRecord | NeedsSnapshots | NeedsApply, Traits: LargeBody | Destructive | ForAgents,
	}, onSite((*ops.Site).Discover))

	Edit = declare(Info{
		Name: "edit", Summary: "Change a server's tags or single fields",
		Access: Administers, Needs: toRecord, Traits: Destructive | ForAgents,
	}, onSite((*ops.Site).Edit))

	Rename = declare(Info{
		Name: "rename", Summary: "Rename a server; its open allocations and its history follow",
		Access: Administers, Needs: toRecord | NeedsSnapshots, Traits: Destructive,
	}, onSite((*ops.Site).Rename).then(func(s *scope, _ *placement.Server) { s.uses(featureRenames) }))

	Remove = declare(Info{
		Name: "remove", Summary: "Take a server out of the registry; its past stays in reports",
		Access: Administers, Needs: toRecord | NeedsSnapshots, Traits: Destructive,
	}, onSite((*ops.Site).Remove))

	ProbesDue = declare(Info{
		Name: "probes_due", Summary: "Say what to probe before a booking on the caller's machine",
		Needs: toSee | NeedsNoQueue,
	}, onSite((*ops.Site).ProbesDue))

	Probe = declare(Info{
		Name: "probe", Summary: "Say which read-only command captures a server's GPUs",
		Needs: toSee | NeedsNoQueue, Traits: ForAgents,
	}, onSite((*ops.Site).Probe))

	Snapshot = declare(Info{
		Name: "snapshot", Summary: "Record a capture of what a server's GPUs are doing",
		Access: Books, Needs: toRecord | NeedsSnapshots, Traits: LargeBody | ForAgents | ForMachines,
	}, onSite((*ops.Site).Snapshot))
)

// The operations on allocations.
var (
	Recommend = declare(Info{
		Name: "recommend", Summary: "Rank the servers for a requirement, with reasons",
		Needs: toChoose, Traits: ForAgents,
	}, onSite((*ops.Site).Recommend).then(addPrices))

	Allocate = declare(Info{
		Name: "allocate", Summary: "Book GPUs",
		Access: Books, Needs: toChoose, Traits: Idempotent | ForAgents,
	}, onSite((*ops.Site).Allocate).then(consultRecord))

	Wait = declare(Info{
		Name: "wait", Summary: "Book GPUs if it is the caller's turn, or else hold a place in the queue",
		Access: Books, Needs: toChoose, Traits: Idempotent | Polls,
	}, onSite((*ops.Site).Wait).then(finishTurn))

	Leave = declare(Info{
		Name: "leave", Summary: "Give up a place in the queue",
		Access: Books, Needs: NeedsStore,
	}, onSite((*ops.Site).Leave))

	Withdraw = declare(Info{
		Name: "withdraw", Summary: "End a wait, and release what it alone was granted",
		Access: Books, Needs: NeedsStore,
	}, onSite((*ops.Site).Withdraw))

	Link = declare(Info{
		Name: "link", Summary: "Tie an allocation to its run, Slurm job or process",
		Access: Books, Needs: toRecord, Traits: Idempotent | ForAgents,
	}, onSite((*ops.Site).Link))

	Release = declare(Info{
		Name: "release", Summary: "Close an allocation whose work is over",
		Access: Books, Needs: toRecord, Traits: Idempotent | Destructive | ForAgents,
	}, onSite((*ops.Site).Release))

	Find = declare(Info{
		Name: "find", Summary: "Find an open allocation by the start of its id, or all of the caller's",
		Needs: toRecord,
	}, onSite((*ops.Site).Find))

	Status = declare(Info{
		Name: "status", Summary: "Show who holds what, with leaks, conflicts, strays and the queue",
		Needs: toSee, Traits: TakesEvidence | ForAgents,
	}, onSite((*ops.Site).Status).then(addLedgerHealth))

	EvidencePlan = declare(Info{
		Name: "evidence_plan", Summary: "List the files, jobs and processes that could prove allocations over",
		Needs: toRecord | NeedsSnapshots,
	}, onSite((*ops.Site).Plan))

	Reconcile = declare(Info{
		Name: "reconcile", Summary: "Find the allocations whose work is proved over, and with apply release them",
		Access: Books, Needs: toRecord | NeedsSnapshots | NeedsApply,
		Traits: TakesEvidence | Destructive | ForAgents | ForMachines,
	}, onSite((*ops.Site).Reconcile))

	Environment = declare(Info{
		Name: "environment", Summary: "Give the shell lines that select an allocation's GPUs",
		Traits: ForAgents,
	}, environment)
)

// The operations on time, and on how it is shared.
var (
	Extend = declare(Info{
		Name: "extend", Summary: "Move an allocation's expected end",
		Access: Books, Needs: toSee, Traits: ForAgents,
	}, onSite((*ops.Site).Extend))

	Reserve = declare(Info{
		Name: "reserve", Summary: "Set GPUs aside for a time to come",
		Access: Books, Needs: toSee, Traits: Idempotent | ForAgents,
	}, onSite((*ops.Site).Reserve).then(func(s *scope, _ *ledger.Entry) { s.uses(featureReservations) }))

	Unreserve = declare(Info{
		Name: "unreserve", Summary: "Give up a reservation",
		Access: Books, Needs: toRecord, Traits: Destructive | ForAgents,
	}, onSite((*ops.Site).Unreserve))

	Calendar = declare(Info{
		Name: "calendar", Summary: "Show what is held and reserved in the coming days",
		Needs: toSee | NeedsNoQueue, Traits: ForAgents,
	}, onSite((*ops.Site).Calendar))

	PolicySet = declare(Info{
		Name: "policy_set", Summary: "Replace the queue's order and the limits",
		Access: Administers, Needs: toRecord, Traits: LargeBody | BareBody | Destructive | ForAgents,
	}, onSite((*ops.Site).SetPolicy).then(func(s *scope, _ *placement.Policy) { s.uses(featurePolicy) }))

	PolicyShow = declare(Info{
		Name: "policy_show", Summary: "Show the queue's order and the limits",
		Needs: toRecord, Traits: ForAgents | LedgerOptional,
	}, onSite(policy))

	Simulate = declare(Info{
		Name: "simulate", Summary: "Replay a trace or the ledger's past, under today's set-up or another",
		Needs: toReport | NeedsSnapshots | NeedsInventory, Traits: LargeBody | ForAgents,
	}, simulation)
)

// The operations on the ledger as a whole.
var (
	Fold = declare(Info{
		Name: "fold", Summary: "Feed the next bytes of a ledger to its state",
		Traits: LargeBody,
	}, fold)

	History = declare(Info{
		Name: "history", Summary: "List past and open allocations, newest first",
		Needs: toReport | NeedsSnapshots, Traits: ForAgents,
	}, history)

	Verify = declare(Info{
		Name: "verify", Summary: "Read the whole store, and report what is damaged",
		Needs: toReport | NeedsSnapshots, Traits: ForAgents,
	}, verify)

	Repair = declare(Info{
		Name: "repair", Summary: "Show the damaged bytes of the ledger, and with apply move them aside",
		Access: Administers, Needs: toRecord | NeedsApply, Traits: RunsAlone | Destructive,
	}, repair)

	Usage = declare(Info{
		Name: "usage", Summary: "Add up GPU-hours over a period",
		Needs: toReport | NeedsSnapshots, Traits: ForAgents,
	}, usage)
)

// The operations on money. None writes: those that make files return them.
var (
	Cost = declare(Info{
		Name: "cost", Summary: "Show what each consumer, resource, reef, owner or provider cost over a period",
		Needs: toPrice | NeedsSnapshots, Traits: ForAgents,
	}, showback)

	CostClose = declare(Info{
		Name: "cost_close", Summary: "Give the file that keeps a month's figures as they are",
		Needs: toPrice,
	}, closeMonth)

	CostReopen = declare(Info{
		Name: "cost_reopen", Summary: "Name the file whose removal opens a closed month again",
		Needs: NeedsPapers,
	}, reopenMonth)

	CostBill = declare(Info{
		Name: "cost_bill", Summary: "Set providers' bills against the records",
		Needs: toPrice, Traits: LargeBody,
	}, compareBills)

	CostBillSave = declare(Info{
		Name: "cost_bill_save", Summary: "Give the files that keep some bills' sums",
		Needs: NeedsPapers, Traits: LargeBody,
	}, saveBills)

	Budget = declare(Info{
		Name: "budget", Summary: "Show how much of each budget is used, and when it runs out",
		Needs: toPrice, Traits: ForAgents,
	}, budgets)
)

// The operations on notices.
var (
	Notices = declare(Info{
		Name: "notices", Summary: "List what is worth telling whom, whether or not it has been told",
		Needs: toSee | NeedsInventory | NeedsPapers, Traits: TakesEvidence,
	}, notices)

	NoticesClaim = declare(Info{
		Name: "notices_claim", Summary: "Take, for a minute, some of those notices that are yet to be sent",
		Access: Administers, Needs: toRecord, Traits: Polls | LargeBody,
	}, onLog(claim))

	NoticesSettle = declare(Info{
		Name: "notices_settle", Summary: "Record which claimed notices were sent",
		Access: Administers, Needs: toRecord,
	}, onLog(settle))
)

// The operations on the inventory. None writes: those that make files return them.
var (
	InventoryValidate = declare(Info{
		Name: "inventory_validate", Summary: "Check the records and views, and report every finding",
		Needs: toPrice, Traits: ForAgents,
	}, validate)

	InventoryList = declare(Info{
		Name: "inventory_list", Summary: "List the resources",
		Needs: NeedsInventory, Traits: ForAgents,
	}, listResources)

	InventoryReefs = declare(Info{
		Name: "inventory_reefs", Summary: "List the reef views, with their shares and exclusions",
		Needs: NeedsInventory,
	}, reefs)

	InventoryShow = declare(Info{
		Name: "inventory_show", Summary: "Show one resource, with its observed consumers and its cost",
		Needs: toPrice, Traits: ForAgents,
	}, show)

	InventoryGaps = declare(Info{
		Name: "inventory_gaps", Summary: "List every missing decision, reference, handle and consumer",
		Needs: toPrice, Traits: ForAgents,
	}, gaps)

	InventoryImpact = declare(Info{
		Name: "inventory_impact", Summary: "List all that depends on a resource",
		Needs: toPrice, Traits: ForAgents,
	}, impact)

	InventoryWaive = declare(Info{
		Name: "inventory_waive", Summary: "Give a record with a false alarm waived",
		Traits: LargeBody,
	}, waive)

	InventoryMigrate = declare(Info{
		Name: "inventory_migrate", Summary: "Give each 0.2 record as 0.3",
		Needs: NeedsInventory,
	}, migrate)

	InventoryNew = declare(Info{
		Name: "inventory_new", Summary: "Give a new record, with explicit gaps",
		Needs: NeedsInventory,
	}, onPortfolio((*inventory.Portfolio).New))

	InventoryImport = declare(Info{
		Name: "inventory_import", Summary: "Give the records that a CSV describes",
		Needs: NeedsInventory, Traits: LargeBody,
	}, onPortfolio((*inventory.Portfolio).Import))

	InventoryExport = declare(Info{
		Name: "inventory_export", Summary: "Give the records as CSV",
		Needs: NeedsInventory,
	}, onPortfolio(export))

	InventoryRefs = declare(Info{
		Name: "inventory_refs", Summary: "List the reef: references and secret: handles",
		Needs: NeedsInventory,
	}, refs)

	InventoryConsult = declare(Info{
		Name: "inventory_consult", Summary: "Warn of what its record says against running on a server",
		Needs: NeedsInventory | NeedsPapers,
	}, consult)

	Check = declare(Info{
		Name:    "check",
		Summary: "Check files of any kind that berth reads: records, views, servers, captures and ledgers",
		Traits:  LargeBody,
	}, check)
)
