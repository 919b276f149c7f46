package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/internal/testkit"
)

func septemberLab(t *testing.T) *testkit.Lab {
	lab := exampleLab(t, "data")
	lab.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	testkit.Write(t, lab.Resource("allocations.jsonl"),
		string(testkit.Read(t, testkit.Root("examples", "september.jsonl"))))
	return lab
}

func TestTheSampleBillAddsUpExactly(t *testing.T) {
	sample := testkit.Shared(t, "bills", "focus_sample.csv")
	lab := testkit.NewLab(t)
	require.Zero(t, lab.Shell("sh", "gzip -c "+sample+" >bill.gz && head -c 9000 bill.gz >cut.gz").Exit)
	for month, want := range map[string]string{"": "20.52022672899", "2024-09": "20.28022672899", "2024-10": "0.24"} {
		for _, file := range []string{sample, "bill.gz"} {
			got := testkit.JSON[cost.Variance](lab, "cost", "bill", file, "--month="+month)
			require.Len(t, got.Totals, 1)
			assert.Equal(t, want, got.Totals[0].Billed)
		}
	}
	assert.Equal(t, 1, lab.Run("cost", "bill", "cut.gz", "--save").Exit)
	assert.NoDirExists(t, filepath.Join(lab.Dir, "data"))

	largest := testkit.JSON[cost.Variance](lab, "cost", "bill", sample).Unrecorded[0]
	require.Zero(t, lab.Shell("sh", largest.Command+" && berth inventory validate --strict").Exit)
	for range 2 {
		assert.Equal(t, largest.Billed,
			testkit.JSON[cost.Variance](lab, "cost", "bill", sample, "--save").Rows[0].Billed)
		actual := testkit.JSON[cost.Report](lab, "cost", "--month", "2024-09", "--actual")
		assert.Equal(t, "22.21", actual.Totals[0].Amount)
		assert.Equal(t, []cost.BillTotal{
			{Currency: "USD", Billed: "20.28022672899", Effective: "22.21405705299", Gap: "-1.933830324"},
		}, actual.Bills)
	}
}

func TestTheSampleBillAddsUpFromItsPartsAndFromSavesThatRace(t *testing.T) {
	lines := slices.Collect(strings.Lines(string(testkit.Read(t, testkit.Shared(t, "bills", "focus_sample.csv")))))
	lab := exampleLab(t, "data")
	parts := slices.Repeat(lines[:1], 7)
	for i, line := range lines[1:] {
		parts[i%len(parts)] += line
	}
	for i, part := range parts {
		testkit.Write(t, filepath.Join(lab.Dir, fmt.Sprint(i, ".csv")), part)
	}
	assert.Contains(t, lab.Shell("sh", "berth cost bill ?.csv 0.csv").Stdout, `"billed": "20.52022672899"`)

	got := lab.Shell("sh", `for f in ?.csv ?.csv; do berth cost bill $f --save --add >/dev/null & done; wait`)
	assert.NotContains(t, got.Stderr, "REJECTED")
	actual := testkit.JSON[cost.Report](lab, "cost", "--from", "2024-09-01", "--to", "2024-11-01", "--actual")
	assert.Equal(t, "20.52022672899", actual.Bills[0].Billed)
	assert.NoFileExists(t, filepath.Join(lab.Dir, "data", ".saving"))
}

func TestAMonthIsNotClosedAgainstAMistypedStore(t *testing.T) {
	lab := exampleLab(t, "data")
	got := lab.Run("cost", "close", "--month", "2026-09", "--outputs-root", "mistyped")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "mistyped")
	assert.NoDirExists(t, filepath.Join(lab.Dir, "data", "closed"))
	assert.Zero(t, lab.With("BERTH_OUTPUTS_ROOT=").Run("cost", "close", "--month", "2026-09").Exit)
}

func TestASheetFromExcelOnWindows(t *testing.T) {
	lab := testkit.NewLab(t)
	const sheet = "resource_id;name;kind;status;amount;per;from\r\n" +
		"a;B\xfcro;k;active;47,90 \x80;month;01.01.2026\r\nb;B;k;active;n/a;;\r\n"
	assert.Contains(t, lab.Pipe(sheet, "inventory", "import", "-").Stderr, "--encoding windows-1252")
	assert.Equal(t, 1, lab.Pipe(sheet, "inventory", "import", "-", "--encoding", "utf-8").Exit)
	assert.Equal(t, 2, lab.Pipe(sheet, "inventory", "import", "-", "--encoding", "excel").Exit)
	got := lab.Pipe(sheet, "inventory", "import", "-", "--encoding", "cp1252")
	require.Zero(t, got.Exit, got.Stderr)
	assert.Contains(t, got.Stderr, "row 3 has a mark such as n/a")
	assert.Regexp(t, `(?s)Büro.*"47.90".*EUR`, string(testkit.Read(t, filepath.Join(lab.Dir, "data/resources/a.json"))))
}

func TestAMonthIsClosedInTheDataFolderAndReopened(t *testing.T) {
	lab := septemberLab(t)
	september := func() cost.Report { return testkit.JSON[cost.Report](lab, "cost", "--month", "2026-09") }
	open := september()
	require.Zero(t, lab.Run("cost", "close", "--month", "2026-09").Exit)
	assert.Equal(t, 1, lab.Run("cost", "close", "--month", "2026-09").Exit)
	edit(t, lab, "resources/gpu-box.json", `"1440`, `"2880`)

	closed := september()
	assert.True(t, closed.Closed)
	assert.Equal(t, open.Totals, closed.Totals)
	assert.Len(t, closed.Drift, 3)
	assert.Zero(t, lab.Run("inventory", "validate", "--strict").Exit)

	require.Zero(t, lab.Run("cost", "reopen", "--month", "2026-09").Exit)
	assert.Equal(t, "3018.00", september().Totals[0].Amount)
}

func TestASpentBudgetWarnsAndDoesNotRefuse(t *testing.T) {
	lab := septemberLab(t)
	assert.Zero(t, lab.Run("budget", "--check").Exit)
	now := time.Now().Unix()
	testkit.Write(t, lab.Resource("allocations.jsonl"), fmt.Sprintf(
		`{"op": "allocate", "alloc_id": "a", "server": "desk", "pkg": "captioning", "gpu_count": 2, "t": %d}`+"\n",
		now-60))
	edit(t, lab, "budgets.json", `"gpu_hours": 200`, `"gpu_hours": 0.000001`)
	assert.Equal(t, 1, lab.Run("budget", "--check").Exit)
	got := lab.Run("allocate", "--server", "atlas", "--pkg", "captioning", "--exp", "e")
	assert.Zero(t, got.Exit)
	assert.Contains(t, got.Stderr, "captioning has spent its budget")
}

func TestAFaultyInventoryIsRefusedInAFewShortLines(t *testing.T) {
	lab := testkit.NewLab(t)
	for i := range 40 {
		testkit.Write(t, filepath.Join(lab.Dir, "data", "resources", fmt.Sprint(i, ".json")),
			`{"schema_version": "0.3"}`)
	}
	got := lab.Run("cost")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "berth inventory validate")
	assert.Less(t, len(got.Stderr), 1500)
}

func TestSheetsAsPeopleKeepThem(t *testing.T) {
	sheet := func(name string) string { return testkit.Shared(t, "hard-inputs", name+".csv") }
	lab := exampleLab(t, "data")
	record := func(id string) string {
		return string(testkit.Read(t, filepath.Join(lab.Dir, "data", "resources", id+".json")))
	}
	require.Zero(t, lab.Run("inventory", "import", sheet("currency-sign")).Exit)
	assert.Contains(t, record("box"), `"1450.50"`)
	const header = "resource_id,name,kind,status,amount,currency,per,from\n"
	require.Zero(t, lab.Pipe(header+"e,E,k,active,4.790E+01,EUR,month,2026-01-01", "inventory", "import", "-").Exit)
	assert.Contains(t, record("e"), `"47.90"`)
	assert.Equal(t, 1, lab.Pipe(header+"f,F,k,active,£5,EUR,month,2026-01-01", "inventory", "import", "-").Exit)
	assert.Contains(t, lab.Run("inventory", "import", sheet("thousands")).Stderr, "could be thousands")

	before := record("host-01")
	assert.Contains(t,
		lab.Run("inventory", "import", sheet("some-columns"), "--overwrite", "--dry-run").Stderr, "costs")
	require.Zero(t, lab.Run("inventory", "import", sheet("some-columns"), "--merge").Exit)
	assert.JSONEq(t, strings.Replace(before, `"owner": "platform"`, `"owner": "ops"`, 1), record("host-01"))

	own := []string{
		"inventory", "import", sheet("own-columns"), "--ignore-unknown", "--map", "Asset ID=resource_id",
		"--map", "Monthly cost=amount", "--map", "Used by=consumers", "--map", "Start date=from",
	}
	assert.Equal(t, 3, strings.Count(lab.Run(append(own, "--dry-run")...).Stderr, "REJECTED: row"))
	got := lab.Run(append(own, "--default", "currency=USD",
		"--map-value", "status:In use=active", "--map-value", "resource_id:GPU 1=gpu-1")...)
	require.Zero(t, got.Exit, got.Stderr)
	assert.Contains(t, record("gpu-1"), `"1440.00"`)
	assert.NotContains(t, record("S-3"), "costs")
}

func TestSARIFHasRulesFingerprintsAndURIs(t *testing.T) {
	type sarif struct {
		Runs []struct {
			Tool struct {
				Driver struct {
					Rules []struct{ ShortDescription struct{ Text string } }
				}
			}
			Results []struct{ PartialFingerprints map[string]string }
		}
	}
	lab := exampleLab(t, "data")
	validate := func(content string) (out sarif, text string) {
		testkit.Write(t, filepath.Join(lab.Dir, "data", "resources", "a b#ü.json"), content)
		text = lab.Run("inventory", "validate", "--format", "sarif").Stdout
		require.NoError(t, json.Unmarshal([]byte(text), &out))
		return out, text
	}
	first, text := validate(`{"schema_version": "0.3"}`)
	assert.Contains(t, text, `"data/resources/a%20b%23%C3%BC.json"`)
	assert.NotEmpty(t, first.Runs[0].Tool.Driver.Rules[0].ShortDescription.Text)
	results := first.Runs[0].Results
	assert.NotEqual(t, results[0].PartialFingerprints, results[1].PartialFingerprints)
	moved, _ := validate("\n\n" + `{"schema_version": "0.3"}`)
	assert.Equal(t, results, moved.Runs[0].Results, "a fingerprint does not go by the line")
}

func TestTheSampleBillGoesByResourceThenTagThenAccount(t *testing.T) {
	lab := testkit.NewLab(t)
	for id, externalID := range map[string]string{
		"bucket": "/subscriptions/64e355d7-997c-491d-b0c1-8414dccfcf42/resourcegroups/ftk-integration-tests" +
			"/providers/microsoft.storage/storageaccounts/af279ab91ff84e4ab042c5a8",
		"project": "tag:project=foo",
		"azure":   "/providers/Microsoft.Billing/billingAccounts/8611537",
	} {
		testkit.JSON[any](lab, "inventory", "new", id, "--status", "active", "--external-id", externalID)
	}
	billed := map[string]string{}
	got := testkit.JSON[cost.Variance](lab, "cost", "bill", testkit.Shared(t, "bills", "focus_sample.csv"), "--save")
	for _, row := range got.Rows {
		billed[row.ResourceID] = row.Billed
	}
	assert.Equal(t, map[string]string{"bucket": "0.00000745", "project": "0.000261562", "azure": "1.97624517386"},
		billed)

	saved := testkit.Read(t, filepath.Join(lab.Dir, "data/bills/2024-09.json"))
	assert.NotContains(t, string(saved), "CostAllocationTest", "a tag is kept as a digest")
	actual := testkit.JSON[cost.Report](lab, "cost", "--month", "2024-09", "--actual", "--resource", "project")
	assert.Len(t, actual.Rows, 1, "the saved bill still has its tags")
}

func TestAGrantIsWrittenPricedAndStated(t *testing.T) {
	lab := septemberLab(t)
	testkit.JSON[any](lab, "budget", "set", "erc", "--amount", "1000", "--from", "2026-03-01", "--until", "2029-02-28",
		"--consumer", "retrieval", "--consumer", "captioning=0.5@2026-09-01..")
	testkit.JSON[any](lab, "inventory", "price", "gpu-box", "--amount", "2880", "--from", "2026-09-01")
	stated := []string{"cost", "statement", "--budget", "erc", "--quarter", "2026-Q3"}
	assert.Equal(t, "925.00", testkit.JSON[cost.Statement](lab, stated...).Balances[0].Closing)
	for _, format := range []string{"text", "html", "csv"} {
		assert.Contains(t, lab.Run(append(stated, "--format", format)...).Stdout, "925.00", format)
	}

	before := testkit.Tree(t, filepath.Join(lab.Dir, "data"))
	twice := lab.Run("budget", "set", "other", "--amount", "1", "--from", "2029-02-28", "--until", "2030-01-01",
		"--consumer", "retrieval")
	assert.Contains(t, twice.Stderr, "the shares of retrieval to 2 on 2029-02-28, in erc and other")
	assert.Equal(t, before, testkit.Tree(t, filepath.Join(lab.Dir, "data")))
}

func TestRecommendAndAllocateTellOfSpentServiceUnits(t *testing.T) {
	lab := septemberLab(t)
	testkit.JSON[any](lab, "budget", "set", "units", "--service-units", "100", "--server", "atlas", "--weight",
		"a100=2",
		"--from", "2026-01-01", "--until", "2070-01-01")
	const spent = "the service units of atlas are spent: 156.0 of 100.0"
	assert.Contains(t, lab.Run("recommend", "--gpus", "1").Stdout, spent)
	assert.Contains(t, lab.Run("allocate", "--server", "atlas", "--pkg", "p", "--exp", "e").Stderr, spent)
}
