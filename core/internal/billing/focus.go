package billing

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sheet"
)

// focusVersions are those of the FOCUS specification that berth writes. The first is the default.
var focusVersions = []string{"1.0", "1.2"}

// A focusRow is the cells of one charge, by column. One that is left out is a null.
type focusRow map[string]string

const (
	focusColumns = `BilledCost EffectiveCost ListCost ContractedCost
		BillingCurrency BillingAccountId BillingAccountName
		BillingPeriodStart BillingPeriodEnd ChargePeriodStart ChargePeriodEnd
		ChargeCategory ChargeClass ChargeFrequency ChargeDescription
		PricingQuantity PricingUnit ConsumedQuantity ConsumedUnit ProviderName PublisherName InvoiceIssuerName
		ResourceId ResourceName ResourceType ServiceCategory ServiceName`
	addedIn12 = ` ServiceSubcategory InvoiceId`
)

// focus writes a row of usage for each month, resource and consumer, and a purchase for what is paid ahead.
func (p *pricing) focus(parts []part) string {
	names := focusColumns
	if p.req.FocusVersion == "1.2" {
		names += addedIn12
	}
	columns := strings.Fields(names + " x_Consumer")
	table := [][]string{columns}
	for _, row := range slices.Concat(p.usageRows(costsAmong(parts)), p.purchaseRows(parts)) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = row[column]
		}
		table = append(table, cells)
	}
	return sheet.CSV(table)
}

// focusKeys has those that follow from the resource too, since its record may be gone from a closed month.
var focusKeys = []string{"month", "resource_id", "consumer", "owner", "provider", "kind"}

func (p *pricing) usageRows(costs []part) (rows []focusRow) {
	sums, byResource := groups(costs, focusKeys), map[cost.Row]int{}
	resourceOf := func(group cost.Row) cost.Row {
		group.Consumer = ""
		return group
	}
	for group := range sums {
		byResource[resourceOf(group)]++
	}
	for group, s := range sums {
		row := p.focusRow(group, amount(&s.units, group.Currency))
		row["BilledCost"] = amount(new(big.Int).Sub(&s.units, &s.prepaidUnits), group.Currency)
		row["ChargeCategory"], row["ChargeFrequency"] = "Usage", "Recurring"
		row["ChargeDescription"] = row["ResourceName"] + ": share of " + group.Consumer
		rowsOfResource := float64(byResource[resourceOf(group)])
		quantity, unit := hours(float64(p.sliceOf(group.Month).length())/rowsOfResource), "Hours"
		switch {
		case group.Consumer == writtenOff:
			row["ChargeFrequency"], quantity, unit = "One-Time", 1, "Units"
		case group.Consumer == cost.Idle || group.Consumer == future:
			quantity, unit = hours(s.time), "GPU-Hours"
		case s.time > 0:
			row["ChargeFrequency"], quantity, unit = "Usage-Based", hours(s.time), "GPU-Hours"
		}
		row["PricingQuantity"], row["PricingUnit"] = phrase.Number(quantity), unit
		row["ConsumedQuantity"], row["ConsumedUnit"] = phrase.Number(quantity), unit
		rows = append(rows, row)
	}
	return rows
}

func (p *pricing) purchaseRows(parts []part) (rows []focusRow) {
	for _, kind := range [...]struct {
		nature    nature
		frequency string
	}{{bought, "One-Time"}, {renewed, "Recurring"}} {
		payments := without(parts, func(one part) bool { return one.nature != kind.nature })
		for group, s := range groups(payments, focusKeys) {
			row := p.focusRow(group, amount(&s.units, group.Currency))
			row["EffectiveCost"] = amount(new(big.Int), group.Currency)
			row["ChargeCategory"], row["ChargeFrequency"] = "Purchase", kind.frequency
			row["ChargeDescription"] = row["ResourceName"] + ": paid ahead"
			row["PricingQuantity"], row["PricingUnit"] = "1", "Units"
			rows = append(rows, row)
		}
	}
	return rows
}

// sliceOf is the part of a month that lies in the period.
func (q *Query) sliceOf(month string) stretch {
	from, to, _ := Bounds(cost.Period{Month: month}, 0)
	return q.period.within(stretch{from, to})
}

// focusRow has the cells that every charge has, with each of its four costs the same.
func (p *pricing) focusRow(group cost.Row, amount string) focusRow {
	known := func(key string) string { return strings.TrimPrefix(key, unknownKey) }
	from, to, _ := Bounds(cost.Period{Month: group.Month}, 0)
	slice := p.sliceOf(group.Month)
	billing, charged := spanOf(from, to), spanOf(slice.from, slice.to)
	name, category := group.ResourceID, p.categoryOf(group.Kind)
	if a := p.byID[group.ResourceID]; a != nil {
		name = a.Name
	}
	// FOCUS allows no null here, and berth knows of no one else who issues the charge.
	provider := cmp.Or(known(group.Provider), known(group.Owner), "berth")
	return focusRow{
		"BilledCost": amount, "EffectiveCost": amount, "ListCost": amount, "ContractedCost": amount,
		"BillingCurrency":    group.Currency,
		"BillingAccountId":   cmp.Or(known(group.Owner), "berth"),
		"BillingAccountName": known(group.Owner),
		"BillingPeriodStart": billing.From, "BillingPeriodEnd": billing.To,
		"ChargePeriodStart": charged.From, "ChargePeriodEnd": charged.To,
		"ProviderName": provider, "PublisherName": provider, "InvoiceIssuerName": provider,
		"ResourceId": group.ResourceID, "ResourceName": name, "ResourceType": group.Kind,
		"ServiceName": group.Kind, "ServiceCategory": category, "ServiceSubcategory": "Other (" + category + ")",
		"x_Consumer": group.Consumer,
	}
}

// categoryOf goes by the kind alone, since FOCUS gives a service one category.
func (b *Books) categoryOf(kind string) string {
	if slices.ContainsFunc(b.eras, func(e *era) bool { return e.payer != nil && e.payer.Kind == kind }) {
		return "Compute"
	}
	for _, c := range [...][2]string{
		{"Storage", "storage bucket volume disk backup"},
		{"Databases", "database postgres sql"},
		{"Networking", "network dns domain balancer"},
		{"Compute", "server host vm instance compute gpu cluster"},
	} {
		for word := range strings.FieldsSeq(c[1]) {
			if strings.Contains(strings.ToLower(kind), word) {
				return c[0]
			}
		}
	}
	return "Other"
}
