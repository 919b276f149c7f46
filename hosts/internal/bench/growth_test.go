package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

// addSnapshots gives each server of a generated lab a fresh one, in which its eight GPUs are idle.
func addSnapshots(b *testing.B, lab *testkit.Lab, servers int) {
	var capture strings.Builder
	for gpu := range 8 {
		fmt.Fprintf(&capture, "%d, 0, 81920, 0\n", gpu)
	}
	testkit.Write(b, filepath.Join(lab.Dir, "capture.csv"), capture.String())
	command(b, lab, "snapshot --server gpu0000 --from capture.csv")()
	first := string(testkit.Read(b, lab.Resource("snapshots/gpu0000.json")))
	for i := range servers {
		name := fmt.Sprintf("gpu%04d", i)
		testkit.Write(b, lab.Resource("snapshots/"+name+".json"), strings.ReplaceAll(first, "gpu0000", name))
	}
}

// BenchmarkTenTimesTheServers has half of each server's GPUs held, by an allocation each, and every server probed.
func BenchmarkTenTimesTheServers(b *testing.B) {
	database := testkit.StartPostgres(b)
	for _, kind := range []string{"files", "postgres"} {
		bookings := func(servers int) func() {
			lab := storeOf(b, 0, servers)
			testkit.Write(b, lab.Resource("allocations.jsonl"), holding(servers, 1, 4))
			addSnapshots(b, lab, servers)
			s := onStore(b, kind, database, lab).Serve()
			return func() {
				together(16, 20, func() {
					id := ledger.ParseEntry(post(b, s, "allocate", `{"pkg": "p", "exp": "e"}`)).AllocID
					post(b, s, "release", `{"alloc": "`+id+`", "outcome": "COMPLETED"}`)
				})
			}
		}
		t := interleaved(9, bookings(1000), bookings(100))
		ratio(b, kind+": 320 bookings at 1,000 servers / at 100", t[0], t[1], 2)
	}
}

func together(clients, rounds int, round func()) {
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			for range rounds {
				round()
			}
		})
	}
	all.Wait()
}

// processorTime is what all the threads of some processes have used.
func processorTime(b *testing.B, processes []*exec.Cmd) (total time.Duration) {
	for _, p := range processes {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Process.Pid))
		require.NoError(b, err)
		require.NotEmpty(b, threads)
		for _, path := range threads {
			data, _ := os.ReadFile(path) // the thread may have ended
			running, _, _ := strings.Cut(string(data), " ")
			nanoseconds, _ := strconv.Atoi(running)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}

// BenchmarkTenTimesTheWaiters has as many waiting processes as full servers.
func BenchmarkTenTimesTheWaiters(b *testing.B) {
	const watched = 12 * time.Second
	measure := func(n int) time.Duration {
		lab := storeOf(b, 0, n)
		testkit.Write(b, lab.Resource("allocations.jsonl"), holding(n, 8, 1))
		var waiters []*exec.Cmd
		for i := range n {
			waiters = append(waiters, lab.Command("allocate", "--pkg", "p", "--exp", fmt.Sprint(i), "--wait"))
			testkit.Start(b, waiters[i])
			defer testkit.Kill(waiters[i])
		}
		testkit.Until(b, "all to join the queue", func() bool {
			return len(testkit.JSON[placement.Status](lab, "status").Queue) == n
		})
		before := processorTime(b, waiters)
		time.Sleep(watched)
		return processorTime(b, waiters) - before
	}
	many, few := measure(200), measure(20)
	atMost(b, "processor time of 200 waiters / of 20", many.Seconds()/few.Seconds(), 12,
		"%.1f%% of a core against %.1f%%", 100*many.Seconds()/watched.Seconds(), 100*few.Seconds()/watched.Seconds())
}

// BenchmarkTenTimesTheJobs has each job of a trace come ten times, a second apart, to ten times the servers.
func BenchmarkTenTimesTheJobs(b *testing.B) {
	for _, trace := range traces {
		path := testkit.Shared(b, "traces", trace.name)
		header, rows, _ := strings.Cut(string(testkit.Read(b, path)), "\n")
		larger := []string{header + "\n"}
		for row := range strings.Lines(rows) {
			first, rest, _ := strings.Cut(row, ",")
			submit, err := strconv.Atoi(first)
			require.NoError(b, err)
			for i := range 10 {
				larger = append(larger, fmt.Sprint(submit+i, ",", rest))
			}
		}
		small, large := labOfEights(b, trace.servers), labOfEights(b, 10*trace.servers)
		testkit.Write(b, filepath.Join(large.Dir, "trace.csv"), strings.Join(larger, ""))
		t := interleaved(3, command(b, large, "simulate --trace trace.csv"),
			command(b, small, "simulate --trace "+path))
		ratio(b, "simulating ten times "+trace.name, t[0], t[1], 12)
	}
}
