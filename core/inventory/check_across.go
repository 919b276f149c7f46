package inventory

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/suggest"
)

// index finds documents by id, and reports those that share one.
func (p *Portfolio) index() {
	for _, d := range p.documents {
		byID := p.records
		if d.isView {
			byID = p.views
		}
		switch first := byID[d.id()]; {
		case first == nil || first.idField().Value == nil:
			byID[d.id()] = d
			p.ids = append(p.ids, d.id())
		case d.idField().Value != nil:
			const message, hint = "%q is the id of both %s and %s", "give each its own id, or delete the copy"
			d.Fault(d.idField(), CodeDuplicateID, message, d.id(), first.path, d.path).Hint = hint
			first.Fault(first.idField(), CodeDuplicateID, message, d.id(), first.path, d.path).Hint = hint
		}
	}
}

// hint suggests an id. Each suggestion reads every id, so only the first few mistakes get one.
func (p *Portfolio) hint(id string) string {
	p.hints++
	if p.hints > 20 {
		return ""
	}
	return suggest.Hint(id, p.ids)
}

func (p *Portfolio) wantResource(d *document, at shape.At) {
	if id := sensitive.Redact(at.Str()); shape.IsName(id) && p.records[id] == nil && !p.partial {
		d.Fault(at, CodeUnknownResource, "names %q, which has no record%s", id, p.hint(id)).
			Hint = "correct the id, or run `berth inventory new " + id + "`"
	}
}

func (p *Portfolio) checkAcross() {
	claimed := map[string]*big.Rat{}
	for _, d := range p.documents {
		if d.isView {
			p.checkMembers(d, claimed)
			continue
		}
		for _, id := range d.root.Key("depends_on").Each() {
			p.wantResource(d, id)
		}
		for _, entry := range d.root.Key("operational_refs").Each() {
			p.wantReef(d, entry.Key("ref"))
		}
	}
	p.checkCycles()
}

func (p *Portfolio) wantReef(d *document, at shape.At) {
	ref, ok := parseRef(at.Str())
	reef := sensitive.Redact("reef-" + ref.Scope)
	if !ok || ref.Scheme != "reef" || p.views[reef] != nil || p.partial {
		return
	}
	fault := d.Fault(at, CodeUnknownReef, "points into %s, which has no view%s", reef, p.hint(reef))
	fault.Hint = fmt.Sprintf(
		`add reefs/%s.json, or until that reef exists write "gap": "waits for %[1]s" in place of "ref"`, reef)
}

func (p *Portfolio) checkMembers(view *document, claimed map[string]*big.Rat) {
	inside := map[string]bool{}
	for _, member := range view.root.Key("resources").Each() {
		at, share := member.Key("resource_id"), shareOf(member.Value)
		p.wantResource(view, at)
		id := sensitive.Redact(at.Str())
		switch {
		case id == "" || share == nil:
		case inside[id]:
			view.Fault(at, CodeDuplicateID, "lists %q a second time", id).Hint = "keep one entry, with the whole share"
		default:
			if claimed[id] == nil {
				claimed[id] = new(big.Rat)
			}
			p.shares[id] = append(p.shares[id], Share{view.id(), share})
			claimed[id].Add(claimed[id], share)
			if claimed[id].Cmp(big.NewRat(1, 1)) > 0 {
				fault := view.Fault(member, CodeShareExceeded,
					"takes the shares of %q past 1, with those in %s", id, p.shares[id][0].Reef)
				fault.Hint = `give each reef's entry a "share", so that they sum to at most 1`
			}
		}
		inside[id] = id != ""
	}
	for _, outside := range view.root.Key("out_of_scope").Each() {
		at := outside.Key("resource_id")
		p.wantResource(view, at)
		if inside[at.Str()] {
			view.Fault(at, CodeScopeConflict, "puts %q out of scope, but resources lists it", at.Text).
				Hint = "remove it from one of the two"
		}
	}
}

// A visit is a record on the path of a walk, with the dependencies that have yet to be followed.
type visit struct {
	d    *document
	rest []shape.At
}

// checkCycles walks depth first with its own stack, since a chain may be as long as the inventory.
func (p *Portfolio) checkCycles() {
	// depth is from 1 for a record on the path, and done for one that has been left.
	const done = -1
	depth := map[*document]int{}
	var path []visit
	enter := func(d *document) {
		if d != nil && depth[d] == 0 {
			path = append(path, visit{d, d.root.Key("depends_on").Each()})
			depth[d] = len(path)
		}
	}
	for _, start := range p.documents {
		enter(start)
		for len(path) > 0 {
			top := &path[len(path)-1]
			if len(top.rest) == 0 {
				depth[top.d] = done
				path = path[:len(path)-1]
				continue
			}
			edge := top.rest[0]
			top.rest = top.rest[1:]
			next := p.records[edge.Str()]
			if at := depth[next]; at > 0 {
				fault := top.d.Fault(edge, CodeDependencyCycle, "closes a cycle: %s", describeCycle(path[at-1:]))
				fault.Hint = "remove one of these dependencies"
			}
			enter(next)
		}
	}
}

func describeCycle(cycle []visit) string {
	const longest = 12
	var ids []string
	for _, v := range cycle[:min(len(cycle), longest)] {
		ids = append(ids, v.d.id())
	}
	if len(cycle) > longest {
		ids = append(ids, "…")
	}
	return strings.Join(append(ids, ids[0]), " → ")
}
