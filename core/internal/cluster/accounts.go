package cluster

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// IsAccountName tells a name from a bare uid, which ps prints for a user that it has no name for.
func IsAccountName(user string) bool { return strings.Trim(user, "0123456789") != "" }

// IsIntruder reports whether a process on a held GPU is known not to be a holder's. A server may know a holder by
// another name than the ledger does, so it must have an account of that very name, or the owner must book GPUs too.
// books tells that of an account, and may be nil.
func (v View) IsIntruder(g *GPU, p placement.GPUProcess, books func(account string) bool) bool {
	ownerBooks := books != nil && books(p.User)
	couldBeOwner := func(h *ledger.Allocation) bool {
		isSpeltAlike := slices.Contains(v.Fresh.Accounts, h.User) || ownerBooks
		return h.User == "" || CouldBeOnePerson(p.User, h.User) || !isSpeltAlike
	}
	return IsAccountName(p.User) && snapshot.IsWork(p) && !slices.ContainsFunc(g.Holders, couldBeOwner)
}

// HasIntruder reports whether a fresh snapshot shows work on a held GPU that no holder accounts for.
// Root may be a holder's container.
func (v View) HasIntruder(g *GPU) bool {
	return slices.ContainsFunc(snapshot.ProcessesOf(v.Reading(g)), func(p placement.GPUProcess) bool {
		return p.User != "root" && v.IsIntruder(g, p, nil)
	})
}

// CouldBeOnePerson ignores letter case, punctuation and a domain, as in LAB\j.doe and jdoe@lab.example.
func CouldBeOnePerson(a, b string) bool {
	bare := func(name string) string {
		name, _, _ = strings.Cut(name[strings.LastIndexByte(name, '\\')+1:], "@")
		return strings.NewReplacer(".", "", "_", "", "-", "", " ", "").Replace(name)
	}
	return strings.EqualFold(bare(a), bare(b))
}
