package http_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

func TestAResearcherBooksRunsExtendsAndReleases(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'">`
	v := newVisit(t, "user")
	v.Press("Book")
	v.fillIn(map[string]string{"type": "a100", "hours": "3"})
	v.See("#view", "matches that type and memory")
	assert.NotRegexp(t, `start_latency|gpu_type|--[a-z]`, v.Text("#view"))
	v.Press("Allocate on atlas")
	assert.Equal(t, "pkg", v.Eval("document.activeElement.name"), "the page asks for what is missing")

	v.fillIn(map[string]string{"pkg": "vision", "exp": markup})
	v.Press("Allocate on atlas")
	v.See("#dialog", "Booked GPU 1 (a100) on atlas", "ssh atlas.lab.example",
		" --alloc a-", "CUDA_VISIBLE_DEVICES=")
	v.Look("booked")
	booked := v.allocationsOf("vision")[0]
	assert.InDelta(t, booked.T+3*3600, booked.ExpectedEnd, 1)
	v.Press("Copy the line to log in")
	v.See("#dialog", "Copied")
	v.Press("Close")

	v.Press("Servers")
	v.Press("How to run vision/" + markup)
	v.See("#dialog", " --alloc "+booked.AllocID)
	v.Press("Extend vision/" + markup)
	v.Look("extend")
	v.Press("Extend")
	v.See("#notice", "is now expected to end")
	assert.InDelta(t, booked.T+7*3600, v.allocationsOf("vision")[0].ExpectedEnd, 61)

	assert.Equal(t, "null", v.Eval(`$("img, [aria-label='Release speech/S2']")`))
	v.Press("Release vision/" + markup)
	v.fillIn(map[string]string{"outcome": "RUN_HALTED"})
	v.Press("Release")
	v.See("#notice", "as stopped")
	assert.Equal(t, "RUN_HALTED", v.allocationsOf("vision")[0].Outcome)

	v.goTo("place?type=h100&pkg=vision&exp=big&hours=2", "hpc")
	v.Press("Allocate on hpc")
	v.See("#dialog", "sbatch --parsable", "--partition=gpu", " link --alloc")
}

func TestAResearcherReservesOnTheCalendar(t *testing.T) {
	v := newVisit(t, "user")
	v.goTo("calendar?server=atlas&week=1", "Nothing is reserved")
	v.Click(".days button")
	v.fillIn(map[string]string{"gpus": "5", "pkg": "paper", "exp": "final"})
	v.Press("Reserve")
	v.See("#dialog .error", "4")
	v.Look("reserve-refused")
	v.fillIn(map[string]string{"gpus": "2"})
	v.Press("Reserve")
	v.See("#notice", "Reserved GPUs")
	v.See(".bar.good", "user")
	require.Len(t, v.status().Reservations, 1)
	assert.Greater(t, v.status().Reservations[0].StartsAt, float64(time.Now().AddDate(0, 0, 6).Unix()))

	v.Press("Download as iCalendar")
	assert.Contains(t, v.Downloaded("berth.ics"), "paper")
	v.Click(".bar.good")
	v.Press("Give up paper/final")
	v.Press("Give up")
	v.See("#view", "Nothing is reserved")

	v.Press("Reserve GPUs")
	v.fillIn(map[string]string{"pkg": "paper", "exp": "now"})
	v.Press("Reserve")
	v.Press("Claim paper/now")
	v.See("#dialog", "berth-run --url")
	assert.Len(t, v.allocationsOf("paper"), 1)
}

func TestAnAdminMendsWhatNeedsAttention(t *testing.T) {
	v := newVisit(t, "admin")
	v.Press("Book for its owner GPU 3 of atlas")
	v.fillIn(map[string]string{"pkg": "thesis"})
	v.Press("Book")
	v.See("#notice", "Booked GPU 3 (a100) on atlas for intern")
	v.SeeNo("#view", "stray")
	assert.Equal(t, "intern", v.allocationsOf("thesis")[0].User)

	v.run(`export BERTH_USER=nightly; eval "$(berth allocate --server desk --pkg crashed --exp e --format env)"
		berth link --alloc "$BERTH_ALLOC" --run-id r`)
	testkit.Write(t, filepath.Join(v.Dir, "outputs", "_live", "runs.jsonl"),
		`{"op": "terminal", "run_id": "r", "final_status": "FAILED"}`+"\n")
	v.See(".attention", "leak")
	v.Press("Release crashed/e")
	v.Press("Release")
	v.See("#notice", "Released crashed/e as failed")
	assert.Equal(t, "RUN_FAILED", v.allocationsOf("crashed")[0].Outcome)

	v.Press("Release speech/S2")
	v.fillIn(map[string]string{"reason": "   "})
	v.Press("Release")
	assert.Equal(t, "reason", v.Eval("document.activeElement.name"), "spaces are no reason")
	v.fillIn(map[string]string{"reason": "the agent is gone"})
	v.Press("Release")
	v.See("#notice", "Released speech/S2 as ended")

	v.Press("atlas")
	for _, name := range []string{"GPU 2 of atlas", "atlas"} {
		v.Press("Take out " + name)
		v.fillIn(map[string]string{"reason": "a loud fan"})
		v.Press("Take out")
		v.See("#view", "a loud fan")
		assert.Equal(t, 1, v.Run("allocate", "--server", "atlas", "--gpu-ids", "2", "--pkg", "p", "--exp", "e").Exit)
		v.Press("Put back " + name)
		v.SeeNo("#view", "a loud fan")
	}
	v.run("berth allocate --server atlas --gpu-ids 2 --pkg p --exp e")
}

func TestWorkThatMayRunIsReleasedOnlyOnPurpose(t *testing.T) {
	v := newVisit(t, "admin")
	for _, owner := range []string{"admin", "user"} {
		work := owner + "/live"
		testkit.JSON[any](v.With("BERTH_USER="+owner), "allocate", "--server", "desk", "--pkg", owner, "--exp", "live",
			"--pid", strconv.Itoa(os.Getpid()), "--gpu-ids", "1")
		v.Press("Release " + work)
		v.fillIn(map[string]string{"reason": "needs no GPU now"})
		v.Press("Release")
		v.See("#dialog", "keeps its GPUs")
		v.Press("Release")
		assert.Equal(t, "force", v.Eval("document.activeElement.name"), "a second click is not enough")
		v.Type(" ")
		v.Press("Release")
		v.See("#notice", "Released "+work)
		assert.NotEmpty(t, v.allocationsOf(owner)[0].StillRunning)
	}
}
