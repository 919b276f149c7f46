package placement

import (
	"cmp"
	"fmt"
	"math"
	"path"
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

// A fileKey is a root, and a path below it.
type fileKey struct{ root, path string }

type runKey struct{ root, runID string }

// A judge reads a filled-in Plan. It reads each part once, however many links lead there.
type judge struct {
	observer  *ledger.Process
	sightings map[int]Sighting
	modified  map[fileKey]float64
	statuses  map[fileKey]*jsondoc.Value
	// runs holds the latest word of each log: an end, or with no outcome a launch.
	runs map[runKey]end
	// jobs are by server, and jobEnds by server and linked id.
	jobs    map[string]capture.Jobs
	jobEnds map[[2]string]*end
}

// newJudge warns of the evidence that the host could not read. It returns what is wrong with sacct's output.
func (s *Site) newJudge(plan Plan) (*judge, []reason.Reason) {
	j := &judge{
		observer: plan.Observer, sightings: map[int]Sighting{},
		modified: map[fileKey]float64{}, statuses: map[fileKey]*jsondoc.Value{}, runs: map[runKey]end{},
		jobs: map[string]capture.Jobs{}, jobEnds: map[[2]string]*end{},
	}
	for _, sighting := range plan.Processes {
		j.sightings[sighting.PID] = sighting
	}
	for _, file := range plan.Files {
		j.readFile(file)
	}
	var unparsed []reason.Reason
	for _, cluster := range plan.Clusters {
		jobs, err := capture.ParseSacct(cluster.Output, plan.UTCOffset)
		j.jobs[cluster.Server] = jobs
		unparsed = append(unparsed, reason.Of(err)...)
	}
	s.warnOfUnread(plan)
	return j, unparsed
}

func (s *Site) warnOfUnread(plan Plan) {
	var files []string
	seen := map[fileKey]bool{}
	for _, file := range plan.Files {
		if key := (fileKey{file.Root, file.Path}); file.Unread != "" && !seen[key] {
			seen[key] = true
			files = append(files, fmt.Sprintf("%.300s (%.1000s)", path.Join(file.Root, file.Path), file.Unread))
		}
	}
	if files != nil {
		s.warn(CodeEvidenceUnread, "leaks may go unseen, since evidence could not be read: %s", some(files))
	}
	for _, cluster := range plan.Clusters {
		if cluster.Unread != "" {
			s.warn(CodeEvidenceUnread, "the jobs on %s were not checked: %s; give sacct's output to "+
				"`berth reconcile --server %[1]s --from-sacct FILE`", cluster.Server, cluster.Unread)
		}
	}
}

func (j *judge) readFile(file RunFile) {
	if len(file.Content) == 0 {
		return
	}
	key := fileKey{file.Root, file.Path}
	j.modified[key] = file.modified()
	if file.Path == runLog {
		j.readLog(file)
	} else {
		j.statuses[key], _ = parseStored(file.Content)
	}
}

func seconds(doc *jsondoc.Value, key string) float64 {
	t, _ := doc.Get(key).Float()
	return t
}

// isEnd reports whether a line of a log says that its run is over.
func isEnd(line *jsondoc.Value) bool {
	status := strings.ToUpper(line.Get("final_status").Str())
	return line.Get("op").Str() == "terminal" && status != "RUNNING" && status != "QUEUED" && status != "STALE"
}

func (j *judge) readLog(file RunFile) {
	for line := range strings.Lines(text.Repair(file.Content)) {
		doc, _ := jsondoc.ParseStored(line)
		key := runKey{file.Root, doc.Get("run_id").Scalar()}
		switch {
		case doc.Get("op").Str() == "launched":
			j.runs[key] = end{started: seconds(doc, "started_at")}
		case isEnd(doc):
			outcome, _ := ledger.Outcome(doc.Get("final_status").Str())
			j.runs[key] = end{
				outcome:  cmp.Or(outcome, ledger.Ended),
				evidence: fmt.Sprintf("run %.200s is %s in %s", key.runID, cmp.Or(outcome, "terminal"), runLog),
				started:  cmp.Or(seconds(doc, "started_at"), j.runs[key].started),
				ended:    cmp.Or(seconds(doc, "ended_at"), seconds(doc, "t")),
			}
		}
	}
}

// predates reports whether a known time lies before the allocation. Evidence is often in whole seconds.
func predates(t float64, a ledger.Allocation) bool {
	return t != 0 && (t < math.Floor(a.T) || t < a.T && t != math.Floor(t))
}

func (j *judge) run(a ledger.Allocation, link ledger.Entry) (end, bool) {
	logged := j.runs[runKey{link.RunsRoot, link.RunID}]
	if logged.outcome != "" && !predates(cmp.Or(logged.ended, j.modified[fileKey{link.RunsRoot, runLog}]), a) {
		return logged, true
	}
	file := fileKey{link.RunsRoot, statusPath(a.Pkg, link.RunID)}
	doc := j.statuses[file]
	outcome, final := ledger.Outcome(doc.Get("status").Str())
	e := end{
		outcome:  outcome,
		evidence: fmt.Sprintf("run %.200s is %s in %.500s", link.RunID, outcome, file.path),
		started:  seconds(doc, "started_at"),
		ended:    seconds(doc, "ended_at"),
	}
	written := cmp.Or(e.ended, j.modified[file])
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
	key := [2]string{a.Server, jobID(link.JobID)}
	known, judged := j.jobEnds[key]
	if !judged {
		known = endOfJob(j.jobs[a.Server].Find(jobID(link.JobID)))
		j.jobEnds[key] = known
	}
	if known == nil {
		return end{}, false
	}
	e := *known
	e.evidence = fmt.Sprintf("sacct shows job %.200s %s", link.JobID, e.evidence)
	return e, !predates(e.ended, a)
}

// endOfJob is nil unless the job has rows, and all of them are final.
func endOfJob(rows []capture.Job) *end {
	var ends []end
	for _, row := range rows {
		outcome, final := ledger.Outcome(row.State)
		if !final {
			return nil
		}
		ends = append(ends, end{outcome, row.State, row.StartedAt, row.EndedAt})
	}
	if ends == nil {
		return nil
	}
	return new(joined(ends))
}

func (j *judge) process(link ledger.Entry) (end, bool) {
	then, now := link.Process, j.observer
	if then == nil || now == nil || then.Host != now.Host || then.MachineID != now.MachineID || then.Namespace != now.Namespace {
		return end{}, false
	}
	seen := j.sightings[link.PID]
	gone := then.BootID != now.BootID || seen.Gone || seen.Seen != nil && seen.Seen.Start != then.Start
	return end{outcome: ledger.Ended, evidence: fmt.Sprintf("process %d on %.255s is gone", link.PID, then.Host)}, gone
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
	whole, evidence, given := ends[0], []string{}, map[string]bool{}
	for _, e := range ends {
		if slices.Index(worstLast, e.outcome) > slices.Index(worstLast, whole.outcome) {
			whole.outcome = e.outcome
		}
		whole.started = min(whole.started, e.started)
		whole.ended = max(whole.ended, e.ended)
		if !given[e.evidence] {
			given[e.evidence] = true
			evidence = append(evidence, e.evidence)
		}
	}
	if slices.ContainsFunc(ends, func(e end) bool { return e.ended == 0 }) {
		whole.ended = 0
	}
	whole.evidence = some(evidence)
	return whole
}
