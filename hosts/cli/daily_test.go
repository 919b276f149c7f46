package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func TestReleaseTakesAPrefixOrAllOfOnesOwn(t *testing.T) {
	lab := labWith(t, 5)
	first := testkit.JSON[ledger.Entry](lab, allocate("--gpus", "2")...)
	assert.Len(t, first.GPUIDs, 2)
	run := testkit.JSON[ledger.Entry](lab, allocate()...)
	testkit.JSON[any](lab, allocate()...)
	testkit.JSON[any](lab.With("BERTH_USER=other"), allocate()...)
	assert.Contains(t, lab.Run("release", "a-").Stderr, "give more of it")
	assert.Contains(t, lab.Run("release", "zz").Stderr, "in the store "+filepath.Join(lab.Dir, "outputs"))
	assert.Equal(t, 2, lab.Run("release").Exit)
	assert.Equal(t, ledger.Ended, testkit.JSON[ledger.Entry](lab, "release", first.AllocID[2:10]).Outcome)

	testkit.JSON[any](lab, "link", "--alloc", run.AllocID, "--run-id", "r")
	testkit.Write(t, filepath.Join(lab.Dir, "outputs", "p", "runs", "r", "status.json"), `{"status": "FAILED"}`)
	mine := testkit.JSON[[]ledger.Entry](lab, "release", "--mine")
	require.Len(t, mine, 2)
	assert.Equal(t, []string{ledger.RunFailed, ledger.Ended}, []string{mine[0].Outcome, mine[1].Outcome})
	assert.Len(t, status(lab).Open, 1)
}

func TestAShellsChildKeepsItsGPUsAfterTheShellHasGone(t *testing.T) {
	testkit.Need(t, "setsid")
	lab := labWith(t, 1)
	up := filepath.Join(lab.Dir, "up")
	testkit.Write(t, up, "")
	got := lab.Shell("sh", `eval "$(berth allocate --pkg p --exp e --for 0.001s --pid $$ --format env)" || exit
		setsid sh -c 'while [ -e up ]; do sleep 0.02; done' >/dev/null 2>&1 &`)
	require.Zero(t, got.Exit, got.Stderr)
	assert.Contains(t, lab.Run("reconcile", "--apply").Stderr, "stays open")
	st := status(lab)
	assert.Empty(t, st.Leaks)
	require.Len(t, st.Overdue, 1)
	assert.Empty(t, st.Overdue[0].Fix)

	require.NoError(t, os.Remove(up))
	testkit.Until(t, "the leak", func() bool { return len(status(lab).Leaks) == 1 })
}

func TestLiveWorkIsReleasedOnlyByForceOrByItsOwnScript(t *testing.T) {
	lab := labWith(t, 2)
	work := exec.Command("sleep", "600")
	testkit.Start(t, work)
	e := testkit.JSON[ledger.Entry](lab, allocate("--pid", strconv.Itoa(work.Process.Pid))...)
	token := lab.Token("tester", "user")
	remote := lab.With("BERTH_URL="+lab.Serve("--tokens", "tokens.json").URL, "BERTH_TOKEN="+token)
	for _, caller := range []*testkit.Lab{lab, remote} {
		for _, how := range [][]string{{e.AllocID}, {"--mine"}, {e.AllocID, "--force"}} {
			got := caller.Run(append([]string{"release"}, how...)...)
			assert.Equal(t, 1, got.Exit, how)
			assert.Contains(t, got.Stderr, "is running", how)
		}
	}

	got := lab.Shell("sh", `berth allocate --pkg p --exp e --pid $$ >/dev/null && berth release --mine; echo $?`)
	assert.Contains(t, got.Stdout, `"op": "release"`, "the script's own is released")
	assert.True(t, strings.HasSuffix(got.Stdout, "1\n"), "and the other is refused")
	assert.Len(t, status(lab).Open, 1)

	assert.True(t, testkit.JSON[ledger.Entry](remote, "release", e.AllocID, "--force", "--reason", "idle").Forced)
}

func TestEverySuggestedCommandWorksForItsReader(t *testing.T) {
	testkit.Need(t, "ps") // to tell whose the stray is
	for _, role := range []string{"", "viewer", "user", "admin"} {
		r := testkit.NewRig(t)
		r.Install("abcD")
		testkit.JSON[any](r.Lab, allocate("--for", "0.001s", "--here")...)
		require.Zero(t, r.Shell("sh", "berth allocate --pkg p --exp e --pid $$ && true").Exit)
		reader := r.With("BERTH_USER=reader")
		if role != "" {
			token := r.Token("reader", role)
			reader = r.With("BERTH_URL="+r.Serve("--tokens", "tokens.json").URL, "BERTH_TOKEN="+token)
		}
		st := status(reader)
		fixes := []string{st.Overdue[0].Fix, st.Leaks[0].Fix, st.Strays[0].Fix}
		for _, fix := range fixes {
			assert.Zero(t, reader.Shell("sh", fix).Exit, "%s as %q", fix, role)
		}
		st = status(reader)
		for i, left := range []int{len(st.Overdue), len(st.Leaks), len(st.Strays)} {
			assert.Equal(t, fixes[i] == "", left == 1, "%s as %q", fixes[i], role)
			assert.Equal(t, role == "viewer" || role == "user", fixes[i] == "", "%d as %q", i, role)
		}
	}
}

func TestPodmanIsGivenEachGPUAsADevice(t *testing.T) {
	lab := labWith(t, 2)
	got := lab.Run(allocate("--gpus", "2", "--format", "podman")...)
	assert.Contains(t, got.Stdout, " --device nvidia.com/gpu=0 --device nvidia.com/gpu=1\n")
	assert.Equal(t, placement.RefusedDockerFlags+"\n", lab.Run(allocate("--format", "podman")...).Stdout)
}

func TestALocalTimeIsReadInTheZoneOfTZOrRefused(t *testing.T) {
	lab := labWith(t, 3)
	day := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 5)
	noon := day.Format(time.DateOnly) + "T12:00"
	reserve := []string{"reserve", "--pkg", "p", "--exp", "e", "--for", "1h", "--at", noon}
	for tz, hourInUTC := range map[string]int64{"JST-9": 3, "<-03>3": 15, "UTC0": 12} {
		e := testkit.JSON[ledger.Entry](lab.With("TZ="+tz), reserve...)
		assert.EqualValues(t, day.Unix()+hourInUTC*3600, e.StartsAt, tz)
	}
	got := lab.With("TZ=Europe/Berln").Run(reserve...)
	assert.Equal(t, 2, got.Exit)
	assert.Contains(t, got.Stderr, "no time zone")
}

func TestDockersFlagsSurviveTheShellAndARefusalStopsIt(t *testing.T) {
	lab := labWith(t, 2)
	const words = `printf '%s\n' $(berth allocate --pkg p --exp e --gpus 2 --format docker)`
	got := lab.Shell("sh", words).Stdout
	assert.Equal(t, "--env\nBERTH_ALLOC="+status(lab).Open[0].AllocID+"\n--gpus\n\"device=0,1\"\n", got)
	assert.Equal(t, placement.RefusedDockerFlags+"\n", lab.Shell("sh", words).Stdout)
}

func TestStatusOnATerminal(t *testing.T) {
	r := testkit.NewRig(t)
	r.Install("abc")
	r.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	term := r.With("BERTH_HERE=rig").Terminal()
	assert.Empty(t, term.Run("berth status --brief"))

	r.Shows("abC")
	testkit.JSON[any](r.Lab, "snapshot", "--server", "rig", "--probe")
	long := strings.Repeat("multilingual-", 5)
	testkit.JSON[any](r.With("BERTH_USER="+long), "allocate", "--server", "rig", "--pkg", long, "--exp", "実験"+long,
		"--reason", "the ablation", "--for", "0.001s")
	assert.Equal(t, "berth: 1 stray, 1 overdue; see `berth status`\n", term.Run("berth status --brief"))
	for _, command := range []string{"status", "list", "history", "recommend", "usage", "reconcile"} {
		for line := range strings.SplitSeq(term.Run("berth "+command), "\n") {
			assert.LessOrEqual(t, uniseg.StringWidth(line), 80, "%s: %s", command, line)
		}
	}
	shown := term.Run("berth status --server rig")
	assert.Contains(t, shown, "the ablation")
	assert.Contains(t, shown, "! 2")
	assert.Contains(t, shown, "□ 1")
	assert.NotContains(t, shown, "atlas")

	term.Type("berth status --watch\n")
	term.Shows("Needs attention")
	testkit.JSON[any](r.Lab, allocate("--server", "atlas", "--reason", "came later")...)
	term.Shows("came later")
	term.Type("\x03")
	term.Shows("ready> ")
}

func TestMistakesAreNamed(t *testing.T) {
	lab := labWith(t, 1)
	assert.Contains(t, lab.Run("alocate", "--pkg", "p").Stderr, `there is no command "alocate"`)
	assert.Contains(t, lab.Run("run", "--gpus", "2", "--", "python").Stderr, "berth-run")
	for _, flag := range []string{"--for", "--wait-timeout", "--lock-timeout"} {
		refused := lab.Run(allocate(flag, "6")...)
		assert.Equal(t, 2, refused.Exit)
		assert.Contains(t, refused.Stderr, flag+" 6 has no unit")
	}
	assert.NotContains(t, lab.Run(allocate("--wait-timeout", "0.2s")...).Stderr, "--wait")
}

func TestAConfigFileNamesTheStore(t *testing.T) {
	home := labWith(t, 1)
	config := filepath.Join(home.Dir, "berth", "config.json")
	away := testkit.NewLab(t).With("BERTH_CONFIG=", "XDG_CONFIG_HOME="+home.Dir)
	servers := func(lab *testkit.Lab, flags ...string) int {
		return len(testkit.JSON[[]placement.Server](lab, append(flags, "list")...))
	}
	testkit.Write(t, config, "\uFEFF"+`{"outputs_root": "../outputs"}`+"\r\n")
	assert.Equal(t, 1, servers(away))
	assert.Zero(t, servers(away, "--outputs-root", "other"))
	assert.Zero(t, servers(away.With("BERTH_OUTPUTS_ROOT=other")))

	server := home.Serve()
	testkit.Write(t, config, `{"url": "`+server.URL+`"}`)
	assert.Equal(t, 1, servers(away.With("BERTH_TOKEN="+server.Token)))

	testkit.Write(t, config, `{"outputs": "x"}`)
	got := away.Run("list")
	assert.Equal(t, 2, got.Exit)
	assert.Contains(t, got.Stderr, config)
}
