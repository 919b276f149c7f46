package core

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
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

// FileKind is what a file was read as: a record, view, server, capture, ledger, sacct or paper.
// A paper is a data folder's budgets, rates, saved bill or closed month.
type FileKind struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
	// Name is one under which berth would read it.
	Name string `json:"name"`
	// Facts is what berth understood of it, a line each.
	Facts []string `json:"facts"`
}

// The kinds of file.
const (
	kindRecord  = "record"
	kindView    = "view"
	kindServer  = "server"
	kindLedger  = "ledger"
	kindCapture = "capture"
	kindSacct   = "sacct"
	kindPaper   = "paper"
)

// kindOf goes by the folder, then by the content, and only then by the name.
func kindOf(file inventory.File) string {
	start := text.Repair(file.Content[:min(len(file.Content), 1<<16)])
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(start, `"`+key+`"`) })
	}
	isOtherLines := path.Ext(file.Path) == ".jsonl" && !has("schema_version", "resource_id", "name")
	isOfBudgets := has("consumer", "consumers", "service_units") && !has("resource_id")
	switch {
	case strings.HasPrefix(file.Path, "resources/"):
		return kindRecord
	case cost.IsPaper(file.Path), strings.HasPrefix(strings.TrimSpace(start), "[") && isOfBudgets:
		return kindPaper
	case strings.HasPrefix(file.Path, "reefs/") || has("reef_id"):
		return kindView
	case has("alloc_id") || isOtherLines:
		return kindLedger
	case !has("schema_version") && has("gpus", "control", "ssh", "local", "slurm"):
		return kindServer
	case has("schema_version", "resource_id", "name") && !has("gpu", "card0"),
		strings.HasPrefix(strings.TrimSpace(start), "{") && !has("gpu", "gpu_data", "card0"),
		inventory.IsYAML(start):
		return kindRecord
	case strings.Contains(start, "JobID") && strings.Contains(start, "State"):
		return kindSacct
	}
	return kindCapture
}

// nameOf names a record or a view by its id.
func nameOf(file inventory.File, kind string) string {
	usual := map[string]string{
		kindServer: "servers.json", kindLedger: "allocations.jsonl", kindCapture: "capture.txt", kindSacct: "sacct.txt",
	}
	if kind == kindPaper {
		return path.Base(paperPath(file))
	}
	if name, isUsual := usual[kind]; isUsual {
		return name
	}
	doc, _ := jsondoc.Parse(text.Repair(file.Content[:min(len(file.Content), inventory.MaxFileBytes)]))
	id := cmp.Or(doc.Get("reef_id").Str(), doc.Get("resource_id").Str())
	if !shape.IsName(id) || Redact(id) != id {
		id = kind
	}
	return id + ".json"
}

// A checkedFiles is some files, sorted by what they are checked together with.
type checkedFiles struct {
	findings []inventory.Finding
	// folder is the records and views, which are checked by request.
	folder  []inventory.File
	request inventory.ValidateRequest
	// registry is that of all the files of servers.
	registry []byte
	payers   []inventory.Payer
	// serversPath is the last file that names a payer.
	serversPath string
}

func check(_ *ops.Draft, req CheckRequest) (Checked, error) {
	c, kinds := checkedFiles{}, []FileKind{}
	for _, file := range req.Files {
		kind := kindOf(file)
		kinds = append(kinds, FileKind{Path: file.Path, Kind: kind, Name: nameOf(file, kind), Facts: []string{}})
	}
	// A ledger is checked against the servers, so those come first.
	for _, serversOnly := range [...]bool{true, false} {
		for i, file := range req.Files {
			if (kinds[i].Kind == kindServer) == serversOnly {
				c.read(file, &kinds[i])
			}
		}
	}
	if len(c.folder) > 0 || len(c.request.Ignored) > 0 || len(req.Files) == 0 {
		c.checkFolder()
	}
	return Checked{inventory.NewReport(len(req.Files), c.findings, false), kinds}, nil
}

func (c *checkedFiles) read(file inventory.File, k *FileKind) {
	var errors, warnings []reason.Reason
	isInFolder := strings.Contains(file.Path, "/")
	switch {
	case k.Kind == kindServer:
		errors = c.readServers(file, k)
	case k.Kind == kindLedger:
		errors, warnings = k.readLedger(file.Content, c.registryOf(file))
	case k.Kind == kindCapture:
		errors, warnings = k.readCapture(file.Content)
	case k.Kind == kindPaper:
		c.readPaper(file)
	case k.Kind == kindSacct:
		errors, warnings = k.readSacct(file.Content)
	case isInFolder && !strings.EqualFold(path.Ext(file.Path), ".json"):
		c.request.Ignored = append(c.request.Ignored, file.Path)
	default:
		c.folder = append(c.folder, file)
		c.request.Partial = c.request.Partial || !isInFolder
	}
	c.add(file.Path, inventory.Error, errors)
	c.add(file.Path, inventory.Warning, warnings)
}

// paperPath takes a paper with no name of its own for the budgets.
func paperPath(file inventory.File) string {
	if cost.IsPaper(file.Path) {
		return file.Path
	}
	return cost.BudgetsPath
}

// readPaper takes each fault for an error, since every command that needs the paper refuses it.
func (c *checkedFiles) readPaper(file inventory.File) {
	for _, f := range (billing.Papers{{Path: paperPath(file), Content: file.Content}}).Findings() {
		f.File, f.Severity = file.Path, inventory.Error
		c.findings = append(c.findings, f)
	}
}

// registryOf is the registry to check a ledger against. It is nil unless the ledger is named as a store's is,
// since any other need not be of these servers.
func (c *checkedFiles) registryOf(ledger inventory.File) []byte {
	if path.Base(ledger.Path) != "allocations.jsonl" {
		return nil
	}
	return c.registry
}

func (c *checkedFiles) add(file, severity string, reasons []reason.Reason) {
	for _, r := range reasons {
		if r.Hint == "" {
			r.Message, r.Hint, _ = strings.Cut(r.Message, "; ")
		}
		c.findings = append(c.findings, inventory.Finding{
			File: file, Line: r.Line, Column: r.Column, Pointer: r.Pointer,
			Severity: severity, Code: r.Code, Message: r.Message, Hint: r.Hint,
		})
	}
}

func (c *checkedFiles) checkFolder() {
	for _, f := range inventory.Validate(c.folder, c.request, c.payers).Findings {
		// A payer's finding is put on servers.json, whatever the file is called here.
		if f.File == "servers.json" {
			f.File = cmp.Or(c.serversPath, f.File)
		}
		c.findings = append(c.findings, f)
	}
}

func (c *checkedFiles) readServers(file inventory.File, k *FileKind) []reason.Reason {
	world := World{Documents: placement.Documents{Servers: c.registry}}
	d, err := Register.Answer(world, nil, placement.RegisterRequest{Servers: file.Content})
	if d.Writes != nil {
		c.registry = d.Writes.Servers
	}
	for _, s := range d.Result.Servers {
		k.fact("%s (%s): %s", s.Name, s.Kind, cmp.Or(s.Summary(), "no GPU"))
		if s.ResourceID != "" {
			c.payers = append(c.payers, inventory.Payer{Server: s.Name, ResourceID: s.ResourceID})
			c.serversPath = file.Path
			k.fact("%s is paid for by %s, which must have a record in the data folder", s.Name, s.ResourceID)
		}
	}
	return reason.Of(err)
}
