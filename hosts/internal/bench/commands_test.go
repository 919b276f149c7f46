package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bytedance/sonic"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/wasm"
	"github.com/berth/berth/internal/testkit"
)

func BenchmarkLongLedger(b *testing.B) {
	long, empty := withRecords(b, million, 1000), withRecords(b, 0, 1000)
	t := interleaved(3, cold(b, long, "status"), pythonLoads(b, long))
	ratio(b, "fold of 1M lines / Python's json.loads", t[0], t[1], 0.333)
	require.NoError(b, os.Remove(long.Resource(".checkpoint")))
	atMost(b, "fold of 1M lines, MB", peakMB(b, long, "status"), 100, "")
	stopLong, stopEmpty := addQueue(b, long), addQueue(b, empty)
	for _, args := range []string{"recommend", "status", "allocate --pkg p --exp e"} {
		t := interleaved(101, command(b, long, args), command(b, empty, args))
		ratio(b, strings.Fields(args)[0]+" at 1M lines / at none", t[0], t[1], 1.5)
	}
	stopLong()
	stopEmpty()

	data := testkit.Read(b, long.Resource("allocations.jsonl"))
	t = interleaved(3, func() { ledger.State{}.Feed(data) }, func() {
		for line := range bytes.Lines(data) {
			require.NoError(b, sonic.ConfigStd.Unmarshal(line, &ledger.Fields{}))
		}
	})
	ratio(b, "the core's fold / sonic decoding alone", t[0], t[1], 1)
}

func records(b *testing.B, lab *testkit.Lab, n int) (paths []string) {
	model := string(testkit.Read(b, testkit.Root("examples", "data", "resources", "host-01.json")))
	for i := range n {
		id := fmt.Sprintf("gpu%04d", i)
		paths = append(paths, filepath.Join(lab.Dir, "data", "resources", id+".json"))
		testkit.Write(b, paths[i], strings.ReplaceAll(model, "host-01", id))
	}
	testkit.Write(b, filepath.Join(lab.Dir, "data", "reefs", "reef.json"),
		`{"schema_version": "0.1", "reef_id": "reef-railiance", "description": "d", "resources": []}`)
	return paths
}

func BenchmarkReports(b *testing.B) {
	lab := withRecords(b, million, 50)
	for _, args := range []string{"usage --from 2025-01-01 --by pkg,server,month", "cost --from 2025-01-01"} {
		t := interleaved(7, command(b, lab, args), cold(b, lab, "status"))
		name := strings.Fields(args)[0]
		ratio(b, name+" over 1M lines / the plain fold", t[0], t[1], 2)
		atMost(b, name+" over 1M lines, MB", peakMB(b, lab, args), 150, "")
	}
}

// BenchmarkBill repeats the sample's 1,000 rows, as 50 sets of resources.
func BenchmarkBill(b *testing.B) {
	lab := testkit.NewLab(b)
	header, rows, _ := strings.Cut(string(testkit.Read(b, testkit.Shared(b, "bills", "focus_sample.csv"))), "\n")
	path := filepath.Join(lab.Dir, "bill.csv")
	file, err := os.Create(path)
	require.NoError(b, err)
	fmt.Fprintln(file, header)
	for i := range million / 1000 {
		fmt.Fprintln(file, strings.ReplaceAll(strings.TrimSpace(rows), `"i-0`, fmt.Sprint(`"i-`, i%50)))
	}
	require.NoError(b, file.Close())
	require.Equal(b, "20520.22672899", testkit.JSON[cost.Variance](lab, "cost", "bill", path).Totals[0].Billed)

	t := interleaved(3, command(b, lab, "cost bill bill.csv"), func() {
		run(b, exec.Command("python3", "-c", `import csv, decimal, sys
rows = csv.reader(open(sys.argv[1], newline=""))
column = next(rows).index("BilledCost")
print(sum(decimal.Decimal(row[column]) for row in rows))`, path))
	})
	ratio(b, "a bill of 1M rows / Python's csv with Decimal", t[0], t[1], 1)
	atMost(b, "a bill of 1M rows, MB", peakMB(b, lab, "cost bill bill.csv"), 150, "")
}

func BenchmarkInventory(b *testing.B) {
	small, large, peer := testkit.NewLab(b), testkit.NewLab(b), testkit.Need(b, "check-jsonschema")
	paths := records(b, small, 1000)
	records(b, large, 10_000)
	t := interleaved(5, command(b, small, "inventory validate"), command(b, large, "inventory validate"), func() {
		run(b, exec.Command(peer,
			append([]string{"--schemafile", testkit.Root("schemas", "resource-0.3.schema.json")}, paths...)...))
	})
	ratio(b, "validate 1,000 records / check-jsonschema", t[0], t[2], 0.2)
	ratio(b, "validate 10,000 records / 1,000", t[1], t[0], 12)
}

func BenchmarkWASM(b *testing.B) {
	module := testkit.Read(b, testkit.Module(b))
	lab := storeOf(b, million, 50)
	call, err := json.Marshal(map[string]any{"version": 1,
		"op":      "inventory_validate",
		"request": map[string]bool{"partial": true},
		"world": core.World{
			Inventory: []inventory.File{
				{
					Path:    "resources/a.json",
					Content: testkit.Read(b, testkit.Root("examples", "data", "resources", "host-01.json")),
				},
			},
		}})
	require.NoError(b, err)
	for _, mode := range []struct {
		name, flags              string
		validateLimit, foldLimit float64
	}{{"embedded", "", 30, 2}, {"with checks", " --module " + testkit.Module(b), math.Inf(1), math.Inf(1)}} {
		engine, err := wasm.Load(b.Context(), module, wasm.Options{Trusted: mode.flags == ""})
		require.NoError(b, err)
		t := interleaved(2000, func() {
			_, err := engine.Call(b.Context(), call)
			require.NoError(b, err)
		}, func() { core.Call(call) })
		engine.Close()
		ratio(b, "WASM validate a record / native, "+mode.name, t[0], t[1], mode.validateLimit)
		t = interleaved(3, cold(b, lab, "list --engine wasm"+mode.flags), pythonLoads(b, lab))
		ratio(b, "WASM fold of 1M lines / json.loads, "+mode.name, t[0], t[1], mode.foldLimit)
	}
}

func BenchmarkTenTimesTheInput(b *testing.B) {
	each := func(n int, format string) (s string) {
		var out strings.Builder
		for i := range n {
			fmt.Fprintf(&out, format, i)
		}
		return out.String()
	}
	for _, input := range []struct {
		name string
		make func(n int) string
	}{
		{"CSV capture", func(n int) string { return each(n, "%d, 0, 24564, 0\n") }},
		{"XML capture", func(n int) string {
			return "<nvidia_smi_log>" +
				each(n, `<gpu id="%d"><utilization><gpu_util>0 %%</gpu_util></utilization></gpu>`) + "</nvidia_smi_log>"
		}},
		{"sinfo capture", func(n int) string { return each(n, "n%d|p|mixed|gpu:a100:4|gpu:a100:1(IDX:0)\n") }},
		{"list of servers", func(n int) string {
			return "[" + each(n, `{"name": "s%d", "kind": "ssh"},`) + `{"name": "x", "kind": "ssh"}]`
		}},
		{
			"open allocations",
			func(n int) string { return each(n, `{"op": "allocate", "alloc_id": "%d", "server": "s", "t": 1}`+"\n") },
		},
		{
			"prose in a record",
			func(n int) string { return `{"name": "` + each(n, "the token is https://example.org/%d, ") + `"}` },
		},
		{
			"keys in a record",
			func(n int) string { return `{"schema_version": "0.2", ` + each(n, `"k%d": 1,`) + `"name": "n"}` },
		},
	} {
		check := func(n int) func() {
			req := core.CheckRequest{Files: []inventory.File{{Path: "x", Content: []byte(input.make(n))}}}
			return func() {
				runtime.GC()
				_, err := core.Check.Decide(core.World{}, req)
				require.NoError(b, err)
			}
		}
		t := interleaved(9, check(20_000), check(2000))
		ratio(b, "ten times the "+input.name, t[0], t[1], 15)
	}
}
