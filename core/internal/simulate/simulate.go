// Package simulate replays demand through package schedule, which also decides every live request.
package simulate

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Job is one row of the demand. Its times are in seconds, and an Estimate of 0 is none.
type Job struct {
	Row                        int
	Submit, Duration, Estimate float64
	GPUs                       int
	User, Pkg, GPUType         string
}

// Setup is what the demand is replayed on.
type Setup struct {
	Servers         registry.Registry
	Rules           *schedule.Rules
	IgnoreEstimates bool
}

// Figures are how the demand fared. The waits are in seconds. They and the hours are of the jobs that ran.
type Figures struct {
	Jobs        int     `json:"jobs"`
	Unplaceable int     `json:"unplaceable" jsonschema:"Jobs that no server, or the policy, could ever take"`
	MeanWait    float64 `json:"mean_wait"`
	P95Wait     float64 `json:"p95_wait"`
	MaxWait     float64 `json:"max_wait"`
	GPUHours    float64 `json:"gpu_hours"`
}

// Placement is where and when one job ran.
type Placement struct {
	Row    int      `json:"row"`
	Server string   `json:"server"`
	GPUIDs []string `json:"gpu_ids" ts:"string[] | null"`
	Start  float64  `json:"start"`
}

// maxWork bounds a replay's time. Each turn of the queue costs one for each waiter, and more for each GPU.
const maxWork, workPerGPU = 2_000_000_000, 4

// A replay is one run in progress.
type replay struct {
	Setup
	now    float64
	nodes  map[*registry.Entry]*cluster.Node
	lately map[string]ledger.RecentUse
	// queue is in order of arrival.
	queue []*schedule.Row
	jobOf map[*schedule.Row]*Job
	// events are latest first.
	events []event

	placements []Placement
	waits      []float64
	figures    Figures
	work, gpus int
}

// An event is a job's end, or with no job the moment at which one overruns its estimate.
type event struct {
	at         float64
	job        *Job
	allocation *ledger.Allocation
	server     *registry.Entry
}

// Run gives the placements in the order of their rows. It calls progress for each job that has been dealt with.
func Run(jobs []*Job, setup Setup, progress func()) (Figures, []Placement, error) {
	r := &replay{Setup: setup, figures: Figures{Jobs: len(jobs)}, placements: []Placement{}}
	r.nodes, r.lately = map[*registry.Entry]*cluster.Node{}, map[string]ledger.RecentUse{}
	r.jobOf = map[*schedule.Row]*Job{}
	for _, e := range setup.Servers {
		r.nodes[e] = cluster.Imagined(e, nil)
		r.gpus += len(r.nodes[e].GPUs)
	}
	coming := slices.Clone(jobs)
	slices.SortStableFunc(coming, func(a, b *Job) int { return cmp.Compare(a.Submit, b.Submit) })

	for len(coming) > 0 || len(r.queue) > 0 && len(r.events) > 0 {
		r.now = math.MaxFloat64
		if len(coming) > 0 {
			r.now = coming[0].Submit
		}
		r.finishNext()
		for ; len(coming) > 0 && coming[0].Submit <= r.now; coming = coming[1:] {
			if !r.admit(coming[0]) {
				progress()
			}
		}
		for r.startNext() {
			progress()
		}
		if r.work > maxWork {
			return Figures{}, nil, reason.New(reason.TooLarge, "this demand keeps too many jobs waiting for too long "+
				"to replay: %d at once", len(r.queue)).WithHint("take a shorter period, or add servers").Refusal()
		}
	}
	sort.Slice(r.placements, func(i, j int) bool { return r.placements[i].Row < r.placements[j].Row })
	return r.summary(), r.placements, nil
}

// finishNext goes back to the next event, if that comes first, and ends the jobs that end then.
func (r *replay) finishNext() {
	for len(r.events) > 0 && r.events[len(r.events)-1].at <= r.now {
		e := r.events[len(r.events)-1]
		r.now, r.events = e.at, r.events[:len(r.events)-1]
		if e.job == nil {
			continue
		}
		isIt := func(a *ledger.Allocation) bool { return a == e.allocation }
		r.nodes[e.server] = cluster.Imagined(e.server, slices.DeleteFunc(r.nodes[e.server].Open, isIt))
		r.lately[e.job.User] = r.lately[e.job.User].With(e.job.GPUs, e.allocation.T, r.now)
	}
}

func (r *replay) scene() *schedule.Scene {
	r.work += len(r.queue) + workPerGPU*r.gpus
	return &schedule.Scene{
		Now: r.now, Rules: r.Rules, Servers: r.Servers, Lately: ledger.Lately{Use: r.lately},
		Node: func(e *registry.Entry) *cluster.Node { return r.nodes[e] },
		Open: func() (open []*ledger.Allocation) {
			for _, e := range r.Servers {
				open = append(open, r.nodes[e].Open...)
			}
			return open
		},
	}
}

// admit reports whether a job could ever be placed, and if so lets it wait.
func (r *replay) admit(j *Job) bool {
	w := schedule.Waiter{Ticket: "row " + strconv.Itoa(j.Row), User: j.User, Since: r.now}
	w.Pkg, w.GPUCount, w.GPUType = j.Pkg, &j.GPUs, j.GPUType
	if !r.IgnoreEstimates {
		w.For = j.Estimate
	}
	row, empty := schedule.NewRow(w), r.scene().Behind(schedule.Line{})
	couldFit := func(e *registry.Entry) bool { return !empty.Evaluate(e, row.Need()).CanNeverFit() }
	if row.Need() == nil || !slices.ContainsFunc(r.Servers, couldFit) {
		return false
	}
	r.queue, r.jobOf[row] = append(r.queue, row), j
	return true
}

// startNext reports whether any waiter could start.
func (r *replay) startNext() bool {
	if len(r.queue) == 0 {
		return false
	}
	scene := r.scene()
	row, verdict := scene.Behind(scene.Order(schedule.LineOf(r.now, r.queue))).Next()
	if row == nil {
		return false
	}
	j, offer, server := r.jobOf[row], verdict.Offer(), verdict.Entry
	a := &ledger.Allocation{
		ID: row.Ticket, Server: server.Name, User: j.User, Pkg: j.Pkg,
		GPUCount: j.GPUs, GPUIDs: offer.GPUIDs, GPUType: offer.GPUType, T: r.now,
	}
	a.ExpectedEnd, _ = verdict.Deadline()
	r.nodes[server] = cluster.Imagined(server, append(r.nodes[server].Open, a))
	r.expect(event{r.now + j.Duration, j, a, server})
	if a.ExpectedEnd > 0 && a.ExpectedEnd < r.now+j.Duration {
		r.expect(event{at: a.ExpectedEnd})
	}
	at := slices.Index(r.queue, row)
	r.queue = slices.Delete(r.queue, at, at+1)
	delete(r.jobOf, row)

	r.placements = append(r.placements, Placement{j.Row, server.Name, offer.GPUIDs, r.now})
	r.waits = append(r.waits, r.now-j.Submit)
	r.figures.GPUHours += float64(j.GPUs) * j.Duration / 3600
	return true
}

func (r *replay) expect(e event) {
	at := sort.Search(len(r.events), func(i int) bool { return r.events[i].at <= e.at })
	r.events = slices.Insert(r.events, at, e)
}

func (r *replay) summary() Figures {
	f, n := r.figures, len(r.waits)
	f.Unplaceable = f.Jobs - n
	if n == 0 {
		return f
	}
	slices.Sort(r.waits)
	for _, wait := range r.waits {
		f.MeanWait += wait
	}
	thousandths := func(x float64) float64 { return math.Round(x*1000) / 1000 }
	f.MeanWait, f.GPUHours = thousandths(f.MeanWait/float64(n)), thousandths(f.GPUHours)
	f.P95Wait, f.MaxWait = thousandths(r.waits[(95*n+99)/100-1]), thousandths(r.waits[n-1])
	return f
}
