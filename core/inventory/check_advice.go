package inventory

import (
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// advise warns of what is well formed, but would give figures that no one meant.
func (p *Portfolio) advise(now float64) {
	// spellings are the first of each consumer's, by its folded name.
	spellings := map[string]string{}
	for _, d := range p.documents {
		if d.isView {
			continue
		}
		d.adviseOnCosts()
		d.adviseOnApproval(now)
		d.adviseOnConsumers(spellings)
		p.adviseOnDependencies(d)
	}
}

func (d *document) adviseOnCosts() {
	places := d.root.Key("costs").Each()
	if len(places) < 2 {
		return
	}
	for _, lapse := range lapses(d.root.Value) {
		d.Fault(places[lapse.next], CodeCostGap, "leaves the cost from %s to %s unknown",
			lapse.From.Format(time.DateOnly), lapse.To.Format(time.DateOnly)).
			Hint = `make the lines meet, or add one for that time; if it was free, with the amount "0"`
	}
	var longest *CostLine
	for _, l := range byStart(costLines(d.root.Value)) {
		if strings.TrimSpace(l.label) != "" {
			continue
		}
		if longest != nil && l.From.Before(longest.end()) {
			d.Fault(places[l.index], CodeCostOverlap, "overlaps costs/%d, so both are charged from %s",
				longest.index, l.From.Format(time.DateOnly)).
				Hint = `for a new price, end the old line with "to"; for two charges, give each a "label"`
		}
		if longest == nil || l.end().After(longest.end()) {
			longest = &l
		}
	}
}

func (d *document) adviseOnApproval(now float64) {
	const furthestZoneAhead = 14 * 3600
	date := d.root.Key("decision").Key("date")
	if now > 0 && d.decision() == "approved" && float64(day(date.Value).Unix()) > now+furthestZoneAhead {
		d.Fault(date, CodeFutureApproval, "has yet to come").
			Hint = `give the day of the approval, or leave the decision "proposed" until then`
	}
}

// hasOnlyWorkloads reports whether a record names its users only where cost does not look.
// In 0.2 it does look there.
func hasOnlyWorkloads(record *jsondoc.Value) bool {
	actual := record.Get("consumers").Get("actual")
	return isInUse(record.Get("status").Str()) && len(record.Get("workload_ids").Elements()) > 0 &&
		actual.Is(jsondoc.Array) && len(actual.Items) == 0
}

func (d *document) adviseOnConsumers(spellings map[string]string) {
	consumers := d.root.Key("consumers")
	names := slices.Concat(consumers.Key("actual").Each(), consumers.Key("potential").Each())
	isIncomplete := slices.ContainsFunc(d.Faults, func(f shape.Fault) bool { return f.Code == reason.MissingField })
	if d.isOld() {
		names = append(names, d.root.Key("workload_ids").Each()...)
	} else if hasOnlyWorkloads(d.root.Value) && !isIncomplete {
		d.Fault(consumers.Key("actual"), CodeNoConsumers, "is empty, though the record has workload_ids").
			Hint = "list who uses it; until then its cost falls to no one"
	}
	for _, at := range names {
		d.adviseOnSpelling(at, spellings)
	}
}

func (d *document) adviseOnSpelling(at shape.At, spellings map[string]string) {
	name := consumerName(at.Value)
	switch first, isKnown := spellings[text.Fold(name)]; {
	case strings.TrimSpace(name) == "":
	case name != strings.TrimSpace(name):
		d.Fault(at, CodeConsumerSpelling, "starts or ends with a space").Hint = "remove it; cost does without it"
	case !isKnown:
		spellings[text.Fold(name)] = name
	case first != name:
		d.Fault(at, CodeConsumerSpelling, "is another spelling of %.200q", sensitive.Redact(first)).
			Hint = "use one spelling; cost takes them for one consumer"
	}
}

func (p *Portfolio) adviseOnDependencies(d *document) {
	if !isInUse(d.status()) {
		return
	}
	for _, id := range d.root.Key("depends_on").Each() {
		if needed := p.records[id.Str()]; needed != nil && isOver(needed.status()) {
			d.Fault(id, CodeDependsOnRetired, "names %s, which is %s", needed.id(), needed.status()).
				Hint = "name what has taken its place, or retire this resource too"
		}
	}
}
