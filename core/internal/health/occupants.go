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
	"github.com/berth/berth/core/placement"
)

// faultyCards are those that no one has taken out of service yet.
func faultyCards(s *cluster.Server) (found []Finding) {
	for _, g := range s.GPUs {
		if g.Fault == "" || g.OutOfService != nil {
			continue
		}
		f := Finding{Attention: placement.Attention{
			Kind: placement.KindFaulty, Subject: "GPU " + g.ID + " of " + s.Name,
			Server: s.Name, GPUIDs: []string{g.ID}, Evidence: g.Fault, Remedy: "mend it, or take it out of service",
		}}
		if len(g.Holders) > 0 {
			f.Owner = g.Holders[0].User
		}
		found = append(found, f)
	}
	return found
}

// strays are the GPUs that are busy, and held by no one. There are none if allocations that name no GPU could
// account for them all.
func strays(v cluster.View) (found []Finding) {
	heldByCount := v.AllHeldByCount()
	for i := range v.GPUs {
		g := &v.GPUs[i]
		seen := v.Reading(g)
		// A faulty card, or one in MIG mode, is never free, which says nothing of whether anyone uses it.
		if v.Activity(g) != cluster.Busy || len(g.Holders) > 0 || seen.MIG || g.Fault != "" {
			continue
		}
		found = append(found, Finding{Processes: seen.Processes, Attention: placement.Attention{
			Kind: placement.KindStray, Subject: "GPU " + g.ID + " of " + v.Name + " is held by no one",
			Server: v.Name, GPUIDs: []string{g.ID}, Owner: ownerOf(seen),
			Evidence: signsOfWork(v, g, heldByCount), Remedy: "book it, or stop the work",
		}})
	}
	if len(found) <= heldByCount {
		return nil
	}
	return found
}

// JoinStrays makes one finding of the strays that are one process on several GPUs, and gives that a new fix.
func JoinStrays(found []Finding, fixFor func(Finding) string) (joined []Finding) {
	type process struct {
		server string
		pid    int
	}
	placeOf := map[process]int{}
	for _, f := range found {
		var work []placement.GPUProcess
		if f.Kind == placement.KindStray && f.Owner != "" {
			work = snapshot.WorkOn(&placement.Reading{Processes: f.Processes})
		}
		i := slices.IndexFunc(work, func(p placement.GPUProcess) bool {
			_, isSeen := placeOf[process{f.Server, p.PID}]
			return isSeen
		})
		if i < 0 {
			for _, p := range work {
				placeOf[process{f.Server, p.PID}] = len(joined)
			}
			joined = append(joined, f)
			continue
		}
		first := &joined[placeOf[process{f.Server, work[i].PID}]]
		first.GPUIDs = slices.Concat(first.GPUIDs, f.GPUIDs)
		first.Subject = "GPUs " + phrase.Some(first.GPUIDs) + " of " + f.Server + " are held by no one"
		first.Fix = fixFor(*first)
	}
	return joined
}

func signsOfWork(v cluster.View, g *cluster.GPU, heldByCount int) string {
	seen, signs := v.Reading(g), "busy in a snapshot "+v.SnapshotAge()
	if seen.Util != nil {
		signs += ", " + phrase.Number(*seen.Util) + "% utilised"
	}
	if seen.MemUsedGB != nil {
		signs += ", " + phrase.Number(*seen.MemUsedGB) + " GB used"
	}
	if heldByCount > 0 {
		signs += fmt.Sprintf(" (allocations without ids account for %d of the busy GPUs)", heldByCount)
	}
	if processes := snapshot.ProcessesOf(seen); len(processes) > 0 {
		signs = describe(g, processes) + "; " + signs
	}
	return signs
}

// ownerOf is "" unless all the work on a GPU is one account's.
func ownerOf(seen *placement.Reading) (owner string) {
	for i, p := range snapshot.WorkOn(seen) {
		isSecondOwner := i > 0 && p.User != owner
		if !cluster.IsAccountName(p.User) || isSecondOwner {
			return ""
		}
		owner = p.User
	}
	return owner
}

// describe reads like "GPU 3: USER, pid 14518, python3, 7.4 GB".
func describe(g *cluster.GPU, processes []placement.GPUProcess) string {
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

// intrusions are other users' processes on an allocation's GPUs.
func intrusions(v cluster.View, a *ledger.Allocation, books func(account string) bool) (found []Finding) {
	for _, id := range a.GPUIDs {
		g := v.GPU(id)
		if g == nil {
			continue
		}
		var others []placement.GPUProcess
		for _, p := range snapshot.ProcessesOf(v.Reading(g)) {
			if v.IsIntruder(g, p, books) {
				others = append(others, p)
			}
		}
		if others == nil {
			continue
		}
		signs := describe(g, others) + "; in a snapshot " + v.SnapshotAge()
		if slices.ContainsFunc(others, func(p placement.GPUProcess) bool { return p.User == "root" }) {
			signs += " (root may be a container of the holder's)"
		}
		f := about(a, placement.KindIntrusion, signs, "ask that user to move the work")
		f.Subject, f.GPUIDs, f.Processes = f.Subject+" has another user's work", []string{id}, &others
		found = append(found, f)
	}
	return found
}
