package registry

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Entry is a Server, with what only the core needs to know of it.
type Entry struct {
	placement.Server
	Account  string
	MaxHours *float64
	// Queues is set for a cluster that makes jobs wait by itself, so that berth need not.
	Queues bool
	// Mixed is set for a machine that has GPUs of AMD and of another vendor.
	Mixed bool
	// Former are the names that it has had, oldest first.
	Former ledger.Renames
	// Fault is why nothing can be booked on it, or "".
	Fault string

	// spellsStatus is set for input whose status is not merely the default.
	spellsStatus bool
}

// InSlurm gives a block's names in Slurm.
func InSlurm(b placement.Block) placement.SlurmNames {
	names := b.Slurm
	names.Type = strings.TrimPrefix(cmp.Or(names.Type, b.Type), "gpu:")
	if names.Type == "gpu" || names.Type == "untyped" {
		names.Type = ""
	}
	return names
}

// EntryOf reads what it can of any value.
func EntryOf(doc *jsondoc.Value) *Entry {
	slurm := doc.Get("slurm")
	e := &Entry{
		Server:   placement.ServerOf(doc),
		Account:  slurm.Get("account").Scalar(),
		MaxHours: slurm.Get("max_hours").OptionalFloat(),
	}
	e.Queues = e.Kind == placement.Slurm && slurm.Get("queues").True()
	if len(e.Blocks) < len(doc.Get("gpus").Elements()) {
		e.Fault = "each GPU block needs a whole count, and a server at most 65536 GPUs"
	}
	e.Mixed = e.Kind != placement.Slurm && isMixed(e.Blocks)
	e.Former = formerNames(e.Name, doc)
	return e
}

// TypesOf gives the type of each GPU by its id.
func TypesOf(s placement.Server) map[string]string {
	types := map[string]string{}
	for _, d := range devicesOf(s) {
		types[d.ID] = s.Blocks[d.Block].Type
	}
	return types
}
