package http_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
)

func TestTheDashboardOfAnEmptyLab(t *testing.T) {
	server, b := testkit.NewLab(t).Serve(), browser.New(t)
	b.Open(server.URL)
	b.See("#view", "Sign in")
	b.Look("sign-in")
	b.Eval("location.href = args[0]", server.Link)
	b.See("#view", "No server is registered")
	assert.Equal(t, " ", b.Eval("location.hash + ' ' + document.cookie"),
		"the token is neither in the address nor in a script's reach")
	b.Look("empty")
	for address, text := range map[string]string{
		"place": "No server can take", "calendar": "Nothing is reserved", "timeline": "Nothing was booked",
		"cost": "no inventory", "months": "no inventory", "usage": "Nothing was booked", "budgets": "no budget",
		"inventory": "no inventory", "reefs": "no inventory", "servers/%": "No server has this name",
	} {
		b.Eval("location.hash = args[0]", address)
		b.See("#view", text)
	}
	b.Press("Validator")
	b.See("#verdict", "as you type")
	b.Press("Back to the dashboard")
	b.See("#view", "No server is registered")
}

func TestEveryViewOfALab(t *testing.T) {
	v := newVisit(t, "admin")
	v.run(`BERTH_USER=nightly berth reserve --server atlas --gpus 2 --at +50h --for 20h --pkg retrieval --exp final`)
	testkit.Start(t, v.With("BERTH_USER=agent").
		Command("allocate", "--server", "desk", "--pkg", "speech", "--exp", "S3", "--gpus", "2", "--wait"))
	for address, texts := range map[string][]string{
		"servers":            {"speech/S3", "GPU 3 of atlas is held by no one: GPU 3: intern, pid 14518", "in 9 h"},
		"servers/atlas":      {"intern, pid 14518, python3", "88%", "Utilisation of booked GPUs"},
		"place?gpus=2":       {"atlas", "Where it does not"},
		"calendar":           {"retrieval/final", "end not known"},
		"timeline":           {"retrieval/E61", "ablation"},
		"cost":               {"so far", "(idle)"},
		"months":             {"Total", "rapp-gateway"},
		"usage":              {"On failed runs"},
		"budgets":            {"of 200", "of 2000"},
		"inventory":          {"undeclared consumer speech"},
		"inventory/host-01":  {"Why it was bought", "reef:", "secret:", "89.00 EUR per month", "rapp-gateway"},
		"reefs":              {"exclusion"},
		"reefs/reef-storage": {"backup-bucket", "100%", "Out of its scope"},
	} {
		v.goTo(address, texts...)
		v.Look(strings.NewReplacer("/", "-", "?gpus=2", "").Replace(address))
	}
}

func TestAGPUIsCalledFreeOnlyIfItIs(t *testing.T) {
	v := newVisit(t, "viewer")
	v.Set("[name=q]", "free")
	v.See("#view", "Servers (2 of 3)", "the figures count only what matches", "3\nGPUs seen free")
	v.run("berth disable --server desk; berth disable --server atlas --gpu-ids 0,1 --reason fan")
	v.See("#view", "Servers (1 of 3)", "1\nGPUs seen free")
	assert.Equal(t, "0 · 88%\nnightly\nout of service", v.Text(".gpu"))

	v.Register(`{"name": "pool", "kind": "ssh", "gpus": [{"type": "l4", "count": 2}]}`)
	v.run(`printf '0, 0, 23034, 0\n1, 0, 23034, 0\n' | berth snapshot --server pool --from -
		echo '{"op": "allocate", "alloc_id": "x", "server": "pool", "pkg": "p", "gpu_count": 1, "t": 1790000000}' \
		>>outputs/_resources/allocations.jsonl`)
	for words, want := range map[string]string{"pool": "may be held", "stray": "intern", "speech/S2": "smoke test"} {
		v.Set("[name=q]", words)
		v.See("#view", "Servers (1 of 4)", want)
		assert.Equal(t, words == "stray", strings.Contains(v.Text(".gpus"), "free"), words)
	}
	assert.NotContains(t, v.Text("#view"), "Release", "a viewer is offered no change")
	v.Reload()
	v.See("#view", "Servers (1 of 4)")
}

func TestTheTimelineHasEveryServerAndEveryAllocation(t *testing.T) {
	v := newVisit(t, "viewer")
	var sweep strings.Builder
	for i := range 600 {
		fmt.Fprintf(&sweep, `{"op": "allocate", "alloc_id": "s%d", "server": "desk", "pkg": "sweep", "gpu_count": 1, `+
			`"t": %d}`+"\n"+`{"op": "release", "alloc_id": "s%[1]d", "outcome": "COMPLETED", "t": %[2]d}`+"\n",
			i, time.Now().Unix())
	}
	testkit.Write(t, v.Resource("allocations.jsonl"),
		string(testkit.Read(t, v.Resource("allocations.jsonl")))+sweep.String())
	v.goTo("timeline", "25 of 6", "500 of its 60")
	v.Until(`$(".bar[title^='captioning/P4']") && $(".bar[title^='retrieval/E61']") && true`)

	v.Eval(`$("button.bar[aria-label*='1 GPU']").focus()`)
	v.Type(kb.Enter)
	v.See("#dialog", "nightly", "baseline", "1 GPU on ")
	v.Type(kb.Escape)
	v.Until(`document.activeElement.matches(".bar")`)

	v.fillIn(map[string]string{"period": "year"})
	v.See("#view", "25 of 693")
	v.fillIn(map[string]string{"server": "atlas"})
	v.See("#view", "25 of 46")
	v.Press("Older")
	v.See("#view", "21 of 21 older ones")
	v.Press("Details retrieval/old-0")
	v.See("#dialog", "failed", "baseline")
}

func TestWhoeverPaysFindsEveryFigure(t *testing.T) {
	v := newVisit(t, "viewer")
	const month = "2026-09"
	v.goTo("cost?month="+month, "Cost in September 2026", "rapp-gateway", "berth cost close --month "+month)
	v.run("berth cost close --month " + month)
	v.fillIn(map[string]string{"by": "reef"})
	v.See("#view", "reef-railiance", "These figures no longer change")
	v.Press("Download CSV for September 2026")
	assert.Equal(t, v.Run("cost", "--month", month, "--by", "reef", "--format", "csv").Stdout,
		v.Downloaded("cost-by-reef-"+month+".csv"))
	v.Press("Download FOCUS for September 2026")
	assert.Equal(t, v.Run("cost", "--month", month, "--format", "focus").Stdout, v.Downloaded("focus-"+month+".csv"))

	v.Press("Month by month")
	v.See("#view", "Apr 2026", "Sep 2026", "closed")
	v.Press("reef-railiance")
	v.Press("host-01")
	v.See("#view", "Where its credentials are")

	v.goTo("bills", "Choose a bill")
	v.Upload("[name=bill]", filepath.Join(v.Dir, "captures", "desk.csv"))
	v.See("#view", "BilledCost")
	v.Upload("[name=bill]", testkit.Root("examples", "bill.csv"))
	v.See("#view", "6.75 EUR", "Spend that no record claims", "berth cost bill ./bill.csv --save")
	v.Look("bill")

	v.goTo("inventory?q=rapp-+service&sort=owner", "of 7 resources match")
	assert.NotContains(t, v.Text("tbody"), "gpu-box")
}

func TestAThousandServers(t *testing.T) {
	v := newVisit(t, "admin")
	many := make([]string, 997)
	for i := range many {
		many[i] = fmt.Sprintf(`{"name": "gpu%03d", "kind": "ssh", "gpus": [{"type": "l4", "count": 8}]}`, i)
	}
	v.Register("[" + strings.Join(many, ",") + "]")
	v.See("#view", "Servers (1000)", "1 to 24 of 1,000 servers")
	v.Press("Next")
	v.See("#view", "25 to 48")
	v.Click("[name=q]")
	v.Type("gpu99")
	v.See("#view", "Servers (7 of 1000)")
}
