package inventory

import (
	"cmp"

	"github.com/berth/berth/core/internal/jsondoc"
)

// Reef is a reef view.
type Reef struct {
	ID          string      `json:"reef_id"`
	Description string      `json:"description"`
	Members     []Member    `json:"resources"`
	OutOfScope  []Exclusion `json:"out_of_scope"`
	File        string      `json:"file"`
}

// Member is a resource, and the share of it that a reef claims.
type Member struct {
	ResourceID string `json:"resource_id"`
	Share      string `json:"share"`
}

// Exclusion is something that a reef does not operate. See says who does.
type Exclusion struct {
	What       string `json:"what"`
	ResourceID string `json:"resource_id,omitempty"`
	See        string `json:"see,omitempty"`
}

// Reefs lists the views, without any secret that they hold.
func (p *Portfolio) Reefs() []Reef {
	reefs := []Reef{}
	for _, d := range p.documents {
		if d.isView && p.views[d.id()] == d {
			reefs = append(reefs, d.reef(d.redacted()))
		}
	}
	return reefs
}

func (d *document) reef(view *jsondoc.Value) Reef {
	r := Reef{
		ID: d.id(), Description: view.Get("description").Str(), File: d.path,
		Members: []Member{}, OutOfScope: []Exclusion{},
	}
	for _, m := range view.Get("resources").Elements() {
		r.Members = append(r.Members, Member{m.Get("resource_id").Str(), cmp.Or(m.Get("share").Scalar(), "1")})
	}
	for _, e := range view.Get("out_of_scope").Elements() {
		r.OutOfScope = append(r.OutOfScope,
			Exclusion{e.Get("what").Str(), e.Get("resource_id").Str(), e.Get("see").Str()})
	}
	return r
}
