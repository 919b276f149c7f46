package inventory

import (
	"math/big"
	"slices"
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
			ref, ok := parseRef(entry.Get("ref").Str())
			if reef := sensitive.Redact("reef-" + ref.Scope); ok && ref.Scheme == "reef" && p.views[reef] == nil &&
				!p.partial {
				d.Fault(entry.Key("ref"), CodeUnknownReef,
					"points into %s, which has no view%s", reef, p.hint(reef)).Hint =
					`add reefs/` + reef + `.json, or until that reef exists write "gap": "waits for ` + reef +
						`" in place of "ref"`
			}
		}
	}
	p.checkCycles()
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
			if claimed[id].Add(claimed[id], share).Cmp(big.NewRat(1, 1)) > 0 {
				view.Fault(member, CodeShareExceeded,
					"takes the shares of %q past 1, with those in %s", id, p.shares[id][0].Reef).Hint =
					`give each reef's entry a "share", so that they sum to at most 1`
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

// checkCycles walks depth first with its own stack, since a chain may be as long as the inventory.
func (p *Portfolio) checkCycles() {
	type visit struct {
		d    *document
		rest []shape.At
	}
	const done = -1
	depth := map[*document]int{}
	for _, start := range p.documents {
		var stack []visit
		enter := func(d *document) {
			if d != nil && depth[d] == 0 {
				stack = append(stack, visit{d, d.root.Key("depends_on").Each()})
				depth[d] = len(stack)
			}
		}
		for enter(start); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if len(top.rest) == 0 {
				depth[top.d], stack = done, stack[:len(stack)-1]
				continue
			}
			edge := top.rest[0]
			top.rest = top.rest[1:]
			next := p.records[edge.Str()]
			if at := depth[next]; at > 0 {
				var ids []string
				for _, v := range stack[at-1 : min(len(stack), at+11)] {
					ids = append(ids, v.d.id())
				}
				if len(stack) > at+11 {
					ids = append(ids, "…")
				}
				top.d.Fault(edge, CodeDependencyCycle, "closes a cycle: %s", strings.Join(append(ids, ids[0]), " → ")).
					Hint = "remove one of these dependencies"
			}
			enter(next)
		}
	}
}

// checkChanges holds the rules that need the inventory as it was.
func (p *Portfolio) checkChanges(base []File) (deleted []Finding) {
	for _, file := range base {
		old := read(file)
		if old.isView || old.idField().Str() == "" {
			continue
		}
		now := p.records[old.id()]
		if now == nil {
			deleted = append(deleted, Finding{old.path,
				1,
				1,
				"",
				Warning,
				CodeRecordDeleted,
				"the record of " + old.id() + " was deleted",
				"keep it with the status retired or cancelled, so that its history and costs stay"})
			continue
		}
		status := now.root.Key("status")
		if old.root.Get("status").Str() == Proposed &&
			slices.Contains([]string{Active, Retiring, Retired}, status.Str()) && now.decision() != "approved" &&
			!slices.ContainsFunc(now.Faults, func(f shape.Fault) bool { return f.Code == CodeDecisionRequired }) {
			now.Fault(status, CodeDecisionRequired,
				"went from proposed to %s, which needs an approved decision; a gap is only for what was found running",
				status.Text).Hint = approvalHint
		}
	}
	return deleted
}
