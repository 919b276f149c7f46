package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
)

func (j *Judge) readFile(file evidence.RunFile) {
	if len(file.Content) == 0 {
		return
	}
	key := fileKey{file.Root, file.Path}
	j.modified[key] = modifiedBy(file)
	if file.Path == evidence.RunLog {
		j.readLog(file)
	} else {
		j.statuses[key], _ = jsondoc.ReadFile(file.Content)
	}
}

func seconds(doc *jsondoc.Value, key string) float64 {
	t, _ := doc.Get(key).Float()
	return t
}

func (j *Judge) readLog(file evidence.RunFile) {
	for line := range strings.Lines(text.Repair(file.Content)) {
		doc, _ := jsondoc.ParseStored(line)
		key := runKey{file.Root, doc.Get("run_id").Scalar()}
		switch {
		case doc.Get("op").Str() == "launched":
			j.runs[key] = End{Started: seconds(doc, "started_at")}
		case evidence.IsEnd(doc):
			outcome, _ := ledger.Outcome(doc.Get("final_status").Str())
			j.runs[key] = End{
				Outcome: cmp.Or(outcome, ledger.Ended),
				Evidence: fmt.Sprintf("run %.200s is %s in %s",
					key.runID, cmp.Or(outcome, "terminal"), evidence.RunLog),
				Started: cmp.Or(seconds(doc, "started_at"), j.runs[key].Started),
				Ended:   cmp.Or(seconds(doc, "ended_at"), seconds(doc, "t")),
			}
		}
	}
}

func (j *Judge) run(a *ledger.Allocation, link ledger.Entry) (End, bool) {
	logged := j.runs[runKey{link.RunsRoot, link.RunID}]
	if logged.Outcome != "" && !predates(cmp.Or(logged.Ended, j.modified[fileKey{link.RunsRoot, evidence.RunLog}]), a) {
		return logged, true
	}
	file := fileKey{link.RunsRoot, evidence.StatusPath(a.Pkg, link.RunID)}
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
	return e, final && !predates(written, a) && !relaunched
}

// modifiedBy allows for the kernel, which stamps files with a clock that lags by up to a tick.
func modifiedBy(f evidence.RunFile) float64 {
	if f.Modified == 0 {
		return 0
	}
	return f.Modified + 0.01
}
