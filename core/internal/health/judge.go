package health

import (
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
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

// A Judge reads the evidence that hosts have gathered. It reads each part once, however many links lead there.
type Judge struct {
	lab *cluster.Lab
	now float64

	observers []*observer
	modified  map[fileKey]float64
	statuses  map[fileKey]*jsondoc.Value
	// runs holds the latest word of each log: an end, or with no outcome a launch.
	runs map[runKey]End
	// answers are by server, and jobEnds by server and linked id.
	answers map[string][]answer
	jobEnds map[[2]string]*End

	// Warnings are of evidence that could not be read, or that falls just short. More come as allocations are judged.
	Warnings []reason.Reason
	// Unparsed is what is wrong with sacct's output, which the judge does without.
	Unparsed []reason.Reason
}

// NewJudge takes all the evidence that a request comes with.
func NewJudge(lab *cluster.Lab, observed placement.Observed, now float64) *Judge {
	j := &Judge{
		lab: lab, now: now,
		modified: map[fileKey]float64{}, statuses: map[fileKey]*jsondoc.Value{}, runs: map[runKey]End{},
		answers: map[string][]answer{}, jobEnds: map[[2]string]*End{},
	}
	for _, plan := range observed.Observations {
		j.read(plan)
	}
	j.read(observed.Evidence)
	// One server's jobs may take several queries, which then fail alike.
	j.Warnings = slices.CompactFunc(j.Warnings, func(a, b reason.Reason) bool { return a.Message == b.Message })
	return j
}

func (j *Judge) read(plan evidence.Plan) {
	j.Warnings = append(j.Warnings, unread(plan)...)
	j.observers = append(j.observers, newObserver(plan))
	for _, file := range plan.Files {
		j.readFile(file)
	}
	for _, c := range plan.Clusters {
		accounts, err := capture.ReadAccounts(c.Output, plan.UTCOffset)
		j.answers[c.Server] = append(j.answers[c.Server], answer{accounts, c.Name, c.QueueOnly})
		j.Warnings = append(j.Warnings, accounts.Warnings...)
		j.Unparsed = append(j.Unparsed, reason.Of(err)...)
	}
}

// unread warns of the evidence that the host could not read.
func unread(plan evidence.Plan) (warnings []reason.Reason) {
	var files []string
	seen := map[fileKey]bool{}
	for _, file := range plan.Files {
		if key := (fileKey{file.Root, file.Path}); file.Unread != "" && !seen[key] {
			seen[key] = true
			files = append(files, fmt.Sprintf("%.300s (%.1000s)", path.Join(file.Root, file.Path), file.Unread))
		}
	}
	if files != nil {
		warnings = append(warnings, reason.New(placement.CodeEvidenceUnread,
			"leaks may go unseen, since evidence could not be read: %s", phrase.Some(files)))
	}
	for _, c := range plan.Clusters {
		if c.Unread != "" {
			warnings = append(warnings, reason.New(placement.CodeEvidenceUnread,
				"the jobs on %s were not checked: %s", c.Server, c.Unread).WithHint(askAgain(c.Server)))
		}
	}
	return warnings
}

// predates reports whether a known time lies before an allocation began.
func predates(t float64, a *ledger.Allocation) bool {
	began := a.T
	if t == math.Floor(t) {
		began = math.Floor(a.T) // evidence is often in whole seconds
	}
	return t != 0 && t < began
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
	left := j.remnantOf(a)
	if outcome, isNoted := ledger.Outcome(left.Outcome); isNoted && whole.Outcome == ledger.Ended {
		whole.Outcome, whole.Evidence = outcome, whole.Evidence+", and berth-run noted "+outcome
		if left.EndedAt >= a.T {
			whole.Ended = left.EndedAt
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
