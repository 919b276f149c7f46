package inventory

import (
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/reason"
)

// Portfolio is a data folder, checked.
type Portfolio struct {
	documents      []*document
	records, views map[string]*document
	paths          map[string]*document
	ids            []string
	shares         map[string][]Share
	// partial is set when the files are not the whole folder, so that an id may be missing without fault.
	partial bool
	hints   int
}

// Share is the part of a resource that a reef claims.
type Share struct {
	Reef  string
	Share *big.Rat
}

// Load reads and checks a whole data folder. Faults do not stop it; they become findings.
func Load(files []File) *Portfolio { return load(files, false) }

func load(files []File, partial bool) *Portfolio {
	p := &Portfolio{
		records: map[string]*document{}, views: map[string]*document{}, shares: map[string][]Share{}, partial: partial,
	}
	for _, file := range files {
		p.documents = append(p.documents, read(file))
	}
	slices.SortStableFunc(p.documents, func(a, b *document) int { return strings.Compare(a.path, b.path) })
	p.index()
	p.checkAcross()
	return p
}

func (p *Portfolio) findings() (all []Finding) {
	if len(p.documents) == 0 {
		return []Finding{{
			Severity: Error,
			Code:     CodeNoInventory,
			Message:  "the data folder is missing, or has no resources/*.json or reefs/*.json",
			Hint:     "name the folder with --data or BERTH_DATA, or start one with `berth inventory new ID`",
		}}
	}
	for _, d := range p.documents {
		all = append(all, d.findings()...)
	}
	return all
}

// Unsound is the errors that could change a sum or hide a record. An inline endpoint, say, could not.
func (p *Portfolio) Unsound() []reason.Reason {
	return errorsOf(p.findings(), CodeInlineEndpoint, CodeBadRef, CodeUnknownReef, CodeDecisionRequired,
		CodeDependencyCycle)
}

// Err is a short refusal if the inventory is unsound, and otherwise nil.
func (p *Portfolio) Err() error { return briefly(p.Unsound()) }

// ValidateRequest says how to validate.
type ValidateRequest struct {
	Strict  bool     `json:"strict,omitempty" jsonschema:"Fail on warnings too"`
	Only    []string `json:"only,omitempty" jsonschema:"Report only on the files with these paths"`
	Partial bool     `json:"partial,omitempty" jsonschema:"The files are not a whole data folder, so an unknown id is no fault"`
	Base    []File   `json:"base,omitempty" jsonschema:"The data folder as it was, for the rules on changes"`
	Ignored []string `json:"ignored,omitempty" jsonschema:"The paths in resources/ and reefs/ that were not read, as they do not end in .json"`
	// Now is Unix seconds, or 0 to leave out the rules that need a clock. An operation takes it from its world.
	Now float64 `json:"-"`
}

// Payer is a registered server that names a resource.
type Payer struct{ Server, ResourceID string }

// Validate reports everything that is wrong, in one pass.
func Validate(files []File, req ValidateRequest, servers []Payer) Report {
	p := load(files, req.Partial)
	p.advise(req.Now)
	deleted := p.checkChanges(req.Base)
	findings := append(p.findings(), checkIgnored(req.Ignored)...)
	count := len(files)
	switch {
	case req.Only != nil:
		wanted := map[string]bool{}
		for _, path := range req.Only {
			wanted[path] = true
		}
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.File != "" && !wanted[f.File] })
		count = len(wanted)
	case len(files) > 0 && !req.Partial:
		findings = append(findings, p.checkPayers(servers)...)
	}
	return NewReport(count, append(findings, deleted...), req.Strict)
}

// checkIgnored lets documentation lie beside the records.
func checkIgnored(paths []string) (findings []Finding) {
	for _, ignored := range paths[:min(len(paths), 200)] {
		name := strings.ToLower(path.Base(ignored))
		if !strings.HasPrefix(name, "readme") && !strings.HasSuffix(name, ".md") {
			findings = append(findings, Finding{
				File: ignored, Line: 1, Column: 1, Severity: Warning, Code: CodeFileIgnored,
				Message: "berth does not read this, since it is no file whose name ends in .json",
				Hint:    "if it is a record or a view, save it as ID.json there; if not, move it",
			})
		}
	}
	return findings
}

func (p *Portfolio) checkPayers(servers []Payer) (findings []Finding) {
	for _, s := range servers {
		if id := s.ResourceID; p.records[id] == nil {
			findings = append(findings, Finding{
				File: "servers.json", Pointer: "/resource_id", Severity: Error, Code: CodeUnknownResource,
				Message: fmt.Sprintf("the server %s is paid for by %s, which has no record%s",
					s.Server, id, p.hint(id)),
				Hint: "register it again with the right resource_id, or run `berth inventory new " + id + "`",
			})
		}
	}
	return findings
}

// Resources is every record that parses, by id.
func (p *Portfolio) Resources() []Resource {
	all := []Resource{}
	for _, d := range p.documents {
		if !d.isView && d.idField().Str() != "" {
			all = append(all, p.resource(d))
		}
	}
	slices.SortStableFunc(all, func(a, b Resource) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// Find returns one record.
func (p *Portfolio) Find(id string) (Resource, error) {
	switch d := p.records[id]; {
	case len(p.documents) == 0:
		return Resource{}, reason.Err(p.Unsound())
	case d == nil:
		return Resource{}, reason.Refuse(CodeUnknownResource, "no resource %q has a record%s",
			sensitive.Redact(id), p.hint(id))
	case d.idField().Str() == "":
		return Resource{}, briefly(errorsOf(d.findings()))
	default:
		return p.resource(d), nil
	}
}
