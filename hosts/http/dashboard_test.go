package http_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
)

// A visit is a browser on a site, over a line that the test can spoil.
type visit struct {
	*browser.Browser
	site
	line *line
}

// newVisit signs in to the example lab, which has some weeks behind it.
func newVisit(t *testing.T, who string) visit {
	s := newSite(t)
	s.fill()
	v := visit{browser.New(t), s, newLine(t, s.URL)}
	v.Open(v.line.URL + "/#token=" + s.tokens[who])
	v.See("#who", who)
	v.See("#view", "retrieval/E61")
	return v
}

func (v visit) goTo(address string, texts ...string) {
	v.t.Helper()
	v.Eval("location.hash = args[0]", address)
	v.See("#view", texts...)
}

// fillIn sets fields, in the dialog if one is open.
func (v visit) fillIn(fields map[string]string) {
	v.t.Helper()
	within := "#view"
	if v.Eval(`$("#dialog").open`) == "true" {
		within = "#dialog"
	}
	for name, value := range fields {
		v.Set(within+" [name="+name+"]", value)
	}
}

// atlasNow has a stray on GPU 3.
const atlasNow = `index, uuid, name, memory.used [MiB], memory.total [MiB], utilization.gpu [%]
0, GPU-a, NVIDIA A100-SXM4-80GB, 40000 MiB, 81920 MiB, 88 %
1, GPU-b, NVIDIA A100-SXM4-80GB, 4 MiB, 81920 MiB, 0 %
2, GPU-c, NVIDIA A100-SXM4-80GB, 4 MiB, 81920 MiB, 0 %
3, GPU-d, NVIDIA A100-SXM4-80GB, 61440 MiB, 81920 MiB, 97 %
gpu_uuid, pid, used_gpu_memory [MiB], process_name
GPU-d, 14518, 61000 MiB, /usr/bin/python3
PID USER
14518 intern
`

func (s site) fill() {
	var past strings.Builder
	for i := range 90 {
		start := time.Now().Unix() - int64(93-i)*16*3600
		fmt.Fprintf(&past, `{"op": "allocate", "alloc_id": "a-%d", "server": %q, "pkg": %q, "exp_id": "old-%[1]d", `+
			`"user": "nightly", "reason": "baseline", "gpu_count": %[4]d, "t": %d}`+"\n",
			i, []string{"atlas", "desk", "hpc", "atlas"}[i%4], []string{"retrieval", "captioning", "speech"}[i%3],
			1+i%2, start)
		fmt.Fprintf(&past, `{"op": "release", "alloc_id": "a-%d", "outcome": %q, "t": %d}`+"\n", i,
			[]string{"RUN_FAILED", "COMPLETED", "COMPLETED"}[min(2, i%7)], start+int64(5+i%13)*3600)
	}
	testkit.Write(s.t, s.Resource("allocations.jsonl"), past.String())
	testkit.CopyTree(s.t, testkit.Root("examples", "captures"), filepath.Join(s.Dir, "captures"))
	testkit.Write(s.t, filepath.Join(s.Dir, "captures", "atlas.csv"), atlasNow)
	s.run(`BERTH_USER=nightly berth allocate --server atlas --pkg retrieval --exp E61 --for 9h --reason ablation
		BERTH_USER=agent berth allocate --server desk --pkg speech --exp S2 --gpu-ids 0 --reason 'smoke test'
		BERTH_USER=sweeps berth allocate --server hpc --pkg captioning --exp P4 --gpus 3 --for 2d --reason 'wave 1'
		for f in desk.csv atlas.csv hpc.txt; do cat captures/$f | berth snapshot --server ${f%.*} --from -; done`)
}

func (s site) run(script string) {
	s.t.Helper()
	got := s.Shell("sh", "set -e; "+script)
	require.Zero(s.t, got.Exit, got.Stderr)
}

func (s site) status() placement.Status { return testkit.JSON[placement.Status](s.Lab, "status") }

func (s site) allocationsOf(pkg string) []ledger.Entry {
	return testkit.JSON[ledger.History](s.Lab, "history", "--pkg", pkg).Allocations
}
