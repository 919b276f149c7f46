package ops

import (
	"slices"
	"strconv"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A command is suggested only to a caller for whom it would work. Otherwise it is "".

func (s *Site) canBook() bool { return !s.caller.ReadOnly && s.caller.BoundTo == "" }

func (s *Site) mayRelease(a *ledger.Allocation) bool {
	return s.canBook() && (!s.caller.Restricted || a.User == s.caller.User)
}

func (s *Site) mayReconcile(a *ledger.Allocation) bool {
	return s.mayRelease(a) || s.caller.BoundTo == a.Server
}

// releaseCommand names no outcome, so that the release records the one that the evidence shows.
func (r *report) releaseCommand(a *ledger.Allocation, why string) string {
	words := []string{"berth", "release", "--alloc", a.ID}
	switch {
	case !r.mayRelease(a) || r.judge.AgainstRelease(a) != "":
		return ""
	case r.isAnothers(a):
		words = append(words, "--force", "--reason", why)
	}
	return shell.Line(words...)
}

func (s *Site) reconcileCommand(a *ledger.Allocation) string {
	if !s.mayReconcile(a) {
		return ""
	}
	return "berth reconcile --apply"
}

// bookCommand books a stray to its owner. On its own machine it links the process too, so that its end is seen.
func (r *report) bookCommand(v cluster.View, stray health.Stray) string {
	words := []string{"berth", "allocate", "--server", v.Name, "--gpu-ids", stray.GPUID, "--pkg", "PKG", "--exp", "EXP"}
	need := schedule.ReadNeed(new(field.Faults), schedule.Requirement{}, []string{stray.GPUID})
	need.User = r.caller.User
	if stray.Owner != "" && !health.CouldBeOnePerson(stray.Owner, r.caller.User) {
		need.User = stray.Owner
		words = append(words, "--for-user", stray.Owner)
	}
	// A process with no name has a pid of another namespace.
	work := snapshot.WorkOn(v.Reading(v.GPU(stray.GPUID)))
	if len(work) > 0 && work[0].Name != "" && slices.Contains(r.here, v.Entry) {
		words = append(words, "--pid", strconv.Itoa(work[0].PID))
	}
	isWaitedFor := r.line.HasRival(v.Node, need)
	if isWaitedFor {
		words = append(words, "--skip-queue")
	}
	needsAdmin := isWaitedFor || need.User != r.caller.User
	isAllowed := r.canBook() && (!needsAdmin || !r.caller.Restricted)
	if !isAllowed || r.scene.Behind(schedule.Line{}).Evaluate(v.Entry, need).Blocked() {
		return ""
	}
	return shell.Line(words...)
}

// leak says that an allocation is over, and what the caller can do about it.
func (s *Site) leak(a *ledger.Allocation, end health.End) reason.Reason {
	why := reason.New(codes.Leak, "leak: %s is still open, but %s", phrase.Allocation(a), end.Evidence)
	if command := s.reconcileCommand(a); command != "" {
		return why.WithHint("`" + command + "` releases it")
	}
	return why.WithHint("ask its holder or an admin to run `berth reconcile --apply` where it ran")
}
