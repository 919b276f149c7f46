package capture

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/reason"
)

// Job is what sacct says of one attempt of a job, or of a task of an array.
type Job struct {
	ID string
	// State is Slurm's word, in full and without "by UID". A cut word that could be two is left as printed.
	// It is "" for a row that cannot be read.
	State string
	// StartedAt and EndedAt are Unix seconds, or 0 when the capture does not give them.
	StartedAt, EndedAt float64
	// RawID is the number that a task has of its own, and Cluster the name of its cluster, where these are shown.
	RawID, Cluster string
	// NotStarted is set when the capture says that it has no start, and not merely does not give one.
	NotStarted bool
}

// Accounts is all that a capture says of jobs. Steps are left out.
type Accounts struct {
	// Warnings name the rows that could not be read.
	Warnings []reason.Reason
	// HasQueue is set if the controller was asked too, so that a job which it does not list has left the queue.
	HasQueue bool

	// rows are in the capture's order, under the base of their id, and again under their raw id.
	rows map[string][]Job
	// queued has the ids, raw ids and arrays of the jobs that squeue lists.
	queued map[string]bool
}

// Jobs returns every row, in the order of their ids.
func (a Accounts) Jobs() (jobs []Job) {
	for _, id := range slices.Sorted(maps.Keys(a.rows)) {
		for _, job := range a.rows[id] {
			if baseID(job.ID) == id {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}

// Attempts returns the rows of a job, oldest first: of all its tasks or components, unless the id names one.
func (a Accounts) Attempts(id string) []Job {
	isOther := func(job Job) bool { return id != baseID(id) && !covers(job.ID, id) }
	return slices.DeleteFunc(slices.Clone(a.rows[baseID(id)]), isOther)
}

// IsQueued reports whether the controller still has a job, or any task of it.
func (a Accounts) IsQueued(id string) bool { return a.queued[id] }

// Latest keeps the last attempt of each job and task.
func Latest(attempts []Job) (latest []Job) {
	at := map[string]int{}
	for _, job := range attempts {
		// Cut ids are not unique, so one never replaces another.
		if i, again := at[job.ID]; again && !strings.HasSuffix(job.ID, "+") {
			latest[i] = job
		} else {
			at[job.ID], latest = len(latest), append(latest, job)
		}
	}
	return latest
}

func baseID(id string) string { return id[:len(id)-len(strings.TrimLeft(id, "0123456789"))] }

// covers reports whether a row is a task's: its own, or that of tasks which never started, such as 7_[1-9:2,12%2].
func covers(rowID, taskID string) bool {
	array, ranges, isRange := strings.Cut(rowID, "_[")
	if !isRange {
		return rowID == taskID
	}
	task, err := strconv.Atoi(strings.TrimPrefix(taskID, array+"_"))
	if err != nil {
		return false
	}
	ranges = ranges[:strings.IndexAny(ranges+"]", "%]")]
	return slices.ContainsFunc(strings.Split(ranges, ","), func(span string) bool { return isWithin(task, span) })
}

// isWithin reports whether a task is in a span of an array: 4, 1-9, or 1-9:2 for every second one.
func isWithin(task int, span string) bool {
	bounds, stride, _ := strings.Cut(span, ":")
	low, high, _ := strings.Cut(bounds, "-")
	first, badFirst := strconv.Atoi(low)
	last, badLast := strconv.Atoi(cmp.Or(high, low))
	step, badStep := strconv.Atoi(cmp.Or(stride, "1"))
	if cmp.Or(badFirst, badLast, badStep) != nil || step < 1 {
		return false
	}
	return first <= task && task <= last && (task-first)%step == 0
}
