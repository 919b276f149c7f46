package inventory

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/reason"
)

// The life of a resource.
const (
	Proposed  = "proposed"
	Ordered   = "ordered"
	Active    = "active"
	Retiring  = "retiring"
	Retired   = "retired"
	Cancelled = "cancelled"
)

var (
	statuses = []string{Proposed, Ordered, Active, Retiring, Retired, Cancelled}
	facets   = []string{"description", "decision", "operational_refs", "credential_handles", "consumers"}
	// commonFields mean the same in 0.2 and 0.3.
	commonFields = []string{"$schema", "schema_version", "resource_id", "name", "kind", "provider", "owner", "status",
		"costs", "renews_on", "depends_on", "links", "external_ids", "workload_ids", "waivers", "extra"}
	resourceFields = slices.Concat(commonFields, facets, []string{"idle"})
)

// hasRun reports whether a resource of that status is in use, or has been.
func hasRun(status string) bool { return isInUse(status) || status == Retired }

func isInUse(status string) bool { return status == Active || status == Retiring }

func isOver(status string) bool { return status == Retired || status == Cancelled }

func (d *document) status() string { return d.root.Get("status").Str() }

func (d *document) isOld() bool { return d.root.Get("schema_version").Str() == "0.2" }

// checkResource holds the rules of schemas/resource-0.*.schema.json, and those of one file that a schema cannot state.
func (d *document) checkResource() {
	r := d.root
	if !d.Is(r, jsondoc.Object) {
		return
	}
	d.Require(r, "schema_version", "resource_id", "name", "kind", "status")
	if version := r.Key("schema_version"); d.Is(version, jsondoc.String) {
		d.OneOf(version, "0.3", "0.2")
	}
	if d.isOld() {
		d.checkOld()
	} else {
		d.Object(r, resourceFields...)
		d.Require(r, facets...)
		for _, facet := range facets {
			d.checkFacet(r.Key(facet), facet)
		}
		d.checkFacet(r.Key("idle"), "idle")
	}
	d.Name(r.Key("resource_id"))
	for _, key := range [...]string{"$schema", "name", "kind", "provider", "owner"} {
		d.Text(r.Key(key))
	}
	d.Date(r.Key("renews_on"))
	d.names(r.Key("workload_ids"))
	for _, id := range d.List(r.Key("depends_on")) {
		d.Name(id)
	}
	d.checkPointers()
	d.Is(r.Key("extra"), jsondoc.Object)
	d.checkWaivers()
	status := d.OneOf(r.Key("status"), statuses...)
	for _, line := range d.List(r.Key("costs")) {
		d.checkCost(line, status)
	}
	d.checkStatus(status)
}

func (d *document) checkOld() {
	d.Fault(d.root.Key("schema_version"), CodeOldSchema, "is 0.2, which stays valid and can be migrated").
		Hint = "run `berth inventory migrate`"
	for _, m := range d.root.Members {
		lower := strings.ToLower(m.Key)
		shadowsFacet := slices.Contains(facets, lower) && d.root.Get(lower) != nil
		isKnownField := slices.Contains(commonFields, lower) || shadowsFacet
		if lower != m.Key && isKnownField {
			d.Fault(d.root.Key(m.Key), CodeSchema, "is %q in another letter case", lower).
				Hint = "keep only the key in lower case"
		}
	}
}

func (d *document) checkPointers() {
	for _, link := range d.List(d.root.Key("links")) {
		isURL := strings.HasPrefix(link.Str(), "https://") || strings.HasPrefix(link.Str(), "http://")
		if d.Is(link, jsondoc.String) && !isURL {
			d.Fault(link, CodeSchema, "must be the URL of a document").Hint = "start it with https://"
		}
	}
	ids := d.root.Key("external_ids")
	values := ids.Each()
	if !ids.Is(jsondoc.Array) {
		values = d.Members(ids)
	}
	for _, id := range values {
		d.Text(id)
	}
}

func (d *document) checkFacet(at shape.At, facet string) {
	switch facet {
	case "description":
		d.Text(at)
	case "idle":
		d.OneOf(at, "apart", "spread")
	case "decision":
		d.checkDecision(at)
	case "operational_refs":
		d.checkEntries(at, "reef")
	case "credential_handles":
		d.checkEntries(at, "secret")
	case "consumers":
		if d.Object(at, "potential", "actual") {
			d.Require(at, "potential", "actual")
			d.names(at.Key("potential"))
			d.checkActual(at.Key("actual"))
		}
	}
}

func (d *document) names(at shape.At) { d.distinctNames(d.List(at)) }

func (d *document) distinctNames(names []shape.At) {
	seen := map[string]bool{}
	for _, name := range names {
		if d.Text(name) && seen[name.Text] {
			d.Fault(name, CodeSchema, "repeats an earlier name").Hint = "list each name once"
		}
		seen[name.Str()] = true
	}
}

// checkActual takes a consumer as a name, or as an object that also gives its weight and its dates.
func (d *document) checkActual(at shape.At) {
	var names []shape.At
	for _, consumer := range d.List(at) {
		if !consumer.Is(jsondoc.Object) {
			names = append(names, consumer)
			continue
		}
		d.Object(consumer, "name", "weight", "from", "to")
		d.Require(consumer, "name")
		d.Text(consumer.Key("name"))
		d.checkDates(consumer)
		if weightOf(consumer.Value) == nil {
			d.Fault(consumer.Key("weight"), CodeSchema, "must be a number above 0").
				Hint = "write it as 3 or 0.25; a consumer with no weight has 1"
		}
	}
	d.distinctNames(names)
}

func (d *document) checkDates(at shape.At) {
	from, hasFrom := d.Date(at.Key("from"))
	if to, hasTo := d.Date(at.Key("to")); hasFrom && hasTo && !to.After(from) {
		d.Fault(at.Key("to"), reason.InvalidField, "must come after from").
			Hint = "to is the first day that it does not cover"
	}
}

func (d *document) checkDecision(at shape.At) {
	if !d.Object(at, "status", "by", "date", "rationale", "reason", "alternatives") {
		return
	}
	d.Require(at, "status")
	switch d.OneOf(at.Key("status"), "approved", "rejected", "proposed", "gap") {
	case "approved", "rejected":
		d.Require(at, "by", "date", "rationale")
	case "gap":
		d.Require(at, "reason")
	}
	d.Text(at.Key("by"))
	d.Text(at.Key("rationale"))
	d.Text(at.Key("reason"))
	d.Date(at.Key("date"))
	for _, alternative := range d.List(at.Key("alternatives")) {
		if !alternative.Is(jsondoc.Object) {
			d.Text(alternative)
		}
	}
}

func (d *document) checkEntries(at shape.At, scheme string) {
	const hint = `give "ref", or "gap" with why it is missing, or "none" with why none is needed`
	entries := d.List(at)
	if at.Is(jsondoc.Array) && len(entries) == 0 {
		d.Fault(at, CodeSchema, "needs at least one entry").Hint = `add one with a "name", and ` + hint
	}
	for _, entry := range entries {
		if !d.Object(entry, "name", "ref", "gap", "none") {
			continue
		}
		d.Require(entry, "name")
		d.Text(entry.Key("name"))
		d.Text(entry.Key("gap"))
		d.Text(entry.Key("none"))
		isAbsent := func(key string) bool { return entry.Get(key) == nil }
		if given := slices.DeleteFunc([]string{"ref", "gap", "none"}, isAbsent); len(given) != 1 {
			d.Fault(entry, CodeSchema, "must have exactly one of ref, gap and none").Hint = hint
		}
		if ref := entry.Key("ref"); d.Is(ref, jsondoc.String) {
			if parsed, ok := parseRef(ref.Text); !ok || parsed.Scheme != scheme {
				hint := "write " + refForms[scheme] + ", with no empty or .. segment and no space"
				d.Fault(ref, CodeBadRef, "is not a %s: reference", scheme).Hint = hint
			}
		}
	}
}

func (d *document) checkCost(line shape.At, status string) {
	if !d.Object(line, "amount", "currency", "per", "months", "from", "to", "label") {
		return
	}
	d.Require(line, "amount", "currency", "per", "from")
	if _, ok := money.Parse(line.Get("amount").Str()); !ok && line.Get("amount") != nil {
		d.Fault(line.Key("amount"), CodeSchema, "must be a decimal in a string").
			Hint = `write it as "14.60": in quotes, with a point, and no sign or grouping`
	}
	if _, ok := money.Decimals(line.Get("currency").Str()); !ok && line.Get("currency") != nil {
		d.Fault(line.Key("currency"), CodeSchema, "must be an ISO 4217 code").
			Hint = "write it in capitals, such as EUR or USD"
	}
	per := d.OneOf(line.Key("per"), "hour", "day", "month", "year", "gpu-hour", "once")
	d.Whole(line.Key("months"), 1, 1200)
	if per == "once" {
		d.Require(line, "months")
	} else if per != "" && line.Get("months") != nil {
		d.Fault(line.Key("months"), CodeSchema, `goes only with "per": "once"`).
			Hint = `remove it, or end the line with "to"`
	}
	d.Is(line.Key("label"), jsondoc.String)
	d.checkDates(line)
	if status == Retired && line.Get("to") == nil && per != "" && per != "once" && per != "gpu-hour" {
		d.Fault(line, CodeOpenEndedCost, "goes on for ever, though the resource is retired").
			Hint = `add "to" with the day that billing stopped`
	}
}

func (d *document) decision() string { return d.root.Get("decision").Get("status").Str() }

const approvalHint = `record who approved it: "decision": {"status": "approved", "by": …, "date": …, "rationale": …}`

func (d *document) checkStatus(status string) {
	at := d.root.Key("status")
	decision := d.decision()
	isUnapproved := decision == "proposed" || decision == "rejected"
	switch {
	case status == Ordered && decision != "approved":
		d.Fault(at, CodeDecisionRequired, "is ordered, which needs an approved decision").Hint = approvalHint
	case d.isOld():
		if status == Ordered {
			d.checkDecision(d.root.Key("decision"))
		}
	case hasRun(status) && isUnapproved:
		d.Fault(at, CodeDecisionRequired, "is %s, which needs an approved decision or a gap", status).
			Hint = approvalHint + `, or, if it was found running, {"status": "gap", "reason": …}`
	}
	actual := d.root.Key("consumers").Key("actual")
	isYetToCome := status == Proposed || status == Ordered
	if !d.isOld() && isYetToCome && len(actual.Elements()) > 0 {
		d.Fault(actual, CodeEarlyConsumer, "is not empty, but nothing can use a resource that is only %s", status).
			Hint = "list them under potential, or set the status to active"
	}
}

var refForms = map[string]string{
	"reef":   "reef:<reef>/<path>[#<attribute>]",
	"secret": "secret:<scope>/<path>[#<field>]",
}
