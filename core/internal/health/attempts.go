package health

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/ledger"
)

// An attempt is one start of one job or task. Two links may lead to it, and it counts once.
type attempt struct {
	cluster, id string
	started     float64
}

// attemptsOf is when each start of a job ran. It is nil if the rows do not give the times of all.
func attemptsOf(cluster string, rows []capture.Job) map[attempt]ledger.Run {
	attempts := map[attempt]ledger.Run{}
	for _, row := range rows {
		if !row.NotStarted {
			attempts[attempt{cluster, row.ID, row.StartedAt}] = ledger.Run{From: row.StartedAt, To: row.EndedAt}
		}
	}
	for _, run := range attempts {
		if run.From == 0 || run.To == 0 {
			return nil
		}
	}
	return attempts
}

func allAttempts(jobs []End) map[attempt]ledger.Run {
	if len(jobs) == 0 {
		return nil
	}
	all := map[attempt]ledger.Run{}
	for _, job := range jobs {
		if job.attempts == nil {
			return nil
		}
		maps.Copy(all, job.attempts)
	}
	return all
}

// Times are when an allocation's GPUs were in use, as a release records them: only as far as they are known,
// and lie between its start and now. Runs are given only where the two times alone would mislead.
func (e End) Times(a *ledger.Allocation, now float64) (started, ended float64, runs []ledger.Run) {
	started, ended = e.Started, e.Ended
	if e.attempts != nil {
		runs = runsWithin(e.attempts, a, now)
		if len(runs) == 0 {
			ended = min(cmp.Or(ended, now), now)
			return ended, ended, nil
		}
		started, ended = runs[0].From, slices.MaxFunc(runs, byEnd).To
	}
	if predates(started, a) || started > now || started == a.T {
		started = 0
	}
	if len(runs) == 1 && runs[0].Times == 0 {
		runs = nil
	}
	if len(runs) > mostRuns {
		runs = byDay(runs, ended)
	}
	return started, min(ended, now), runs
}

// runsWithin is in order, and has equal runs as one.
func runsWithin(attempts map[attempt]ledger.Run, a *ledger.Allocation, now float64) (runs []ledger.Run) {
	counts := map[ledger.Run]int{}
	for _, run := range attempts {
		if predates(run.From, a) {
			run.From = a.T
		}
		run.To = min(run.To, now)
		if run.To > run.From {
			counts[run]++
		}
	}
	for run, count := range counts {
		runs = append(runs, repeated(run, count))
	}
	slices.SortStableFunc(runs, func(x, y ledger.Run) int { return cmp.Or(cmp.Compare(x.From, y.From), byEnd(x, y)) })
	return runs
}

func byEnd(x, y ledger.Run) int { return cmp.Compare(x.To, y.To) }

func repeated(run ledger.Run, times int) ledger.Run {
	if times > 1 {
		run.Times = times
	}
	return run
}

// mostRuns keeps the release of a large array to a short line.
const mostRuns = 200

// byDay gives at most two runs for each day in UTC, with the same total on that day.
func byDay(runs []ledger.Run, end float64) (merged []ledger.Run) {
	const day = 24 * 3600
	totals := map[float64]float64{}
	for _, run := range runs {
		for midnight := math.Floor(run.From/day) * day; midnight < run.To; midnight += day {
			totals[midnight] += (min(run.To, midnight+day) - max(run.From, midnight)) * float64(max(1, run.Times))
		}
	}
	for _, midnight := range slices.Sorted(maps.Keys(totals)) {
		whole := ledger.Run{From: max(midnight, runs[0].From), To: min(midnight+day, end)}
		times := math.Floor(totals[midnight] / (whole.To - whole.From))
		if times > 0 {
			merged = append(merged, repeated(whole, int(times)))
		}
		if rest := totals[midnight] - times*(whole.To-whole.From); rest > 0 {
			merged = append(merged, ledger.Run{From: whole.From, To: whole.From + rest})
		}
	}
	return merged
}
