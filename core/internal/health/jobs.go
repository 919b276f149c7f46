package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A JobRef is a Slurm job, or a task of an array. Its cluster is "" for the one that its server stands for.
type JobRef struct{ ID, Cluster string }

// ParseJobRef reads what sbatch prints, with or without --parsable.
func ParseJobRef(text string) (ref JobRef, ok bool) {
	text = strings.TrimSpace(text)
	if _, sentence, found := strings.Cut(text, "Submitted batch job "); found {
		text = strings.Replace(sentence, " on cluster ", ";", 1)
	}
	id, cluster, hasCluster := strings.Cut(text, ";")
	job, task, hasTask := strings.Cut(strings.Replace(id, "+", "_", 1), "_")
	isNumber := func(s string) bool { return s != "" && len(s) <= 20 && strings.Trim(s, "0123456789") == "" }
	isTaskSound := !hasTask || isNumber(task)
	isClusterSound := !hasCluster || shape.IsName(cluster)
	return JobRef{id, cluster}, isNumber(job) && isTaskSound && isClusterSound
}

// String is as `sbatch --parsable` prints it.
func (r JobRef) String() string {
	if r.Cluster == "" {
		return r.ID
	}
	return r.ID + ";" + r.Cluster
}

// An answer is what one Cluster of the plan has said.
type answer struct {
	capture.Accounts
	cluster   string
	queueOnly bool
}

func askAgain(server string) string {
	reconcile := "berth reconcile --server " + shell.Quote(server)
	return fmt.Sprintf("run the line of `%s --print-command` there, and give its output to `%[1]s --from-sacct FILE`",
		reconcile)
}

func (j *Judge) job(a *ledger.Allocation, link ledger.Entry) (End, bool) {
	ref, ok := ParseJobRef(link.JobID)
	key := [2]string{a.Server, ref.String()}
	known, judged := j.jobEnds[key]
	if ok && !judged {
		known = j.endOfJob(a.Server, ref)
		j.jobEnds[key] = known
	}
	if !ok || known == nil {
		return End{}, false
	}
	e := *known
	e.Evidence = fmt.Sprintf("sacct shows job %.200s %s", link.JobID, e.Evidence)
	return e, !predates(e.Ended, a)
}

// requeueDelay is for how many seconds a job that Slurm has stopped may be missing from the accounts, though it
// will run again. Slurm waits two minutes before it starts one anew.
const requeueDelay = 15 * 60

// endOfJob is the proof that a Slurm job is over, or nil.
// That takes rows, of which the last of each task is final, and nothing of the job in the queue.
func (j *Judge) endOfJob(server string, ref JobRef) *End {
	rows, hasQueue := j.rowsOf(server, ref)
	var ends []End
	for _, row := range capture.Latest(rows) {
		outcome, final := ledger.Outcome(row.State)
		if !final {
			return nil
		}
		wasStoppedBySlurm := row.State == "PREEMPTED" || row.State == "NODE_FAIL"
		if wasStoppedBySlurm && !hasQueue && j.now-row.EndedAt < requeueDelay {
			j.doubt(server, "job %s on %s is %s, and Slurm may be requeuing it", ref, server, row.State)
			return nil
		}
		ends = append(ends, End{Outcome: outcome, Evidence: row.State, Started: row.StartedAt, Ended: row.EndedAt})
	}
	if ends == nil || lacksTasks(ref, rows) {
		return nil
	}
	end := joined(ends)
	end.attempts = attemptsOf(ref.Cluster, rows)
	return &end
}

func (j *Judge) doubt(server, format string, args ...any) {
	const most = 20
	if len(j.Warnings) < most {
		j.Warnings = append(j.Warnings, reason.New(placement.CodeJobUnsure, format, args...).WithHint(askAgain(server)))
	}
}

// rowsOf gives none for a job that is still queued. Job ids repeat from one cluster to the next, so the rows
// of a job that names its cluster must show that name, unless the server bears it.
func (j *Judge) rowsOf(server string, ref JobRef) (rows []capture.Job, hasQueue bool) {
	isUnclear := false
	for _, a := range j.answers[server] {
		if a.cluster != "" && a.cluster != ref.Cluster {
			continue
		}
		own := slices.DeleteFunc(a.Attempts(ref.ID), func(row capture.Job) bool {
			hidesCluster := row.Cluster == "" && ref.Cluster != ""
			isUnclear = isUnclear || hidesCluster
			return ref.Cluster != "" && !strings.EqualFold(cmp.Or(row.Cluster, server), ref.Cluster)
		})
		speaksForIt := len(own) > 0 || a.cluster == ref.Cluster
		if a.IsQueued(ref.ID) && speaksForIt {
			return nil, true
		}
		if len(own) > 0 && !a.queueOnly {
			rows, hasQueue = own, a.HasQueue
		}
	}
	spansClusters := slices.ContainsFunc(rows, func(row capture.Job) bool {
		return row.Cluster != "" && rows[0].Cluster != "" && row.Cluster != rows[0].Cluster
	})
	hasOnlyUnclearRows := isUnclear && rows == nil
	if spansClusters || hasOnlyUnclearRows {
		j.doubt(server, "the evidence on %s does not tell whose job %s it shows", server, ref)
		return nil, false
	}
	return rows, hasQueue
}

// lacksTasks reports whether an array's own record is missing. Tasks split off it as they start, and sacct leaves
// out those that were held all the time that it was asked about.
func lacksTasks(ref JobRef, rows []capture.Job) bool {
	isTask := func(row capture.Job) bool { return row.RawID != "" && strings.HasPrefix(row.ID, ref.ID+"_") }
	return slices.ContainsFunc(rows, isTask) &&
		!slices.ContainsFunc(rows, func(row capture.Job) bool { return row.RawID == ref.ID })
}
