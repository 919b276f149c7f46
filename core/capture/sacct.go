package capture

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/reason"
)

// Job is what sacct says of one job, or of one task of an array.
type Job struct {
	ID string
	// State is Slurm's word, in full and without "by UID". A cut word that could be two is left as printed.
	State string
	// StartedAt and EndedAt are Unix seconds, or 0 when the capture does not give them.
	StartedAt, EndedAt float64
}

// Jobs is the latest row of each job and task, by the id that sbatch printed. Steps are left out.
type Jobs map[string][]Job

// Find returns the rows of a job: one, or one for each task or component.
func (j Jobs) Find(id string) []Job {
	rows := j[baseID(id)]
	if id == baseID(id) {
		return rows
	}
	if i := slices.IndexFunc(rows, func(job Job) bool { return job.ID == id }); i >= 0 {
		return rows[i : i+1]
	}
	return nil
}

func baseID(id string) string { return id[:len(id)-len(strings.TrimLeft(id, "0123456789"))] }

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

// ParseSacct reads sacct's output, with pipes or in padded columns, and lines of `scontrol -o show job`.
// A time without a zone is utcOffset seconds east of UTC.
func ParseSacct(data []byte, utcOffset int) (Jobs, error) {
	s, err := decode(data)
	if err != nil {
		return nil, err
	}
	r := sacctReader{jobs: Jobs{}, at: map[string]int{}, utcOffset: utcOffset}
	for line := range strings.Lines(s) {
		r.line(strings.TrimRight(line, "\n"))
	}
	if complaint := toolError(s); len(r.jobs) == 0 && complaint != "" {
		return nil, reason.Refuse(ToolError, "the capture holds an error, not jobs: %q", complaint)
	}
	if len(r.jobs) == 0 && r.header == nil && strings.TrimSpace(s) != "" {
		return nil, unreadable(0, "the capture has no JobID and State columns", Sacct([]string{"JOB_ID"})[0][0])
	}
	return r.jobs, nil
}

// maxColumns is more than sacct has. Every row costs a look through them.
const maxColumns = 256

type sacctReader struct {
	jobs      Jobs
	at        map[string]int
	utcOffset int
	header    []string
	// ruler is the line of dashes under a padded header, which gives the columns' widths.
	ruler string
}

func (r *sacctReader) cells(line string) (row []string) {
	if strings.Contains(line, "|") {
		return split(line, "|")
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
	if strings.HasPrefix(line, "JobId=") {
		r.controllerLine(settings(line))
		return
	}
	if strings.HasPrefix(line, "---") && len(line) < 4096 {
		r.ruler = strings.TrimSpace(line)
		return
	}
	row := r.cells(line)
	if upper := r.cells(strings.ToUpper(line)); slices.Contains(upper, "STATE") &&
		(slices.Contains(upper, "JOBID") || slices.Contains(upper, "JOBIDRAW")) {
		r.header = upper[:min(len(upper), maxColumns)]
		return
	}
	header := r.header
	if header == nil {
		if len(row) < 2 || !slices.Contains(jobStates[:], jobState(row[1])) {
			return
		}
		header = []string{"JOBID", "STATE"}
	}
	cell := func(name string) string {
		if i := slices.Index(header, name); i >= 0 && i < len(row) {
			return row[i]
		}
		return ""
	}
	job := Job{
		cmp.Or(cell("JOBID"), cell("JOBIDRAW")), jobState(cell("STATE")), r.time(cell("START")), r.time(cell("END")),
	}
	if r.header != nil && len(row) > len(header) {
		job.State = "" // a pipe in a job's name has moved the columns
	}
	r.add(job)
}

// controllerLine files a task under its array, where it replaces the completion file's row of the same job.
func (r *sacctReader) controllerLine(f map[string]string) {
	job := Job{f["JobId"], jobState(f["JobState"]), r.time(f["StartTime"]), r.time(f["EndTime"])}
	r.add(job)
	if array := f["ArrayJobId"]; array != "" {
		job.ID = array + "_" + f["ArrayTaskId"]
		r.add(job)
	}
}

func (r *sacctReader) add(job Job) {
	base := baseID(job.ID)
	if base == "" || strings.Contains(job.ID, ".") {
		return
	}
	// Cut ids are not unique, so one never replaces another.
	if i, again := r.at[job.ID]; again && !strings.HasSuffix(job.ID, "+") {
		r.jobs[base][i] = job
		return
	}
	r.at[job.ID], r.jobs[base] = len(r.jobs[base]), append(r.jobs[base], job)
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
