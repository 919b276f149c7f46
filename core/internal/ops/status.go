package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/calendar"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

const defaultIdleAfter = 30 * 60

// StatusRequest asks who holds what, and what needs mending.
type StatusRequest struct {
	Mine      bool        `json:"mine,omitempty" jsonschema:"Only the caller's allocations"`
	User      string      `json:"user,omitempty" jsonschema:"Only this user's allocations"`
	Server    string      `json:"server,omitempty" jsonschema:"Only this server"`
	MaxAge    *float64    `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	IdleAfter *float64    `json:"idle_after,omitempty" jsonschema:"Seconds after which an allocation on idle GPUs is listed; the default is 1800"`
	Evidence  health.Plan `json:"evidence,omitzero"`
	// Machine is the caller's, on which a suggested command would be run.
	Machine *cluster.Machine `json:"machine,omitempty"`
}

// Status is the state of the whole store.
type Status struct {
	Servers      []ServerStatus     `json:"servers"`
	Open         []ledger.Entry     `json:"open"`
	Leaks        []ledger.Entry     `json:"leaks"`
	Conflicts    []health.Conflict  `json:"conflicts"`
	Strays       []health.Stray     `json:"strays"`
	Intrusions   []health.Intrusion `json:"intrusions"`
	Idle         []health.Lingering `json:"idle"`
	Overdue      []health.Lingering `json:"overdue"`
	Queue        []schedule.Waiter  `json:"queue"`
	Reservations []calendar.Event   `json:"reservations"`
	// Problems is why the check before stopping work fails: leaks, conflicts, or no store at all.
	Problems []reason.Reason `json:"problems"`
	Now      float64         `json:"now"`
}

// Status reports on every server, and on the allocations of one user or of all.
func (s *Site) Status(req StatusRequest) (Status, error) {
	var f field.Faults
	r := report{Site: s, user: req.User}
	r.maxAge = f.AmountOr("max_age", req.MaxAge, snapshot.DefaultMaxAge)
	r.idleAfter = f.AmountOr("idle_after", req.IdleAfter, defaultIdleAfter)
	if req.Mine && req.User != "" {
		f.Add(reason.InvalidField, "user", "give mine or user, not both")
	}
	servers, err := s.considered(req.Server, nil)
	f.Include(err)
	if f != nil {
		return Status{}, f.Err()
	}
	if req.Mine {
		r.user = s.caller.User
	}
	if req.Machine != nil {
		r.here, _ = s.lab.Here(*req.Machine, s.caller.OneMachine)
	}
	r.out = emptyStatus(s.caller.Now)
	if len(s.stored.Servers) == 0 && s.ledger.Offset == 0 {
		r.addProblem(reason.New(codes.NoStore, "there is no store here").
			WithHint("name one with --outputs-root, or start one with `berth register`"))
	}
	judge, unparsed := health.NewJudge(req.Evidence, s.caller.Now)
	scene, damage := s.scene()
	r.out.Problems = append(r.out.Problems, reason.Of(damage)...)
	r.judge, r.scene, r.line = judge, scene, scene.Order(s.openQueue().Line())
	for _, e := range servers {
		node := s.lab.Node(e)
		s.warnOfDamagedSnapshot(node)
		r.addServer(node.At(s.caller.Now, r.maxAge))
	}
	for _, a := range s.lab.Allocations() {
		if r.shows(a.User) && (req.Server == "" || a.Server == req.Server) {
			r.addAllocation(a)
		}
	}
	s.Warnings = slices.Concat(s.Warnings, judge.Warnings, unparsed)
	for _, c := range r.out.Conflicts {
		r.addProblem(reason.New(codes.Conflict, "conflict: %s", c.Message))
	}
	r.addQueue(req.Server)
	r.out.Reservations = slices.DeleteFunc(reservationsOn(scene, servers), func(e calendar.Event) bool {
		isShown := func(h health.Holder) bool { return r.shows(h.User) }
		return !r.shows(e.User) && !slices.ContainsFunc(e.InTheWay, isShown)
	})
	return r.out, nil
}

// addQueue lists the waiters in the order of service.
func (r *report) addQueue(server string) {
	starts := r.scene.Starts(r.line)
	for i, w := range r.line.Waiters() {
		if r.shows(w.User) && (server == "" || w.Servers == nil || slices.Contains(w.Servers, server)) {
			w.ExpectedStart, w.Basis = starts[i].ExpectedStart, starts[i].Basis
			r.out.Queue = append(r.out.Queue, w)
		}
	}
}

// emptyStatus has no nil list, so that each encodes as a list.
func emptyStatus(now float64) Status {
	return Status{
		Servers:    []ServerStatus{},
		Open:       []ledger.Entry{},
		Leaks:      []ledger.Entry{},
		Conflicts:  []health.Conflict{},
		Strays:     []health.Stray{},
		Intrusions: []health.Intrusion{},
		Idle:       []health.Lingering{},
		Overdue:    []health.Lingering{},
		Queue:      []schedule.Waiter{},
		Problems:   []reason.Reason{},
		Now:        now,
	}
}

// A report is a Status in the making.
type report struct {
	*Site
	maxAge, idleAfter float64
	// user is whose allocations to show, or "" for everyone's.
	user string
	// here are the servers that are the caller's machine.
	here  registry.Registry
	out   Status
	judge *health.Judge
	scene *schedule.Scene
	line  schedule.Line
	// bookers are the users who hold anything, once that has been asked.
	bookers map[string]bool
}

func (r *report) books(user string) bool {
	if r.bookers == nil {
		r.bookers = map[string]bool{}
		for _, a := range r.lab.Allocations() {
			r.bookers[a.User] = true
		}
	}
	return r.bookers[user]
}

func (r *report) shows(user string) bool { return r.user == "" || user == r.user }

func (r *report) addProblem(p reason.Reason) { r.out.Problems = append(r.out.Problems, p) }

func (r *report) addAllocation(a *ledger.Allocation) {
	entry := a.Folded()
	r.out.Open = append(r.out.Open, entry)
	if end, life := r.endOf(a, r.judge); end != nil && life == "" {
		r.out.Leaks = append(r.out.Leaks, entry.With(ledger.Fields{
			Outcome: end.Outcome, Evidence: end.Evidence, Fix: r.reconcileCommand(a),
		}))
		r.addProblem(r.leak(a, *end))
	}
	if late, isOverdue := health.Overdue(a, r.caller.Now); isOverdue {
		r.out.Overdue = append(r.out.Overdue, r.advised(late, a, "overdue"))
	}
	if r.lab.Named(a.Server) == nil && r.lab.Heir(a.Server) == nil {
		r.addConflict(health.Unregistered(a))
	}
}

// advised suggests a release only for work that is not known to run.
func (r *report) advised(l health.Lingering, a *ledger.Allocation, why string) health.Lingering {
	if life := r.lifeOf(a, r.judge, health.End{}); life == "" {
		l.Fix = r.releaseCommand(a, why)
	} else {
		l.Evidence += "; " + life
	}
	return l
}

func (r *report) addConflict(c health.Conflict) {
	c.Fix = r.releaseCommand(r.lab.Allocation(c.AllocIDs[len(c.AllocIDs)-1]), "conflict")
	r.out.Conflicts = append(r.out.Conflicts, c)
}
