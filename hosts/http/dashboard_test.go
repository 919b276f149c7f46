package http_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
)

// busyLab is the example lab after some weeks of use.
func busyLab(t *testing.T, lab *testkit.Lab) {
	var past strings.Builder
	for i := range 60 {
		start := time.Now().Unix() - int64(61-i)*9*3600
		fmt.Fprintf(&past, `{"op": "allocate", "alloc_id": "a-%d", "server": %q, "pkg": %q, "exp_id": "E%[1]d", `+
			`"gpu_count": %[4]d, "t": %d}`+"\n",
			i, []string{"atlas", "desk", "hpc", "atlas"}[i%4], []string{"retrieval", "captioning", "speech"}[i%3],
			1+i%2, start)
		fmt.Fprintf(&past, `{"op": "release", "alloc_id": "a-%d", "outcome": %q, "t": %d}`+"\n", i,
			[]string{"RUN_FAILED", "COMPLETED", "COMPLETED"}[min(2, i%7)], start+int64(5+i%13)*3600)
	}
	testkit.Write(t, lab.Resource("allocations.jsonl"), past.String())
	testkit.CopyTree(t, testkit.Root("examples"), filepath.Join(lab.Dir, "examples"))
	got := lab.Shell("sh", `set -e; mv examples/data data; berth register --file examples/servers.json
		for f in desk.csv atlas.csv hpc.txt; do
		cat examples/captures/$f | berth snapshot --server ${f%.*} --from -; done
		BERTH_USER=nightly berth allocate --server atlas --pkg retrieval --exp E61 --gpu-count 2 --reason ablation
		BERTH_USER=agent berth allocate --server desk --pkg speech --exp S2 --gpu-ids 0 --reason 'smoke test'
		BERTH_USER=sweeps berth allocate --server hpc --pkg captioning --exp P4 --gpu-count 3 --reason 'sweep, wave 1'`)
	require.Zero(t, got.Exit, got.Stderr)
}

func TestDashboard(t *testing.T) {
	lab := testkit.NewLab(t)
	server, b := lab.Serve(), browser.New(t)
	visit := func(page, text, picture string) {
		b.Click(`nav a[href="#` + page + `"]`)
		b.See("#view", text)
		b.Look(picture + "-" + page)
	}
	b.Open(server.URL)
	b.See("#view", "Sign in")
	b.Eval("location.href = args[0]", server.Link)
	b.See("#view", "No server is registered")
	assert.Equal(t, " ", b.Eval("location.hash + ' ' + document.cookie"),
		"the token is neither in the address nor in a script's reach")
	for _, page := range [][2]string{
		{"place", "No server can take"},
		{"timeline", "Nothing was booked"},
		{"cost", "No cost can be shown"},
		{"inventory", "no inventory"},
		{"servers", "No server is"},
	} {
		visit(page[0], page[1], "empty")
	}

	busyLab(t, lab)
	testkit.Start(t, lab.With("BERTH_USER=agent").
		Command("allocate", "--server", "desk", "--pkg", "speech", "--exp", "S3", "--gpu-count", "2", "--wait"))
	b.See("#view", "speech/S3") // with no reload
	for _, page := range [][2]string{
		{"servers", "GPU 3 of atlas"},
		{"timeline", "retrieval/E61"},
		{"cost", "(idle)"},
		{"inventory", "undeclared consumer speech"},
		{"place", "1. atlas"},
	} {
		visit(page[0], page[1], "lab")
	}

	b.Set("[name=gpu_type]", "a100")
	b.See("#view", "no GPU block matches")
	const markup = `<img src=x onerror="document.title='run'">`
	for pair := range slices.Chunk([]string{"pkg", markup, "exp", "e", "reason", markup}, 2) {
		b.Set("[name="+pair[0]+"]", pair[1])
	}
	b.Click(".candidate button")
	b.See("#notice", "Booked a100 2 on atlas")
	b.Click(`nav a[href="#servers"]`)
	b.See("#view", markup+"/e")
	assert.Equal(t, "null berth", b.Eval(`$("img") + " " + document.title`))
	b.Click("tr:last-child .release")
	b.Click("dialog .primary")
	b.See("#notice", "Released")
	assert.Equal(t, ledger.Completed,
		testkit.JSON[ledger.History](lab, "history", "--pkg", markup).Allocations[0].Outcome)

	many := make([]string, 197)
	for i := range many {
		many[i] = fmt.Sprintf(
			`{"name": "gpu%03d", "kind": "ssh", "gpus": [{"type": "l4", "count": 8, "mem_gb": 24}]}`, i)
	}
	lab.Register("[" + strings.Join(many, ",") + "]")
	b.See("#view", "Servers (200)")
	b.Look("many-servers")
	b.Set("[type=search]", "gpu19")
	b.See("#view", "Servers (7)")

	b.Open(server.URL + "/validator/")
	b.See("#verdict", "as you type")
}
