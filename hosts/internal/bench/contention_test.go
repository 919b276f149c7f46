package bench

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

// onStore moves a lab's store to a new database, if that is the kind.
func onStore(b *testing.B, kind string, database *testkit.Postgres, lab *testkit.Lab) *testkit.Lab {
	if kind == "files" {
		return lab
	}
	url := database.Database()
	run(b, lab.Command("store", "copy", "--to", url))
	return lab.With("BERTH_STORE=" + url)
}

// busy keeps some clients repeating one thing until stop is called.
func busy(b *testing.B, clients int, repeat func()) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			for ctx.Err() == nil {
				repeat()
			}
		})
	}
	time.Sleep(time.Second)
	return func() {
		cancel()
		all.Wait()
	}
}

// paced times two writers in turns. It pauses before each, so that neither runs on the other's warm path.
func paced(rounds int, first, second func() (undo func())) (a, b times) {
	var undo func()
	rest := func() {
		if undo != nil {
			undo()
		}
		time.Sleep(5 * time.Millisecond)
	}
	t := interleaved(rounds, rest, func() { undo = first() }, rest, func() { undo = second() })
	undo()
	return t[1], t[3]
}

func allocateOverHTTP(b *testing.B, s testkit.Server) func() func() {
	return func() func() {
		id := ledger.ParseEntry(post(b, s, "allocate", `{"pkg": "p", "exp": "e"}`)).AllocID
		return func() { post(b, s, "release", `{"alloc": "`+id+`", "outcome": "COMPLETED"}`) }
	}
}

func allocateByCommand(b *testing.B, lab *testkit.Lab) func() func() {
	return func() func() {
		id := testkit.JSON[ledger.Entry](lab, "allocate", "--pkg", "p", "--exp", "e").AllocID
		return command(b, lab, "release --outcome COMPLETED --alloc "+id)
	}
}

// BenchmarkReaders compares a booking on the store that is being read with one on a second store of the same
// machine. Both compete for the same processors, so the ratio is what sharing the store costs.
func BenchmarkReaders(b *testing.B) {
	database := testkit.StartPostgres(b)
	for _, kind := range []string{"files", "postgres"} {
		read, other := onStore(b, kind, database, storeOf(b, 100_000, 50)), onStore(b, kind, database,
			storeOf(b, 100_000, 50))
		readServer, otherServer := read.Serve(), other.Serve()
		post(b, otherServer, "recommend", "")
		for _, load := range []struct {
			clients int
			op      string
		}{{8, "history"}, {32, "recommend"}} {
			name := fmt.Sprintf("%s: allocate beside %d × %s", kind, load.clients, load.op)

			stop := busy(b, load.clients, func() { post(b, readServer, load.op, "") })
			same, apart := paced(60, allocateOverHTTP(b, readServer), allocateOverHTTP(b, otherServer))
			ratio(b, name+", HTTP", same, apart, 3)
			same, apart = paced(30, allocateByCommand(b, read), allocateByCommand(b, other))
			ratio(b, name+", mixed", same, apart, 3)
			stop()

			stop = busy(b, load.clients, func() { read.Run(strings.Fields(load.op)...) })
			same, apart = paced(20, allocateByCommand(b, read), allocateByCommand(b, other))
			ratio(b, name+", commands", same, apart, 3)
			stop()
		}
	}
}

func BenchmarkRunLog(b *testing.B) {
	statusWith := func(runs, lines int) func() {
		lab := storeOf(b, 0, 1)
		var entries, log strings.Builder
		for i := range runs {
			fmt.Fprintf(&entries,
				`{"op": "allocate", "alloc_id": "%d", "server": "gpu0000", "run_id": "run-%[1]d", "t": 1}`+"\n", i)
		}
		for i := range lines {
			fmt.Fprintf(&log, `{"op": "launched", "run_id": "other-%d", "started_at": 1790000000}`+"\n", i)
		}
		testkit.Write(b, lab.Resource("allocations.jsonl"), entries.String())
		testkit.Write(b, lab.Dir+"/outputs/_live/runs.jsonl", log.String())
		return command(b, lab, "status")
	}
	t := interleaved(9, statusWith(1000, million), statusWith(100, million/10))
	ratio(b, "status with ten times the runs and the log", t[0], t[1], 15)
}
