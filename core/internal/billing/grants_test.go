package billing

import (
	"encoding/csv"
	"fmt"
	"html"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
)

// A lab is the files and the ledger that a question is put to.
type lab struct {
	*testing.T
	records []string
	papers  Papers
	entries string
}

func (l lab) books() *Books {
	var files []inventory.File
	for i, fields := range l.records {
		files = append(files, inventory.File{Path: fmt.Sprintf("resources/r%d.json", i), Content: fmt.Appendf(nil,
			`{"schema_version": "0.3", "resource_id": "r%d", "name": "n", "kind": "k", "status": "active",
			"description": "d", "decision": {"status": "gap", "reason": "r"}, %s,
			"operational_refs": [{"name": "a", "gap": "g"}], "credential_handles": [{"name": "a", "gap": "g"}]}`,
			i, fields)})
	}
	p := inventory.Load(files)
	require.NoError(l, p.Err())
	servers := []placement.Server{{Name: "s", ResourceID: "r0", Blocks: []placement.Block{{Type: "t", Count: 3}}}}
	return Join(p.Resources(), servers)
}

func (l lab) with(path, content string) lab {
	l.papers = slices.DeleteFunc(slices.Clone(l.papers), func(f inventory.File) bool { return f.Path == path })
	l.papers = append(l.papers, inventory.File{Path: path, Content: []byte(content)})
	return l
}

func (l lab) budgets() cost.Budgets {
	g, err := AskOfBudgets(l.books(), l.papers, cost.BudgetRequest{Month: "2026-09"}, now)
	require.NoError(l, err)
	all, _, err := g.Report(metered(g.Meter(), l.entries))
	require.NoError(l, err)
	return all
}

func (l lab) statement(req cost.StatementRequest) cost.Statement {
	req.Period = month
	st, err := AskOfStatement(l.books(), l.papers, req, now)
	require.NoError(l, err)
	s, _, err := st.Statement(metered(st.Meter(), l.entries))
	require.NoError(l, err)
	return s
}

func (l lab) closed() lab {
	g, err := AskToClose(l.books(), l.papers, cost.CloseRequest{MonthRequest: cost.MonthRequest{Month: "2026-09"}}, now)
	require.NoError(l, err)
	closed, _, err := Close(g, metered(g.Meter(), l.entries), "u")
	require.NoError(l, err)
	return l.with(closed.File.Path, string(closed.File.Content))
}

func (l lab) billed(csv string) lab {
	saved, _, err := SaveBills(l.papers, cost.BillRequest{CSV: []blob.Bytes{[]byte(csv)}, Replace: true})
	require.NoError(l, err)
	return l.with(saved.Files[0].Path, string(saved.Files[0].Content))
}

func consumedBy(names string) string {
	return `"consumers": {"potential": [], "actual": [` + names + `]}`
}

func grant(name, from, until, consumers string) string {
	return fmt.Sprintf(`{"name": %q, "amount": "9000", "currency": "EUR", "from": %q, "until": %q, "consumers": [%s]}`,
		name, from, until, consumers)
}

// randomLab has a server, a service that runs on it, and a bill; and three grants that meet within the month.
func randomLab(t *testing.T, r *rand.Rand) lab {
	price := func() string { return fmt.Sprintf("%d.%02d", r.IntN(3000), r.IntN(100)) }
	l := lab{T: t, records: []string{
		fmt.Sprintf(`"idle": %q, "costs": [%s], %s`,
			[]string{"apart", "spread"}[r.IntN(2)], priced(price(), "month", ""), consumedBy("")),
		`"costs": [` + priced(price(), "year", "") + `], ` + consumedBy(`"a", {"name": "b", "from": "2026-09-12"}`),
		`"external_ids": ["i-1"], "costs": [` + priced(price(), "month", "") + `], ` + consumedBy(`"r1", "c"`),
	}}
	for _, pkg := range []string{"a", "b", "r1"} {
		from := float64(r.IntN(400))
		l.entries += used(pkg, from, from+1+float64(r.IntN(300)))
	}
	day := 1 + r.IntN(29)
	last, first := fmt.Sprintf("2026-09-%02d", day), fmt.Sprintf("2026-09-%02d", day+1)
	share := 1 + r.IntN(99)
	return l.billed("BilledCost,BillingCurrency,BillingPeriodStart,ResourceId\n"+price()+",EUR,2026-09-01,i-1\n").
		with(cost.BudgetsPath, "["+strings.Join([]string{
			grant("g0", "2026-09-01", last, fmt.Sprintf(`"a", {"name": "b", "share": 0.%02d}`, share)),
			grant("g1", first, "2027-01-01", `"a", "c"`),
			grant("g2", "2026-09-01", "2027-01-01", fmt.Sprintf(`{"name": "b", "share": 0.%02d}`, 100-share)),
		}, ",")+"]")
}

func TestGrantsAndWhatTheyLeaveAddUpToTheCost(t *testing.T) {
	for seed := range uint64(40) {
		l := randomLab(t, rand.New(rand.NewPCG(seed, 0)))
		all, sum := l.budgets(), new(big.Rat)
		for _, b := range all.Budgets {
			sum.Add(sum, money.ParseSigned(b.Used))
			s := l.statement(cost.StatementRequest{Budget: b.Name})
			assert.Equal(t, [...]string{b.Used, b.Left}, [...]string{s.Charged, s.Balances[0].Closing}, "seed %d", seed)
		}
		for _, u := range all.Uncovered {
			sum.Add(sum, money.ParseSigned(u.Amount))
			assert.NotEqual(t, "a", u.Consumer, "seed %d: one grant takes over from the other", seed)
		}
		q, err := Ask(l.books(), l.papers, cost.Request{Period: month, Actual: true, Rollup: true}, now)
		require.NoError(t, err)
		assert.Equal(t, q.Report(metered(q.Meter(), l.entries)).Totals[0].Amount, sum.FloatString(2), "seed %d", seed)
	}
}

func TestAClosedMonthsStatementOutlastsEveryEdit(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		open := randomLab(t, r)
		closed := open.closed()
		edited := randomLab(t, r).with("closed/2026-09.json", string(closed.papers[len(closed.papers)-1].Content))
		for _, req := range []cost.StatementRequest{{Budget: "g0"}, {Budget: "g1"}, {Budget: "g2"}, {Consumer: "b"}} {
			want := closed.statement(req)
			require.True(t, want.Months[0].Closed)
			assert.Equal(t, open.statement(req).Charged, want.Charged, "seed %d: closing moves no figure", seed)
			got := edited.statement(req)
			assert.Equal(t, want.Months, got.Months, "seed %d", seed)
			assert.Equal(t, want.Balances[0].Closing, got.Balances[0].Closing, "seed %d", seed)
		}
		assert.Equal(t, closed.budgets().Uncovered, edited.budgets().Uncovered, "seed %d", seed)
	}
}

func TestABillIsPartedBetweenGrantsByItsChargePeriods(t *testing.T) {
	l := lab{T: t, records: []string{consumedBy(""), `"external_ids": ["i-1"], ` + consumedBy(`"a"`)}}.
		billed("BilledCost,BillingCurrency,BillingPeriodStart,ResourceId,ChargePeriodStart,ChargePeriodEnd\n"+
			"90,EUR,2026-09-01,i-1,2026-09-02,2026-09-03\n10,EUR,2026-09-01,i-1,2026-09-15,2026-09-17\n").
		with(cost.BudgetsPath, "["+grant("old", "2026-01-01", "2026-09-15", `"a"`)+","+
			grant("new", "2026-09-16", "2027-01-01", `"a"`)+"]")
	all := l.budgets().Budgets
	assert.Equal(t, []string{"95.00", "5.00"}, []string{all[0].Used, all[1].Used})
}

func TestUsersTextStaysTextInAStatement(t *testing.T) {
	const name = `=1+1 <script>alert("&")</script>`
	l := lab{T: t, records: []string{`"costs": [` + priced("1", "gpu-hour", "") + `], ` + consumedBy("")}}
	l.entries = used(name, 0, 5)
	s := l.with(cost.BudgetsPath, "["+grant(name, "2026-01-01", "2027-01-01", strconv.Quote(name))+"]").
		statement(cost.StatementRequest{Budget: name, HTML: true, CSV: true})
	require.Equal(t, "5.00", s.Charged)
	assert.NotContains(t, s.Page, "<script")
	assert.Contains(t, s.Page, "<td>"+html.EscapeString(name)+"</td>")
	rows, err := csv.NewReader(strings.NewReader(s.Sheet)).ReadAll()
	require.NoError(t, err)
	cells := slices.Concat(rows...)
	assert.Contains(t, cells, "'"+name)
	assert.False(t, slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(cell, "=") }))
}

func TestWhatIsWrongWithABudget(t *testing.T) {
	const limit, dates = `"amount": "1", "currency": "EUR"`, `"from": "2026-01-01", "until": "2026-12-31"`
	for fields, pointer := range map[string]string{
		`"consumer": "a", "per": "month", "note": "", "gpu_hours": 0, "name": null, ` + limit: "",
		`"consumer": "a", ` + limit:                                                   "/0/per",
		`"consumer": "a", "per": "year", ` + dates + ", " + limit:                     "/0/per",
		`"consumer": "a", "from": "2026-01-01", ` + limit:                             "/0/until",
		`"consumer": "a", "from": "2026-01-01", "until": "2099-01-01", ` + limit:      "/0/until",
		`"consumer": "a", "amount": "0", "currency": "EUR", ` + dates:                 "/0/amount",
		`"consumer": "a", "gpu_hours": 1, "server": "s", ` + dates:                    "/0/server",
		`"service_units": 1, ` + dates:                                                "/0/server",
		`"service_units": 1, "server": "s", "weights": {"t": -1}, ` + dates:           "/0/weights/t",
		`"consumers": [{"name": "a", "share": 0}], ` + dates + ", " + limit:           "/0/consumers/0/share",
		`"consumers": [{"name": "a", "to": "2026-05-01"}], ` + dates + ", " + limit:   "/0/consumers/0/to",
		`"consumers": [{"name": "a", "from": "2027-05-01"}], ` + dates + ", " + limit: "/0/consumers/0",
		`"consumers": ["a", "A"], "per": "month", ` + limit:                           "/0/consumers/1",
	} {
		var pointers string
		for _, f := range (lab{}).with(cost.BudgetsPath, "[{"+fields+"}]").papers.Findings() {
			pointers += f.Pointer
		}
		assert.Equal(t, pointer, pointers, fields)
	}
}

func FuzzBudgets(f *testing.F) {
	f.Add("[" + grant("g", "2026-09-07", "2027-01-01", `"a", {"name": "b", "share": 0.5, "until": "2026-09-20"}`) + "]")
	f.Add(`[{"service_units": 5, "server": "s", "weights": {"t": 2}, "per": "month"}]`)
	f.Fuzz(func(t *testing.T, content string) {
		l := randomLab(t, rand.New(rand.NewPCG(0, 0))).with(cost.BudgetsPath, content)
		if findings := l.papers.Findings(); findings != nil {
			require.Positive(t, findings[0].Line)
			return
		}
		assert.Equal(t, len(l.budgets().Budgets), len(l.closed().budgets().Budgets))
	})
}
