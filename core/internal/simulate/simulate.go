// Package simulate replays demand through package schedule, which also decides every live request.
package simulate

import (
	"cmp"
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
	GPUs                       int
	User, Pkg, GPUType         string
}

// Setup is what the demand is replayed on.
type Setup struct {
	Servers         registry.Registry
	Rules           *schedule.Rules
	IgnoreEstimates bool
}

// maxWork bounds a replay's time. Each turn of the queue costs one for each waiter and each server.
const maxWork = 2_000_000_000

// A replay is one run in progress.
type replay struct {
	Setup
	timeline *schedule.Timeline
	queue    schedule.Backlog
	jobOf    map[*schedule.Waiter]*Job
	events   events

	placements []placement.Placement
	waits      []float64
	figures    placement.Figures
	work       int
}

// A Run is how a demand fared on one setup. Its placements are in the order of their rows.
type Run struct {
	Figures    placement.Figures
	Placements []placement.Placement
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
		Setup:    setup,
		timeline: schedule.NewTimeline(cluster.Unused(setup.Servers), ledger.State{}, setup.Rules, 0),
		jobOf:    map[*schedule.Waiter]*Job{}, figures: placement.Figures{Jobs: len(jobs)},
		placements: []placement.Placement{},
	}
	coming := slices.Clone(jobs)
	slices.SortStableFunc(coming, func(a, b *Job) int { return cmp.Compare(a.Submit, b.Submit) })
	for len(coming) > 0 || r.mayStartMore() {
		r.advance(coming)
		for ; len(coming) > 0 && coming[0].Submit <= r.timeline.Now; coming = coming[1:] {
			if !r.admit(coming[0]) {
				progress()
			}
		}
		for r.startNext() {
			progress()
		}
		if r.work > maxWork {
			return Run{}, reason.New(reason.TooLarge,
				"this demand keeps too many jobs waiting for too long to replay: %d at once", r.queue.Len()).
				WithHint("take a shorter period, or add servers").Refusal()
		}
	}
	slices.SortFunc(r.placements, func(a, b placement.Placement) int { return a.Row - b.Row })
	return Run{r.summary(), r.placements}, nil
}

func (r *replay) mayStartMore() bool { return r.queue.Len() > 0 && len(r.events) > 0 }

// advance goes on to the next arrival or event, and lets the events of that moment happen.
func (r *replay) advance(coming []*Job) {
	now := r.events.nextAt()
	if len(coming) > 0 {
		now = min(now, coming[0].Submit)
	}
	r.timeline.Advance(now)
	for r.events.nextAt() <= now {
		if e := r.events.take(); e.isEnd {
			r.timeline.End(e.allocation)
		} else {
			r.timeline.Revisit(e.allocation)
		}
	}
}

// admit reports whether a job could ever be placed, and if so lets it wait.
func (r *replay) admit(j *Job) bool {
	place := placement.Waiter{Ticket: "row " + strconv.Itoa(j.Row), User: j.User, Since: r.timeline.Now}
	place.Pkg, place.GPUCount, place.GPUType = j.Pkg, &j.GPUs, j.GPUType
	if !r.IgnoreEstimates {
		place.For = j.Estimate
	}
	w := schedule.NewWaiter(place)
	if w.Demand() == nil || !r.timeline.CouldEverFit(w.Demand()) {
		return false
	}
	r.queue.Add(r.timeline, w)
	r.jobOf[w] = j
	return true
}

// startNext reports whether any waiter could start.
func (r *replay) startNext() bool {
	if r.queue.Len() == 0 {
		return false
	}
	r.work += r.queue.Len() + len(r.Servers)
	w, plan := r.queue.TakeNext(r.timeline)
	if w == nil {
		return false
	}
	j := r.jobOf[w]
	delete(r.jobOf, w)

	for _, part := range plan.Parts {
		r.start(j, w.Ticket, part)
	}
	r.waits = append(r.waits, r.timeline.Now-j.Submit)
	r.figures.GPUHours += float64(j.GPUs) * j.Duration / 3600
	return true
}

func (r *replay) start(j *Job, id string, part *schedule.Verdict) {
	now, offer := r.timeline.Now, part.Offer()
	a := &ledger.Allocation{
		ID: id, Server: part.Name, User: j.User, Pkg: j.Pkg,
		GPUCount: j.GPUs, GPUIDs: offer.GPUIDs, GPUType: offer.GPUType, T: now,
	}
	a.ExpectedEnd, _ = part.Deadline()
	r.timeline.Begin(a)
	r.events.add(event{at: now + j.Duration, allocation: a, isEnd: true})
	if a.ExpectedEnd > 0 && a.ExpectedEnd < now+j.Duration {
		r.events.add(event{at: a.ExpectedEnd, allocation: a})
	}
	r.placements = append(r.placements, placement.Placement{
		Row: j.Row, Server: part.Name, GPUIDs: offer.GPUIDs, Start: now,
	})
}

func (r *replay) summary() placement.Figures {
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
