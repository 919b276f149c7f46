package billing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// Report prices a ledger that was read with the query's Meter. It is empty for a rollup that is too large.
func (q *Query) Report(state ledger.State) cost.Report {
	r, _ := q.price(state).report()
	return r
}

// Showback is Report for a caller that can be warned, and refused a filter that names nothing.
func Showback(q *Query, state ledger.State) (cost.Report, []reason.Reason, error) {
	p := q.price(state)
	if err := p.checkFilters(); err != nil {
		return cost.Report{}, nil, err
	}
	p.warnings = append(p.warnings, p.lateRecords()...)
	r, err := p.report()
	return r, p.warnings, err
}

func (p *pricing) report() (cost.Report, error) {
	v := view{isActual: p.req.Actual, isRolledUp: p.req.Rollup}
	live, err := p.viewed(p.live(v.isActual), v)
	if err != nil {
		return cost.Report{}, err
	}
	r := cost.Report{Span: spanOf(p.period.from, p.period.to), By: keysOfCost(p.req), Cycles: p.cycles}
	f := p.settled(live, v)
	r.ClosedMonths = p.closedMonths()
	if r.ClosedMonths != nil {
		isBilledSince := func(month string) bool { return p.awaitsBills(month, v) && len(p.billed[month]) > 0 }
		r.Closed = len(r.ClosedMonths) == len(p.months) && !slices.ContainsFunc(r.ClosedMonths, isBilledSince)
		r.Drift = p.drift(p.asked(costsAmong(f.parts)), p.asked(costsAmong(live.parts)), v)
	}
	if p.req.Currency != "" {
		f, r.Rates = p.converted(f)
	}

	// Only now is anything filtered, so that a filter changes no amount.
	all := costsAmong(f.parts)
	costs := p.asked(all)
	r.Rows, r.Totals = rowsWithQuarters(costs, r.By), totalsOf(costs)
	r.Unknown = slices.DeleteFunc(append([]cost.Unknown{}, f.unknown...), func(u cost.Unknown) bool {
		return p.req.ResourceID != "" && p.req.ResourceID != u.ResourceID
	})
	r.GPUHourCosts = p.gpuHourCosts(all, costs)
	if p.req.Actual {
		r.AtPrice, r.Bills = p.atPrice(costs), p.billTotals()
	}
	if p.req.Rollup && p.req.Consumer != "" {
		r.PassesCostOnTo = p.passesOnTo(p.req.Consumer)
	}
	if p.req.Forecast {
		r.Renewals = p.renewals()
	}
	if p.req.CSV {
		r.Sheet = r.CSV()
	}
	if p.req.Focus {
		r.Focus = p.focus(p.asked(f.parts))
	}
	return r, nil
}

// A view is one of the ways in which a month's cost can be asked for.
type view struct{ isActual, isRolledUp bool }

// viewed rolls figures up, if the view asks for that.
func (p *pricing) viewed(f figures, v view) (_ figures, err error) {
	if v.isRolledUp {
		f.parts, err = p.rolledUp(f.parts)
	}
	return f, err
}

func (q *Query) asked(parts []part) []part {
	if q.req.Keys == (cost.Keys{}) {
		return parts
	}
	return without(parts, func(p part) bool { return !passesFilter(q.req.Keys, p.Keys) })
}

// checkFilters refuses a value that no record, no allocation and no closed month has, since it is surely mistyped.
func (p *pricing) checkFilters() error {
	var against []reason.Reason
	for _, key := range filterKeys {
		wanted := p.req.Key(key)
		if wanted == "" {
			continue
		}
		known := p.valuesOf(key)
		isIt := func(value string) bool {
			isSpeltOtherwise := key == "consumer" && text.Fold(value) == text.Fold(wanted)
			return value == wanted || isSpeltOtherwise
		}
		if !slices.ContainsFunc(known, isIt) {
			code := map[string]reason.Code{
				"resource_id": inventory.CodeUnknownResource, "consumer": cost.CodeUnknownConsumer,
				"reef": inventory.CodeUnknownReef,
			}[key]
			against = append(against, reason.New(cmp.Or(code, reason.InvalidField), "there is no %s %.200q%s",
				strings.TrimSuffix(key, "_id"), sensitive.Redact(wanted), suggest.Hint(wanted, known)).At("/"+key))
		}
	}
	return reason.Err(against)
}

// valuesOf is every value that a key could have.
func (p *pricing) valuesOf(key string) []string {
	all := map[string][]string{
		"resource_id": {unrecorded},
		"consumer":    slices.AppendSeq([]string{cost.Idle, unassigned, future, writtenOff}, maps.Keys(p.pkgs)),
		"reef":        {noReef},
	}[key]
	for _, a := range p.assets {
		switch key {
		case "consumer":
			all = append(append(all, a.Consumers.Actual...), a.Consumers.Potential...)
		case "reef":
			all = append(all, a.Reefs...)
		default:
			all = append(all, a.keys().Key(key))
		}
	}
	for _, m := range p.closed {
		for _, row := range m.Rows {
			all = append(all, row.Key(key))
		}
	}
	for _, charges := range p.billed {
		for _, c := range charges {
			all = append(all, unrecordedAsset(c.Provider).keys().Key(key))
		}
	}
	all = append(all, unknownKey)
	slices.Sort(all)
	return slices.Compact(all)
}

// renewals looks from today to 90 days past the period.
func (q *Query) renewals() []cost.Renewal {
	first, last := dayOf(q.now), dayOf(max(q.now, q.period.to)+90*24*hour)
	due := []cost.Renewal{}
	for _, a := range q.assets {
		if a.RenewsBetween(first, last) {
			due = append(due, cost.Renewal{ResourceID: a.ID, RenewsOn: a.RenewsOn})
		}
	}
	slices.SortStableFunc(due, func(a, b cost.Renewal) int { return cmp.Compare(a.RenewsOn, b.RenewsOn) })
	return due
}
