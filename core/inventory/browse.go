package inventory

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/reason"
)

// ListRequest keeps the resources that match all that is set.
type ListRequest struct {
	Status   string `json:"status,omitempty"`
	Reef     string `json:"reef,omitempty"`
	Owner    string `json:"owner,omitempty"`
	Consumer string `json:"consumer,omitempty" jsonschema:"A potential or an actual consumer"`
}

// ReefID accepts a reef's name with or without its prefix.
func ReefID(name string) string { return "reef-" + strings.TrimPrefix(name, "reef-") }

// List filters the resources.
func (p *Portfolio) List(req ListRequest) ([]Resource, error) {
	var against []reason.Reason
	if req.Status != "" && !slices.Contains(statuses, req.Status) {
		against = append(against, reason.New(reason.InvalidField, "status must be one of %s%s",
			strings.Join(statuses, ", "), suggest.Hint(req.Status, statuses)).At("/status"))
	}
	reef := ReefID(req.Reef)
	if req.Reef != "" && p.views[reef] == nil {
		against = append(against, reason.New(CodeUnknownReef, "%s has no view%s", reef, p.hint(reef)).At("/reef"))
	}
	return slices.DeleteFunc(p.Resources(), req.excludes), reason.Err(against)
}

func (req ListRequest) excludes(r Resource) bool {
	lacks := func(wanted string, values ...string) bool { return wanted != "" && !slices.Contains(values, wanted) }
	isOutsideReef := req.Reef != "" && lacks(ReefID(req.Reef), r.Reefs...)
	consumers := slices.Concat(r.Consumers.Potential, r.Consumers.Actual)
	return lacks(req.Status, r.Status) || lacks(req.Owner, r.Owner) || lacks(req.Consumer, consumers...) ||
		isOutsideReef
}

// Gap is one item of the to-do list.
type Gap struct {
	ResourceID string `json:"resource_id,omitempty"`
	Server     string `json:"server,omitempty"`
	// Kind is decision, operational_ref, credential_handle, consumers, undeclared_consumer, unseen_consumer
	// or unrecorded_server.
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Reason string `json:"reason"`
	File   string `json:"file,omitempty"`
}

// OwnGaps is what the record itself says is missing. A 0.2 record lacks what migration would leave as gaps.
func (r Resource) OwnGaps() (gaps []Gap) {
	switch decision := r.facets.Get("decision"); {
	case decision.Get("status").Str() == "gap":
		gaps = append(gaps, Gap{Kind: "decision", Reason: decision.Get("reason").Str()})
	case decision.Get("status").Str() == "proposed" && r.Status != Cancelled:
		gaps = append(gaps, Gap{Kind: "decision", Reason: "proposed, and not yet decided"})
	}
	for _, kind := range [...]string{"operational_ref", "credential_handle"} {
		for _, entry := range r.facets.Get(kind + "s").Elements() {
			if why := entry.Get("gap"); why != nil {
				gaps = append(gaps, Gap{Kind: kind, Name: entry.Get("name").Str(), Reason: why.Str()})
			}
		}
	}
	if hasOnlyWorkloads(r.facets) {
		gaps = append(gaps, Gap{Kind: "consumers", Reason: "it has workload_ids, but no actual consumer"})
	}
	for i := range gaps {
		gaps[i].ResourceID, gaps[i].File = r.ID, r.File
	}
	return gaps
}
