package core

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// CheckRequest is files whose kinds are told from their paths and contents.
type CheckRequest struct {
	Files []inventory.File `json:"files"`
}

// Checked is the findings in files of any kind.
type Checked struct {
	inventory.Report
	Kinds []FileKind `json:"kinds"`
}

// FileKind is what a file was read as: a record, view, server, capture or ledger.
type FileKind struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
	// Facts is what berth understood of it, a line each.
	Facts []string `json:"facts"`
}

func kindOf(file inventory.File) string {
	start := text.Repair(file.Content[:min(len(file.Content), 1<<16)])
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(start, `"`+key+`"`) })
	}
	switch {
	case strings.HasPrefix(file.Path, "resources/"):
		return "record"
	case strings.HasPrefix(file.Path, "reefs/") || has("reef_id"):
		return "view"
	case path.Ext(file.Path) == ".jsonl" || has("alloc_id"):
		return "ledger"
	case !has("schema_version") && has("gpus", "control", "ssh", "local", "slurm"):
		return "server"
	case has("schema_version", "resource_id", "name") && !has("gpu", "card0") ||
		strings.HasPrefix(strings.TrimSpace(start), "{") && !has("gpu", "gpu_data", "card0"):
		return "record"
	}
	return "capture"
}

func check(_ *scope, req CheckRequest) (Checked, error) {
	var findings []inventory.Finding
	var folder []inventory.File
	kinds, partial := []FileKind{}, false
	for _, file := range req.Files {
		kind := FileKind{file.Path, kindOf(file), []string{}}
		var errors, warnings []reason.Reason
		switch kind.Kind {
		case "server":
			errors = kind.readServers(file.Content)
		case "ledger":
			errors, warnings = kind.readLedger(file.Content)
		case "capture":
			errors, warnings = kind.readCapture(file.Content)
		default:
			folder = append(folder, file)
			partial = partial || !strings.Contains(file.Path, "/")
		}
		for i, r := range slices.Concat(errors, warnings) {
			message, hint := r.Message, r.Hint
			if hint == "" {
				message, hint, _ = strings.Cut(message, "; ")
			}
			f := inventory.Finding{
				File:     file.Path,
				Line:     r.Line,
				Column:   r.Column,
				Pointer:  r.Pointer,
				Severity: inventory.Error,
				Code:     r.Code,
				Message:  message,
				Hint:     hint,
			}
			if i >= len(errors) {
				f.Severity = inventory.Warning
			}
			findings = append(findings, f)
		}
		kinds = append(kinds, kind)
	}
	if len(folder) > 0 || len(req.Files) == 0 {
		findings = append(findings,
			inventory.Validate(folder, inventory.ValidateRequest{Partial: partial}, nil).Findings...)
	}
	return Checked{inventory.NewReport(len(req.Files), findings, false), kinds}, nil
}

func (k *FileKind) fact(format string, args ...any) {
	if len(k.Facts) < 200 {
		k.Facts = append(k.Facts, fmt.Sprintf(format, args...))
	}
}

func (k *FileKind) readServers(content []byte) []reason.Reason {
	d, err := Register.Decide(World{}, placement.RegisterRequest{Servers: content})
	for _, s := range d.Result.Servers {
		k.fact("%s (%s): %s", s.Name, s.Kind, cmp.Or(s.Summary(), "no GPU"))
	}
	return reason.Of(err)
}

func (k *FileKind) readLedger(content []byte) (errors, warnings []reason.Reason) {
	state, ending := ledger.State{}.Feed(content).Settle()
	for _, d := range state.Damage {
		errors = append(errors, reason.Reason{
			Code: ledger.Damaged, Message: "the line is no entry: " + d.Why, Hint: repairHint, Line: d.Line, Column: 1,
		})
	}
	if ending == ledger.EndsTorn {
		warnings = append(warnings, reason.Reason{
			Code:    ledger.Torn,
			Message: "the last line is torn; the next write saves it aside",
			Line:    state.Lines + 1,
			Column:  1,
		})
	}
	k.fact("%d lines, %d open", state.Lines, len(state.Open))
	for _, a := range state.Allocations() {
		k.fact("%s holds %d on %s for %s", a.ID, a.GPUCount, a.Server, a.Pkg)
	}
	return errors, warnings
}

func known[T any](v *T) string {
	if v == nil {
		return "?"
	}
	return fmt.Sprint(*v)
}

func (k *FileKind) readCapture(content []byte) (errors, warnings []reason.Reason) {
	c, err := capture.Parse(content)
	for _, g := range slices.Concat(snapshot.Readings(c), snapshot.SliceReadings(c)) {
		verdict := map[string]string{"true": "free", "false": "not free", "?": "cannot be judged"}[known(g.Free)]
		if g.Fault != "" {
			verdict = "faulty: " + g.Fault
		}
		k.fact("GPU %s: %s of %s GB, %s%% utilised, %s", snapshot.IDOf(&g), known(g.MemUsedGB), known(g.MemTotalGB),
			known(g.Util), verdict)
	}
	for _, p := range snapshot.Pools(c, nil) {
		k.fact("%s: %s of %d free", *cmp.Or(p.Type, new("untyped")), known(p.Free), p.Total)
	}
	return reason.Of(err), c.Warnings
}
