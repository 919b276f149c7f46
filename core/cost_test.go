package core_test

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
)

const september, day = 1788220800, 86400

type books struct {
	world  core.World
	ledger []byte
	// monthly is each resource's price, which is its cost in a whole month.
	monthly map[string]string
}

func randomBooks(r *rand.Rand) books {
	b := books{monthly: map[string]string{}}
	b.world.Now = september + 40*day
	var servers, members [2][]string
	for i := range 4 {
		id, currency := fmt.Sprint("r", i), r.IntN(3)
		b.monthly[id] = new(big.Rat).SetFrac64(r.Int64N(99999), []int64{1, 100, 1000}[currency]).
			FloatString([]int{0, 2, 3}[currency])
		b.world.Inventory = append(b.world.Inventory, inventory.File{Path: "resources/" + id + ".json",
			Content: fmt.Appendf(nil,
				`{"schema_version": "0.2", "resource_id": %q, "name": "n", "kind": "k", "status": "active",
				"owner": "o%d", "workload_ids": [%s],
			"costs": [{"amount": %q, "currency": %q, "per": "month", "from": "2026-01-01"}]}`,
				id, i%2, `"p0", "p1", "p2"`[:[]int{0, 4, 16}[r.IntN(3)]], b.monthly[id],
				[]string{"JPY", "EUR", "KWD"}[currency])})
		servers[0] = append(servers[0],
			fmt.Sprintf(`{"name": "s%d", "kind": "ssh", "resource_id": "r%d", "gpus": [{"type": "t", "count": %d}]}`,
				i, r.IntN(2), 1+r.IntN(2)))
		for k := range members {
			members[k] = append(members[k], fmt.Sprintf(`{"resource_id": %q, "share": "0.%02d"}`, id, 1+r.IntN(50)))
		}
	}
	for k := range members {
		b.world.Inventory = append(b.world.Inventory, inventory.File{Path: fmt.Sprintf("reefs/%d.json", k),
			Content: fmt.Appendf(nil,
				`{"schema_version": "0.1", "reef_id": "reef-%d", "description": "d", "resources": [%s]}`, k,
				strings.Join(members[k], ","))})
	}
	b.world.Servers = []byte("[" + strings.Join(servers[0], ",") + "]")
	// Nothing here keeps to the servers' capacity, as the Python tool did not.
	for i := range r.IntN(30) {
		start := september + (r.Float64()*40-5)*day
		b.ledger = fmt.Appendf(b.ledger,
			`{"op": "allocate", "alloc_id": "%d", "server": "s%d", "pkg": "p%d", "gpu_count": %d, "t": %f}`+"\n", i,
			r.IntN(4), r.IntN(5), r.IntN(4), start)
		if r.IntN(5) > 0 {
			b.ledger = fmt.Appendf(b.ledger, `{"op": "release", "alloc_id": "%d", "t": %f}`+"\n", i,
				start+r.Float64()*9*day)
		}
	}
	return b
}

func report[Request, Result any](t *testing.T, b books, op core.Op[Request, Result], req Request) Result {
	d, err := op.Answer(b.world, b.ledger, req)
	require.NoError(t, err)
	return d.Result
}

func sums(t *testing.T, rows []cost.Row, key func(cost.Row) string) map[string]string {
	totals, texts := map[string]*big.Rat{}, map[string]string{}
	for _, row := range rows {
		amount, ok := new(big.Rat).SetString(row.Amount)
		require.True(t, ok && amount.Sign() >= 0 && row.GPUHours >= 0, row)
		if sum := totals[key(row)]; sum != nil {
			amount.Add(amount, sum)
		}
		totals[key(row)], texts[key(row)] = amount, amount.FloatString(map[string]int{"EUR": 2, "KWD": 3}[row.Currency])
	}
	return texts
}

func TestCostProperties(t *testing.T) {
	month := cost.Period{Month: "2026-09"}
	currency := func(row cost.Row) string { return row.Currency }
	for seed := range uint64(60) {
		b := randomBooks(rand.New(rand.NewPCG(seed, 6)))
		all := report(t, b, core.Cost, cost.Request{Period: month})
		require.Equal(t, b.monthly, sums(t, all.Rows, func(row cost.Row) string { return row.ResourceID }),
			"rows sum to each resource's cost")
		for _, by := range []string{"consumer", "resource", "reef", "owner", "provider", "reef consumer"} {
			grouped := report(t, b, core.Cost, cost.Request{Period: month, By: strings.Fields(by)})
			require.Equal(t, sums(t, all.Rows, currency), sums(t, grouped.Rows, currency), "by %s", by)
			require.Equal(t, all.Totals, grouped.Totals)
		}
		for _, row := range all.Rows {
			require.Equal(t, []cost.Row{row}, report(t, b, core.Cost, cost.Request{Period: month, Keys: row.Keys}).
				Rows, "a filter changes no amount")
		}
		middle := time.Unix(september+int64(seed)*40000+1, 0).UTC().Format(time.RFC3339)
		hours := func(p cost.Period) float64 { return report(t, b, core.Usage, cost.UsageRequest{Period: p}).GPUHours }
		require.InDelta(t, hours(month),
			hours(cost.Period{From: "2026-09-01", To: middle})+hours(cost.Period{From: middle, To: "2026-10-01"}), 2e-9)
	}
}

// The columns and their rules are those of the tag v1.0 of the FOCUS specification.
func TestFocusExport(t *testing.T) {
	b := randomBooks(rand.New(rand.NewPCG(3, 6)))
	r := report(t, b, core.Cost, cost.Request{Period: cost.Period{Month: "2026-09"}, Focus: true})
	table, err := csv.NewReader(strings.NewReader(r.Focus)).ReadAll()
	require.NoError(t, err)
	require.Len(t, table, 1+len(r.Rows))
	const number, instant, text = `^\d+(\.\d+)?$`, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`, `.`
	forms := map[string]string{
		"BilledCost":         number,
		"EffectiveCost":      number,
		"ListCost":           number,
		"ContractedCost":     number,
		"PricingQuantity":    number,
		"ConsumedQuantity":   number,
		"BillingPeriodStart": instant,
		"BillingPeriodEnd":   instant,
		"ChargePeriodStart":  instant,
		"ChargePeriodEnd":    instant,
		"BillingCurrency":    `^[A-Z]{3}$`,
		"ChargeCategory":     `^Usage$`,
		"ChargeClass":        `^$`,
		"ChargeFrequency":    `^(Recurring|Usage-Based)$`,
		"ServiceCategory":    `^(Compute|Other)$`,
		"BillingAccountId":   text,
		"BillingAccountName": ``,
		"ChargeDescription":  text,
		"PricingUnit":        text,
		"ConsumedUnit":       text,
		"ProviderName":       text,
		"PublisherName":      text,
		"InvoiceIssuerName":  text,
		"ServiceName":        text,
		"ResourceId":         text,
		"ResourceName":       text,
		"ResourceType":       text,
		"x_Consumer":         text,
	}
	require.Len(t, table[0], len(forms))
	for i, row := range table[1:] {
		assert.Equal(t, r.Rows[i].Amount, row[0])
		for k, column := range table[0] {
			require.Contains(t, forms, column)
			assert.Regexp(t, forms[column], row[k], column)
		}
	}
}
