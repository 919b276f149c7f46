package simulate

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// The limits of a demand.
const (
	MaxJobs   = 200_000
	maxFaults = 20
)

// The columns of a trace. The first three are required, and any others are ignored.
var columns = []string{
	"submit", "duration", "gpus", "estimate", "user", "pkg", "gpu_type", "nodes", "share_gb", "preemptible",
}

const required = 3

// A trace is a CSV that is being read.
type trace struct {
	*sheet.Table
	cells   []string
	row     int
	against []reason.Reason
}

// ReadTrace counts rows from 1, leaving out the header and empty lines.
func ReadTrace(data []byte) (jobs []*Job, err error) {
	if len(data) > placement.MaxTraceBytes {
		return nil, reason.Refuse(reason.TooLarge, "the trace is larger than %d MiB; split it",
			placement.MaxTraceBytes>>20)
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	t := trace{Table: sheet.Open(source, func(name string) int { return slices.Index(columns, name) })}
	if err := t.checkHeader(); err != nil {
		return nil, err
	}
	for len(t.against) < maxFaults {
		t.cells, err = t.Next()
		t.row++
		if bad, isBad := errors.AsType[*csv.ParseError](err); isBad {
			t.fault("%s; put the cell in quotes, and double each quote inside it", bad.Err)
		}
		if err != nil {
			break
		}
		if t.row > MaxJobs {
			return nil, reason.Refuse(reason.TooLarge, "the trace has more than %d rows; split it", MaxJobs)
		}
		jobs = append(jobs, t.job())
	}
	if jobs == nil && errors.Is(err, io.EOF) {
		return nil, reason.New(reason.InvalidField, "the trace has a header, but no row").At("/trace").Refusal()
	}
	return jobs, reason.Err(t.against)
}

func (t *trace) checkHeader() error {
	const hint = "its first line names the columns submit, duration and gpus, " +
		"and may name estimate, user, pkg, gpu_type, nodes, share_gb and preemptible"
	if t.Table == nil {
		return reason.New(reason.MissingField, "the trace has no header").At("/trace").WithHint(hint).Refusal()
	}
	for i, name := range columns {
		first := slices.Index(t.Columns, i)
		switch {
		case first < 0 && i < required:
			return reason.New(reason.MissingField, "the trace has no column %s", name).At("/trace").
				WithHint(hint).Refusal()
		case slices.Contains(t.Columns[first+1:], i):
			return reason.New(reason.DuplicateKey, "the trace has the column %s twice", name).At("/trace").Refusal()
		}
	}
	return nil
}

func (t *trace) fault(format string, args ...any) {
	problem := sensitive.Redact(fmt.Sprintf(format, args...))
	why := reason.New(reason.InvalidField, "row %d of the trace: %s", t.row, problem)
	t.against = append(t.against, why.At("/trace"))
}

func (t *trace) cell(column string) string {
	if at := slices.Index(t.Columns, slices.Index(columns, column)); at >= 0 && at < len(t.cells) {
		return strings.TrimSpace(t.cells[at])
	}
	return ""
}

func (t *trace) number(column string) float64 {
	cell := t.cell(column)
	if cell == "" && slices.Index(columns, column) >= required {
		return 0
	}
	plain, err := sheet.Amount(cell, t.HasCommas())
	if strings.ContainsAny(cell, "eE") {
		plain, err = cell, nil
	}
	n, badNumber := strconv.ParseFloat(plain, 64)
	isInRange := n >= 0 && n < 1e11
	if errors.Is(err, sheet.ErrAmbiguous) {
		t.fault("%s is %.40q, which %s", column, cell, err)
	} else if err != nil || badNumber != nil || !isInRange {
		t.fault("%s must be a number from 0 to 1e11, not %.40q", column, cell)
	}
	return n
}

func (t *trace) job() *Job {
	if strings.TrimSpace(strings.Join(t.cells[min(len(t.cells), len(t.Columns)):], "")) != "" {
		t.fault("it has more cells than the header; if a value holds the separator, put it in quotes")
	}
	j := &Job{Row: t.row, Submit: t.number("submit"), Duration: t.number("duration"), Estimate: t.number("estimate")}
	j.User, j.Pkg, j.GPUType = t.cell("user"), t.cell("pkg"), t.cell("gpu_type")
	j.GPUs, j.Nodes, j.ShareGB = t.whole("gpus"), t.whole("nodes"), t.number("share_gb")
	switch cell := t.cell("preemptible"); strings.ToLower(cell) {
	case "1", "true", "yes":
		j.Preemptible = true
	case "", "0", "false", "no":
	default:
		t.fault("preemptible must be 1 or 0, not %.40q", cell)
	}
	return j
}

func (t *trace) whole(column string) int {
	n := t.number(column)
	if n != math.Trunc(n) {
		t.fault("%s must be a whole number, not %.40q", column, t.cell(column))
	}
	return int(min(n, placement.MaxGPUs+1))
}

// FromHistory takes allocations newest first, and keeps those that were asked for from some time on.
// One that is still open is taken to end now. Each needs the type of GPU that it had, for all that is known.
func FromHistory(allocations []ledger.Entry, from, now float64) (jobs []*Job) {
	for _, e := range slices.Backward(allocations) {
		isLaterPart := e.NodeRank != nil && *e.NodeRank > 0
		if e.T < from || isLaterPart {
			continue
		}
		j := &Job{Row: len(jobs) + 1, Submit: e.T - e.Waited, User: e.User, Pkg: e.Pkg, GPUType: e.GPUType}
		j.GPUs, j.ShareGB, j.Preemptible = max(e.GPUCount, len(e.GPUIDs)), e.ShareGB, e.Preemptible
		if e.NodeRank != nil {
			j.Nodes = e.Nodes
		}
		j.Duration = min(max(0, cmp.Or(e.EndedAt, e.ReleasedAt, now)-cmp.Or(e.StartedAt, e.T)), 1e10)
		j.Estimate = min(max(0, e.ExpectedEnd-e.T), 1e10)
		jobs = append(jobs, j)
	}
	return jobs
}
