// Package simulate replays demand through package schedule, which also decides every live request.
package simulate

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Job is one row of the demand. Its times are in seconds, and an Estimate of 0 is none.
type Job struct {
	Row                        int
	Submit, Duration, Estimate float64
	// GPUs is on each of its Nodes, of which 0 is one.
	GPUs, Nodes        int
	ShareGB            float64
	Preemptible        bool
	User, Pkg, GPUType string
}

// Setup is what the demand is replayed on.
type Setup struct {
	Servers                       registry.Registry
	Rules                         *schedule.Rules
	IgnoreEstimates, NoPreemption bool
	// RestartCost is the seconds of work that a stopped job loses.
	RestartCost float64
}

// maxWork bounds a replay's time. Each turn of the queue costs one for each waiter and each server.
const maxWork = 2_000_000_000

// A replay is one run in progress.
type replay struct {
	Setup
	timeline  *schedule.Timeline
	queue     schedule.Backlog
	waiting   map[*schedule.Waiter]waiting
	stretchOf map[*ledger.Allocation]*stretch
	events    events

	run      Run
	figures  placement.Figures
	work     int
	progress func()
}

// A waiting job has some seconds of its work left.
type waiting struct {
	job  *Job
	left float64
}

// A Run is how a demand fared on one setup. Its placements are in the order of their rows.
type Run struct {
	Figures    placement.Figures
	Placements []placement.Placement

	waitOf     map[*Job]float64
	gpuHoursOn map[string]float64
}

// RunEach replays a demand on each setup. It tells progress, if that is not nil, how many jobs have been dealt with.
func RunEach(jobs []*Job, setups []Setup, progress func(done, total int64)) ([]Run, error) {
	done, total := int64(0), int64(len(jobs)*len(setups))
	step := func() {
		done++
		if progress != nil {
			progress(done, total)
		}
	}
	var runs []Run
	for _, setup := range setups {
		r, err := run(jobs, setup, step)
		if err != nil {
			return nil, err
		}
		runs = append(runs, r)
	}
	return runs, nil
}

func run(jobs []*Job, setup Setup, progress func()) (Run, error) {
	r := &replay{
		Setup: setup, progress: progress, figures: placement.Figures{Jobs: len(jobs)},
		timeline: schedule.NewTimeline(cluster.Unused(setup.Servers), ledger.State{}, setup.Rules, 0),
		waiting:  map[*schedule.Waiter]waiting{}, stretchOf: map[*ledger.Allocation]*stretch{},
		run: Run{Placements: []placement.Placement{}, waitOf: map[*Job]float64{}, gpuHoursOn: map[string]float64{}},
	}
	coming := slices.Clone(jobs)
	slices.SortStableFunc(coming, func(a, b *Job) int { return cmp.Compare(a.Submit, b.Submit) })
	for len(coming) > 0 || len(r.events) > 0 {
		r.advance(coming)
		for ; len(coming) > 0 && coming[0].Submit <= r.timeline.Now; coming = coming[1:] {
			r.admit(coming[0], coming[0].Duration)
		}
		r.serve()
		if r.work > maxWork {
			return Run{}, reason.New(reason.TooLarge,
				"this demand keeps too many jobs waiting for too long to replay: %d at once", r.queue.Len()).
				WithHint("take a shorter period, or add servers").Refusal()
		}
	}
	slices.SortStableFunc(r.run.Placements, func(a, b placement.Placement) int { return a.Row - b.Row })
	r.run.Figures = r.summary()
	return r.run, nil
}

// advance goes on to the next arrival or event, and lets the events of that moment happen.
func (r *replay) advance(coming []*Job) {
	now := r.events.nextAt()
	if len(coming) > 0 {
		now = min(now, coming[0].Submit)
	}
	r.timeline.Advance(now)
	for r.events.nextAt() <= now {
		e := r.events.take()
		if e.isEnd {
			r.finish(e.stretch)
			continue
		}
		for _, a := range e.stretch.parts {
			r.timeline.Revisit(a)
		}
	}
}

func (r *replay) isPreemptible(j *Job) bool { return j.Preemptible && !r.NoPreemption }

// admit lets a job wait with some of its work left, unless it could never be placed.
func (r *replay) admit(j *Job, left float64) {
	place := placement.Waiter{Ticket: "row " + strconv.Itoa(j.Row), User: j.User, Since: j.Submit}
	place.Pkg, place.GPUCount, place.GPUType = j.Pkg, &j.GPUs, j.GPUType
	place.Nodes, place.ShareGB, place.Preemptible = j.Nodes, j.ShareGB, r.isPreemptible(j)
	if !r.IgnoreEstimates {
		place.For = j.Estimate
	}
	w := schedule.NewWaiter(place)
	if w.Demand() == nil || !r.timeline.CouldEverFit(w.Demand()) {
		r.progress()
		return
	}
	r.queue.Add(r.timeline, w)
	r.waiting[w] = waiting{j, left}
}

// serve starts every waiter that can start, and asks those jobs to give way that a waiter needs gone.
func (r *replay) serve() {
	for r.queue.Len() > 0 {
		r.work += r.queue.Len() + len(r.Servers)
		w, plan := r.queue.TakeNext(r.timeline)
		switch {
		case w == nil:
			return
		case plan.ToAsk() == nil:
			r.start(r.waiting[w], plan)
			delete(r.waiting, w)
		default:
			for _, a := range plan.ToAsk() {
				r.ask(r.stretchOf[a])
			}
		}
	}
}

func (r *replay) summary() placement.Figures {
	waits := slices.Sorted(maps.Values(r.run.waitOf))
	f, n := r.figures, len(waits)
	f.Unplaceable = f.Jobs - n
	if n == 0 {
		return f
	}
	for _, wait := range waits {
		f.MeanWait += wait
	}
	thousandths := func(x float64) float64 { return math.Round(x*1000) / 1000 }
	f.MeanWait, f.GPUHours = thousandths(f.MeanWait/float64(n)), thousandths(f.GPUHours)
	f.P95Wait, f.MaxWait = thousandths(waits[(95*n+99)/100-1]), thousandths(waits[n-1])
	return f
}
