package bench

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

// spreadLab is a priced lab in which any project uses any server, with a ledger of about the year up to now.
// Ten times such a lab has nearly a hundred times the rows in its cost.
func spreadLab(b *testing.B, servers, projects, lines int) *testkit.Lab {
	const year = 360 * 24 * 3600
	lab, r := addRecords(b, storeOf(b, 0, servers), servers), rand.New(rand.NewPCG(1, 1))
	allocations, start := lines/2, float64(time.Now().Unix()-year-2*3600)
	var entries strings.Builder
	for i := range allocations {
		id, t := fmt.Sprintf("a-%012x", i), start+float64(i*year/allocations)
		header := ledger.Header{AllocID: id}
		entries.Write(ledger.NewEntry(ledger.Allocate{Header: header, Booking: ledger.Booking{
			Server: fmt.Sprintf("gpu%04d", r.IntN(servers)), Pkg: fmt.Sprint("project-", r.IntN(projects)),
			ExpID: "e", GPUCount: 1, GPUIDs: []string{"0"},
		}}, t).Line())
		release := ledger.Release{Header: header, End: ledger.End{Outcome: ledger.Completed}}
		entries.Write(ledger.NewEntry(release, t+float64(60+r.IntN(7000))).Line())
	}
	testkit.Write(b, lab.Resource("allocations.jsonl"), entries.String())
	return lab
}

func BenchmarkTenTimesTheLab(b *testing.B) {
	small, large := spreadLab(b, 50, 23, million/15), spreadLab(b, 500, 230, million*10/15)
	from := " --from " + time.Now().AddDate(-1, 0, 0).Format(time.DateOnly)
	quietly := func(lab *testkit.Lab, args string) func() {
		return func() { require.NoError(b, lab.Command(strings.Fields(args)...).Run()) }
	}
	for _, report := range []string{"usage", "cost", "cost --by consumer"} {
		t := interleaved(11, quietly(large, report+from), quietly(small, report+from))
		ratio(b, report+" in ten times the lab", t[0], t[1], 12)
		atMost(b, report+" in ten times the lab, MB", peakMB(b, large, report+from), 200, "")
	}
}

// BenchmarkBudgets compares means, since a booking that brings the budgets up to date is rare, and slow.
func BenchmarkBudgets(b *testing.B) {
	with, without := spreadLab(b, 50, 100, million), spreadLab(b, 50, 100, million)
	var budgets []string
	for i := range 100 {
		budgets = append(
			budgets,
			fmt.Sprintf(`{"consumer": "project-%d", "per": "year", "amount": "1", "currency": "EUR"}`, i),
		)
	}
	testkit.Write(b, filepath.Join(with.Dir, "data", "budgets.json"), "["+strings.Join(budgets, ",")+"]")
	const booking = "allocate --pkg project-1 --exp e"
	require.Contains(b, with.Run(strings.Fields(booking)...).Stderr, "has spent its budget")
	command(b, without, booking)()

	byCommand := func(lab *testkit.Lab) func() {
		return func() {
			id := ledger.ParseEntry(lab.Run(strings.Fields(booking)...).Stdout).AllocID
			run(b, lab.Command("release", "--alloc", id, "--outcome", ledger.Completed))
		}
	}
	overHTTP := func(s testkit.Server) func() {
		return func() {
			id := ledger.ParseEntry(post(b, s, "allocate", `{"pkg": "project-1", "exp": "e"}`)).AllocID
			post(b, s, "release", `{"alloc": "`+id+`", "outcome": "COMPLETED"}`)
		}
	}
	compare := func(how string, t []times) {
		atMost(b, "a booking with 100 budgets / none, "+how, t[0].mean()/t[1].mean(), 1.2,
			"mean %.3g ms against %.3g; the slowest %.3g", t[0].mean(), t[1].mean(), slices.Max(t[0]))
	}
	compare("by command", interleaved(2000, byCommand(with), byCommand(without)))
	compare("over HTTP", interleaved(15_000, overHTTP(with.Serve()), overHTTP(without.Serve())))
}
