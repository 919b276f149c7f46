package inventory

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/berth/berth/core/internal/shape"
)

// checkChanges holds the rules that need the inventory as it was.
func (p *Portfolio) checkChanges(base []File) (deleted []Finding) {
	for _, file := range base {
		old := read(file)
		if old.isView || old.idField().Str() == "" {
			continue
		}
		now := p.records[old.id()]
		if now == nil {
			deleted = append(deleted, Finding{
				File: old.path, Line: 1, Column: 1, Severity: Warning, Code: CodeRecordDeleted,
				Message: "the record of " + old.id() + " was deleted",
				Hint:    "keep it with the status retired or cancelled, so that its history and costs stay",
			})
		} else if now.root.Value != nil {
			now.checkStatusSince(old)
			now.checkApprovalSince(old)
		}
	}
	return deleted
}

func (d *document) checkStatusSince(old *document) {
	status := d.root.Key("status")
	isReported := slices.ContainsFunc(d.Faults, func(f shape.Fault) bool { return f.Code == CodeDecisionRequired })
	switch {
	case old.status() == Proposed && hasRun(d.status()) && d.decision() != "approved" && !isReported:
		fault := d.Fault(status, CodeDecisionRequired,
			"went from proposed to %s, which needs an approved decision; a gap is only for what was found running",
			status.Text)
		fault.Hint = approvalHint
	case hasRun(old.status()) && slices.Contains([]string{Proposed, Ordered, Cancelled}, d.status()):
		d.Fault(status, CodeStatusReverted, "went back from %s to %s, which erases what it has cost",
			old.status(), status.Text).Hint = `set it to retired, and end its cost lines with "to"`
	}
}

func (d *document) checkApprovalSince(old *document) {
	if old.decision() != "approved" {
		return
	}
	decision := d.root.Key("decision")
	isCalledOff := d.decision() == "rejected" && !hasRun(d.status())
	switch {
	case isCalledOff:
	case d.decision() != "approved":
		d.Fault(decision, CodeApprovalRemoved, "was an approval, and is no longer").
			Hint = "put the approval back, since it is why this was bought"
	case !day(decision.Get("date")).After(day(old.root.Get("decision").Get("date"))):
		if l, isRaised := firstRaise(costLines(old.root.Value), costLines(d.root.Value)); isRaised {
			d.Fault(d.root.Key("costs").Each()[l.index], CodePriceRaised,
				"raises the price by more than a tenth since it was approved").
				Hint = "have the new price approved, and give the decision that date"
		}
	}
}

// A measure is one thing that a record's prices add up to: in one currency, an hour's cost, a GPU-hour's, or the
// outlay.
type measure struct{ currency, of string }

// pricesAt adds up the lines that run at a time, and gives the last of them.
func pricesAt(lines []CostLine, t time.Time) (prices map[measure]float64, last CostLine) {
	prices = map[measure]float64{}
	add := func(l CostLine, of string, amount *big.Rat) {
		f, _ := amount.Float64()
		prices[measure{l.Currency, of}] += f
	}
	for _, l := range lines {
		if t.Before(l.From) || !t.Before(l.end()) {
			continue
		}
		last = l
		add(l, "an hour", l.Hourly())
		if l.Per == "once" || l.Per == "gpu-hour" {
			add(l, l.Per, l.Amount)
		}
	}
	return prices, last
}

// firstRaise finds a line under which the resource costs over a tenth more than was approved for that time.
// For a time that had no price, the highest that was approved counts. A first price is no raise.
func firstRaise(approved, asked []CostLine) (CostLine, bool) {
	const mostLines, tolerance = 200, 1.1
	approved, asked = approved[:min(len(approved), mostLines)], asked[:min(len(asked), mostLines)]
	highest := map[measure]float64{}
	for _, l := range approved {
		prices, _ := pricesAt(approved, l.From)
		for m, price := range prices {
			highest[m] = max(highest[m], price)
		}
	}
	for _, l := range byStart(slices.Concat(approved, asked)) {
		before, _ := pricesAt(approved, l.From)
		after, last := pricesAt(asked, l.From)
		for m, price := range after {
			if len(approved) > 0 && price > tolerance*cmp.Or(before[m], highest[m]) {
				return last, true
			}
		}
	}
	return CostLine{}, false
}
