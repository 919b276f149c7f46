package proof

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
)

// Stray is a GPU that is busy, and held by no one.
type Stray struct {
	Server string `json:"server"`
	GPUID  string `json:"gpu_id"`
	// Processes is nil where the snapshot does not list them.
	Processes *[]snapshot.GPUProcess `json:"processes,omitempty"`
	Evidence  string                 `json:"evidence"`
	Fix       string                 `json:"fix"`
}

// Strays lists none if the GPUs that are held by count could account for them all.
func Strays(v lab.View, heldByCount int) (strays []Stray) {
	for i := range v.GPUs {
		g := &v.GPUs[i]
		seen := v.Reading(g)
		// A faulty card, or one in MIG mode, is never free, which says nothing of whether anyone uses it.
		if v.Activity(g) != lab.Busy || len(g.Holders) > 0 || seen.MIG || g.Fault != "" {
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
		fix := shell.Line("berth", "allocate", "--server", v.Name, "--gpu-ids", g.ID, "--pkg", "PKG", "--exp", "EXP")
		strays = append(strays, Stray{v.Name, g.ID, seen.Processes, evidence, fix})
	}
	if len(strays) <= heldByCount {
		return nil
	}
	return strays
}

// describe reads like "GPU 3: USER, pid 14518, python3, 7.4 GB".
func describe(g *lab.GPU, processes []snapshot.GPUProcess) string {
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

// Intrusions lists those on an allocation's GPUs. A server may know the holder by another name than the ledger does,
// so a process is another's only if the server has an account of the holder's own name, or its owner books GPUs too.
func Intrusions(v lab.View, a *ledger.Allocation, books func(account string) bool) (all []Intrusion) {
	if v.Fresh == nil || a.User == "" {
		return nil
	}
	hasAccount := slices.Contains(v.Fresh.Accounts, a.User)
	for _, id := range a.GPUIDs {
		g := v.GPU(id)
		if g == nil {
			continue
		}
		var others []snapshot.GPUProcess
		for _, p := range snapshot.ProcessesOf(v.Reading(g)) {
			isHolders := func(h *ledger.Allocation) bool { return couldBeOnePerson(p.User, h.User) }
			if isOfAPerson(p) && !slices.ContainsFunc(g.Holders, isHolders) && (hasAccount || books(p.User)) {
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

// isOfAPerson is false of a desktop, of NVIDIA's own daemons, and of an owner that has a number but no name.
func isOfAPerson(p snapshot.GPUProcess) bool {
	return !p.Graphics && !strings.HasPrefix(p.Name, "nvidia-") && strings.Trim(p.User, "0123456789") != ""
}

// couldBeOnePerson ignores letter case, punctuation and a domain, as in LAB\j.doe and jdoe@lab.example.
func couldBeOnePerson(a, b string) bool {
	bare := func(name string) string {
		name, _, _ = strings.Cut(name[strings.LastIndexByte(name, '\\')+1:], "@")
		return strings.NewReplacer(".", "", "_", "", "-", "", " ", "").Replace(name)
	}
	return strings.EqualFold(bare(a), bare(b))
}
