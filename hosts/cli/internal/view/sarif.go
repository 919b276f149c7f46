package view

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// Log is a report in SARIF 2.1.0.
type Log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool struct {
		Driver struct {
			Name    string `json:"name"`
			Version string `json:"version"`
			Rules   []rule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	ColumnKind string   `json:"columnKind"`
	Results    []result `json:"results"`
}

type message struct {
	Text string `json:"text"`
}

type rule struct {
	ID    reason.Code `json:"id"`
	Short message     `json:"shortDescription"`
	Full  message     `json:"fullDescription"`
	Help  message     `json:"help"`
}

type result struct {
	RuleID       reason.Code       `json:"ruleId"`
	Level        string            `json:"level"`
	Message      message           `json:"message"`
	Locations    []location        `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type location struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line   int `json:"startLine"`
			Column int `json:"startColumn"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// descriptions are what each finding of validate means, and what to do about it.
var descriptions = [...]struct {
	code         reason.Code
	means, doing string
}{
	{reason.Syntax, "The file is not JSON", "Mend it at the place given"},
	{reason.DuplicateKey, "An object has one key twice", "Keep one"},
	{reason.Encoding, "The file is not UTF-8 or UTF-16", "Save it as UTF-8"},
	{reason.TooLarge, "The file is past a limit", "Move the bulk out of it"},
	{inventory.CodeSchema, "A field is missing, unknown or of the wrong form", "Follow the record's schema"},
	{inventory.CodeDecisionRequired, "The status needs an approved decision", "Record who approved it, when and why"},
	{inventory.CodeEarlyConsumer, "A resource that is not running has consumers", "List them as potential"},
	{inventory.CodeOpenEndedCost, "A retired resource goes on costing money", "End its cost lines"},
	{inventory.CodeInlineSecret, "The file holds a secret", "Rotate it, and give a secret: handle in its place"},
	{inventory.CodeInlineEndpoint, "The file holds an endpoint", "Move it to its reef, and give a reef: reference"},
	{inventory.CodeBadRef, "A reference is malformed", "Write it as reef:REEF/PATH or secret:SCOPE/PATH"},
	{inventory.CodeUnknownReef, "A reference points into a reef that has no view", "Add the view, or record a gap"},
	{inventory.CodeUnknownResource, "An id has no record", "Correct it, or start the record"},
	{inventory.CodeDuplicateID, "One id stands for two things", "Give each its own"},
	{inventory.CodeDependencyCycle, "Resources depend on each other", "Remove one of the dependencies"},
	{inventory.CodeShareExceeded, "Reefs claim more than the whole of a resource", "Make the shares sum to at most 1"},
	{inventory.CodeScopeConflict, "A view both lists and excludes a resource", "Keep one of the two"},
	{inventory.CodeNoInventory, "The data folder is missing or empty", "Name the right one with --data"},
	{inventory.CodeFileIgnored, "A file among the records is not read", "Give it a name that ends in .json"},
	{inventory.CodeOldSchema, "The record is of schema 0.2", "Run berth inventory migrate"},
	{inventory.CodeUnusedWaiver, "A waiver waives nothing", "Remove it"},
	{inventory.CodeCostGap, "No cost line covers the time between two others", "Make them meet, or add one"},
	{inventory.CodeCostOverlap, "Two cost lines without labels overlap", "End the first, or label both"},
	{inventory.CodeDependsOnRetired, "A resource in use depends on one that is not", "Name what has replaced it"},
	{inventory.CodeNoConsumers, "A resource has workloads but no consumers", "List who uses it"},
	{inventory.CodeConsumerSpelling, "A consumer is spelled in two ways", "Use one spelling"},
	{inventory.CodeFutureApproval, "An approval is dated in the future", "Give the day on which it was given"},
	{inventory.CodeRecordDeleted, "A record was deleted", "Keep it, as retired or cancelled"},
	{inventory.CodeApprovalRemoved, "An approval was taken out", "Put it back"},
	{inventory.CodePriceRaised, "A price was raised after its approval", "Have the new price approved"},
	{inventory.CodeStatusReverted, "A resource that has run was set back", "Retire it instead"},
	{cost.CodeBadPaper, "A budget, a closed month or a saved bill cannot be read", "Mend it, or restore it from git"},
}

func ruleOf(code reason.Code) rule {
	for _, d := range &descriptions {
		if d.code == code {
			return rule{code, message{d.means}, message{d.means + ". " + d.doing + "."}, message{d.doing + "."}}
		}
	}
	return rule{code, message{string(code)}, message{string(code)}, message{"See the finding's own hint."}}
}

// uriOf is a relative reference for a relative path, which a service resolves against the repository.
func uriOf(file string) string {
	if !filepath.IsAbs(filepath.FromSlash(file)) {
		return (&url.URL{Path: path.Clean(file)}).String()
	}
	return (&url.URL{Scheme: "file", Path: path.Join("/", file)}).String()
}

// SARIF gives the findings for code scanning.
func SARIF(r inventory.Report, locate func(string) string, version string) Log {
	one := run{ColumnKind: "unicodeCodePoints", Results: []result{}}
	driver := &one.Tool.Driver
	driver.Name = "berth"
	driver.Version = version
	driver.Rules = []rule{}
	occurrences := map[string]int{}
	for _, f := range r.Findings {
		if !slices.Contains(driver.Rules, ruleOf(f.Code)) {
			driver.Rules = append(driver.Rules, ruleOf(f.Code))
		}
		var at location
		at.Physical.Artifact.URI = uriOf(locate(f.File))
		at.Physical.Region.Line = max(1, f.Line)
		at.Physical.Region.Column = max(1, f.Column)

		// It leaves out the line, so that a finding stays the same one when others move it, and any value.
		identity := fmt.Sprintf("%s %q %q", f.Code, f.File, f.Pointer)
		occurrences[identity]++
		digest := sha256.Sum256([]byte(identity))
		one.Results = append(one.Results, result{
			RuleID: f.Code, Level: f.Severity, Message: message{f.Message + " (" + f.Hint + ")"},
			Locations:    []location{at},
			Fingerprints: map[string]string{"finding/v1": fmt.Sprintf("%x:%d", digest[:8], occurrences[identity])},
		})
	}
	return Log{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []run{one}}
}
