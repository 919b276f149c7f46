package operations

import (
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/proof"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/shell"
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

func (s *Site) releaseCommand(a *ledger.Allocation, why string) string {
	words := []string{"berth", "release", "--alloc", a.ID, "--outcome", ledger.Ended}
	switch {
	case !s.mayRelease(a):
		return ""
	case s.isAnothers(a):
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

func (r *report) bookCommand(e *registry.Entry, id string) string {
	words := []string{"berth", "allocate", "--server", e.Name, "--gpu-ids", id, "--pkg", "PKG", "--exp", "EXP"}
	need := schedule.ReadNeed(new(field.Faults), schedule.Requirement{}, []string{id})
	need.User = r.caller.User
	isWaitedFor := r.line.HasRival(r.lab.Node(e), need)
	switch {
	case !r.canBook() || isWaitedFor && r.caller.Restricted:
		return ""
	case r.scene.Behind(schedule.Line{}).Evaluate(e, need).Blocked():
		return ""
	case isWaitedFor:
		words = append(words, "--skip-queue")
	}
	return shell.Line(words...)
}

// leak says that an allocation is over, and what the caller can do about it.
func (s *Site) leak(a *ledger.Allocation, end proof.End) reason.Reason {
	why := reason.New(codes.Leak, "leak: %s is still open, but %s", phrase.Allocation(a), end.Evidence)
	if command := s.reconcileCommand(a); command != "" {
		return why.WithHint("`" + command + "` releases it")
	}
	return why.WithHint("ask its holder or an admin to run `berth reconcile --apply` where it ran")
}
