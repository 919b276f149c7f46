package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

// A trace is one of the shared folder, with a number of servers of eight GPUs that keeps jobs waiting.
type trace struct {
	name    string
	servers int
}

var (
	traces     = []trace{{"itp-02.csv", 10}, {"itp-05.csv", 3}, {"itp-07.csv", 44}}
	fullTraces = []trace{{"itp-02-full.csv", 16}, {"itp-05-full.csv", 3}, {"itp-07-full.csv", 44}}
)

// BenchmarkQueue needs BERTH_SHARED, for the traces and the model.
func BenchmarkQueue(b *testing.B) {
	rules := []struct {
		flags string
		limit float64
	}{{"--ignore-estimates", 0.68}, {"", 0.60}, {"--order shortest", 0.37}}
	means, longest := []float64{1, 1, 1}, 0.0
	for _, trace := range traces {
		lab, path := labOfEights(b, trace.servers), testkit.Shared(b, "traces", trace.name)
		simulate := func(flags string) placement.Simulation {
			args := append(strings.Fields("simulate "+flags), "--trace", path)
			return testkit.JSON[placement.Simulation](lab, args...)
		}
		var model modelFigures
		t := interleaved(3, func() { simulate("") }, func() { model = runModel(b, path, trace.servers) })
		if trace.name == "itp-07.csv" {
			ratio(b, "simulating "+trace.name+" / the model's four rules", t[0], t[1], 3)
		}
		strict := simulate("--no-backfill")
		off := 100 * math.Abs(strict.MeanWait/model.Strict.MeanWait-1)
		atMost(b, trace.name+" without backfill, % off the model", off, 1,
			"%.0f s against %.0f", strict.MeanWait, model.Strict.MeanWait)
		for i, rule := range rules {
			got := simulate(rule.flags)
			means[i] *= got.MeanWait / strict.MeanWait
			longest = max(longest, got.MaxWait/strict.MaxWait)
		}
	}
	for i, rule := range rules {
		atMost(b, "mean wait / without backfill "+rule.flags, math.Cbrt(means[i]), rule.limit, "geometric mean")
	}
	atMost(b, "longest wait / without backfill", longest, 1.5, "the worst of any rule and trace")
}

// BenchmarkFullQueue has jobs over several servers, and preemptible ones.
func BenchmarkFullQueue(b *testing.B) {
	for _, trace := range fullTraces {
		lab, path := labOfEights(b, trace.servers), testkit.Shared(b, "traces", trace.name)
		model := runModel(b, path, trace.servers, "strict", "shortest", "preempt")
		compare := func(flags string, want placement.Figures) {
			args := append(strings.Fields("simulate --order shortest "+flags), "--trace", path)
			got, name := testkit.JSON[placement.Simulation](lab, args...), trace.name+" "+flags
			atMost(b, name+": mean wait / the model's", got.MeanWait/want.MeanWait, 1.1, "%.0f s", got.MeanWait)
			atMost(b, name+": longest wait / strict's", got.MaxWait/model.Strict.MaxWait, 2, "%.0f s", got.MaxWait)
		}
		compare("", model.Preempt)
		compare("--no-preemption", model.Shortest)
	}
}

// modelFigures are the waits that the plain model of the queue gives, by rule.
type modelFigures struct {
	Strict, Shortest, Preempt placement.Figures
}

func runModel(b *testing.B, trace string, servers int, rules ...string) (model modelFigures) {
	args := append([]string{testkit.Shared(b, "tools", "queue-model"), trace, strconv.Itoa(servers)}, rules...)
	got := testkit.Run(exec.Command("python3", args...))
	require.NoError(b, json.Unmarshal([]byte(got.Stdout), &model), got.Stderr)
	return model
}

func labOfEights(b *testing.B, servers int) *testkit.Lab {
	entries := make([]string, servers)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"name": "s%d", "kind": "ssh", "gpus": [{"type": "v100", "count": 8}]}`, i)
	}
	lab := testkit.NewLab(b)
	lab.Register("[" + strings.Join(entries, ",") + "]")
	return lab
}
