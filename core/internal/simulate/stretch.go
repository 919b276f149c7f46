package simulate

import (
	"strconv"

	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// A stretch is one time that a job runs, from its start to its end or until it has given way.
type stretch struct {
	job   *Job
	parts []*ledger.Allocation
	// left is the seconds of work that the job had at its start, or once it is stopped those that it still has.
	left, end          float64
	isAsked, isStopped bool
}

// leaveWithin is how many seconds a job takes to give way.
const leaveWithin = 60

func (r *replay) start(w waiting, plan *schedule.Plan) {
	j, now := w.job, r.timeline.Now
	s := &stretch{job: j, left: w.left, end: now + w.left}
	end := 0.0
	for _, part := range plan.Parts {
		offer := part.Offer()
		a := &ledger.Allocation{
			ID: "row " + strconv.Itoa(j.Row), Server: part.Name, User: j.User, Pkg: j.Pkg, T: now,
			GPUCount: offer.Count, GPUIDs: offer.GPUIDs, GPUType: offer.GPUType, Nodes: len(plan.Parts),
			ShareGB: j.ShareGB, CardGB: offer.CardGB, Preemptible: r.isPreemptible(j),
		}
		end, _ = part.Deadline()
		a.ExpectedEnd = end
		s.parts = append(s.parts, a)
	}
	for _, a := range s.parts {
		r.timeline.Begin(a)
		r.stretchOf[a] = s
	}
	r.events.add(event{at: s.end, stretch: s, isEnd: true})
	if end > 0 && end < s.end {
		r.events.add(event{at: end, stretch: s})
	}
}

// ask has a job give way, unless it ends by itself sooner than it would.
func (r *replay) ask(s *stretch) {
	if s.isAsked {
		return
	}
	now := r.timeline.Now
	s.isAsked = true
	r.queue.Leaving++
	for _, a := range s.parts {
		a.Preemption = ledger.Preemption{At: now, GoneBy: now + leaveWithin}
	}
	if s.end <= now+leaveWithin {
		return
	}
	s.isStopped, s.end = true, now+leaveWithin
	s.left -= max(0, now-s.parts[0].T-r.RestartCost)
	r.figures.Stops++
	r.events.cancel(s)
	r.events.add(event{at: s.end, stretch: s, isEnd: true})
}

// finish ends a stretch. A job that was stopped joins the queue again.
func (r *replay) finish(s *stretch) {
	j, gpus := s.job, 0.0
	for _, a := range s.parts {
		r.timeline.End(a)
		delete(r.stretchOf, a)
		gpus += a.GPUs()
		r.run.Placements = append(r.run.Placements, placement.Placement{
			Row: j.Row, Server: a.Server, GPUIDs: a.GPUIDs, Start: a.T, End: s.end,
		})
		r.run.gpuHoursOn[a.Server] += float64(a.GPUs() * (s.end - a.T) / 3600)
	}
	if s.isAsked {
		r.queue.Leaving--
	}
	if s.isStopped {
		r.admit(j, s.left)
		return
	}
	// This is its end, less its arrival and its duration.
	r.run.waitOf[j] = s.parts[0].T - j.Submit - (j.Duration - s.left)
	r.figures.GPUHours += float64(gpus * j.Duration / 3600)
	r.progress()
}
