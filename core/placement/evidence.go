package placement

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// An end is proof that some work is over. Its times are 0 where the evidence does not give them.
type end struct {
	outcome, evidence string
	started, ended    float64
}

// A judge reads a filled-in Plan.
type judge struct {
	plan  Plan
	files map[[2]string]RunFile
	// runs holds, by root and run id, the latest word of the log: an end, or with no outcome a launch.
	runs map[[2]string]end
	jobs map[string]capture.Jobs
}

func newJudge(plan Plan) (*judge, []reason.Reason) {
	j := &judge{plan, map[[2]string]RunFile{}, map[[2]string]end{}, map[string]capture.Jobs{}}
	for _, file := range plan.Files {
		if len(file.Content) == 0 {
			continue
		}
		if j.files[[2]string{file.Root, file.Path}] = file; file.Path == runLog {
			j.readLog(file)
		}
	}
	var unread []reason.Reason
	for _, cluster := range plan.Clusters {
		jobs, err := capture.ParseSacct(cluster.Output, plan.UTCOffset)
		j.jobs[cluster.Server], unread = jobs, append(unread, reason.Of(err)...)
	}
	return j, unread
}

func seconds(doc *jsondoc.Value, key string) float64 {
	t, _ := doc.Get(key).Float()
	return t
}

func (j *judge) readLog(file RunFile) {
	for line := range strings.Lines(text.Repair(file.Content)) {
		doc, _ := jsondoc.ParseStored(line)
		key := [2]string{file.Root, doc.Get("run_id").Scalar()}
		switch doc.Get("op").Str() {
		case "launched":
			j.runs[key] = end{started: seconds(doc, "started_at")}
		case "terminal":
			status := doc.Get("final_status").Str()
			outcome, _ := ledger.Outcome(status)
			if !slices.Contains([]string{"RUNNING", "QUEUED", "STALE"}, strings.ToUpper(status)) {
				j.runs[key] = end{cmp.Or(outcome, ledger.Ended), fmt.Sprintf("run %s is %s in %s", key[1], cmp.Or(outcome, "terminal"), runLog),
					cmp.Or(seconds(doc, "started_at"), j.runs[key].started), cmp.Or(seconds(doc, "ended_at"), seconds(doc, "t"))}
			}
		}
	}
}

// predates reports whether a known time lies before the allocation. Evidence is often in whole seconds.
func predates(t float64, a ledger.Allocation) bool {
	return t != 0 && (t < math.Floor(a.T) || t < a.T && t != math.Floor(t))
}

func (j *judge) run(a ledger.Allocation, link ledger.Entry) (end, bool) {
	logged := j.runs[[2]string{link.RunsRoot, link.RunID}]
	if logged.outcome != "" && !predates(cmp.Or(logged.ended, j.files[[2]string{link.RunsRoot, runLog}].modified()), a) {
		return logged, true
	}
	path := statusPath(a.Pkg, link.RunID)
	file := j.files[[2]string{link.RunsRoot, path}]
	doc, _ := parseStored(file.Content)
	outcome, final := ledger.Outcome(doc.Get("status").Str())
	e := end{outcome, fmt.Sprintf("run %s is %s in %s", link.RunID, outcome, path), seconds(doc, "started_at"), seconds(doc, "ended_at")}
	written := cmp.Or(e.ended, file.modified())
	relaunched := logged.outcome == "" && written != 0 && logged.started > written
	return e, final && !predates(written, a) && !relaunched
}

// modified allows for the kernel, which stamps files with a clock that lags by up to a tick.
func (f RunFile) modified() float64 {
	if f.Modified == 0 {
		return 0
	}
	return f.Modified + 0.01
}

func (j *judge) job(a ledger.Allocation, link ledger.Entry) (end, bool) {
	rows := j.jobs[a.Server].Find(jobID(link.JobID))
	var ends []end
	for _, row := range rows {
		outcome, final := ledger.Outcome(row.State)
		if !final {
			return end{}, false
		}
		ends = append(ends, end{outcome, row.State, row.StartedAt, row.EndedAt})
	}
	if len(ends) == 0 {
		return end{}, false
	}
	e := joined(ends)
	e.evidence = "sacct shows job " + link.JobID + " " + e.evidence
	return e, !predates(e.ended, a)
}

func (j *judge) process(link ledger.Entry) (end, bool) {
	then, now := link.Process, j.plan.Observer
	if then == nil || now == nil || then.Host != now.Host || then.MachineID != now.MachineID || then.Namespace != now.Namespace {
		return end{}, false
	}
	gone := then.BootID != now.BootID || slices.ContainsFunc(j.plan.Processes, func(s Sighting) bool {
		return s.PID == link.PID && (s.Gone || s.Seen != nil && s.Seen.Start != then.Start)
	})
	return end{outcome: ledger.Ended, evidence: fmt.Sprintf("process %d on %s is gone", link.PID, then.Host)}, gone
}

// over reports whether everything that is linked to an allocation is known to have ended.
func (j *judge) over(a ledger.Allocation) (end, bool) {
	var ends []end
	all := true
	note := func(e end, over bool) { ends, all = append(ends, e), all && over }
	for _, link := range a.Work() {
		if link.RunID != "" {
			note(j.run(a, link))
		}
		if link.JobID != "" {
			note(j.job(a, link))
		}
		if link.PID != 0 {
			note(j.process(link))
		}
	}
	if !all || len(ends) == 0 {
		return end{}, false
	}
	return joined(ends), true
}

// joined is the worst outcome, the first start and the last end. A time that one part lacks is not known of the whole.
func joined(ends []end) end {
	worstLast := []string{ledger.Ended, ledger.Skipped, ledger.Completed, ledger.RunHalted, ledger.RunFailed}
	whole, evidence := ends[0], []string{}
	for _, e := range ends {
		if slices.Index(worstLast, e.outcome) > slices.Index(worstLast, whole.outcome) {
			whole.outcome = e.outcome
		}
		whole.started = min(whole.started, e.started)
		if whole.ended = max(whole.ended, e.ended); !slices.Contains(evidence, e.evidence) {
			evidence = append(evidence, e.evidence)
		}
	}
	if slices.ContainsFunc(ends, func(e end) bool { return e.ended == 0 }) {
		whole.ended = 0
	}
	whole.evidence = some(evidence)
	return whole
}
