package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/jobs"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const defaultIdleAfter = 30 * 60

// Status reports on every server, and on the allocations of one user or of all.
func (d *Draft) Status(req placement.StatusRequest) (none placement.Status, err error) {
	r, err := d.newReport(req)
	if err != nil {
		return none, err
	}
	r.addStore()
	for _, e := range r.servers {
		if server := d.lab.Server(e); req.Mine && req.Server == "" && !r.isUsing(server) {
			r.addOwnStrays(server)
		} else {
			r.addServer(server)
		}
	}
	for _, a := range r.open {
		r.status.Open = append(r.status.Open, a.Folded())
		r.found = append(r.found, r.survey.OfAllocation(a)...)
		if req.Mine {
			r.found = append(r.found, health.Unlinked(a)...)
		}
	}
	r.addQueue(req.Server)
	r.addReservations()
	for _, j := range r.jobs {
		r.status.Jobs = append(r.status.Jobs, r.roster.Status(j))
	}
	for i, f := range r.found {
		r.found[i].Fix = r.commandFor(f)
	}
	r.status.Attention = health.List(health.JoinStrays(r.found, r.bookCommand))
	d.listByKind(&r.status, r.found)
	d.warnAll(slices.Concat(r.judge.Warnings, r.judge.Unparsed))
	return r.status, nil
}

// A report is a Status in the making.
type report struct {
	adviser
	survey health.Survey
	// user is whose allocations to show, or "" for everyone's.
	user    string
	servers registry.Registry
	open    []*ledger.Allocation
	// behindAll is the view of one who comes after every waiter.
	behindAll *schedule.Planner
	roster    *jobs.Roster
	jobs      []*jobs.Job

	status placement.Status
	found  []health.Finding
}

func (d *Draft) newReport(req placement.StatusRequest) (r *report, err error) {
	var f field.Faults
	r = &report{adviser: adviser{Draft: d}, user: req.User, status: emptyStatus(d.Caller.Now)}
	r.survey.MaxAge = f.AmountOr("max_age", req.MaxAge, snapshot.DefaultMaxAge)
	r.survey.IdleAfter = f.AmountOr("idle_after", req.IdleAfter, defaultIdleAfter)
	if req.Mine && req.User != "" {
		f.Add(reason.InvalidField, "user", "give mine or user, not both")
	}
	r.servers, err = d.considered(req.Server, nil)
	f.Include(err)
	if f != nil {
		return nil, f.Err()
	}

	if req.Mine {
		r.user = d.Caller.User
	}
	if machine := cmp.Or(req.Machine, d.Caller.Machine); machine != nil {
		r.here, _ = d.lab.Here(*machine, d.Caller.OneMachine)
	}
	r.open = slices.DeleteFunc(d.lab.Allocations(), func(a *ledger.Allocation) bool {
		isElsewhere := req.Server != "" && a.Server != req.Server
		return isElsewhere || !r.shows(a.User)
	})
	r.roster = d.roster()
	r.jobs = slices.DeleteFunc(r.roster.All(), func(j *jobs.Job) bool { return !r.showsJob(j, req.Server) })
	r.judge, err = d.judgeWith(req.Observed, r.open, "", planOfWrappers(r.jobs))
	r.survey.Judge, r.roster.Judge = r.judge, r.judge
	r.timeline, _ = d.timeline() // addStore tells of a policy that cannot be read
	r.waiters = r.timeline.Order(d.openQueue().Waiters())
	r.behindAll = r.timeline.Behind(r.waiters)
	return r, err
}

func (r *report) shows(user string) bool { return r.user == "" || user == r.user }

// For how many seconds a job is listed after its end: among its own user's, and among everyone's.
const listedToUser, listedToAll = 7 * 24 * 3600, 10 * 60

func (r *report) showsJob(j *jobs.Job, server string) bool {
	listedFor := float64(listedToUser)
	if r.user == "" {
		listedFor = listedToAll
	}
	isRecent := j.Outcome == "" || r.Caller.Now-j.At < listedFor
	isThere := server == "" || j.Server == server ||
		slices.ContainsFunc(j.Wrappers, func(w ledger.Wrapper) bool { return w.Server == server })
	return r.shows(j.User) && isRecent && isThere
}

func (r *report) addStore() {
	if len(r.Stored.Servers) == 0 && r.state.Offset == 0 {
		r.found = append(r.found, health.OfStore(reason.New(placement.CodeNoStore, "there is no store here").
			WithHint("name one with --outputs-root, or start one with `berth register`")))
	}
	_, damage := r.rules()
	for _, why := range slices.Concat(reason.Of(damage), r.shrinkage()) {
		r.found = append(r.found, health.OfStore(why))
	}
	r.warnOfAbsentLedger()
}

// isUsing reports whether the report's user holds anything on a server.
func (r *report) isUsing(server *cluster.Server) bool {
	return slices.ContainsFunc(server.Open, func(a *ledger.Allocation) bool { return a.User == r.user })
}

// addOwnStrays is for a server that is otherwise left out.
func (r *report) addOwnStrays(server *cluster.Server) {
	for _, f := range r.survey.OfServer(server) {
		if f.Kind == placement.KindStray && cluster.CouldBeOnePerson(f.Owner, r.user) && f.Owner != "" {
			r.found = append(r.found, f)
		}
	}
}

func (r *report) addServer(server *cluster.Server) {
	r.warnOfDamagedSnapshot(server)
	if server.Fault != "" {
		r.Warnings = append(r.Warnings, server.Invalid())
	}
	for _, twin := range server.Twins {
		if twin.Name > server.Name {
			r.warnOfTwin(server, twin)
		}
	}
	status := serverStatus(server.At(r.Caller.Now, r.survey.MaxAge))
	if status.Pools == nil {
		for i, aside := range r.behindAll.SetAsideOn(server.Entry) {
			status.GPUs[i].SetAside = aside
		}
	}
	r.status.Servers = append(r.status.Servers, status)
	isShown := func(allocID string) bool { return r.shows(r.lab.Allocation(allocID).User) }
	for _, f := range append(r.survey.OfServer(server), r.survey.OfQueue(server, r.waiters)...) {
		if f.AllocIDs == nil || slices.ContainsFunc(f.AllocIDs, isShown) {
			r.found = append(r.found, f)
		}
	}
}

// addQueue lists the waiters in the order of service.
func (r *report) addQueue(server string) {
	starts := r.timeline.Starts(r.waiters)
	for i, w := range r.waiters {
		wouldGoThere := server == "" || w.Servers == nil || slices.Contains(w.Servers, server)
		if r.shows(w.User) && wouldGoThere {
			place := w.Waiter
			place.ExpectedStart, place.Basis = starts[i].ExpectedStart, starts[i].Basis
			r.status.Queue = append(r.status.Queue, place)
		}
	}
}

// addReservations also lists those of others that a shown allocation is in the way of.
func (r *report) addReservations() {
	isShown := func(h placement.Holder) bool { return r.shows(h.User) }
	for _, e := range reservationsOn(r.timeline, r.servers) {
		if r.shows(e.User) || slices.ContainsFunc(e.With, r.shows) || slices.ContainsFunc(e.InTheWay, isShown) {
			r.status.Reservations = append(r.status.Reservations, e)
			r.found = append(r.found, r.survey.OfReservation(e)...)
		}
	}
}
