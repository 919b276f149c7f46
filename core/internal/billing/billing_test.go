package billing

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// September 2026 has 30 days, and so 720 hours.
const september, anHour = 1788220800.0, 3600.0

const now = september + 1000*anHour

var month = cost.Period{Month: "2026-09"}

// booksOf is one resource with some cost lines, which pays for a server of two GPUs.
func booksOf(t *testing.T, costs string) *Books {
	p := inventory.Load([]inventory.File{{Path: "resources/r.json", Content: fmt.Appendf(nil,
		`{"schema_version": "0.2", "resource_id": "r", "name": "n", "kind": "k", "status": "active", "owner": "o",
		"workload_ids": [], "costs": [%s]}`, costs)}})
	require.NoError(t, p.Err())
	servers := []placement.Server{{Name: "s", ResourceID: "r", Blocks: []placement.Block{{Type: "t", Count: 2}}}}
	return Join(p.Resources(), servers)
}

func priced(amount, per, more string) string {
	return fmt.Sprintf(`{"amount": %q, "currency": "EUR", "per": %q, "from": "2026-01-01"%s}`, amount, per, more)
}

// used is a package's allocation of one GPU between two hours of the month.
func used(pkg string, from, to float64) string {
	return fmt.Sprintf(`{"op": "allocate", "alloc_id": %q, "pkg": %[1]q, "server": "s", "gpu_count": 1, "t": %.0f}
{"op": "release", "alloc_id": %[1]q, "t": %.0[3]f}
`, pkg, september+from*anHour, september+to*anHour)
}

func metered(m *ledger.Meter, entries string) ledger.State {
	return ledger.State{Meter: m}.Feed([]byte(entries)).WithOpenMetered()
}

func TestWhoPaysWhat(t *testing.T) {
	for name, c := range map[string]struct {
		costs, entries string
		want           map[string]string
	}{
		"what no one books is idle": {priced("144", "month", ""), "", map[string]string{"(idle)": "144.00"}},
		"a fixed price is split by GPU-hours": {priced("144", "month", ""), used("a", 0, 360) + used("b", 0, 720),
			map[string]string{"a": "36.00", "b": "72.00", "(idle)": "36.00"}},
		"only the hours within the month count": {priced("144", "month", ""), used("a", -100, 10),
			map[string]string{"a": "1.00", "(idle)": "143.00"}},
		"a price by the hour runs all month": {priced("1", "hour", ""), used("a", 0, 720),
			map[string]string{"a": "360.00", "(idle)": "360.00"}},
		"a price by the GPU-hour is paid only for use": {priced("2.5", "gpu-hour", ""), used("a", 0, 4),
			map[string]string{"a": "10.00"}},
		"a purchase is spread over its months": {priced("3600", "once", `, "months": 36`), "",
			map[string]string{"(idle)": "100.00"}},
		"a line that has ended costs nothing": {priced("144", "month", `, "to": "2026-08-01"`), "",
			map[string]string{}},
	} {
		q, err := Ask(booksOf(t, c.costs), nil, cost.Request{Period: month}, now)
		require.NoError(t, err, name)
		report, _, err := Showback(q, metered(q.Meter(), c.entries))
		require.NoError(t, err, name)
		got := map[string]string{}
		for _, row := range report.Rows {
			if row.Amount != "0.00" {
				got[row.Consumer] = row.Amount
			}
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestRoundedRowsAddUpToThePrice(t *testing.T) {
	q, err := Ask(booksOf(t, priced("100", "month", "")), nil, cost.Request{Period: month}, now)
	require.NoError(t, err)
	report, _, err := Showback(q, metered(q.Meter(), used("a", 0, 480)+used("b", 240, 720)))
	require.NoError(t, err)
	var amounts []string
	for _, row := range report.Rows {
		amounts = append(amounts, row.Amount)
	}
	assert.ElementsMatch(t, []string{"33.34", "33.33", "33.33"}, amounts)
}

func TestWhenABudgetWarns(t *testing.T) {
	papers := Papers{{Path: cost.BudgetsPath, Content: []byte(
		`[{"consumer": "a", "per": "month", "amount": "10", "currency": "EUR"}]`)}}
	for hours, want := range map[float64][]reason.Code{7: {}, 8: {cost.CodeBudgetLow}, 11: {cost.CodeBudgetSpent}} {
		b, err := AskOfBudgets(booksOf(t, priced("1", "gpu-hour", "")), papers, cost.BudgetRequest{},
			september+700*anHour)
		require.NoError(t, err)
		budgets, _, err := b.Report(metered(b.Meter(), used("a", 0, hours)))
		require.NoError(t, err)
		assert.Equal(t, want, reason.Codes(budgets.WarningsFor(cost.ConsultRequest{Consumer: "a"})), "after %g hours",
			hours)
	}
}

func TestUsageIsCutAtMidnight(t *testing.T) {
	req := cost.UsageRequest{Period: month, By: []string{"day"}}
	meter, err := MeterOfUsage(req, now)
	require.NoError(t, err)
	got := map[string]float64{}
	for _, row := range ReportUsage(req, metered(meter, used("a", 20, 30)), nil).Rows {
		got[row.Day] = row.GPUHours
	}
	assert.Equal(t, map[string]float64{"2026-09-01": 4, "2026-09-02": 6}, got)
}

func TestTheBoundsOfAPeriod(t *testing.T) {
	for period, hours := range map[cost.Period][]float64{
		month: {0, 720},
		{From: "2026-09-02", To: "2026-09-02T06:00:00Z"}: {24, 30},
		{From: "2026-09-02"}:                             {24, 1000},
		{Month: "2026-13"}:                               nil,
		{Month: "2026-09", From: "2026-09-02"}:           nil,
		{From: "2026-09-03", To: "2026-09-02"}:           nil,
	} {
		from, to, err := Bounds(period, now)
		if hours == nil {
			assert.Error(t, err, period)
			continue
		}
		require.NoError(t, err, period)
		assert.Equal(t, []int64{ledger.Millis(september + hours[0]*anHour), ledger.Millis(september + hours[1]*anHour)},
			[]int64{from, to}, period)
	}
}
