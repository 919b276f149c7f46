package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
)

// Stray is a GPU that is busy, and held by no one.
type Stray struct {
	Server string `json:"server"`
	GPUID  string `json:"gpu_id"`
	// Processes is nil where the snapshot does not list them.
	Processes *[]snapshot.GPUProcess `json:"processes,omitempty"`
	// Owner is the account whose work it is, if that is known and only one.
	Owner    string `json:"owner,omitempty"`
	Evidence string `json:"evidence"`
	// Fix is a command that books it, or "" if the reader could not.
	Fix string `json:"fix"`
}

// Strays lists none if the GPUs that are held by count could account for them all.
func Strays(v cluster.View, heldByCount int) (strays []Stray) {
	for i := range v.GPUs {
		g := &v.GPUs[i]
		seen := v.Reading(g)
		// A faulty card, or one in MIG mode, is never free, which says nothing of whether anyone uses it.
		if v.Activity(g) != cluster.Busy || len(g.Holders) > 0 || seen.MIG || g.Fault != "" {
			continue
		}
		evidence := "busy in a snapshot " + v.SnapshotAge()
		if seen.Util != nil {
			evidence += ", " + phrase.Number(*seen.Util) + "% utilised"
		}
		if seen.MemUsedGB != nil {
			evidence += ", " + phrase.Number(*seen.MemUsedGB) + " GB used"
		}
		if heldByCount > 0 {
			evidence += fmt.Sprintf(" (allocations without ids account for %d of the busy GPUs)", heldByCount)
		}
		if processes := snapshot.ProcessesOf(seen); len(processes) > 0 {
			evidence = describe(g, processes) + "; " + evidence
		}
		strays = append(strays, Stray{
			Server: v.Name, GPUID: g.ID, Processes: seen.Processes, Owner: ownerOf(seen), Evidence: evidence,
		})
	}
	if len(strays) <= heldByCount {
		return nil
	}
	return strays
}

// isAccountName is false of a bare uid, which ps prints for a user that it has no name for.
func isAccountName(user string) bool { return strings.Trim(user, "0123456789") != "" }

// ownerOf is "" unless all the work on a GPU is one account's.
func ownerOf(seen *snapshot.Reading) (owner string) {
	for i, p := range snapshot.WorkOn(seen) {
		if !isAccountName(p.User) || i > 0 && p.User != owner {
			return ""
		}
		owner = p.User
	}
	return owner
}

// describe reads like "GPU 3: USER, pid 14518, python3, 7.4 GB".
func describe(g *cluster.GPU, processes []snapshot.GPUProcess) string {
	const named = 3
	var each []string
	for _, p := range processes[:min(len(processes), named)] {
		facts := []string{p.User, "pid " + strconv.Itoa(p.PID), p.Name}
		if p.MemGB != nil {
			facts = append(facts, phrase.Number(*p.MemGB)+" GB")
		}
		each = append(each, strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", "))
	}
	if len(processes) > named {
		each = append(each, fmt.Sprintf("%d more", len(processes)-named))
	}
	return "GPU " + g.ID + ": " + strings.Join(each, "; ")
}

// Intrusion is other users' processes on a GPU that an allocation holds.
type Intrusion struct {
	Holder
	Server    string                `json:"server"`
	GPUID     string                `json:"gpu_id"`
	Processes []snapshot.GPUProcess `json:"processes"`
	Evidence  string                `json:"evidence"`
}

// Intrusions lists those on an allocation's GPUs.
func Intrusions(v cluster.View, a *ledger.Allocation, books func(account string) bool) (all []Intrusion) {
	for _, id := range a.GPUIDs {
		g := v.GPU(id)
		if g == nil {
			continue
		}
		var others []snapshot.GPUProcess
		for _, p := range snapshot.ProcessesOf(v.Reading(g)) {
			if isAnothers(v, g, p, books) {
				others = append(others, p)
			}
		}
		if others == nil {
			continue
		}
		evidence := describe(g, others) + "; in a snapshot " + v.SnapshotAge()
		if slices.ContainsFunc(others, func(p snapshot.GPUProcess) bool { return p.User == "root" }) {
			evidence += " (root may be a container of the holder's)"
		}
		all = append(all, Intrusion{HolderOf(a), v.Name, id, others, evidence})
	}
	return all
}

// isAnothers reports whether a process on a held GPU is known not to be a holder's. A server may know a holder by
// another name than the ledger does, so it must have an account of that very name, or the owner must book GPUs too.
func isAnothers(v cluster.View, g *cluster.GPU, p snapshot.GPUProcess, books func(account string) bool) bool {
	hasOwner := isAccountName(p.User)
	couldBeOwner := func(h *ledger.Allocation) bool {
		isSpeltAlike := slices.Contains(v.Fresh.Accounts, h.User) || books(p.User)
		return h.User == "" || CouldBeOnePerson(p.User, h.User) || !isSpeltAlike
	}
	return hasOwner && p.IsWork() && !slices.ContainsFunc(g.Holders, couldBeOwner)
}

// CouldBeOnePerson ignores letter case, punctuation and a domain, as in LAB\j.doe and jdoe@lab.example.
func CouldBeOnePerson(a, b string) bool {
	bare := func(name string) string {
		name, _, _ = strings.Cut(name[strings.LastIndexByte(name, '\\')+1:], "@")
		return strings.NewReplacer(".", "", "_", "", "-", "", " ", "").Replace(name)
	}
	return strings.EqualFold(bare(a), bare(b))
}
