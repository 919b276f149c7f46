package health

import (
	"fmt"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// about starts a finding about one allocation.
func about(a *ledger.Allocation, kind placement.AttentionKind, seen, remedy string) Finding {
	return Finding{Allocation: a, Attention: placement.Attention{
		Kind: kind, Subject: phrase.Allocation(a) + " on " + a.Server,
		Server: a.Server, GPUIDs: a.GPUIDs, AllocIDs: []string{a.ID}, Owner: a.User,
		Evidence: seen, Remedy: remedy,
	}}
}

// Leak is the finding for an allocation whose work is proved to be over.
func Leak(a *ledger.Allocation, end End) Finding {
	f := about(a, placement.KindLeak, end.Evidence, "its holder or an admin can release it")
	f.Outcome = end.Outcome
	return f
}

// Unlinked is the finding for an allocation whose end nothing could ever prove, or nil.
func Unlinked(a *ledger.Allocation) []Finding {
	if len(a.Work()) > 0 {
		return nil
	}
	return []Finding{about(a, placement.KindUnlinked, "nothing is linked to it", "release it, or link its work")}
}

// lingering is a finding that proves no end. It tells of any sign that the work is running.
func (s *Survey) lingering(f Finding) []Finding {
	if life := s.lifeOf(f.Allocation, End{}); life != "" {
		f.Evidence, f.IsAlive = f.Evidence+"; "+life, true
	}
	return []Finding{f}
}

func (s *Survey) overdue(a *ledger.Allocation) []Finding {
	if a.ExpectedEnd == 0 || s.now <= a.ExpectedEnd {
		return nil
	}
	late := "it was expected to end " + phrase.Duration(s.now-a.ExpectedEnd) + " ago"
	return s.lingering(about(a, placement.KindOverdue, late, "extend or release it"))
}

// quietSnapshots is how many must have shown a GPU doing no work before that is more than a pause.
const quietSnapshots = 3

// isQuietSince reports whether a GPU has held its memory with no work since some time or earlier.
func isQuietSince(r *placement.Reading, since float64) bool {
	return r.Quiet != nil && r.Quiet.Snapshots >= quietSnapshots && r.Quiet.Since <= since && r.MemUsedGB != nil
}

// idle finds the GPUs of an allocation that a fresh snapshot shows idle, at least IdleAfter into it,
// and those whose memory it has held for as long with no work.
func (s *Survey) idle(v cluster.View, a *ledger.Allocation) []Finding {
	var empty, ids, signs []string
	for _, id := range a.GPUIDs {
		g := v.GPU(id)
		if g == nil || v.Reading(g) == nil || g.SeenAt()-a.T < s.IdleAfter {
			continue
		}
		switch seen := v.Reading(g); {
		case v.Activity(g) == cluster.Idle:
			empty = append(empty, id)
		case isQuietSince(seen, g.SeenAt()-s.IdleAfter):
			signs = append(signs, fmt.Sprintf("GPU %s has held %s GB with no work for %s, in each of %d snapshots",
				id, phrase.Number(*seen.MemUsedGB), phrase.Duration(g.SeenAt()-seen.Quiet.Since), seen.Quiet.Snapshots))
		default:
			continue
		}
		ids = append(ids, id)
	}
	if ids == nil {
		return nil
	}
	if empty != nil {
		signs = slices.Insert(signs, 0, fmt.Sprintf("GPU %s is idle in a snapshot %s",
			phrase.Some(empty), v.SnapshotAge()))
	}
	seen := "held for " + phrase.Duration(v.Now-a.T) + ", but " + phrase.Some(signs)
	f := about(a, placement.KindIdle, seen, "release it if it is not needed")
	f.GPUIDs = ids
	return s.lingering(f)
}
