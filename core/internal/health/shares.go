package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// possibleOwners are the shares of a card whose work a process may be: the one that it is linked to,
// or else those of its user, or else all of them.
func possibleOwners(g *cluster.GPU, p placement.GPUProcess) []*ledger.Allocation {
	isLinked := func(a *ledger.Allocation) bool {
		return slices.ContainsFunc(a.Work(), func(link ledger.Entry) bool { return link.PID != 0 && link.PID == p.PID })
	}
	isOfItsUser := func(a *ledger.Allocation) bool { return cluster.CouldBeOnePerson(p.User, a.User) }
	for _, owns := range [...]func(*ledger.Allocation) bool{isLinked, isOfItsUser} {
		owners := slices.DeleteFunc(slices.Clone(g.Holders), func(a *ledger.Allocation) bool { return !owns(a) })
		if len(owners) > 0 {
			return owners
		}
	}
	return g.Holders
}

// A use is the memory that some shares of a card are seen to use between them.
type use struct {
	gb     float64
	owners []*ledger.Allocation
}

func usesOf(v cluster.View, g *cluster.GPU) (uses []use) {
	seen := v.Reading(g)
	if seen.Processes == nil && seen.MemUsedGB != nil {
		return []use{{*seen.MemUsedGB, g.Holders}}
	}
	for _, p := range snapshot.WorkOn(seen) {
		isIntruder := p.User != "root" && v.IsIntruder(g, p, nil)
		if p.MemGB != nil && !isIntruder {
			uses = append(uses, use{*p.MemGB, possibleOwners(g, p)})
		}
	}
	return uses
}

// contextGB is what a process takes beyond the memory that it is told to keep to.
const contextGB = 0.5

// overShare finds whether a fresh snapshot shows a job using more than its share. Where its processes cannot be told
// from those of other shares, that is if they use more than all of those together.
func overShare(v cluster.View, a *ledger.Allocation) []Finding {
	g := v.GPU(cmp.Or(a.GPUIDs...))
	if g == nil || !g.IsShared() || v.Reading(g) == nil || g.SeenAt() < a.T {
		return nil
	}
	uses := usesOf(v, g)
	slices.SortStableFunc(uses, func(x, y use) int { return len(x.owners) - len(y.owners) })
	for _, u := range uses {
		used, booked := usedAmong(uses, u.owners)
		if slices.Contains(u.owners, a) && used > booked+contextGB*float64(len(u.owners)) {
			return []Finding{overShareOf(v, a, u.owners, used, booked)}
		}
	}
	return nil
}

// usedAmong adds up the memory that only some shares can be using, and their sizes.
func usedAmong(uses []use, shares []*ledger.Allocation) (used, booked float64) {
	isAnother := func(a *ledger.Allocation) bool { return !slices.Contains(shares, a) }
	for _, u := range uses {
		if !slices.ContainsFunc(u.owners, isAnother) {
			used += u.gb
		}
	}
	for _, a := range shares {
		booked += a.ShareGB
	}
	return snapshot.Tenths(used), booked
}

func overShareOf(v cluster.View, a *ledger.Allocation, among []*ledger.Allocation, used, booked float64) Finding {
	who := "it uses"
	if len(among) > 1 {
		who = fmt.Sprintf("it and %d more, whose processes cannot be told apart, use", len(among)-1)
	}
	seen := fmt.Sprintf("%s %s GB of GPU %s, with %s GB booked; in a snapshot %s",
		who, phrase.Number(used), a.GPUIDs[0], phrase.Number(booked), v.SnapshotAge())
	f := about(a, placement.KindOverShare, seen, "book a larger share, or make the job use less")
	f.Subject += " is over its share"
	return f
}
