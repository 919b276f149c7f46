package http_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
)

var people = strings.Fields("user postdoc-1 postdoc-2 phd-1 phd-2 phd-3 phd-4 msc-1 msc-2 intern nightly agent")

// busyLab has twelve people, six servers and a full month behind it.
func busyLab(t *testing.T) visit {
	s := newSite(t)
	sizes := map[string]int{"atlas": 4, "desk": 2, "boreas": 8, "castor": 8, "dione": 4}
	for _, name := range []string{"boreas", "castor", "dione"} {
		s.Register(fmt.Sprintf(`{"name": %q, "kind": "ssh", "resource_id": "gpu-box",
			"gpus": [{"type": "h100", "count": %d, "mem_gb": 80}]}`, name, sizes[name]))
	}
	s.Register(`{"name": "desk", "kind": "local", "resource_id": "gpu-box",
		"gpus": [{"type": "rtx4090", "count": 2, "mem_gb": 24}]}`)
	s.run("berth edit --server desk --since 2020-01-01")
	testkit.Write(t, s.Resource("allocations.jsonl"), busyMonth(sizes))
	s.run(`as() { who=$1; shift; BERTH_USER=$who berth "$@"; }
		as postdoc-1 allocate --gpu-type h100 --nodes 2 --gpus 4 --pkg retrieval --exp pretrain --for 30h
		as phd-1 allocate --server dione --share-gb 24 --pkg speech --exp notebook
		as phd-2 allocate --server dione --share-gb 40 --pkg captioning --exp eval
		as phd-3 allocate --server boreas --gpus 2 --pkg speech --exp asr --for 6h
		as nightly allocate --server atlas --pkg retrieval --exp E61 --for 9h
		as msc-1 reserve --server castor --gpus 2 --at next --for 20h --pkg captioning --exp deadline --with user`)
	day := func(days int) string { return time.Now().AddDate(0, 0, days).Format(time.DateOnly) }
	testkit.JSON[any](s.Lab, "budget", "set", "erc-vision", "--amount", "20000", "--from", day(-300), "--until",
		day(700),
		"--consumer", "retrieval,captioning=0.5")
	for name, gpus := range sizes {
		var capture string
		for i, gpu := range testkit.JSON[placement.Status](s.Lab, "status", "--server", name).Servers[0].GPUs[:gpus] {
			util := min(1, len(gpu.Holders)) * (70 + 3*i)
			capture += fmt.Sprintf("%d, %d, %.0f, %d\n", i, 250*util, *gpu.MemGB*1024, util)
		}
		require.Zero(t, s.Pipe(capture, "snapshot", "--server", name, "--from", "-").Exit)
	}
	v := visit{browser.New(t), s, newLine(t, s.URL)}
	v.Open(v.line.URL + "/#token=" + s.tokens["user"])
	v.See("#view", "retrieval/pretrain")
	return v
}

func busyMonth(sizes map[string]int) string {
	r, now := rand.New(rand.NewPCG(1, 1)), time.Now().Unix()
	var past strings.Builder
	for _, server := range slices.Sorted(maps.Keys(sizes)) {
		for gpu := range sizes[server] {
			for start := now - 31*24*3600; start < now-30*3600; start += 3600 + r.Int64N(4*3600) {
				id, length := fmt.Sprintf("a-%s-%d-%d", server, gpu, start), 1200+r.Int64N(26*3600)
				fmt.Fprintf(&past, `{"op": "allocate", "alloc_id": %q, "server": %q, "pkg": %q, "exp_id": "run-%d", `+
					`"user": %q, "gpu_count": 1, "gpu_ids": ["%d"], "t": %d}`+"\n", id, server,
					[]string{"retrieval", "captioning", "speech"}[r.IntN(3)], r.IntN(100), people[r.IntN(12)], gpu,
					start)
				start += length
				fmt.Fprintf(&past, `{"op": "release", "alloc_id": %q, "outcome": %q, "t": %d}`+"\n",
					id, []string{"RUN_FAILED", "COMPLETED"}[min(1, r.IntN(8))], start)
			}
		}
	}
	return past.String()
}

func TestABusyLabShowsSharesGroupsAndJobs(t *testing.T) {
	v := busyLab(t)
	testkit.Write(t, filepath.Join(v.Dir, "sweep.txt"), "true\ntrue\nsleep 600\n")
	sweep := v.With("BERTH_HERE=desk", "BERTH_URL="+v.URL, "BERTH_TOKEN="+v.tokens["user"]).Wrapper().
		Background("--each", "sweep.txt", "--server", "desk", "--pkg", "speech", "--exp", "lr", "--preemptible")
	v.See("#view", "2 of 3 completed, 1 running", "64 of 80 GB", "part 2 of 2", "preemptible", "heard just now")
	assert.Equal(t, "phd-1: 24 GB, phd-2: 40 GB 50%",
		v.Eval(`$(".shares").title + " " + $(".shares").lastChild.style.width`))
	assert.Equal(t, "Your jobs", v.Text("#view h2"))
	v.Look("lab")

	v.Press("Stop speech/lr")
	v.Press("Stop")
	assert.NotZero(t, sweep.Result().Exit)
	v.See("#view tbody", "stopped")

	v.Press("Claim part captioning/deadline")
	v.fillIn(map[string]string{"share": "10", "exp": "mine"})
	v.Press("Claim")
	v.See("#dialog", "Booked 10 GB of GPU")

	v.goTo("place?nodes=2&type=h100&pkg=vision&exp=two&hours=1", "all or nothing")
	v.Look("lab-place")
	v.Press("Allocate on all of them")
	v.See("#dialog", "on each of", "--alloc g-", "torchrun")

	v.goTo("calendar", "captioning/deadline")
	v.Press("Reserve GPUs")
	v.fillIn(map[string]string{
		"nodes": "2", "with": "phd-1, phd-2", "pkg": "vision", "exp": "window",
		"at": time.Now().AddDate(0, 0, 3).Format("2006-01-02T15:04"),
	})
	v.Look("lab-reserve")
	v.Press("Reserve")
	v.See("#view", "user, phd-1, phd-2", "one part of several")
	v.Look("lab-calendar")
}

func TestABusyWeekCanBeReadAndAGrantStated(t *testing.T) {
	v := busyLab(t)
	v.goTo("timeline", "Allocations, newest first", "boreas")
	v.Look("lab-timeline")
	assert.NotContains(t, v.Text("#view"), "are drawn", "all of them are")

	v.Resize(browser.Narrow)
	v.fillIn(map[string]string{"user": "phd-3", "pkg": "speech", "server": "boreas"})
	v.Until(`[...document.querySelectorAll(".bar")].every((e) => /^speech.*phd-3/.test(e.title)) &&
		$(".bar.note") !== null`)
	assert.Equal(t, "true", v.Eval(`((bar, today) => today.left - 2 <= bar.left && bar.left <= today.right)(`+
		`$(".bar.note").getBoundingClientRect(), $(".days").lastChild.getBoundingClientRect())`), "it began today")

	v.goTo("timeline?period=day&back=2", "Allocations, newest first")
	v.Look("lab-day")
	v.Press("Older")
	v.See("#view", "older ones")
	v.Until(`Math.abs([...document.querySelectorAll("section")].at(-1).getBoundingClientRect().top) < innerHeight`)

	v.goTo("budgets", "erc-vision", "expire unspent", "Cost that no grant covers")
	v.Look("lab-grants")
	quarter := fmt.Sprintf("%d-Q%d", time.Now().UTC().Year(), (time.Now().UTC().Month()+2)/3)
	v.Press("Statement of erc-vision for " + quarter)
	assert.Contains(t, v.Downloaded("erc-vision-"+quarter+".html"), "How each rate came about")

	v.See("#notice", "Downloaded")
	v.Eval("scrollTo(0, 1e6)")
	assert.Equal(t, "true",
		v.Eval(`$("#view").getBoundingClientRect().bottom <= $("#notice").getBoundingClientRect().top`),
		"the notice covers nothing")
}
