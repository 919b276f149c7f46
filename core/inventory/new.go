package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/reason"
)

// NewRequest starts a record.
type NewRequest struct {
	ID          string `json:"resource_id"`
	Name        string `json:"name,omitempty"`
	Kind        string `json:"kind,omitempty"`
	Provider    string `json:"provider,omitempty"`
	Owner       string `json:"owner,omitempty"`
	Description string `json:"description,omitempty"`
	Status      string `json:"status,omitempty" jsonschema:"The default is proposed; active is for what was found running"`
	ExternalID  string `json:"external_id,omitempty" jsonschema:"What its provider's bills call it"`
}

// New makes a valid record whose gaps are explicit. The core writes nothing.
func (p *Portfolio) New(req NewRequest) (File, error) {
	record := object(
		"schema_version", "0.3",
		"resource_id", req.ID,
		"name", cmp.Or(req.Name, req.ID),
		"kind", cmp.Or(req.Kind, "unspecified"),
		"provider", req.Provider,
		"owner", req.Owner,
		"status", cmp.Or(req.Status, Proposed),
		"description", req.Description,
	)
	record.Members = slices.DeleteFunc(record.Members, func(m jsondoc.Member) bool { return m.Value.Text == "" })
	if req.ExternalID != "" {
		record = record.With("external_ids", object("bill", req.ExternalID))
	}
	file := File{recordPath(req.ID), []byte(layOut(withGaps(record, "not recorded yet")))}
	var against []reason.Reason
	for _, f := range read(file).findings() {
		against = append(against, reason.New(f.Code, "%s", f.Message).At(f.Pointer))
	}
	if d := cmp.Or(p.records[req.ID], p.at(file.Path)); d != nil {
		against = append(against,
			reason.New(CodeRecordExists, "%s exists already; edit it, or choose another id", d.path))
	}
	return file, reason.Err(against)
}

func recordPath(id string) string { return "resources/" + id + ".json" }

// at finds a file in any letter case, since macOS and Windows would.
func (p *Portfolio) at(path string) *document {
	if p.paths == nil {
		p.paths = map[string]*document{}
		for _, d := range p.documents {
			p.paths[strings.ToLower(d.path)] = d
		}
	}
	return p.paths[strings.ToLower(path)]
}
