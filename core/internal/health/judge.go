package health

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// An End is proof that some work is over. Its times are 0 where the evidence does not give them.
type End struct {
	Outcome, Evidence string
	Started, Ended    float64
	// attempts are when Slurm jobs ran, if that is known of all of them. They are empty for a job that never did.
	attempts map[attempt]ledger.Run
}

// A fileKey is a root, and a path below it.
type fileKey struct{ root, path string }

type runKey struct{ root, runID string }

// A Judge reads a filled-in Plan. It reads each part once, however many links lead there.
type Judge struct {
	observer  *ledger.Process
	sightings map[int]Sighting
	remnants  map[string]Remnant
	modified  map[fileKey]float64
	statuses  map[fileKey]*jsondoc.Value
	// runs holds the latest word of each log: an end, or with no outcome a launch.
	runs map[runKey]End
	// answers are by server, and jobEnds by server and linked id.
	answers map[string][]answer
	jobEnds map[[2]string]*End
	now     float64

	// Warnings are of evidence that could not be read, or that falls just short. More come as allocations are judged.
	Warnings []reason.Reason
}

// NewJudge also returns what is wrong with sacct's output, which it then does without.
func NewJudge(plan Plan, now float64) (*Judge, []reason.Reason) {
	j := &Judge{
		observer: plan.Observer, sightings: map[int]Sighting{}, remnants: map[string]Remnant{},
		modified: map[fileKey]float64{}, statuses: map[fileKey]*jsondoc.Value{}, runs: map[runKey]End{},
		answers: map[string][]answer{}, jobEnds: map[[2]string]*End{}, now: now, Warnings: unread(plan),
	}
	for _, sighting := range plan.Processes {
		j.sightings[sighting.PID] = sighting
	}
	for _, remnant := range plan.Remnants {
		j.remnants[remnant.AllocID] = remnant
	}
	for _, file := range plan.Files {
		j.readFile(file)
	}
	var unparsed []reason.Reason
	for _, cluster := range plan.Clusters {
		accounts, err := capture.ReadAccounts(cluster.Output, plan.UTCOffset)
		j.answers[cluster.Server] = append(j.answers[cluster.Server], answer{accounts, cluster.Name, cluster.QueueOnly})
		j.Warnings = append(j.Warnings, accounts.Warnings...)
		unparsed = append(unparsed, reason.Of(err)...)
	}
	return j, unparsed
}

// unread warns of the evidence that the host could not read.
func unread(plan Plan) (warnings []reason.Reason) {
	var files []string
	seen := map[fileKey]bool{}
	for _, file := range plan.Files {
		if key := (fileKey{file.Root, file.Path}); file.Unread != "" && !seen[key] {
			seen[key] = true
			files = append(files, fmt.Sprintf("%.300s (%.1000s)", path.Join(file.Root, file.Path), file.Unread))
		}
	}
	if files != nil {
		warnings = append(warnings, reason.New(codes.EvidenceUnread,
			"leaks may go unseen, since evidence could not be read: %s", phrase.Some(files)))
	}
	for _, c := range plan.Clusters {
		if c.Unread != "" {
			warnings = append(warnings, reason.New(codes.EvidenceUnread,
				"the jobs on %s were not checked: %s", c.Server, c.Unread).WithHint(askAgain(c.Server)))
		}
	}
	// One server's jobs may take several queries, which then fail alike.
	return slices.Compact(warnings)
}

func (j *Judge) readFile(file RunFile) {
	if len(file.Content) == 0 {
		return
	}
	key := fileKey{file.Root, file.Path}
	j.modified[key] = file.modified()
	if file.Path == runLog {
		j.readLog(file)
	} else {
		j.statuses[key], _ = jsondoc.ReadFile(file.Content)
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

func (j *Judge) readLog(file RunFile) {
	for line := range strings.Lines(text.Repair(file.Content)) {
		doc, _ := jsondoc.ParseStored(line)
		key := runKey{file.Root, doc.Get("run_id").Scalar()}
		switch {
		case doc.Get("op").Str() == "launched":
			j.runs[key] = End{Started: seconds(doc, "started_at")}
		case isEnd(doc):
			outcome, _ := ledger.Outcome(doc.Get("final_status").Str())
			j.runs[key] = End{
				Outcome:  cmp.Or(outcome, ledger.Ended),
				Evidence: fmt.Sprintf("run %.200s is %s in %s", key.runID, cmp.Or(outcome, "terminal"), runLog),
				Started:  cmp.Or(seconds(doc, "started_at"), j.runs[key].Started),
				Ended:    cmp.Or(seconds(doc, "ended_at"), seconds(doc, "t")),
			}
		}
	}
}

// Predates reports whether a known time lies before the allocation. Evidence is often in whole seconds.
func Predates(t float64, a *ledger.Allocation) bool {
	return t != 0 && (t < math.Floor(a.T) || t < a.T && t != math.Floor(t))
}

func (j *Judge) run(a *ledger.Allocation, link ledger.Entry) (End, bool) {
	logged := j.runs[runKey{link.RunsRoot, link.RunID}]
	if logged.Outcome != "" && !Predates(cmp.Or(logged.Ended, j.modified[fileKey{link.RunsRoot, runLog}]), a) {
		return logged, true
	}
	file := fileKey{link.RunsRoot, statusPath(a.Pkg, link.RunID)}
	doc := j.statuses[file]
	outcome, final := ledger.Outcome(doc.Get("status").Str())
	e := End{
		Outcome:  outcome,
		Evidence: fmt.Sprintf("run %.200s is %s in %.500s", link.RunID, outcome, file.path),
		Started:  seconds(doc, "started_at"),
		Ended:    seconds(doc, "ended_at"),
	}
	written := cmp.Or(e.Ended, j.modified[file])
	relaunched := logged.Outcome == "" && written != 0 && logged.Started > written
	return e, final && !Predates(written, a) && !relaunched
}

// modified allows for the kernel, which stamps files with a clock that lags by up to a tick.
func (f RunFile) modified() float64 {
	if f.Modified == 0 {
		return 0
	}
	return f.Modified + 0.01
}

// canSee reports whether a pid means to the observer what it meant where a process was linked.
func (j *Judge) canSee(then *ledger.Process) bool {
	now := j.observer
	return then != nil && now != nil &&
		then.Host == now.Host && then.MachineID == now.MachineID && then.Namespace == now.Namespace
}

func (j *Judge) process(link ledger.Entry) (End, bool) {
	then, now := link.Process, j.observer
	if !j.canSee(then) {
		return End{}, false
	}
	seen := j.sightings[link.PID]
	gone := then.BootID != now.BootID || seen.Gone || seen.Seen != nil && seen.Seen.Start != then.Start
	return End{Outcome: ledger.Ended, Evidence: fmt.Sprintf("process %d on %.255s is gone", link.PID, then.Host)}, gone
}

// Over reports whether everything that is linked to an allocation is known to have ended.
func (j *Judge) Over(a *ledger.Allocation) (End, bool) {
	var ends, jobs []End
	all := true
	note := func(e End, over bool) {
		ends = append(ends, e)
		all = all && over
	}
	for _, link := range a.Work() {
		if link.RunID != "" {
			note(j.run(a, link))
		}
		if link.JobID != "" {
			note(j.job(a, link))
			jobs = append(jobs, ends[len(ends)-1])
		}
		if link.PID != 0 {
			note(j.process(link))
		}
	}
	if !all || len(ends) == 0 {
		return End{}, false
	}
	whole := joined(ends)
	if outcome, isNoted := ledger.Outcome(j.remnants[a.ID].Outcome); isNoted && whole.Outcome == ledger.Ended {
		whole.Outcome, whole.Evidence = outcome, whole.Evidence+", and berth-run noted "+outcome
		if ended := j.remnants[a.ID].EndedAt; ended >= a.T {
			whole.Ended = ended
		}
	}
	// On a cluster only jobs have GPUs, whatever else is linked.
	whole.attempts = allAttempts(jobs)
	return whole, true
}

// joined is the worst outcome, the first start and the last end. A time that one part lacks is not known of the whole.
func joined(ends []End) End {
	worstLast := []string{ledger.Ended, ledger.Skipped, ledger.Completed, ledger.RunHalted, ledger.RunFailed}
	whole, evidence, given := ends[0], []string{}, map[string]bool{}
	for _, e := range ends {
		if slices.Index(worstLast, e.Outcome) > slices.Index(worstLast, whole.Outcome) {
			whole.Outcome = e.Outcome
		}
		whole.Started = min(whole.Started, e.Started)
		whole.Ended = max(whole.Ended, e.Ended)
		if !given[e.Evidence] {
			given[e.Evidence] = true
			evidence = append(evidence, e.Evidence)
		}
	}
	if slices.ContainsFunc(ends, func(e End) bool { return e.Ended == 0 }) {
		whole.Ended = 0
	}
	whole.Evidence = phrase.Some(evidence)
	return whole
}
