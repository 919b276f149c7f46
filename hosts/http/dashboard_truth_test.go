package http_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
)

func TestGPUsThatAreSetAsideAreNotFree(t *testing.T) {
	v := newVisit(t, "user")
	v.See(".figures", "3\nGPUs seen free")
	v.run("BERTH_USER=paper berth reserve --server atlas --gpus 2 --at next --for 5h --pkg p --exp final")
	v.See(".figures", "1\nGPUs seen free")
	v.See(".cards", "reserved\nfor paper until ")

	testkit.Start(t, v.With("BERTH_USER=big").
		Command("allocate", "--server", "desk", "--pkg", "p", "--exp", "waits", "--gpus", "2", "--wait"))
	v.See(".figures", "0\nGPUs seen free")
	v.See(".cards", "held back\nfor big until ")
	v.goTo("servers/desk", "Waiting, in order", "p/waits")
	v.goTo("calendar?server=desk", "1 waiter", "p/waits")

	v.run("berth disable --server atlas")
	v.goTo("servers", "at risk", "its server is disabled", "It can be claimed until")
	for _, server := range []string{"hpc", "atlas"} {
		v.goTo("calendar?server="+server, "Calendar")
		v.See(".week h2", server)
		assert.Equal(t, "null", v.Eval(`$("[aria-label^=Reserve], .days button")`), server)
	}
}

func TestAJobThatWasKilledIsALeak(t *testing.T) {
	v := newVisit(t, "viewer")
	job := v.Wrapper().Command("--server", "desk", "--pkg", "killed", "--exp", "e",
		"--", "sh", "-c", "echo $$ >pid; exec sleep 600")
	testkit.Start(t, job)
	v.See("#view", "killed/e")
	v.run("until [ -s pid ]; do sleep 0.05; done")
	require.NoError(t, job.Process.Kill())
	v.run("kill -9 $(cat pid) || true")
	v.See(".attention", "leak")
	assert.Len(t, v.status().Leaks, 1)
}

func TestAStrayIsNotBookedByAClickButCanBeForItsOwner(t *testing.T) {
	v := newVisit(t, "admin")
	v.run(`berth allocate --server atlas --gpus 2 --pkg p --exp e`)
	v.goTo("place?pkg=p&exp=onto-stray", "seen busy", "First, since")
	v.Press("Allocate on atlas")
	v.See("#notice .error", "busy")
	assert.Len(t, v.allocationsOf("p"), 1)

	spread := strings.NewReplacer("2, GPU-c, NVIDIA A100-SXM4-80GB, 4 MiB, 81920 MiB, 0 %",
		"2, GPU-c, NVIDIA A100-SXM4-80GB, 9000 MiB, 81920 MiB, 90 %",
		"PID USER", "GPU-c, 14518, 9000 MiB, /usr/bin/python3\nPID USER").Replace(atlasNow)
	testkit.Write(t, filepath.Join(v.Dir, "now.csv"), spread)
	v.run(`berth release --mine --outcome COMPLETED
		berth reserve --server atlas --gpu-ids 1,2 --at +30m --for 1h --pkg p --exp r
		cat now.csv | berth snapshot --server atlas --from -
		berth disable --server atlas --gpu-ids 3; berth disable --server atlas
		echo '{"limits": [{"user": "intern", "gpus": 1}]}' | berth policy set`)
	v.goTo("servers?q=stray", "GPUs 2, 3 of atlas are held by no one")
	v.Press("Book for its owner GPUs 2, 3 of atlas")
	v.fillIn(map[string]string{"pkg": "thesis"})
	v.Press("Book")
	v.See("#notice", "Booked GPUs 2, 3 (a100) on atlas for intern")
}

func TestTheLinesToRunWorkOnAFreshMachine(t *testing.T) {
	v := newVisit(t, "user")
	v.goTo("place?pkg=fresh&exp=e", "desk")
	v.Press("Allocate on desk")
	v.See("#dialog", "CUDA_VISIBLE_DEVICES")
	lines := strings.Split(v.Eval(`[...document.querySelectorAll("#dialog pre")].map((e) => e.innerText).join("\t")`),
		"\t")
	script := "echo " + v.tokens["user"] + " | " + lines[0] + " >/dev/null\n" +
		strings.Replace(lines[1], "python train.py", "printenv BERTH_SERVER", 1)
	got := testkit.NewLab(t).Shell("sh", script)
	assert.Equal(t, "desk\n", got.Stdout, got.Stderr)
	v.See("#dialog", "It has just ended")
}

func TestAFormFollowsItsBookingAndSpeaksPlainly(t *testing.T) {
	v := newVisit(t, "admin")
	v.Press("Extend retrieval/E61")
	v.fillIn(map[string]string{"until": "12027-01-01T10:00"})
	v.Press("Extend")
	assert.Equal(t, "until", v.Eval("document.activeElement.name"), "a year has four digits")
	held := v.status().Open[0].AllocID
	v.run("berth extend --force --for 5d --alloc " + held)
	v.See("#dialog", "in 5 days")
	v.run("berth release --force --reason done --alloc " + held)
	v.See("#dialog", "It has just ended")
	v.Type(kb.Escape)

	v.run("berth reserve --server desk --gpu-ids 1 --at +2h --for 1h --pkg p --exp r")
	v.goTo("place?hours=5&type=rtx4090", "is reserved from")
	assert.NotRegexp(t, `\dT\d|UTC`, v.Text("#view"))
	v.goTo("place?hours=1e9", "the hours must be far smaller")
}

func TestTheBooksGiveOneAnswer(t *testing.T) {
	v := newVisit(t, "viewer")
	v.goTo("cost?month=2026-09&by=resource", "known cost")
	total := v.Text(".figures strong")
	v.goTo("months?month=2026-09", "Total")
	assert.Equal(t, total, v.Eval(`$("tbody tr:last-child td:last-child").innerText`))

	v.run("berth cost close --month 2026-09")
	v.goTo("cost?month=2026-09&actual=yes", "These figures no longer change", "no saved bill names it in 2026-09")

	record := filepath.Join(v.Dir, "data", "resources", "host-01.json")
	testkit.Write(t, record, strings.NewReplacer(
		`"owner": "platform"`, `"owner": "finance", "links": ["https://docs.example/quote"]`,
		`"status": "gap",`, `"status": "gap", "alternatives": ["rent one", {"option": "cloud", "why_not": "dearer"}],`,
	).Replace(string(testkit.Read(t, record))))
	v.goTo("cost?month=2026-09&by=owner", "finance\thost-01\trapp-gateway\t0.00\t44.50")
	v.goTo("inventory/host-01", "rent one; option: cloud, why_not: dearer", "https://docs.example/quote", "srv-4101")

	v.goTo("inventory", "What the records lack")
	const counted = `[...document.querySelectorAll("tbody .tag.warning")]
		.reduce((n, e) => n + parseInt(e.innerText), 0)`
	ofRecords := slices.DeleteFunc(testkit.JSON[cost.Gaps](v.Lab, "inventory", "gaps").Gaps,
		func(gap inventory.Gap) bool { return gap.ResourceID == "" })
	assert.Equal(t, strconv.Itoa(len(ofRecords)), v.Eval(counted))
	v.Resize(browser.Narrow)
	assert.Equal(t, "true", v.Eval(`((q, sort) => q.bottom <= sort.top || q.right <= sort.left)(`+
		`$("[name=q]").getBoundingClientRect(), $("[name=sort]").getBoundingClientRect())`))
}

func TestBillsComeInSeveralFilesAndEncodings(t *testing.T) {
	v := newVisit(t, "viewer")
	const header = "BilledCost,BillingCurrency,BillingPeriodStart,ResourceId\n"
	testkit.Write(t, filepath.Join(v.Dir, "a.csv"), header+"10,EUR,2026-09-01,srv-4101\n")
	testkit.Write(t, filepath.Join(v.Dir, "b.csv"), header+"5,EUR,2026-09-01,other\n")
	v.run("gzip <a.csv >A.CSV.GZ; iconv -t UTF-16 b.csv >wide.csv")
	files := []string{filepath.Join(v.Dir, "A.CSV.GZ"), filepath.Join(v.Dir, "wide.csv")}
	v.goTo("bills", "Choose a bill")
	v.Upload("[name=bill]", files...)
	v.See("#view", "15.00 EUR")

	v.run(`sed s/^5/7/ b.csv | iconv -t UTF-16 >wide.csv`)
	v.Upload("[name=bill]", files...)
	v.See("#view", "17.00 EUR")
}
