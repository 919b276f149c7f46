package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store/files"
)

const admin = "admin"

// A record is what clients have been told, and what really runs. It owes nothing to the store.
type record struct {
	// running are the allocations whose work is on its GPUs.
	running holdings
	// ended has the allocations whose work is over, and abandoned the experiments whose scripts are.
	ended, abandoned map[string]bool
	// told has the line of every entry that a client was told is written.
	told map[string]bool
}

func newRecord() record {
	return record{holdings{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
}

func gpusOf(e ledger.Entry) (gpus []string) {
	for _, id := range e.GPUIDs {
		gpus = append(gpus, e.Server+"/"+id)
	}
	return gpus
}

// holdings are allocations by their ids.
type holdings map[string]ledger.Entry

const cardGB = 80

func memoryOf(e ledger.Entry) float64 { return cmp.Or(e.ShareGB, cardGB) }

// add reports whether each of an allocation's cards has the memory for it.
func (all holdings) add(e ledger.Entry) (fits bool) {
	all[e.AllocID] = e
	return !slices.ContainsFunc(gpusOf(e), func(gpu string) bool {
		used := 0.0
		for _, other := range all {
			if slices.Contains(gpusOf(other), gpu) {
				used += memoryOf(other)
			}
		}
		return used > cardGB
	})
}

func partsOf(e ledger.Entry) []ledger.Entry {
	var group struct{ Parts []ledger.Entry }
	if json.Unmarshal(e.Line(), &group) != nil || group.Parts == nil {
		return []ledger.Entry{e}
	}
	return group.Parts
}

func (w *world) acknowledged(e ledger.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, part := range partsOf(e) {
		w.told[string(part.Line())] = true
	}
}

// granted starts work on an allocation's GPUs.
func (w *world) granted(e ledger.Entry) {
	w.acknowledged(e)
	if len(partsOf(e)) != max(1, e.Nodes) {
		w.fail("a group is half granted: %s", e.Line())
	}
	for _, part := range partsOf(e) {
		w.mu.Lock()
		fits := w.running.add(part)
		w.mu.Unlock()
		if !fits {
			w.fail("a GPU is held twice: %s got %s while other work runs there", e.ExpID, gpusOf(part))
		}
	}
}

// workEnded checks that the allocation has stayed open for as long as its work ran.
func (w *world) workEnded(whole ledger.Entry) {
	for _, e := range partsOf(whole) {
		for line := range bytes.Lines(content(w.disk.ledger)) {
			// Half a line, left by a failed write, does not parse and so releases nothing.
			if bytes.Contains(line, []byte(e.AllocID)) && ledger.ParseEntry(string(line)).Op == "release" {
				w.fail("live work was released: %s: %s", e.ExpID, line)
			}
		}
		w.mu.Lock()
		w.ended[e.AllocID] = true
		delete(w.running, e.AllocID)
		w.mu.Unlock()
	}
}

func (w *world) scriptEnded(exp string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandoned[exp] = true
}

func (w *world) hasEnded(allocID string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended[allocID]
}

func (w *world) isAbandoned(exp string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.abandoned[exp]
}

// checkStore is for a time at which no process has the store open.
func (w *world) checkStore() {
	w.mu.Lock()
	missing := maps.Clone(w.told)
	w.mu.Unlock()
	for line := range strings.Lines(string(content(w.disk.ledger))) {
		delete(missing, strings.TrimSuffix(line, "\n")+"\n")
	}
	if len(missing) > 0 {
		w.fail("an acknowledged entry is lost: %s", slices.Min(slices.Collect(maps.Keys(missing))))
	}

	s := &service.Service{Engine: core.Native{}, Store: files.Open(w.disk.outputs)}
	a, err := service.Do(context.Background(), s, service.Caller{}, core.Verify, core.Nothing{})
	if err != nil || !a.Result.OK {
		w.fail("the store does not read: %v %v", err, a.Result.Problems)
	}
}

// checkHistory reads the ledger by itself, and returns it without its random ids.
func (w *world) checkHistory() (history []string) {
	open, opened, reserved := holdings{}, holdings{}, holdings{}
	var entries, longClaims []ledger.Entry
	for line := range strings.Lines(string(content(w.disk.ledger))) {
		e := ledger.ParseEntry(line)
		switch e.Op {
		case "allocate":
			opened[e.AllocID] = e
			if !open.add(e) {
				w.fail("a GPU is held twice: %s", line)
			}
			w.checkLimit(open)
			claimed, isThere := reserved[e.ReservationID]
			if e.ReservationID != "" && !isThere {
				w.fail("a reservation is claimed that is not there: %s", line)
			}
			if isThere && e.ExpectedEnd > claimed.ExpectedEnd+0.001 {
				longClaims = append(longClaims, e)
			}
			if !e.Preemptible {
				w.checkUnreserved(e, e.T, max(e.T, e.ExpectedEnd), reserved)
				w.checkNotPassed(e, longClaims)
			}
		case "link":
			if e.Preemption != nil && !opened[e.AllocID].Preemptible {
				w.fail("an ordinary job is asked to give way: %s", line)
			}
		case "reserve":
			w.checkUnreserved(e, max(e.T, e.StartsAt), e.ExpectedEnd, reserved)
			reserved[e.ReservationID] = e
		case "unreserve":
			delete(reserved, e.ReservationID)
		case "release":
			byHolder := e.User == opened[e.AllocID].User
			byAdmin := e.User == admin && e.Forced
			byEvidence := e.Evidence != "" && w.hasEnded(e.AllocID)
			if !byHolder && !byAdmin && !byEvidence {
				w.fail("a release is not by its holder, an admin or evidence: %s", line)
			}
			delete(open, e.AllocID)
		}
		entries = append(entries, e)
		history = append(history, fmt.Sprint(e.T, e.Op, opened[e.AllocID].ExpID, e.GPUIDs, e.Outcome, e.PreemptedBy))
	}
	w.checkGroups(entries)
	return history
}

// checkGroups wants the first of a group's two parts to be followed by the second, or else to be undone at once.
func (w *world) checkGroups(entries []ledger.Entry) {
	for i, next := range entries[min(1, len(entries)):] {
		e := entries[i]
		isFirst := e.NodeRank != nil && *e.NodeRank == 0 && e.Revision == 0
		isSecond := next.Op == e.Op && next.GroupID == e.GroupID
		isUndone := next.AllocID == e.AllocID && next.T == e.T
		if isFirst && !isSecond && !isUndone && next.Op != "" {
			w.fail("a group is half granted: %s", e.Line())
		}
	}
}

func (w *world) checkLimit(open holdings) {
	heldGB := 0.0
	for _, e := range open {
		if e.User == "u1" && !e.Preemptible {
			heldGB += memoryOf(e) * float64(len(e.GPUIDs))
		}
	}
	if heldGB > limitOfU1*cardGB && strings.Contains(w.policy(), "limits") {
		w.fail("a user holds %g GPUs, over the limit", heldGB/cardGB)
	}
}

// checkUnreserved goes by the GPUs that the ledger gives each reservation, so it also finds a move that was not
// written, and a writer that took a reservation for over by a clock of its own.
func (w *world) checkUnreserved(e ledger.Entry, from, to float64, reserved holdings) {
	const rounding = 0.001
	for _, r := range reserved {
		sharesGPU := slices.ContainsFunc(gpusOf(r), func(gpu string) bool { return slices.Contains(gpusOf(e), gpu) })
		if sharesGPU && r.AllocID != e.ReservationID && r.StartsAt+rounding < to && from+rounding < r.ExpectedEnd {
			w.fail("a reserved GPU is given out: %s has one of %s", e.Line(), r.Line())
		}
	}
	if now := ledger.Seconds(time.Now()); e.T > now {
		w.fail("an entry is dated by its writer's own clock: %s", e.Line())
	}
}

// checkNotPassed is for a grant to a waiter, whom no claim may have passed for longer than it had reserved.
// Only without backfill does each waiter hold back all that it could use, and only within a lease is its place sure.
func (w *world) checkNotPassed(grant ledger.Entry, longClaims []ledger.Entry) {
	const lease = 10
	if w.backfills() || grant.Waited >= lease {
		return
	}
	for _, claim := range longClaims {
		if claim.Server == grant.Server && grant.T-grant.Waited+0.001 < claim.T && claim.T < grant.T {
			w.fail("a claim outlasts its reservation past a waiter: %s passed %s", claim.Line(), grant.Line())
		}
	}
}
