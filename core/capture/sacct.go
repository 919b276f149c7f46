package capture

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/reason"
)

var jobStates = [...]string{"BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING", "CONFIGURING", "DEADLINE", "FAILED",
	"NODE_FAIL", "OUT_OF_MEMORY",
	"PENDING", "PREEMPTED", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESIZING", "RESV_DEL_HOLD", "REVOKED",
	"RUNNING", "SIGNALING", "SPECIAL_EXIT",
	"STAGE_OUT", "STOPPED", "SUSPENDED", "TIMEOUT"}

func jobState(cell string) string {
	word, _, _ := strings.Cut(strings.ToUpper(cell), " ")
	stem, cut := strings.CutSuffix(word, "+")
	if !cut {
		return word
	}
	matches := slices.DeleteFunc(slices.Clone(jobStates[:]), func(state string) bool {
		return !strings.HasPrefix(state, stem)
	})
	if len(matches) == 1 {
		return matches[0]
	}
	return word
}

// ReadAccounts reads sacct's output, with pipes or in padded columns, together with that of the squeue
// of SacctOn, or of `scontrol -o show job`. A time without a zone is utcOffset seconds east of UTC.
func ReadAccounts(data []byte, utcOffset int) (Accounts, error) {
	s, err := decode(data)
	if err != nil {
		return Accounts{}, err
	}
	r := sacctReader{utcOffset: utcOffset}
	r.rows, r.queued = map[string][]Job{}, map[string]bool{}
	for line := range strings.Lines(s) {
		r.number++
		r.line(strings.TrimRight(line, "\n"))
	}
	if complaint := toolError(s); len(r.rows) == 0 && complaint != "" {
		return Accounts{}, reason.Refuse(ToolError, "the capture holds an error, not jobs: %q", complaint)
	}
	if len(r.rows) == 0 && r.header == nil && !r.HasQueue && strings.TrimSpace(s) != "" {
		return Accounts{}, unreadable(0, "the capture has no JobID and State columns", sacct("", "JOB_ID"))
	}
	return r.Accounts, nil
}

// maxColumns is more than sacct has. Every row costs a look through them.
const maxColumns = 256

// queueHeader is what squeue prints above its ids, raw ids and states.
const queueHeader = "JOBID|JOBID|STATE"

type sacctReader struct {
	Accounts
	utcOffset int
	number    int
	header    []string
	// ruler is the line of dashes under a padded header, which gives the columns' widths.
	ruler   string
	inQueue bool
}

func (r *sacctReader) cells(line string) (row []string) {
	if r.ruler == "" && strings.Contains(line, "|") {
		for cell := range strings.SplitSeq(line, "|") {
			row = append(row, strings.Trim(cell, " \t\""))
		}
		return row
	}
	if r.ruler == "" {
		return strings.Fields(line)
	}
	runes, at := []rune(line), 0
	for dashes := range strings.SplitSeq(r.ruler, " ") {
		row = append(row, strings.TrimSpace(string(runes[min(at, len(runes)):min(at+len(dashes), len(runes))])))
		at += len(dashes) + 1
		if at > len(runes) {
			break
		}
	}
	return row
}

func (r *sacctReader) line(line string) {
	content := strings.TrimSpace(line)
	isSeparator := func(c rune) bool { return c == '|' || c == ' ' || c == '\t' || c == '"' }
	titles := strings.FieldsFunc(strings.ToUpper(content), isSeparator)
	namesJobs := slices.Contains(titles, "JOBID") || slices.Contains(titles, "JOBIDRAW")
	switch {
	case strings.HasPrefix(line, "JobId="):
		r.controllerLine(settings(line))
	case content == "No jobs in the system":
		r.HasQueue = true
	case content == queueHeader:
		r.inQueue, r.HasQueue = true, true
	case strings.HasPrefix(line, "---") && len(line) < 4096:
		r.ruler = content
	case slices.Contains(titles, "STATE") && namesJobs:
		r.ruler, r.inQueue = "", false
		header := r.cells(strings.ToUpper(line))
		r.header = header[:min(len(header), maxColumns)]
	case r.inQueue:
		r.queueRow(strings.Split(content, "|"))
	default:
		r.row(r.cells(line))
	}
}

func (r *sacctReader) queueRow(row []string) {
	for _, id := range row[:min(len(row), 2)] {
		r.queued[id], r.queued[baseID(id)] = true, true
	}
}

// freeText are the columns whose text may hold a pipe.
var freeText = []string{
	"JOBNAME", "COMMENT", "ADMINCOMMENT", "SYSTEMCOMMENT", "CONSTRAINTS", "SUBMITLINE", "WORKDIR", "WCKEY", "EXTRA",
}

// aligned undoes the pipes in a row's free text. The cells between two such columns cannot be told, and are left empty.
func (r *sacctReader) aligned(row []string) []string {
	first, last := -1, -1
	for i, name := range r.header {
		if slices.Contains(freeText, name) {
			last = i
			if first < 0 {
				first = i
			}
		}
	}
	aligned := make([]string, len(r.header))
	if first >= 0 {
		copy(aligned[:first], row)
		after := len(r.header) - last - 1
		copy(aligned[last+1:], row[len(row)-after:])
	} else {
		aligned[0] = row[0]
	}
	return aligned
}

func (r *sacctReader) row(row []string) {
	header := r.header
	if header == nil {
		if len(row) < 2 || !slices.Contains(jobStates[:], jobState(row[1])) {
			return
		}
		header = []string{"JOBID", "STATE"}
	} else if len(row) > len(header) {
		row = r.aligned(row)
	}
	cell := func(name string) string {
		if i := slices.Index(header, name); i >= 0 && i < len(row) {
			return row[i]
		}
		return ""
	}
	job := r.job(cmp.Or(cell("JOBID"), cell("JOBIDRAW")), cell("STATE"), cell("START"), cell("END"))
	hasTime := func(cell string, t float64) bool { return t > 0 || !strings.ContainsAny(cell, "0123456789") }
	if !hasTime(cell("START"), job.StartedAt) || !hasTime(cell("END"), job.EndedAt) {
		r.warn(job, "has a time that cannot be read, so its hours are those of its allocation")
	}
	job.RawID, job.Cluster = cell("JOBIDRAW"), cell("CLUSTER")
	r.add(job)
}

func (r *sacctReader) job(id, state, start, end string) Job {
	return Job{
		ID: id, State: jobState(state), StartedAt: r.time(start), EndedAt: r.time(end),
		NotStarted: start == "None" || start == "Unknown",
	}
}

// controllerLine files a task under its array. The completion file knows it only by its raw id.
func (r *sacctReader) controllerLine(f map[string]string) {
	r.HasQueue = true
	job := r.job(f["JobId"], f["JobState"], f["StartTime"], f["EndTime"])
	r.add(job)
	if array := f["ArrayJobId"]; array != "" && array != job.ID {
		job.ID = array + "_" + f["ArrayTaskId"]
		r.add(job)
	}
}

func (job Job) isStep() bool { return strings.Contains(job.ID, ".") }

func (r *sacctReader) warn(job Job, problem string) {
	const most = 10
	if base := baseID(job.ID); base != "" && !job.isStep() && len(r.Warnings) < most {
		why := unreadable(r.number, "job "+excerpt(job.ID)+" "+problem, sacct("", base))
		r.Warnings = append(r.Warnings, reason.Of(why)...)
	}
}

func (r *sacctReader) add(job Job) {
	base := baseID(job.ID)
	if base == "" || job.isStep() {
		return
	}
	if !slices.Contains(jobStates[:], job.State) && !strings.HasSuffix(job.State, "+") {
		r.warn(job, "has a state that cannot be read, so it is not taken to be over")
	}
	r.rows[base] = append(r.rows[base], job)
	if isDigits(job.RawID) && job.RawID != base {
		r.rows[job.RawID] = append(r.rows[job.RawID], job)
	}
}

func (r *sacctReader) time(cell string) float64 {
	if seconds, err := strconv.ParseUint(cell, 10, 37); err == nil {
		return float64(seconds)
	}
	if t, err := time.Parse("2006-01-02T15:04:05", strings.Replace(cell, " ", "T", 1)); err == nil {
		return float64(t.Unix() - int64(r.utcOffset))
	}
	return 0
}
