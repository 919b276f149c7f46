package core_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/internal/testkit"
)

func must[Request, Result any](t *testing.T, b *books, op core.Op[Request, Result], req Request) {
	b.world.Ledger = core.World{}.Ledger.Feed(b.ledger)
	d, err := op.Decide(b.world, req)
	require.NoError(t, err)
	if d.Writes.Servers != nil {
		b.world.Servers = d.Writes.Servers
	}
	if d.Writes.Past != nil {
		b.world.Past = d.Writes.Past
	}
	b.ledger = append(b.ledger, d.Writes.Append...)
}

// changeRegistry edits, replaces, renames, removes or adds a server.
func changeRegistry(t *testing.T, r *rand.Rand, b *books, step int) {
	var servers []placement.Server
	require.NoError(t, json.Unmarshal(b.world.Servers, &servers))
	name, payer := servers[r.IntN(len(servers))].Name, fmt.Sprint("r", r.IntN(4))
	register := func(name string) {
		must(t, b, core.Register, placement.RegisterRequest{Servers: fmt.Appendf(nil,
			`{"name": %q, "kind": "ssh", "resource_id": %q, "gpus": [{"type": "t", "count": %d}]}`,
			name, payer, 1+r.IntN(8))})
	}
	switch r.IntN(6) {
	case 0:
		count := fmt.Sprint(1 + r.IntN(8))
		must(t, b, core.Edit, placement.EditRequest{Server: name, Set: map[string]string{"gpus.0.count": count}})
	case 1:
		must(t, b, core.Edit, placement.EditRequest{Server: name, Set: map[string]string{"resource_id": payer}})
	case 2:
		register(name)
	case 3:
		must(t, b, core.Rename, placement.RenameRequest{Server: name, To: fmt.Sprint("renamed", step)})
	case 4:
		register(fmt.Sprint("instead", step))
		must(t, b, core.Remove, placement.RemoveRequest{Server: name})
	default:
		register(fmt.Sprint("added", step))
	}
}

func TestNoLaterChangeToTheRegistryMovesAnEarlierMonth(t *testing.T) {
	request := cost.Request{Period: cost.Period{Month: "2026-09"}}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 16))
		b := randomBooks(r)
		b.world.Now += 10 * day
		for i := range 30 {
			b.ledger = fmt.Appendf(b.ledger, `{"op": "release", "alloc_id": "%d", "t": %f}`+"\n", i, b.world.Now)
		}
		before := report(t, b, core.Cost, request)
		for step := range 8 {
			b.world.Now += 1 + r.Float64()*9*day
			changeRegistry(t, r, &b, step)
			after := report(t, b, core.Cost, request)
			require.Equal(t, before.Rows, after.Rows, "seed %d, step %d", seed, step)
			require.Equal(t, before.Totals, after.Totals)
		}
	}
}

// requireBalanced holds a report's rows to its totals, and returns those.
func requireBalanced(t *testing.T, r cost.Report) map[string]string {
	fromRows, totals := map[string]*big.Rat{}, map[string]string{}
	for _, row := range r.Rows {
		amount, isNumber := new(big.Rat).SetString(row.Amount)
		require.True(t, isNumber)
		fromRows[row.Currency] = amount.Add(amount, cmp.Or(fromRows[row.Currency], new(big.Rat)))
	}
	require.Len(t, r.Totals, len(fromRows))
	for _, total := range r.Totals {
		amount, _ := new(big.Rat).SetString(total.Amount)
		require.Equal(t, amount.RatString(), fromRows[total.Currency].RatString(), total.Currency)
		totals[total.Currency] = total.Amount
	}
	return totals
}

// chain makes the resources each other's consumers, cycles and all, and gives each an id on the bill.
func (b books) chain(r *rand.Rand) {
	for i := range 4 {
		content := &b.world.Inventory[i].Content
		*content = bytes.Replace(*content, []byte(`"p0", "p1"`), fmt.Appendf(nil, `"p0", "r%d"`, r.IntN(4)), 1)
		*content = bytes.Replace(*content, []byte(`"name"`),
			fmt.Appendf(nil, `"external_ids": {"x": "x%d"}, "name"`, i), 1)
	}
}

func TestRolledUpConvertedAndActualRowsSumToTheirTotals(t *testing.T) {
	const rates = "date,from,to,rate\n2026-01-01,JPY,EUR,0.00617\n2026-01-01,EUR,KWD,0.333\n"
	month := cost.Period{Month: "2026-09"}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 17))
		b := randomBooks(r)
		b.chain(r)
		bill, billed := []byte("BilledCost,BillingCurrency,BillingPeriodStart,ResourceId\n"), new(big.Rat)
		for range 20 {
			amount := big.NewRat(r.Int64N(9_000_000)-1_000_000, 100_000)
			bill = fmt.Appendf(bill, "%s,EUR,2026-09-01,x%d\n", amount.FloatString(5), r.IntN(6))
			billed.Add(billed, amount)
		}
		saved, err := core.CostBillSave.Decide(b.world, cost.BillRequest{CSV: []blob.Bytes{bill}})
		require.NoError(t, err)
		b.world.Papers = saved.Result.Files

		totalsOf := func(req cost.Request) map[string]string {
			req.Period = month
			return requireBalanced(t, report(t, b, core.Cost, req))
		}
		planned := totalsOf(cost.Request{})
		converted := totalsOf(cost.Request{Currency: "EUR", Rates: []byte(rates)})
		require.Len(t, converted, 1)
		for _, keys := range []string{"consumer", "resource consumer", "reef kind", "month owner"} {
			by := strings.Fields(keys)
			require.Equal(t, planned, totalsOf(cost.Request{By: by, Rollup: true}), "seed %d", seed)
			require.Equal(t, converted, totalsOf(cost.Request{By: by, Currency: "EUR", Rates: []byte(rates)}))
			for _, rollup := range []bool{false, true} {
				actual := totalsOf(cost.Request{By: by, Actual: true, Rollup: rollup})
				require.Equal(t, map[string]string{"EUR": billed.FloatString(2)}, actual, "seed %d", seed)
			}
		}
	}
}

func TestAClosedMonthGivesTheRowsThatItHad(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 18))
		open := randomBooks(r)
		open.chain(r)
		closed := randomBooks(r)
		closed.world.Papers = []inventory.File{report(t, open, core.CostClose,
			cost.CloseRequest{MonthRequest: cost.MonthRequest{Month: "2026-09"}}).File}
		for _, rollup := range []bool{false, true} {
			request := cost.Request{Period: cost.Period{Month: "2026-09"}, Rollup: rollup}
			before, after := report(t, open, core.Cost, request), report(t, closed, core.Cost, request)
			require.Len(t, after.Rows, len(before.Rows))
			for i, row := range after.Rows {
				require.True(t, row.Closed)
				require.Equal(t, before.Rows[i].Keys, row.Keys)
				require.Equal(t, before.Rows[i].Amount, row.Amount)
			}
			require.NotEmpty(t, after.Drift)
		}
	}
}

func TestFocusBillsAPurchaseWhenItIsPaid(t *testing.T) {
	var b books
	b.world.Now = september + 70*day
	b.world.Inventory = []inventory.File{{Path: "resources/a.json", Content: []byte(`{"schema_version": "0.2",
		"resource_id": "a", "name": "n", "kind": "k", "status": "active",
		"costs": [{"amount": "1200", "currency": "EUR", "per": "once", "months": 12, "from": "2026-09-01"}]}`)}}
	request := cost.Request{Period: cost.Period{From: "2026-09-01", To: "2026-11-01"}, Focus: true, FocusVersion: "1.2"}
	table, err := csv.NewReader(strings.NewReader(report(t, b, core.Cost, request).Focus)).ReadAll()
	require.NoError(t, err)
	assert.Contains(t, table[0], "ServiceSubcategory")
	var got []string
	for _, row := range table[1:] {
		cell := func(column string) string { return row[slices.Index(table[0], column)] }
		got = append(got, strings.Join([]string{
			cell("ChargeCategory"), cell("BilledCost"), cell("EffectiveCost"), cell("BillingPeriodStart")[:10],
			cell("BillingPeriodEnd")[:10],
		}, " "))
	}
	assert.Equal(t, []string{
		"Usage 0.00 100.00 2026-09-01 2026-10-01",
		"Usage 0.00 100.00 2026-10-01 2026-11-01",
		"Purchase 1200.00 0.00 2026-09-01 2026-10-01",
	}, got)
}

func FuzzBillAndRates(f *testing.F) {
	f.Add(testkit.Read(f, testkit.Root("examples", "bill.csv")), testkit.Read(f, testkit.Root("examples", "rates.csv")))
	f.Add([]byte("billed_cost;BillingCurrency;BillingPeriodStart\n-1,5E-3;usd;2026-09-01 00:00:00\n"), []byte{})
	f.Fuzz(func(t *testing.T, bill, rates []byte) {
		b := randomBooks(rand.New(rand.NewPCG(1, 1)))
		saved, err := core.CostBillSave.Decide(b.world, cost.BillRequest{CSV: []blob.Bytes{bill}})
		if err != nil {
			require.NotEmpty(t, reason.Of(err))
		}
		b.world.Papers = saved.Result.Files
		request := cost.Request{Period: cost.Period{Month: "2026-09"}, Actual: true, Currency: "EUR", Rates: rates}
		if _, err := core.Cost.Answer(b.world, b.ledger, request); err == nil {
			requireBalanced(t, report(t, b, core.Cost, request))
		} else {
			require.NotEqual(t, cost.CodeBadPaper, reason.Of(err)[0].Code, "what was saved can be read")
		}
	})
}
