package core_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

type job struct {
	submit, duration, estimate float64
	gpus                       int
	user                       string
}

// midnight keeps a live run's days in step with a trace's.
const midnight = 20_000 * 24 * 3600

func labOf(servers int, policy string) (w core.World) {
	w.Ledger = w.Ledger.Feed(nil)
	var entries []string
	for i := range servers {
		entries = append(entries, fmt.Sprintf(`{"name": "%d", "kind": "ssh", "gpus": [{"type": "t", "count": 4}]}`, i))
	}
	w.Servers, w.Policy = []byte("["+strings.Join(entries, ",")+"]"), []byte(policy)
	w.Now, w.Cache = midnight, new(core.Cache)
	return w
}

// randomJobs are in order of arrival. An estimate is its job's length times one of some factors.
func randomJobs(r *rand.Rand, n int, factors ...float64) (jobs []job) {
	submit := 0.0
	for range n {
		submit += float64(r.IntN(3))
		duration := float64(2 + 2*r.IntN(8))
		estimate := duration * factors[r.IntN(len(factors))]
		jobs = append(jobs, job{submit, duration, estimate, 1 + r.IntN(4), "u" + strconv.Itoa(r.IntN(3))})
	}
	return jobs
}

func simulated(t *testing.T, w core.World, jobs []job) []placement.Placement {
	trace := []byte("submit,duration,estimate,gpus,user,pkg\n")
	for _, j := range jobs {
		trace = fmt.Appendf(trace, "%g,%g,%g,%d,%s,p\n", j.submit, j.duration, j.estimate, j.gpus, j.user)
	}
	d, err := core.Simulate.Answer(w, nil, placement.SimulateRequest{Trace: trace, Schedule: true})
	require.NoError(t, err)
	require.Nil(t, d.Writes)
	return d.Result.Schedule
}

// A liveLab is a store in memory, on which each job waits and releases as a script would.
type liveLab struct {
	core.World
	t      *testing.T
	jobs   []job
	placed []placement.Placement
	// allocs has the id of each row that runs.
	allocs map[int]string
}

func (l *liveLab) write(w *core.Writes) {
	if w != nil && w.Queue != nil {
		l.Queue = w.Queue
	}
	if w != nil {
		l.Ledger = l.Ledger.Feed(w.Append)
	}
}

// poll reports whether the row was granted.
func (l *liveLab) poll(row int) bool {
	j := l.jobs[row]
	l.User, l.Nonce = j.user, fmt.Sprintf("%012x", row)
	req := placement.WaitRequest{Ticket: strconv.Itoa(row)}
	req.Pkg, req.Exp, req.GPUCount, req.For = "p", strconv.Itoa(row), &j.gpus, j.estimate
	d, err := core.Wait.Decide(l.World, req)
	require.NoError(l.t, err)
	l.write(d.Writes)
	if e := d.Result.Entry; e != nil {
		l.allocs[row] = e.AllocID
		start := e.T - midnight
		l.placed[row] = placement.Placement{
			Row: row + 1, Server: e.Server, GPUIDs: e.GPUIDs, Start: start, End: start + j.duration,
		}
	}
	return d.Result.Entry != nil
}

// serveQueue lets the waiters ask in their order, until none is granted.
func (l *liveLab) serveQueue() {
	for again := true; again; {
		d, err := core.Status.Decide(l.World, placement.StatusRequest{})
		require.NoError(l.t, err)
		again = slices.ContainsFunc(d.Result.Queue, func(w placement.Waiter) bool {
			row, _ := strconv.Atoi(w.Ticket)
			return l.poll(row)
		})
	}
}

const tick = 1.0 / 32

func live(t *testing.T, w core.World, jobs []job) []placement.Placement {
	l := &liveLab{w, t, jobs, make([]placement.Placement, len(jobs)), map[int]string{}}
	for now := 0.0; slices.ContainsFunc(l.placed, func(p placement.Placement) bool { return p.Row == 0 }); now += tick {
		require.Less(t, now, 10_000.0, "a waiter is never served")
		l.Now = midnight + now
		isEventful := now == math.Floor(now) // so that leases are renewed
		for row, j := range jobs {
			id, ran := l.allocs[row], now-l.placed[row].Start
			isEventful = isEventful || id != "" && (ran == j.duration || ran == j.estimate) || j.submit == now
			if id != "" && ran == j.duration {
				l.User = j.user
				d, err := core.Release.Decide(l.World, placement.ReleaseRequest{Alloc: id})
				require.NoError(t, err)
				l.write(d.Writes)
			}
		}
		for row, j := range jobs {
			if j.submit == now {
				l.poll(row)
			}
		}
		if isEventful {
			l.serveQueue()
		}
	}
	return l.placed
}

func TestASimulationGivesTheScheduleOfTheLiveOperations(t *testing.T) {
	policies := []string{
		``, `{"backfill": false}`, `{"order": "shortest"}`, `{"order": "fair"}`,
		`{"limits": [{"user": "*", "gpus": 5}]}`,
	}
	schedules := map[string]bool{}
	for seed := range uint64(10) {
		jobs := randomJobs(rand.New(rand.NewPCG(seed, 15)), 25, 0, 0.5, 1, 1, 2, 3)
		// No job arrives in the same instant as anything else, since live it is chance that orders those.
		for i := range jobs {
			jobs[i].submit += float64(i) * tick
		}
		for _, policy := range policies {
			want := live(t, labOf(2, policy), jobs)
			assert.Equal(t, want, simulated(t, labOf(2, policy), jobs), "seed %d, policy %s", seed, policy)
			schedules[fmt.Sprint(want)] = true
		}
	}
	assert.Greater(t, len(schedules), 40, "the policies make a difference")
}

func TestWithExactEstimatesBackfillNeverDelaysTheFirstWaiter(t *testing.T) {
	passes := 0
	for seed := range uint64(200) {
		servers := 1 + int(seed%3)
		jobs := randomJobs(rand.New(rand.NewPCG(seed, 16)), 40, 1)
		placed, lastStart := simulated(t, labOf(servers, ""), jobs), 0.0
		for row, j := range jobs {
			first := max(j.submit, lastStart)
			lastStart = max(lastStart, placed[row].Start)
			if placed[row].Start < first {
				passes++
				continue
			}
			// From the moment that it is first, only what is ahead of it, or running already, may keep it waiting.
			soonest := math.Inf(1)
			for server := range servers {
				freeAt := slices.Repeat([]float64{first}, 4)
				for other, p := range placed {
					for _, id := range p.GPUIDs {
						gpu, _ := strconv.Atoi(id)
						if p.Server == strconv.Itoa(server) && (other < row || p.Start < first) {
							freeAt[gpu] = max(freeAt[gpu], p.Start+jobs[other].duration)
						}
					}
				}
				slices.Sort(freeAt)
				soonest = min(soonest, freeAt[j.gpus-1])
			}
			require.Equal(t, soonest, placed[row].Start, "seed %d, row %d", seed, row+1)
		}
	}
	assert.Greater(t, passes, 1000)
}

func TestUnderFairOneJobWaitsForAtMostOneOfForty(t *testing.T) {
	for _, gpus := range []int{1, 2, 4} {
		var jobs []job
		for i := range 40 {
			jobs = append(jobs, job{0, float64(10 + i%4), 0, gpus, "many"})
		}
		jobs = append(jobs, job{3, 10, 0, 1, "one"})
		assert.Equal(t, 10.0, live(t, labOf(1, `{"order": "fair"}`), jobs)[40].Start, "as the first of them ends")
		assert.Greater(t, simulated(t, labOf(1, ""), jobs)[40].Start, 90.0, "by arrival it waits for them all")
	}
}

func TestNoStreamOfSmallJobsStarvesALargeOne(t *testing.T) {
	const hour, days = 3600, 30
	for _, policy := range []string{"", `{"order": "shortest"}`, `{"order": "fair"}`} {
		// In turn the small jobs give no estimate, a true one, and one that they overrun.
		for _, estimate := range []float64{0, 2 * hour, 60} {
			// One GPU of the first server is never given back, and the large job's user is the one who has it.
			jobs := []job{{0, 99 * days * 24 * hour, 0, 1, "large"}, {0, hour, 0, 4, "u"}, {1, hour, 0, 3, "u"}}
			jobs = append(jobs, job{2, 3 * hour, 0, 2, "u"}, job{4 * hour, hour, 0, 4, "large"})
			for i := range days * 24 * 3 {
				jobs = append(jobs, job{float64(2*hour + i*hour/3), 2 * hour, estimate, 1, "u" + strconv.Itoa(i%9)})
			}
			assert.Less(t, simulated(t, labOf(2, policy), jobs)[4].Start, 8.0*24*hour, "%s %g", policy, estimate)
		}
	}
}

func FuzzSimulate(f *testing.F) {
	f.Add([]byte("submit,duration,gpus,estimate,user\n0,9,3,1,a\n1,0,4,,b\n"), []byte(`{"order": "fair"}`))
	f.Add([]byte("gpus;submit;duration;pkg\n1;2,5;1e3;p"),
		[]byte(`{"max_for": "1h", "limits": [{"pkg": "*", "gpus": 1}]}`))
	f.Add([]byte("submit,duration,gpus,nodes,preemptible,share_gb\n0,900,2,2,1,\n1,9,1,1,0,10\n2,9,2,1,0,\n"),
		[]byte(`{}`))
	f.Fuzz(func(t *testing.T, trace, policy []byte) {
		req := placement.SimulateRequest{Trace: trace, Schedule: true}
		d, err := core.Simulate.Answer(labOf(2, string(policy)), nil, req)
		if err != nil {
			require.NotEmpty(t, reason.Of(err))
			return
		}
		ran := map[int]bool{}
		for _, stretch := range d.Result.Schedule {
			ran[stretch.Row] = true
		}
		require.Len(t, ran, d.Result.Jobs-d.Result.Unplaceable)
		require.LessOrEqual(t, d.Result.P95Wait, d.Result.MaxWait)
	})
}
