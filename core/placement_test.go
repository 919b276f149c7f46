package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

func TestNoSequenceOverbooksAndRecommendForetellsAllocate(t *testing.T) {
	granted := 0
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 3))
		w := core.World{Ledger: ledger.State{}.Feed(nil)}
		w.Now, w.Servers = 1e9, fmt.Appendf(nil,
			`[{"name": "s", "kind": %q, "gpus": [{"type": "a", "count": 3, "mem_gb": 80},
			{"type": "b", "count": 2, "mem_gb": 24},
			{"type": "a", "count": 2, "mem_gb": 40, "out_of_service": {"6": "x"}}]}]`,
			[]string{"ssh", "ssh", "slurm"}[seed%3])
		if seed%2 == 0 { // an allocation of the Python tool, with no ids
			w.Ledger = w.Ledger.Feed(
				fmt.Appendf(nil,
					`{"op": "allocate", "alloc_id": "old", "server": "s", "gpu_count": 1, "gpu_type": %q, "t": 1}`+
						"\n", []string{"", "a", "b"}[r.IntN(3)]))
		}
		for range 30 {
			w.Now, w.Nonce = w.Now+1, fmt.Sprintf("%012x", r.Int64N(4))
			if r.IntN(4) == 0 {
				w.Snapshots = map[string]blob.Bytes{
					"s": fmt.Appendf(nil,
						`{"t": %f, "gpus": [{"index": %d, "free": true}, {"index": %d, "free": false}]}`, w.Now,
						r.IntN(3), 3+r.IntN(3)),
				}
			}
			if open := w.Ledger.Allocations(); len(open) > 0 && r.IntN(3) == 0 {
				d, err := core.Release.Decide(w, placement.ReleaseRequest{
					Alloc: open[r.IntN(len(open))].ID, Outcome: "ENDED",
				})
				require.NoError(t, err)
				w.Ledger = w.Ledger.Feed(d.Writes.Append)
			}
			req := placement.AllocateRequest{Server: "s", Requirement: placement.Requirement{
				Pkg:      "p",
				Exp:      "e",
				GPUCount: new(1 + r.IntN(3)),
				GPUType:  []string{"", "A", "b"}[r.IntN(3)],
				MinMemGB: float64(r.IntN(3) * 30),
			}}
			foretold, err := core.Recommend.Decide(w, req.Requirement)
			require.NoError(t, err)
			if r.IntN(4) == 0 {
				req.GPUCount, req.GPUIDs = nil, []string{strconv.Itoa(r.IntN(8))}
			}
			d, err := core.Allocate.Decide(w, req)
			if req.GPUIDs == nil {
				isOffered := slices.ContainsFunc(foretold.Result.Candidates, func(c placement.Candidate) bool {
					return c.Sbatch != nil || !slices.Contains(c.Codes, placement.CodeBusy) // Slurm queues a job
				})
				require.Equal(t, isOffered, err == nil, "%v, after %+v", err, foretold.Result)
				require.True(t, err != nil || slices.Equal(foretold.Result.Candidates[0].GPUIDs, d.Result.GPUIDs))
			}
			if err != nil {
				continue
			}
			granted++
			w.Ledger = w.Ledger.Feed(d.Writes.Append)
			status, err := core.Status.Decide(w, placement.StatusRequest{})
			require.NoError(t, err)
			require.Empty(t, status.Result.Conflicts)
			require.LessOrEqual(t, status.Result.Servers[0].HeldGPUs, 6, "seed %d", seed)
		}
	}
	require.Greater(t, granted, 1000)
}
