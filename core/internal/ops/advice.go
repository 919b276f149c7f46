package ops

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A command is suggested only to a caller for whom it would work. Otherwise it is "".

func (d *Draft) canBook() bool { return !d.Caller.ReadOnly && d.Caller.BoundTo == "" }

func (d *Draft) mayRelease(a *ledger.Allocation) bool {
	mayTouchIt := !d.Caller.Restricted || a.User == d.Caller.User
	return d.canBook() && mayTouchIt
}

func (d *Draft) mayReconcile(a *ledger.Allocation) bool {
	return d.mayRelease(a) || d.Caller.BoundTo == a.Server
}

// An adviser suggests the command that mends a finding.
type adviser struct {
	*Draft
	judge    *health.Judge
	timeline *schedule.Timeline
	waiters  []*schedule.Waiter
	// here are the servers that are the caller's machine.
	here registry.Registry
}

func (a adviser) commandFor(f health.Finding) string {
	switch f.Kind {
	case placement.KindLeak:
		return a.reconcileCommand(f.Allocation)
	case placement.KindConflict, placement.KindIdle, placement.KindOverdue, placement.KindUnlinked:
		return a.releaseCommand(f)
	case placement.KindStray:
		return a.bookCommand(f)
	}
	return ""
}

// releaseCommand names no outcome, so that the release records the one that the evidence shows.
func (a adviser) releaseCommand(f health.Finding) string {
	if f.IsAlive || !a.mayRelease(f.Allocation) || a.judge.AgainstRelease(f.Allocation) != "" {
		return ""
	}
	words := []string{"berth", "release", "--alloc", f.Allocation.ID}
	if a.isAnothers(f.Allocation) {
		words = append(words, "--force", "--reason", string(f.Kind))
	}
	return shell.Line(words...)
}

func (d *Draft) reconcileCommand(a *ledger.Allocation) string {
	if !d.mayReconcile(a) {
		return ""
	}
	return "berth reconcile --apply"
}

// bookCommand books a stray to its owner. On its own machine it links the process too, so that its end is seen.
func (a adviser) bookCommand(stray health.Finding) string {
	e, ids := a.lab.Named(stray.Server), strings.Join(stray.GPUIDs, ",")
	words := []string{"berth", "allocate", "--server", e.Name, "--gpu-ids", ids, "--pkg", "PKG", "--exp", "EXP"}
	demand := schedule.ParseDemand(new(field.Faults), placement.Requirement{}, stray.GPUIDs)
	demand.User, demand.Servers = a.Caller.User, []string{e.Name}
	if stray.Owner != "" && !cluster.CouldBeOnePerson(stray.Owner, a.Caller.User) {
		demand.User = stray.Owner
		words = append(words, "--for-user", stray.Owner)
	}
	// A process with no name has a pid of another namespace.
	work := snapshot.WorkOn(&placement.Reading{Processes: stray.Processes})
	if len(work) > 0 && work[0].Name != "" && slices.Contains(a.here, e) {
		words = append(words, "--pid", strconv.Itoa(work[0].PID))
	}
	demand.Adopts = demand.User != a.Caller.User && !a.timeline.Behind(nil).Plan(demand).Fits()
	passesOthers := demand.Adopts || a.timeline.Behind(a.waiters).HasRival(e, demand)
	if passesOthers {
		words = append(words, "--skip-queue")
	}
	needsAdmin := passesOthers || demand.User != a.Caller.User
	isForbidden := needsAdmin && a.Caller.Restricted
	if !a.canBook() || isForbidden || !a.timeline.Behind(nil).Plan(demand).Fits() {
		return ""
	}
	return shell.Line(words...)
}

// problemOf is a finding as the reason why a check fails. It is for the kinds that do fail one.
func (d *Draft) problemOf(f health.Finding) reason.Reason {
	switch f.Kind {
	case placement.KindStore:
		return f.Cause
	case placement.KindConflict:
		return reason.New(placement.CodeConflict, "conflict: %s", f.Subject)
	case placement.KindUnlinked:
		return reason.New(placement.CodeUnlinked, "%s is still open, and %s", f.Subject, f.Evidence).WithHint(f.Remedy)
	}
	why := reason.New(placement.CodeLeak, "leak: %s is still open, but %s", phrase.Allocation(f.Allocation), f.Evidence)
	if command := d.reconcileCommand(f.Allocation); command != "" {
		return why.WithHint("`" + command + "` releases it")
	}
	return why.WithHint("ask its holder or an admin to run `berth reconcile --apply` where it ran")
}
