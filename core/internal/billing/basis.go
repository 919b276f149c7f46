package billing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/phrase"
)

// bases says for each resource how its cost came about. A closed month has its own, if it was closed with them.
func (c *count) bases(costs monthCosts) (all []cost.Basis) {
	closed := c.closed[c.month]
	if closed != nil && closed.Explained != nil {
		return closed.Explained.Bases
	}
	byResource := map[string][]part{}
	for _, one := range costsAmong(costs.direct) {
		byResource[one.ResourceID] = append(byResource[one.ResourceID], one)
	}
	for _, id := range slices.SortedFunc(maps.Keys(byResource), byName) {
		a, parts := c.byID[id], byResource[id]
		var source string
		switch {
		case closed != nil:
			a, source = nil, "Closed at "+totalIn(parts)
		case a == nil || costs.isBilled[id]:
			source = "Billed at " + totalIn(parts)
		default:
			source = c.pricesOf(a) + ", which comes to " + totalIn(parts)
		}
		all = append(all, cost.Basis{ResourceID: id, Text: source + ", " + c.sharingOf(a, parts) + "."})
	}
	return all
}

func totalIn(parts []part) string {
	var sums []string
	for _, total := range totalsOf(parts) {
		sums = append(sums, total.Amount+" "+total.Currency)
	}
	return strings.Join(sums, " and ")
}

// pricesOf names the cost lines that hold in the month.
func (c *count) pricesOf(a *asset) string {
	var prices []string
	for _, l := range a.lines {
		if !l.overlaps(c.period) {
			continue
		}
		price := money.Exact(l.Amount, l.Currency) + " " + l.Currency
		if l.isOutright() {
			price += fmt.Sprintf(" paid once and spread over %d months", l.Months)
		} else {
			price += " per " + strings.Replace(l.Per, "gpu", "GPU", 1)
		}
		price += " from " + dayOf(l.from)
		if l.to < c.period.to {
			price += " until " + dayOf(l.to-1)
		}
		prices = append(prices, price)
	}
	if prices == nil {
		return "Paid off"
	}
	return "Priced at " + strings.Join(prices, ", and ")
}

// sharingOf says how a resource's parts were shared out. The asset is nil where today's record says nothing of that.
func (c *count) sharingOf(a *asset, parts []part) string {
	var booked, idle float64
	var passedThrough []string
	for _, row := range groupedRows(byCurrency(parts)[parts[0].currency], []string{"consumer"}) {
		if row.Consumer == cost.Idle {
			idle += row.GPUHours
		} else {
			booked += row.GPUHours
		}
		if a != nil && c.passesOnTo(row.Consumer) != nil {
			passedThrough = append(passedThrough, row.Consumer)
		}
	}
	var sharing string
	switch {
	case booked+idle == 0:
		sharing = "split among its consumers by their weights"
	case idle > 0:
		sharing = fmt.Sprintf("over the %.2f GPU-hours that it had; %.2f of those were booked", booked+idle, booked)
	case a != nil && a.SpreadsIdle():
		sharing = fmt.Sprintf("over the %.2f GPU-hours that were booked, since its idle cost is spread", booked)
	default:
		sharing = fmt.Sprintf("over the %.2f GPU-hours that were booked", booked)
	}
	if passedThrough != nil {
		sharing += ". What falls to " + phrase.Some(passedThrough) + " is passed on to its own consumers"
	}
	return sharing
}
