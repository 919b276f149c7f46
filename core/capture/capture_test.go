package capture_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/internal/testkit"
)

type expectation struct {
	Outcome string
	GPUs    []struct {
		Index  int
		Used   *float64 `json:"used_mib"`
		Total  *float64 `json:"total_mib"`
		Util   *float64 `json:"util_pct"`
		MIG    bool
		Name   string
		Slices []struct {
			Used  *float64 `json:"used_mib"`
			Total *float64 `json:"total_mib"`
		} `json:"mig_devices"`
	}
	Types map[string]struct {
		Total int
		Free  *int
	}
	Jobs []struct {
		ID, State string
		Step      bool
	}
}

func parse(t *testing.T, text string) capture.Capture {
	t.Helper()
	c, err := capture.Parse([]byte(text))
	require.NoError(t, err)
	return c
}

func realCaptures(t *testing.T, each func(t *testing.T, data []byte, want expectation)) {
	var all map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(testkit.Read(t, testkit.Shared(t, "captures", "expected.json")), &all))
	delete(all, "_rules")
	require.Greater(t, len(all), 20)
	for name, raw := range all {
		var want expectation
		require.NoError(t, json.Unmarshal(raw, &want))
		t.Run(name, func(t *testing.T) { each(t, testkit.Read(t, testkit.Shared(t, "captures", name)), want) })
	}
}

func TestRealCaptures(t *testing.T) {
	realCaptures(t, func(t *testing.T, data []byte, want expectation) {
		if want.Jobs != nil {
			jobs, err := capture.ReadAccounts(data, 0)
			require.NoError(t, err)
			for _, job := range want.Jobs {
				if rows := capture.Latest(jobs.Attempts(job.ID)); job.Step {
					assert.Empty(t, rows)
				} else if assert.Len(t, rows, 1) {
					assert.Equal(t, job.State, rows[0].State)
				}
			}
			return
		}
		c, err := capture.Parse(data)
		if want.Outcome == "refuse" {
			require.ErrorContains(t, err, "nvidia-smi --query-gpu")
			return
		}
		require.NoError(t, err)
		require.Len(t, c.GPUs, len(want.GPUs))
		for i, g := range want.GPUs {
			got := c.GPUs[i]
			assert.Equal(t, []any{g.Index, g.Used, g.Total, g.Util, g.MIG, g.Name, ""},
				[]any{got.Index, got.UsedMiB, got.TotalMiB, got.Util, got.MIG, got.Name, got.Fault})
			for k, s := range g.Slices {
				assert.Equal(t, []*float64{s.Used, s.Total}, []*float64{c.Slices[k].UsedMiB, c.Slices[k].TotalMiB})
			}
		}
		pools := snapshot.Pools(c, nil)
		require.Len(t, pools, len(want.Types))
		for _, pool := range pools {
			wanted := want.Types[*cmp.Or(pool.Type, new("untyped"))]
			assert.Equal(t, wanted.Total, pool.Total)
			assert.Equal(t, wanted.Free, pool.Free)
		}
	})
}

// notMisread allows a refusal, a GPU or node left out, and a figure left unknown, but never a wrong one.
func notMisread(t *testing.T, whole capture.Capture, damaged, how string) {
	got, err := capture.Parse([]byte(damaged))
	if err != nil {
		return
	}
	for _, g := range got.GPUs {
		i := slices.IndexFunc(whole.GPUs, func(w capture.GPU) bool { return w.Index == g.Index })
		require.GreaterOrEqual(t, i, 0, how)
		w := whole.GPUs[i]
		require.Equal(t, []*float64{w.UsedMiB, w.TotalMiB, w.Util}, []*float64{
			cmp.Or(g.UsedMiB, w.UsedMiB), cmp.Or(g.TotalMiB, w.TotalMiB), cmp.Or(g.Util, w.Util),
		}, how)
		if free := snapshot.Readings(got)[slices.Index(got.GPUs, g)].Free; free != nil && *free {
			require.True(t, *cmp.Or(snapshot.Readings(whole)[i].Free, new(false)),
				"%s: a busy GPU was read as free", how)
		}
	}
	for _, n := range got.Nodes {
		i := slices.IndexFunc(whole.Nodes, func(w capture.Node) bool { return w.Name == n.Name })
		require.GreaterOrEqual(t, i, 0, how)
		require.Equal(t, whole.Nodes[i].TakesJobs, n.TakesJobs, how)
		for k, g := range n.GPUs {
			g.Used = cmp.Or(g.Used, whole.Nodes[i].GPUs[k].Used)
			require.Equal(t, whole.Nodes[i].GPUs[k], g, how)
		}
	}
}

func TestCutOrWrappedCapturesAreNeverMisread(t *testing.T) {
	realCaptures(t, func(t *testing.T, data []byte, _ expectation) {
		whole, err := capture.Parse(data)
		if err != nil {
			return
		}
		damageEveryWay(t, whole, data)
	})
	names, _ := filepath.Glob("testdata/*.*")
	for _, name := range names {
		data := testkit.Read(t, name)
		// A cut in the last figure of a CSV without units cannot be seen.
		if whole, err := capture.Parse(data); err == nil && whole.Format != "nvidia-csv" {
			t.Run(name, func(t *testing.T) { damageEveryWay(t, whole, data) })
		}
	}
}

func damageEveryWay(t *testing.T, whole capture.Capture, data []byte) {
	for end := 1; end < len(data); end += 1 + len(data)/700 {
		notMisread(t, whole, string(data[:end]), "ends in "+string(data[max(0, end-60):end]))
	}
	for width := 20; width < 140; width++ {
		var cut, wrapped string
		for line := range strings.SplitSeq(string(data), "\n") {
			cut += line[:min(width, len(line))] + "\n"
			for part := range slices.Chunk([]byte(line), width) {
				wrapped += string(part) + "\n"
			}
		}
		notMisread(t, whole, cut, fmt.Sprint("cut at column ", width))
		notMisread(t, whole, wrapped, fmt.Sprint("wrapped at column ", width))
	}
}

func TestCapturesAsPeopleSaveThem(t *testing.T) {
	realCaptures(t, func(t *testing.T, data []byte, _ expectation) {
		want, wantErr := capture.Parse(data)
		text := strings.ReplaceAll(string(data), "\r\n", "\n")
		wide := []byte{0xFF, 0xFE}
		for _, unit := range utf16.Encode([]rune(text)) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
		for name, saved := range map[string]string{
			"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":       string(wide),
			"blank lines":  strings.ReplaceAll(text, "\n", "\n\n"),
			"a banner": "Welcome, 3 users\n\x1b[32m$\x1b[0m run it\n" + text +
				"\nConnection to box1.example closed.\n",
		} {
			got, err := capture.Parse([]byte(saved))
			assert.Equal(t, wantErr == nil, err == nil, "%s: %v", name, err)
			assert.Equal(t, want, got, name)
		}
	})
}

// only keeps those fields of each object in a list that the wanted list has.
func only(t *testing.T, want string, got []byte) string {
	var wanted, all []map[string]any
	require.NoError(t, json.Unmarshal([]byte(want), &wanted))
	require.NoError(t, json.Unmarshal(got, &all))
	for i := range min(len(wanted), len(all)) {
		kept := map[string]any{}
		for key := range wanted[i] {
			kept[key] = all[i][key]
		}
		all[i] = kept
	}
	data, _ := json.Marshal(all)
	return string(data)
}

func TestHardInputs(t *testing.T) {
	idle := `"mem_used_gb": 0, "util": 0, "free": true`
	for name, want := range map[string]string{
		"banner.csv": `[{"index": 0, "mem_total_gb": 22.5, ` + idle + `}]`,
		"no-permission.csv": `[{"index": 0, "mem_used_gb": null, "mem_total_gb": null, "util": null, ` +
			`"free": null}]`,
		"unified-memory.csv": `[{"index": 0, "mem_used_gb": null, "mem_total_gb": null, "util": 91, ` +
			`"free": false}]`,
		"lost-gpu.csv": `[{"index": 0, "mem_total_gb": 24, ` + idle +
			`}, {"index": 2, "mem_total_gb": 24, ` + idle + `}]`,
		"powershell-utf16.csv": `[{"index": 0, "mem_total_gb": 15, ` + idle +
			`}, {"index": 1, "mem_used_gb": 68.4, "mem_total_gb": 80, "util": 99, "free": false}]`,
		"amd-smi-list.json": `[{"index": 0, "mem_used_gb": 0.3, "mem_total_gb": 64, "util": 0, "free": true}]`,
		"sinfo-two-types.txt": `[{"type": "a100", "total": 4, "free": 1}, {"type": "t4", "total": 2, ` +
			`"free": 2}]`,
		"sinfo-untyped.txt":          `[{"type": null, "total": 6, "free": 4}]`,
		"scontrol-use-untracked.txt": `[{"type": "l40", "total": 4, "free": null}]`,
		"faulty-gpu.txt": `[{"free": false, "fault": "the driver gives errors for it"}, ` +
			`{"free": true, "fault": null}]`,
		"exclusive.txt": `[{"free": false, "processes": [{"pid": 51234, "name": "python", "mem_gb": 0.4}]}, ` +
			`{"free": true, "processes": []}]`,
		"with-command-line.txt": `[{"index": 0, "free": true}, {"index": 1, "free": false}]`,
		"apu.json":              `[{"mem_total_gb": 117.2, ` + idle + `}]`,
		"rocm-smi-text.txt": `[{"mem_total_gb": 64, "free": true}, ` +
			`{"mem_total_gb": 64, "mem_used_gb": 48, "free": false}]`,
		"shard.txt":             `[{"total": 2, "free": 0}]`,
		"no-cpu-left.txt":       `[{"total": 8, "free": 0}]`,
		"node-size.txt":         `[{"total": 12, "free": 12, "node_gpus": 4, "free_on_one_node": 4}]`,
		"partition-first.txt":   `[{"total": 8, "free": 7}]`,
		"twenty-characters.txt": `[{"total": 4, "free": 3}]`,
		"brackets.txt":          `[{"total": 8, "free": 8}]`,
	} {
		c, err := capture.Parse(testkit.Read(t, filepath.Join("testdata", name)))
		require.NoError(t, err, name)
		got, _ := json.Marshal(snapshot.Readings(c))
		if c.Nodes != nil {
			got, _ = json.Marshal(snapshot.Pools(c, nil))
		}
		assert.JSONEq(t, want, only(t, want, got), name)
	}
	_, err := capture.Parse(testkit.Read(t, "testdata/driver-mismatch.txt"))
	assert.ErrorContains(t, err, "Driver/library version mismatch")
}

func TestSinfoColumns(t *testing.T) {
	c, err := capture.Parse(
		[]byte("PARTITION NODELIST STATE GRES\ngpu* n[08-10],big idle gpu:t4:2\ncpu c1 mix (null)\n"))
	require.NoError(t, err)
	assert.Equal(t, []placement.Pool{{Type: new("t4"), Total: 8, Free: new(8), NodeGPUs: 2, FreeOnOneNode: new(2)}},
		snapshot.Pools(c, nil))
	for _, cut := range []string{
		"n1                  mixed               gpu:h100:2,gpu:a100:gpu:h100:1(IDX:0),gp",
		"n1                  mixed               gpu:a100_80gb_pcie:1 gpu:0", "n1|mixed|gpu:h100:2|gpu:h100:1(ID",
	} {
		_, err := capture.Parse([]byte(cut))
		assert.ErrorContains(t, err, "sinfo -N", cut)
	}
}

func TestSacct(t *testing.T) {
	states := func(data []byte, id string) (all []string) {
		jobs, err := capture.ReadAccounts(data, 0)
		require.NoError(t, err)
		for _, job := range capture.Latest(jobs.Attempts(id)) {
			all = append(all, job.State)
		}
		return all
	}
	assert.Equal(t, []string{"CANCELLED"}, states(testkit.Read(t, "testdata/sacct-steps.txt"), "501"))
	assert.Equal(t, []string{"OUT_OF_MEMORY"}, states(testkit.Read(t, "testdata/sacct-steps.txt"), "502"))
	assert.Equal(t, []string{"COMPLETED", "PENDING"}, states(testkit.Read(t, "testdata/sacct-array.txt"), "610"))
	assert.Equal(t, []string{"COMPLETED"}, states(testkit.Read(t, "testdata/sacct-array.txt"), "610_0"))
	padded := "JobID           JobName  Partition      State \n------------ ---------- ---------- ---------- \n9    " +
		"          my train            CANCELLED+ \n9.batch           batch             COMPLETED \n"
	assert.Equal(t, []string{"CANCELLED"}, states([]byte(padded), "9"))
}

func TestOnlyItsOwnCommandsAreQueries(t *testing.T) {
	assert.True(t, capture.Sacct([]string{"7", "8_1"})[0][0].IsQuery())
	assert.False(t, capture.Sacct([]string{"--helpformat"})[0][0].IsQuery())
	assert.False(t, capture.SacctOn("--helpformat", []string{"7"})[0].IsQuery())
	assert.False(t, capture.Command{Program: "getent", Args: []string{"shadow", "root"}}.IsQuery())
	queries := capture.Queries(capture.NVIDIA, capture.Wanted{Slices: true, Accounts: []string{"u1", "$(x)", "-s"}})
	queries = append(queries, capture.Query{Commands: capture.SacctOn("other", []string{"7"})})
	for _, q := range append(queries, capture.Discovery(false)...) {
		for _, c := range q.Commands {
			assert.True(t, c.IsQuery(), c.String())
			assert.NotSubset(t, c.Args, []string{"-s"})
		}
	}
	assert.False(t, capture.Command{Program: "nvidia-smi", Args: []string{"--gpu-reset"}}.IsQuery())
}

func FuzzParse(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.*")
	for _, name := range names {
		f.Add(testkit.Read(f, name))
	}
	f.Add([]byte("<nvidia_smi_log><gpu><fb_memory_usage><total>9 MiB</total></fb_memory_usage></gpu></nvidia_smi_log>"))
	f.Add([]byte("| NVIDIA-SMI |\n| 0 A | 0:1 | 0 |\n| 1 | 1MiB / 9MiB | 0% D |\n| | | Enabled |\n"))
	f.Add([]byte("GPU 0000:1\n FB Memory Usage\n  Total : 9 MiB\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := capture.Parse(data)
		require.True(t, reason.Of(err) != nil || len(c.GPUs)+len(c.Nodes) > 0)
		_, err = json.Marshal(snapshot.Readings(c))
		require.NoError(t, err)
		for _, pool := range snapshot.Pools(c, nil) {
			require.True(t, pool.Free == nil || *pool.Free >= 0 && *pool.Free <= pool.Total)
		}
		_, err = capture.ReadAccounts(data, 0)
		require.True(t, err == nil || reason.Of(err) != nil)
	})
}
