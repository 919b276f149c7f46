package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

const million = 1_000_000

func storeOf(b *testing.B, lines, servers int) *testkit.Lab {
	lab := testkit.NewLab(b)
	run(b, exec.Command(testkit.Need(b, "python3"), testkit.Root("scripts", "make-store"),
		filepath.Join(lab.Dir, "outputs"), strconv.Itoa(lines), strconv.Itoa(servers)))
	return lab
}

func run(b *testing.B, cmd *exec.Cmd) {
	got := testkit.Run(cmd)
	require.Zero(b, got.Exit, "%v: %s", cmd.Args, got.Stderr)
}

// Times are in milliseconds, sorted.
type times []float64

func (t times) median() float64 { return t[len(t)/2] }
func (t times) p99() float64    { return t[len(t)*99/100] }

func (t times) mean() (sum float64) {
	for _, one := range t {
		sum += one
	}
	return sum / float64(len(t))
}

// interleaved times the contenders in turns, so that a noisy machine slows them alike.
func interleaved(rounds int, contenders ...func()) []times {
	all := make([]times, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			started := time.Now()
			contender()
			all[i] = append(all[i], time.Since(started).Seconds()*1000)
		}
	}
	for _, t := range all {
		slices.Sort(t)
	}
	return all
}

func atMost(b *testing.B, what string, figure, limit float64, detail string, args ...any) {
	fmt.Printf("%-52s %7.2f  (at most %g)  %s\n", what, figure, limit, fmt.Sprintf(detail, args...))
	if figure > limit {
		b.Errorf("%s misses its target", what)
	}
}

func ratio(b *testing.B, what string, of, to times, limit float64) {
	atMost(b, what, of.median()/to.median(), limit,
		"median %.3g ms against %.3g; p99 %.3g against %.3g", of.median(), to.median(), of.p99(), to.p99())
}

// peakMB asks a small parent, because a child's peak starts from that of the process that forked it.
func peakMB(b *testing.B, lab *testkit.Lab, args string) float64 {
	got := lab.Shell("sh", `python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' berth `+args)
	kib, err := strconv.ParseFloat(strings.TrimSpace(got.Stdout), 64)
	require.NoError(b, err, got.Stderr)
	return kib * 1024 / 1e6
}

func command(b *testing.B, lab *testkit.Lab, args string) func() {
	return func() { run(b, lab.Command(strings.Fields(args)...)) }
}

func cold(b *testing.B, lab *testkit.Lab, args string) func() {
	return func() {
		_ = os.Remove(lab.Resource(".checkpoint"))
		command(b, lab, args)()
	}
}

func pythonLoads(b *testing.B, lab *testkit.Lab) func() {
	return func() {
		run(b, exec.Command("python3", "-c",
			"import json, sys\nfor line in open(sys.argv[1]): json.loads(line)", lab.Resource("allocations.jsonl")))
	}
}
