package cost

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/sheet"
)

const focusColumns = `BilledCost EffectiveCost ListCost ContractedCost
	BillingCurrency BillingAccountId BillingAccountName
	BillingPeriodStart BillingPeriodEnd ChargePeriodStart ChargePeriodEnd
	ChargeCategory ChargeClass ChargeFrequency ChargeDescription
	PricingQuantity PricingUnit ConsumedQuantity ConsumedUnit ProviderName PublisherName InvoiceIssuerName
	ResourceId ResourceName ResourceType ServiceCategory ServiceName x_Consumer`

// focus writes a row for each resource and consumer in FOCUS 1.0. An empty cell is a null. berth knows one
// price, already spread over its months, so the four costs are equal and every charge is usage.
func (q *Query) focus(parts []part) string {
	table := [][]string{strings.Fields(focusColumns)}
	billing, charged := spanOf(q.from, q.end), spanOf(q.from, q.to)
	for _, row := range groupedRows(parts, defaultCostKeys) {
		a := q.byID[row.ResourceID]
		quantity := decimal(row.GPUHours)
		unit := "GPU-Hours"
		frequency := "Usage-Based"
		category := "Compute"
		if a.gpus == 0 {
			sharers := max(1, len(a.Consumers.Actual))
			quantity = decimal(hours(float64(q.to-q.from) / float64(sharers)))
			unit = "Hours"
			frequency = "Recurring"
			category = categoryOf(a.Kind)
		}
		// FOCUS allows no null here, and berth knows of no one else who issues the charge.
		provider := cmp.Or(a.Provider, a.Owner, "berth")
		table = append(table, []string{
			row.Amount, row.Amount, row.Amount, row.Amount,
			row.Currency, cmp.Or(a.Owner, "berth"), a.Owner,
			billing.From, billing.To, charged.From, charged.To,
			"Usage", "", frequency, a.Name + ": share of " + row.Consumer,
			quantity, unit, quantity, unit, provider, provider, provider,
			a.ID, a.Name, a.Kind, category, a.Kind, row.Consumer,
		})
	}
	return sheet.CSV(table)
}

func categoryOf(kind string) string {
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
