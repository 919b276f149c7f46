// Package inventory checks and reads resource records and reef views.
package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/reason"
)

// Codes of findings, and of the inventory's refusals.
const (
	CodeSchema           reason.Code = "schema"
	CodeDecisionRequired reason.Code = "decision_required"
	CodeInlineEndpoint   reason.Code = "inline_endpoint"
	CodeInlineSecret     reason.Code = "inline_secret"
	CodeBadRef           reason.Code = "bad_ref"
	CodeUnknownReef      reason.Code = "unknown_reef"
	CodeUnknownResource  reason.Code = "unknown_resource"
	CodeDuplicateID      reason.Code = "duplicate_id"
	CodeShareExceeded    reason.Code = "share_exceeded"
	CodeScopeConflict    reason.Code = "scope_conflict"
	CodeDependencyCycle  reason.Code = "dependency_cycle"
	CodeEarlyConsumer    reason.Code = "consumer_before_active"
	CodeOpenEndedCost    reason.Code = "cost_open_ended"
	CodeOldSchema        reason.Code = "can_migrate"
	CodeUnusedWaiver     reason.Code = "unused_waiver"
	CodeRecordDeleted    reason.Code = "record_deleted"
	CodeNoInventory      reason.Code = "no_inventory"
	CodeRecordExists     reason.Code = "record_exists"
	CodeBadCell          reason.Code = "bad_cell"
	CodeRetiring         reason.Code = "resource_retiring"
	CodeFileIgnored      reason.Code = "file_ignored"
	CodeCostGap          reason.Code = "cost_gap"
	CodeCostOverlap      reason.Code = "cost_overlap"
	CodeDependsOnRetired reason.Code = "depends_on_retired"
	CodeNoConsumers      reason.Code = "no_consumers"
	CodeConsumerSpelling reason.Code = "consumer_spelling"
	CodeFutureApproval   reason.Code = "approval_in_future"
	CodeApprovalRemoved  reason.Code = "approval_removed"
	CodePriceRaised      reason.Code = "price_raised"
	CodeStatusReverted   reason.Code = "status_reverted"
)

// Severities. An error fails validation, a warning fails it when strict, and a note never does.
const (
	Error   = "error"
	Warning = "warning"
	Note    = "note"
)

// Limits.
const (
	MaxFileBytes = 1 << 20
	MaxFiles     = 100_000
)

// File is a record or a view. Its path is relative to the data folder, with forward slashes.
type File struct {
	Path    string     `json:"path"`
	Content blob.Bytes `json:"content"`
}

// Finding is one thing to change in a file.
type Finding struct {
	File     string      `json:"file"`
	Line     int         `json:"line"`
	Column   int         `json:"column"`
	Pointer  string      `json:"pointer"`
	Severity string      `json:"severity" ts:"'error' | 'warning' | 'note'"`
	Code     reason.Code `json:"code"`
	Message  string      `json:"message"`
	Hint     string      `json:"hint"`
}

// Reason is the finding as a cause of a refusal or a warning.
func (f Finding) Reason() reason.Reason {
	at := reason.Reason{Message: f.Message, Line: f.Line, Column: f.Column}
	return reason.Reason{
		Code: f.Code, Message: strings.TrimPrefix(f.File+": ", ": ") + at.String(), Hint: f.Hint, Pointer: f.Pointer,
	}
}

// Report is the verdict on some files.
type Report struct {
	OK       bool      `json:"ok"`
	Files    int       `json:"files"`
	Findings []Finding `json:"findings"`
}

// NewReport sorts the findings and gives the verdict.
func NewReport(files int, findings []Finding, strict bool) Report {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	failed := slices.ContainsFunc(findings, func(f Finding) bool {
		failsIfStrict := strict && f.Severity == Warning
		return f.Severity == Error || failsIfStrict
	})
	return Report{!failed, files, append([]Finding{}, findings...)}
}

func severityOf(code reason.Code) string {
	switch code {
	case CodeOldSchema:
		return Note
	case CodeUnusedWaiver, CodeRecordDeleted, CodeCostGap, CodeCostOverlap, CodeDependsOnRetired, CodeNoConsumers,
		CodeConsumerSpelling, CodeFutureApproval, CodeApprovalRemoved, CodePriceRaised, CodeStatusReverted:
		return Warning
	}
	return Error
}

// errorsOf gives the first errors among findings as reasons, leaving out those of the tolerated codes.
func errorsOf(findings []Finding, tolerated ...reason.Code) (reasons []reason.Reason) {
	for _, f := range findings {
		if f.Severity == Error && !slices.Contains(tolerated, f.Code) && len(reasons) < 50 {
			reasons = append(reasons, f.Reason())
		}
	}
	return reasons
}

// briefly is a refusal for an inventory's errors that names the first few, and says where to see them all.
func briefly(errors []reason.Reason) error {
	const most = 3
	if len(errors) <= 1 {
		return reason.Err(errors)
	}
	few := slices.Clone(errors[:min(len(errors), most)])
	for i, r := range few {
		few[i].Message, few[i].Hint = fmt.Sprintf("%.200s", r.Message), ""
	}
	few[len(few)-1].Hint = "`berth inventory validate` lists every error, with its fix"
	return reason.Refusal(few)
}
