package core

import (
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Nothing is the request of an operation that takes none.
type Nothing struct{}

const toChoose = NeedsSnapshots | LikesInventory

// The operations on the registry and its snapshots.
var (
	Register = placing("register", "Add servers to the registry, or replace those of the same names", Administers, 0, (*placement.Site).Register)
	List     = placing("list", "List the registered servers", Reads, 0, list)
	Disable  = placing("disable", "Take a server, or some of its GPUs, out of service", Administers, 0, (*placement.Site).Disable)
	Enable   = placing("enable", "Put a server, or some of its GPUs, back in service", Administers, 0, (*placement.Site).Enable)
	Probe    = placing("probe", "Say which read-only command captures a server's GPUs", Reads, NeedsSnapshots, (*placement.Site).Probe)
	Snapshot = placing("snapshot", "Record a capture of what a server's GPUs are doing", Books, 0, (*placement.Site).Snapshot)
)

// The operations on allocations.
var (
	Recommend = placing("recommend", "Rank the servers for a requirement, with reasons", Reads, toChoose, (*placement.Site).Recommend).then(addPrices)
	Allocate  = placing("allocate", "Book GPUs", Books, toChoose, (*placement.Site).Allocate).then(warnOfRetiring)
	Wait      = placing("wait", "Book GPUs if it is the caller's turn, or else hold a place in the queue", Books, toChoose, (*placement.Site).Wait).
			then(func(s *scope, turn *placement.Turn) { warnOfRetiring(s, turn.Entry) })
	Leave        = placing("leave", "Give up a place in the queue", Books, 0, (*placement.Site).Leave)
	Withdraw     = placing("withdraw", "End a wait, and release what it alone was granted", Books, 0, (*placement.Site).Withdraw)
	Link         = placing("link", "Tie an allocation to its run, Slurm job or process", Books, 0, (*placement.Site).Link)
	Release      = placing("release", "Close an allocation whose work is over", Books, 0, (*placement.Site).Release)
	Status       = placing("status", "Show who holds what, with leaks, conflicts, strays and the queue", Reads, NeedsSnapshots, (*placement.Site).Status).then(addLedgerHealth)
	EvidencePlan = placing("evidence_plan", "List the files, jobs and processes that could prove allocations over", Reads, 0, (*placement.Site).Plan)
	Reconcile    = placing("reconcile", "Find the allocations whose work is proved over, and with apply release them", Books, NeedsApply, (*placement.Site).Reconcile)
	Environment  = declare("environment", "Give the shell lines that select an allocation's GPUs", Reads, 0,
		func(_ *scope, req placement.EnvironmentRequest) (placement.Environment, error) {
			return placement.Exports(req), nil
		})
)

// The operations on the ledger as a whole.
var (
	Fold    = declare("fold", "Feed the next bytes of a ledger to its state", Reads, 0, fold)
	History = declare("history", "List past and open allocations, newest first", Reads, NeedsStore|NeedsNoFold, history)
	Verify  = declare("verify", "Read the whole store, and report what is damaged", Reads, NeedsStore|NeedsSnapshots|NeedsNoFold, verify)
	Repair  = declare("repair", "Show the damaged bytes of the ledger, and with apply move them aside", Administers, NeedsStore|NeedsApply, repair)
	Usage   = declare("usage", "Add up GPU-hours over a period", Reads, NeedsStore|NeedsNoFold, usage)
	Cost    = declare("cost", "Show what each consumer, resource, reef, owner or provider cost over a period", Reads, joined, showback)
)

const joined = NeedsStore | NeedsInventory | NeedsNoFold

// The operations on the inventory. None writes: those that make files return them.
var (
	InventoryValidate = declare("inventory_validate", "Check the records and views, and report every finding", Reads, NeedsInventory|NeedsStore|NeedsNoFold, validate)
	InventoryList     = declare("inventory_list", "List the resources", Reads, NeedsInventory, listResources)
	InventoryShow     = declare("inventory_show", "Show one resource, with its observed consumers and its cost", Reads, joined, show)
	InventoryGaps     = declare("inventory_gaps", "List every missing decision, reference, handle and consumer", Reads, joined, gaps)
	InventoryMigrate  = declare("inventory_migrate", "Give each 0.2 record as 0.3", Reads, NeedsInventory,
		func(s *scope, req inventory.MigrateRequest) (inventory.Migration, error) {
			return inventory.Migrate(s.world.Inventory, req)
		})
	InventoryNew    = onPortfolio("inventory_new", "Give a new proposed record, with explicit gaps", (*inventory.Portfolio).New)
	InventoryImport = onPortfolio("inventory_import", "Give the records that a CSV describes", (*inventory.Portfolio).Import)
	InventoryExport = onPortfolio("inventory_export", "Give the records as CSV", func(p *inventory.Portfolio, _ Nothing) (inventory.Sheet, error) { return p.Export() })
	InventoryRefs   = declare("inventory_refs", "List the reef: references and secret: handles", Reads, NeedsInventory, refs)
	Check           = declare("check", "Check files of any kind that berth reads: records, views, servers, captures and ledgers", Reads, 0, check)
)

// Operations is the table of which WASM, HTTP, MCP and the conformance suite are views.
func Operations() []Untyped {
	return []Untyped{
		Register.Untyped(), List.Untyped(), Disable.Untyped(), Enable.Untyped(), Probe.Untyped(), Snapshot.Untyped(),
		Recommend.Untyped(), Allocate.Untyped(), Wait.Untyped(), Leave.Untyped(), Withdraw.Untyped(), Link.Untyped(), Release.Untyped(),
		Status.Untyped(), EvidencePlan.Untyped(), Reconcile.Untyped(), Environment.Untyped(),
		Fold.Untyped(), History.Untyped(), Verify.Untyped(), Repair.Untyped(), Usage.Untyped(), Cost.Untyped(),
		InventoryValidate.Untyped(), InventoryList.Untyped(), InventoryShow.Untyped(), InventoryGaps.Untyped(), InventoryMigrate.Untyped(),
		InventoryNew.Untyped(), InventoryImport.Untyped(), InventoryExport.Untyped(), InventoryRefs.Untyped(), Check.Untyped(),
	}
}

func list(site *placement.Site, _ Nothing) ([]placement.Server, error) { return site.Servers(), nil }

func addPrices(s *scope, r *placement.Recommendation) {
	if p := inventory.Load(s.world.Inventory); p.Unsound() == nil {
		books := s.books(p)
		for i, c := range r.Candidates {
			r.Candidates[i].CostPerGPUHour = books.Price(c.Server, s.world.Now)
		}
	}
}

func warnOfRetiring(s *scope, entry *ledger.Entry) {
	if entry != nil && len(s.world.Inventory) > 0 {
		s.warnings = append(s.warnings, s.books(inventory.Load(s.world.Inventory)).Retiring(entry.Server)...)
	}
}
