package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Finding is something that needs attention, with what an operation needs in order to suggest a command for it.
type Finding struct {
	placement.Attention
	// Allocation is the one to act on, or nil. Of a conflict it is the newest.
	Allocation *ledger.Allocation
	// IsAlive is set if its work is known to run, so that it must not be released.
	IsAlive bool
	// Outcome is that of a leak.
	Outcome string
	// Processes are those of a stray or an intrusion. They are nil where the snapshot does not list them.
	Processes *[]placement.GPUProcess
	// Cause is that of a finding about the store.
	Cause reason.Reason
}

// A Survey finds what needs attention in a lab.
type Survey struct {
	*Judge
	// MaxAge is for how many seconds a snapshot is fresh, and IdleAfter how long an allocation may be idle.
	MaxAge, IdleAfter float64

	// bookers are the users who hold anything. It is nil until that is asked.
	bookers map[string]bool
}

// OfStore is the finding for something that is wrong with the store itself.
func OfStore(why reason.Reason) Finding {
	remedy := cmp.Or(why.Hint, "see `berth verify`")
	return Finding{
		Attention: placement.Attention{Kind: placement.KindStore, Subject: why.Message, Remedy: remedy}, Cause: why,
	}
}

// OfServer finds the conflicts, faulty and changed cards, silent probe and strays of a server.
func (s *Survey) OfServer(server *cluster.Server) []Finding {
	// Of two twins, the one with the newest of the allocations reports their conflict.
	isTheTwins := func(c Finding) bool { return server.Twins != nil && c.Server != server.Name }
	found := slices.DeleteFunc(Conflicts(server), isTheTwins)
	found = append(found, s.silentProbe(server)...)
	if server.Kind == placement.Slurm {
		return found
	}
	return slices.Concat(found, faultyCards(server), changedCards(server), strays(server.At(s.now, s.MaxAge)))
}

// OfAllocation finds whether an allocation has leaked, is intruded on, is over its share, is idle, or is overdue.
func (s *Survey) OfAllocation(a *ledger.Allocation) (found []Finding) {
	if end, life := s.Ended(a); end != nil && life == "" {
		found = append(found, Leak(a, *end))
	}
	switch e := cmp.Or(s.lab.Named(a.Server), s.lab.Heir(a.Server)); {
	case e == nil:
		found = append(found, conflict(a.Server+" is held but not registered", a))
	case e.Kind != placement.Slurm:
		v := s.lab.Server(e).At(s.now, s.MaxAge)
		found = slices.Concat(found, intrusions(v, a, s.books), overShare(v, a), s.idle(v, a))
	}
	return append(found, s.overdue(a)...)
}

func (s *Survey) books(user string) bool {
	if s.bookers == nil {
		s.bookers = map[string]bool{}
		for _, a := range s.lab.Allocations() {
			s.bookers[a.User] = true
		}
	}
	return s.bookers[user]
}

// atRiskWithin is how many seconds ahead a reservation's obstacles need attention. Until then they may well go away.
const atRiskWithin = 24 * 3600

// OfReservation finds whether a reservation that begins soon may not get its GPUs.
func (s *Survey) OfReservation(e placement.Event) []Finding {
	if e.AtRisk == nil || e.StartsAt > s.now+atRiskWithin {
		return nil
	}
	var allocIDs []string
	for _, holder := range e.InTheWay {
		allocIDs = append(allocIDs, holder.AllocID)
	}
	return []Finding{{Attention: placement.Attention{
		Kind:    placement.KindReservationBlocked,
		Subject: fmt.Sprintf("%s (%s, %s) on %s", e.ReservationID, e.User, e.Pkg, e.Server),
		Server:  e.Server, GPUIDs: e.GPUIDs, AllocIDs: allocIDs, ReservationID: e.ReservationID, Owner: e.User,
		Evidence: phrase.Some(e.AtRisk), Remedy: "clear its GPUs in time, or reserve others",
	}}}
}

// List is the findings as they are shown, the gravest first. Of an allocation that has leaked it says only that.
func List(found []Finding) []placement.Attention {
	hasLeaked := map[*ledger.Allocation]bool{}
	for _, f := range found {
		hasLeaked[f.Allocation] = hasLeaked[f.Allocation] || f.Kind == placement.KindLeak
	}
	list := []placement.Attention{}
	for _, kind := range placement.AttentionKinds() {
		yieldsToLeak := kind != placement.KindConflict && kind != placement.KindLeak
		for _, f := range found {
			isSuperseded := yieldsToLeak && hasLeaked[f.Allocation]
			if f.Kind == kind && !isSuperseded {
				list = append(list, f.Attention)
			}
		}
	}
	return list
}
