package cluster

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const twoGPUs = `[{"name": "a", "kind": "ssh", "gpus": [{"type": "T4", "count": 2}]}]`

func open(t *testing.T, c *Cache, servers, snapshotOfA string, entries ...string) *Lab {
	sources := Sources{
		Registry: []byte(servers), Ledger: ledger.State{}.Feed([]byte(strings.Join(entries, "\n") + "\n")),
	}
	if snapshotOfA != "" {
		sources.Snapshots = map[string]blob.Bytes{"a": []byte(snapshotOfA)}
	}
	lab, err := c.Open(sources)
	require.NoError(t, err)
	return lab
}

func allocate(id, server, fields string) string {
	return fmt.Sprintf(`{"op": "allocate", "alloc_id": %q, "server": %q, "t": 10, %s}`, id, server, fields)
}

// holders has how many allocations each GPU has, and then how many GPUs are held by count.
func holders(s *Server) (counts []int) {
	for _, g := range s.GPUs {
		counts = append(counts, len(g.Holders))
	}
	return append(counts, s.AllHeldByCount())
}

func TestWhereAnAllocationLies(t *testing.T) {
	const twins = `[{"name": "a", "kind": "ssh", "gpus": [{"type": "t", "count": 2, "uuids": ["GPU-x", "GPU-y"]}]},
		{"name": "b", "kind": "ssh", "gpus": [{"type": "t", "count": 1, "uuids": ["GPU-y"]}]}]`
	const slurm = `[{"name": "a", "kind": "slurm", "gpus": [{"type": "t", "count": 2}]}]`
	for name, c := range map[string]struct {
		servers, server, fields string
		want                    []int
	}{
		"on the GPU that it names":           {twoGPUs, "a", `"gpu_ids": ["1"]`, []int{0, 1, 0}},
		"once, if it names one twice":        {twoGPUs, "a", `"gpu_ids": [1, "1"]`, []int{0, 1, 0}},
		"by count, if it names none":         {twoGPUs, "a", `"gpu_count": 2`, []int{0, 0, 2}},
		"by count, for a GPU that has gone":  {twoGPUs, "a", `"gpu_ids": ["0", "7"]`, []int{1, 0, 1}},
		"by count on Slurm, whatever it has": {slurm, "a", `"gpu_ids": ["0"]`, []int{0, 0, 1}},
		"on the same card of a twin":         {twins, "b", `"gpu_ids": ["0"]`, []int{0, 1, 0}},
	} {
		lab := open(t, new(Cache), c.servers, "", allocate("x", c.server, c.fields))
		assert.Equal(t, c.want, holders(lab.Server(lab.Named("a"))), name)
	}
}

func TestWhatAGPUIsTakenToBeDoing(t *testing.T) {
	const busyAt20 = `{"server": "a", "t": 20, "gpus": [{"index": 0, "free": false}]}`
	booked := allocate("x", "a", `"gpu_ids": ["0"]`)
	released := func(outcome string) string {
		return `{"op": "release", "alloc_id": "x", "t": 30, "outcome": "` + outcome + `"}`
	}
	for name, c := range map[string]struct {
		entries []string
		now     float64
		want    Activity
		isStray bool
	}{
		"busy, and held by no one":           {nil, 40, Busy, true},
		"busy, and held":                     {[]string{booked}, 40, Busy, false},
		"an old reading still marks a stray": {nil, 9000, Unjudged, true},
		"released with an outcome":           {[]string{booked, released("COMPLETED")}, 40, Unjudged, false},
		"released without one":               {[]string{booked, released("ENDED")}, 40, Busy, true},
	} {
		lab := open(t, new(Cache), twoGPUs, busyAt20, c.entries...)
		server := lab.ServerAt(0)
		assert.Equal(t, c.want, server.At(c.now, 600).Activity(server.GPU("0")), name)
		assert.Equal(t, c.isStray, server.GPU("0").IsStray(), name)
	}
}

func TestWhichServersAreTheCallersMachine(t *testing.T) {
	lab := open(t, new(Cache), `[{"name": "gpu1.lab.example", "kind": "ssh"}, {"name": "desk", "kind": "local"},
		{"name": "far", "kind": "ssh", "control": {"host": "192.0.2.7"}}]`, "")
	for want, machine := range map[string]placement.Machine{
		"gpu1.lab.example": {Hostname: "GPU1"},
		"far":              {Hostname: "other", Addresses: []string{"192.0.2.7"}},
		"desk":             {Hostname: "other"},
	} {
		here, err := lab.Here(machine, true)
		require.NoError(t, err)
		assert.Equal(t, registry.Registry{lab.Named(want)}, here)
	}
	_, err := lab.Here(placement.Machine{Hostname: "other"}, false)
	assert.True(t, reason.Of(err).Has(placement.CodeNotHere))
}

func TestACacheChangesNoAnswer(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var cache Cache
	var entries []string
	for range 200 {
		id := fmt.Sprint(r.IntN(6))
		entries = append(entries, []string{
			allocate(id, "a", fmt.Sprintf(`"gpu_ids": ["%d"]`, r.IntN(2))),
			`{"op": "link", "alloc_id": "` + id + `", "t": 11, "expected_end": 99}`,
			`{"op": "release", "alloc_id": "` + id + `", "t": 12}`,
		}[r.IntN(3)])
		cached, fresh := open(t, &cache, twoGPUs, "", entries...), open(t, new(Cache), twoGPUs, "", entries...)
		require.Equal(t, fresh.Allocations(), cached.Allocations())
		require.Equal(t, fresh.ServerAt(0).GPUs, cached.ServerAt(0).GPUs)
	}
}
