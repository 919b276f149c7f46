package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/internal/refcheck"
)

// Resources draws the list of records.
func Resources(s *Screen, resources []inventory.Resource) {
	if len(resources) == 0 {
		s.Say("No resource matches.")
		return
	}
	t := newTable("RESOURCE", "KIND", "STATUS", "DECISION", "OWNER", "REEFS", ">GAPS", "CONSUMERS")
	for _, r := range resources {
		decision := map[string]tone{"approved": green, "gap": yellow}[r.Decision].of(r.Decision)
		t.add(bold.of(r.ID), plain.of(r.Kind), plain.of(r.Status), decision).
			text(r.Owner, strings.Join(r.Reefs, ","), strconv.Itoa(r.Gaps), consumers(r.Consumers))
	}
	s.table(t)
}

func consumers(c inventory.Consumers) string {
	if len(c.Potential) == 0 {
		return strings.Join(c.Actual, ", ")
	}
	return join("; ", strings.Join(c.Actual, ", "), "potential: "+strings.Join(c.Potential, ", "))
}

// Resource draws one record, facet by facet.
func Resource(s *Screen, r cost.Shown) {
	s.tell(bold, "%s: %s", r.ID, r.Name)
	t := newTable("", "")
	field := func(name string, values ...string) {
		for i, value := range values {
			if value != "" {
				t.add(faint.of(first(i, name)), plain.of(value))
			}
		}
	}
	each := func(list core.JSON) (lines []string) {
		for _, item := range list.Elements() {
			lines = append(lines, pairs(item))
		}
		return lines
	}
	field("status", join(", ", r.Status, r.Kind, r.Provider))
	field("owner", r.Owner)
	field("description", r.Document.Get("description").Str())
	field("decision", pairs(r.Document.Get("decision")))
	field("references", each(r.Document.Get("operational_refs"))...)
	field("handles", each(r.Document.Get("credential_handles"))...)
	field("consumers", cmp.Or(consumers(r.Consumers), "none"))
	for _, term := range r.Document.Get("consumers").Get("actual").Elements() {
		if term.Fields() != nil {
			field("", pairs(term))
		}
	}
	for i, o := range r.ObservedConsumers {
		field(first(i, "observed"), fmt.Sprintf("%s, %.1f GPU-hours", o.Consumer, o.GPUHours))
	}
	field("prices", each(r.Document.Get("costs"))...)
	field("renews on", r.RenewsOn)
	field("depends on", each(r.Document.Get("depends_on"))...)
	field("links", each(r.Document.Get("links"))...)
	field("external ids", inventory.Resource{Record: r.Document}.ExternalIDs()...)
	field("reefs", strings.Join(r.Reefs, ", "))
	field("servers", strings.Join(r.Servers, ", "))
	field("file", r.File)
	s.table(t)
	if r.Cost != nil {
		Cost(s, *r.Cost)
	}
}

// pairs gives an object's first value bare, and the others after their keys.
func pairs(v core.JSON) string {
	parts := []string{v.Scalar()}
	for i, m := range v.Fields() {
		if value := m.Value.Scalar(); i == 0 || m.Key == "ref" {
			parts = append(parts, value)
		} else if value != "" {
			parts = append(parts, m.Key+": "+value)
		}
	}
	return join(", ", parts...)
}

// Gaps draws the to-do list.
func Gaps(s *Screen, g cost.Gaps) {
	if len(g.Gaps) == 0 {
		s.tell(green, "No gaps.")
	}
	last := ""
	for _, gap := range g.Gaps {
		if subject := cmp.Or(gap.ResourceID, "server "+gap.Server); subject != last {
			s.heading(bold, subject)
			last = subject
		}
		s.Say("  [ ] %s: %s", join(" ", strings.ReplaceAll(gap.Kind, "_", " "), gap.Name), gap.Reason)
	}
}

// Migration draws the diff. Off a terminal it is byte for byte a patch.
func Migration(s *Screen, m inventory.Migration) {
	for _, change := range m.Changes {
		for line := range strings.Lines(change.Diff) {
			if s.terminal {
				tones := map[byte]tone{'+': green, '-': red, '@': cyan}
				line = s.paint(tones[line[0]], SafeLines(strings.TrimSuffix(line, "\n"))) + "\n"
			}
			s.WriteString(line)
		}
	}
	if s.terminal && len(m.Changes) > 0 {
		s.heading(yellow, "Nothing was written. Add --write to replace these files.")
	} else if s.terminal && len(m.Blocked) == 0 {
		s.Say("No record is of schema 0.2.")
	}
}

// Refs draws where each reference leads.
func Refs(s *Screen, r refcheck.Report) {
	t := newTable("STATUS", "REFERENCE")
	for _, ref := range r.Refs {
		tones := map[string]tone{refcheck.Found: green, refcheck.Missing: red, refcheck.Unknown: yellow}
		status := tones[ref.Status].of(ref.Status)
		t.add(status).text(ref.Ref.Ref).remark(join("; ", fmt.Sprintf("%s:%d", ref.File, ref.Line), ref.Detail))
	}
	s.table(t)
}

// Written lists the files that a command changed, after a verb.
func Written(s *Screen, verb string, paths []string) {
	for _, path := range paths {
		s.Say("%s %s", verb, path)
	}
	if len(paths) == 0 {
		s.Say("Nothing to change.")
	}
}
