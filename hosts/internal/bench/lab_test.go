package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	berthclient "github.com/berth/berth/hosts/client"
	"github.com/berth/berth/internal/testkit"
)

// withRecords is a lab of 50 servers that each name a resource, and that many records.
func withRecords(b *testing.B, lines, count int) *testkit.Lab {
	return addRecords(b, storeOf(b, lines, 50), count)
}

func addRecords(b *testing.B, lab *testkit.Lab, count int) *testkit.Lab {
	records(b, lab, count)
	registry := string(testkit.Read(b, lab.Resource("servers.json")))
	registry = regexp.MustCompile(`"name": ("\w+"),`).ReplaceAllString(registry, `$0 "resource_id": $1,`)
	testkit.Write(b, lab.Resource("servers.json"), registry)
	return lab
}

// firstFull is the first of the five servers that addQueue fills.
const firstFull = 45

// addQueue fills five servers, and has 20 processes wait for them until they are stopped.
func addQueue(b *testing.B, lab *testkit.Lab) (stop func()) {
	var waiters []*exec.Cmd
	for server := firstFull; server < firstFull+5; server++ {
		booking := fmt.Sprintf("allocate --server gpu%04d --pkg queued --exp e --gpus 8 --for 9h", server)
		command(b, lab, booking)()
		for range 4 {
			waiter := lab.Command(strings.Fields(booking + " --wait")...)
			testkit.Start(b, waiter)
			waiters = append(waiters, waiter)
		}
	}
	testkit.Until(b, "all to join the queue", func() bool {
		return len(testkit.JSON[placement.Status](lab, "status").Queue) == len(waiters)
	})
	return func() {
		for _, waiter := range waiters {
			testkit.Kill(waiter)
		}
	}
}

// holding is one open allocation of some GPUs on each of some servers, or several rounds of them.
func holding(servers, gpus, rounds int) string {
	var entries strings.Builder
	for round := range rounds {
		for server := range servers {
			var ids []string
			for gpu := range gpus {
				ids = append(ids, fmt.Sprint(round*gpus+gpu))
			}
			entries.Write(ledger.NewEntry(ledger.Allocate{
				Header: ledger.Header{AllocID: fmt.Sprintf("a-%06x%06x", server, round), User: "tester"},
				Booking: ledger.Booking{
					Server: fmt.Sprintf("gpu%04d", server), Pkg: "p", ExpID: "e", GPUCount: gpus, GPUIDs: ids,
				},
			}, 1790000000).Line())
		}
	}
	return entries.String()
}

func BenchmarkLargeInventory(b *testing.B) {
	labs := []*testkit.Lab{withRecords(b, 0, 10_000), withRecords(b, 0, 50), storeOf(b, 0, 50)}
	var servers []testkit.Server
	for _, lab := range labs {
		testkit.Write(b, lab.Resource("allocations.jsonl"), holding(1, 8, 1))
		servers = append(servers, lab.Serve())
	}
	for i, against := range []string{"50", "none"} {
		large, small := paced(100, allocateByCommand(b, labs[0]), allocateByCommand(b, labs[i+1]))
		ratio(b, "allocate with 10,000 records / "+against, large, small, 1.5)
		large, small = paced(100, allocateOverHTTP(b, servers[0]), allocateOverHTTP(b, servers[i+1]))
		ratio(b, "allocate with 10,000 records / "+against+", HTTP", large, small, 1.5)
	}
	t := interleaved(50, command(b, labs[0], "recommend"), command(b, labs[1], "recommend"))
	ratio(b, "recommend with 10,000 records / 50", t[0], t[1], 1.5)
	for op, body := range map[string]string{
		"recommend": "",
		"wait":      `{"ticket": "t", "pkg": "p", "exp": "e", "server": "gpu0000"}`,
	} {
		t = interleaved(300, func() { post(b, servers[0], op, body) }, func() { post(b, servers[1], op, body) })
		ratio(b, op+" with 10,000 records / 50, HTTP", t[0], t[1], 1.5)
	}
}

// besideWaiters times another user's link before and while some wait on 200 full servers.
func besideWaiters(
	b *testing.B, what string, waiters int, wait func(*testkit.Lab, testkit.Server, string), overHTTP bool,
) {
	lab := storeOf(b, 0, 200)
	testkit.Write(b, lab.Resource("allocations.jsonl"), holding(200, 8, 1))
	server := lab.Serve()
	linked := 0
	link := func() {
		linked++
		id := fmt.Sprintf("a-%06x000000", linked%200)
		if overHTTP {
			post(b, server, "link", `{"alloc": "`+id+`", "job_id": "7"}`)
		} else {
			run(b, lab.Command("link", "--alloc", id, "--job-id", "7"))
		}
	}
	pause := func() { time.Sleep(100 * time.Millisecond) }
	queue := func() (order []string) {
		var status placement.Status
		require.NoError(b, json.Unmarshal([]byte(post(b, server, "status", "")), &status))
		for _, w := range status.Queue {
			order = append(order, w.Exp)
		}
		return order
	}

	quiet := interleaved(50, pause, link)[1]
	for i := range waiters {
		wait(lab, server, fmt.Sprint(i))
		time.Sleep(5 * time.Millisecond)
	}
	testkit.Until(b, "all to join the queue", func() bool { return len(queue()) == waiters })
	before := queue()
	// Some leases long, so that a waiter who cannot renew in time is seen to be gone.
	var crowded times
	for range 10 {
		crowded = append(crowded, interleaved(25, pause, link)[1]...)
		require.Equal(b, before, queue(), "no live waiter loses its place")
	}
	slices.Sort(crowded)
	limit := 3.0
	if overHTTP {
		limit = 5
	}
	ratio(b, "link beside "+what+" / quiet", crowded, quiet, limit)
}

func BenchmarkWaitingProcesses(b *testing.B) {
	besideWaiters(b, "200 waiting processes", 200, func(lab *testkit.Lab, _ testkit.Server, exp string) {
		testkit.Start(b, lab.Command("allocate", "--pkg", "p", "--exp", exp, "--wait"))
	}, false)
}

func BenchmarkWaitingClients(b *testing.B) {
	ctx, stop := context.WithCancel(b.Context())
	var clients sync.WaitGroup
	besideWaiters(b, "1,000 waiting clients", 1000, func(_ *testkit.Lab, server testkit.Server, exp string) {
		c, err := berthclient.Open(server.URL, berthclient.Options{Token: server.Token})
		require.NoError(b, err)
		clients.Go(func() {
			_, _ = c.Wait(ctx, placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: exp}})
		})
	}, true)
	stop()
	clients.Wait()
}

func BenchmarkBusyDay(b *testing.B) {
	busy, empty := storeOf(b, 0, 50), storeOf(b, 0, 50)
	var entries strings.Builder
	for i := range 7000 {
		header, now := ledger.Header{AllocID: fmt.Sprintf("a-%012x", i), User: "tester"}, float64(time.Now().Unix())
		allocate, release := ledger.Allocate{Header: header}, ledger.Release{Header: header}
		allocate.Server, allocate.RequestID = "gpu0000", fmt.Sprintf("%032x", 2*i)
		release.Outcome, release.RequestID = ledger.Completed, fmt.Sprintf("%032x", 2*i+1)
		entries.Write(append(ledger.NewEntry(allocate, now).Line(), ledger.NewEntry(release, now).Line()...))
	}
	testkit.Write(b, busy.Resource("allocations.jsonl"), entries.String())
	requests := 0
	for _, engine := range []string{"native", "wasm"} {
		allocate := func(lab *testkit.Lab) func() {
			return func() {
				requests++
				run(b, lab.Command("--engine", engine, "allocate", "--pkg", "p", "--exp", "e", "--request-id",
					fmt.Sprint("r", requests)))
			}
		}
		t := interleaved(map[string]int{"native": 101, "wasm": 11}[engine], allocate(busy), allocate(empty))
		ratio(b, "allocate after 7,000 releases with ids / none, "+engine, t[0], t[1], 2)
	}
}

func BenchmarkManyOpen(b *testing.B) {
	full, empty := storeOf(b, 0, 1000), storeOf(b, 0, 1000)
	testkit.Write(b, full.Resource("allocations.jsonl"), holding(1000, 1, 7))
	servers := []testkit.Server{full.Serve(), empty.Serve()}
	for name, body := range map[string]string{
		"any server": `{"pkg": "p", "exp": "e"}`,
		"one server": `{"pkg": "p", "exp": "e", "server": "gpu0500"}`,
	} {
		write := func(s testkit.Server) func() {
			return func() {
				id := ledger.ParseEntry(post(b, s, "allocate", body)).AllocID
				post(b, s, "release", `{"alloc": "`+id+`", "outcome": "COMPLETED"}`)
			}
		}
		t := interleaved(300, write(servers[0]), write(servers[1]))
		ratio(b, "HTTP writes with 7,000 open / none, "+name, t[0], t[1], 2)
	}
}

// installed is a copy of a program. One that a linker has just written starts a fifth slower, since the kernel
// caches it in smaller pieces.
func installed(b *testing.B, program string) string {
	path := filepath.Join(b.TempDir(), filepath.Base(program))
	run(b, exec.Command("install", program, path))
	run(b, exec.Command("sync", path))
	return path
}

// BenchmarkPeer needs canhazgpu and redis-server on PATH.
func BenchmarkPeer(b *testing.B) {
	rig := testkit.NewRig(b)
	rig.Install("abcdefgh")
	b.Setenv("BERTH_TEST_BINARY", installed(b, testkit.Berth(b)))
	peer := installed(b, testkit.Need(b, "canhazgpu"))
	port := testkit.FreePort(b)
	redis := exec.Command(testkit.Need(b, "redis-server"), "--bind", "127.0.0.1", "--port", port,
		"--dir", b.TempDir(), "--appendonly", "yes", "--appendfsync", "always")
	testkit.Start(b, redis)
	canhazgpu := func(args ...string) *exec.Cmd {
		return exec.Command(peer, append([]string{"--redis-host", "127.0.0.1", "--redis-port", port}, args...)...)
	}
	testkit.Until(b, "Redis", func() bool {
		return canhazgpu("admin", "--gpus", "8", "--provider", "fake").Run() == nil
	})

	lab := storeOf(b, 0, 1)
	var booked testkit.Result
	t := interleaved(301,
		func() { booked = lab.Run("allocate", "--pkg", "p", "--exp", "e") },
		func() {
			id := ledger.ParseEntry(booked.Stdout).AllocID
			run(b, lab.Command("release", "--alloc", id, "--outcome", "COMPLETED"))
		},
		func() { run(b, canhazgpu("reserve", "--gpus", "1", "--duration", "1h")) },
		func() { run(b, canhazgpu("release")) },
	)
	ratio(b, "berth allocate / canhazgpu reserve", t[0], t[2], 0.9)

	// Neither has pipes to wait for, since canhazgpu leaves its release to a process in the background.
	t = interleaved(101,
		func() { require.NoError(b, rig.Wrapper().Command("--", "true").Run()) },
		func() { require.NoError(b, canhazgpu("run", "--gpus", "1", "--", "true").Run()) },
		func() {
			require.NoError(b, os.RemoveAll(rig.Resource("snapshots"))) // so that each run probes
			run(b, canhazgpu("admin", "--gpus", "8", "--provider", "fake", "--force"))
		},
	)
	require.Greater(b, rig.Probes(), 101)
	ratio(b, "berth-run -- true / canhazgpu run", t[0], t[1], 1)
}

func BenchmarkSweep(b *testing.B) {
	const gpus, lines = 8, 40
	rig := testkit.NewRig(b)
	rig.Install("abcdefgh")
	testkit.Write(b, filepath.Join(rig.Dir, "sweep"), strings.Repeat("sleep 10\n", lines))
	took := interleaved(1, func() { run(b, rig.Wrapper().Command("--each", "sweep")) })[0].median() / 1000
	booked := 0.0
	for _, e := range testkit.JSON[ledger.History](rig.Lab, "history").Allocations {
		booked += e.ReleasedAt - e.T
	}
	atMost(b, "a sweep of 10-second jobs, % of GPU time not booked", 100-100*booked/(gpus*took), 5,
		"%d lines on %d GPUs in %.1f s", lines, gpus, took)
}

// BenchmarkSharedSweep has four machines, which each run a line at a time, and one folder for a store.
func BenchmarkSharedSweep(b *testing.B) {
	sweepOf := func(lines int) func() {
		return func() {
			lab := labOfEights(b, 4)
			testkit.Write(b, filepath.Join(lab.Dir, "sweep"), strings.Repeat("true\n", lines))
			var wrappers []*testkit.Background
			for n := range 4 {
				machine := lab.Wrapper().With(fmt.Sprint("BERTH_HERE=s", n))
				wrappers = append(wrappers, machine.Background("--each", "sweep", "--no-probe", "--max", "1"))
			}
			for _, wrapper := range wrappers {
				require.NoError(b, wrapper.Wait())
			}
			entries := string(testkit.Read(b, lab.Resource("allocations.jsonl")))
			require.Equal(b, lines, strings.Count(entries, `"op": "allocate"`))
		}
	}
	t := interleaved(1, sweepOf(10_000), sweepOf(1000))
	ratio(b, "10,000 lines over four wrappers / 1,000", t[0], t[1], 12)
}
