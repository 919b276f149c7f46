package cli_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

// corrected has the results that a release got wrong. These counted a server's capacity from before it was there.
var corrected = map[string][]string{
	"release-0.1.0": {"capacity_gpu_hours", "booked_share"},
	"release-0.2.0": {"capacity_gpu_hours", "booked_share"},
}

func TestReleasedDataOpensWhole(t *testing.T) {
	releases, _ := filepath.Glob("testdata/release-*")
	require.NotEmpty(t, releases)
	for _, release := range releases {
		mayDiffer := append([]string{"reasons", "reason"}, corrected[filepath.Base(release)]...)
		check := func(t *testing.T, env ...string) {
			lab := testkit.NewLab(t).With(env...)
			testkit.CopyTree(t, release, lab.Dir)
			var answers map[string]any
			require.NoError(t, json.Unmarshal(testkit.Read(t, filepath.Join(release, "answers.json")), &answers))
			require.NotEmpty(t, answers)
			for command, want := range answers {
				got := testkit.JSON[any](lab, strings.Fields(command)...)
				testkit.Includes(t, command, want, got, mayDiffer...)
			}
			testkit.JSON[any](lab, allocate("--server", "atlas")...)
		}
		t.Run(release+"/files", func(t *testing.T) { check(t) })
		t.Run(release+"/postgres", func(t *testing.T) {
			server := testkit.StartPostgres(t)
			url := server.Database()
			restore := server.Command("psql", "-v", "ON_ERROR_STOP=1", url)
			restore.Stdin = bytes.NewReader(testkit.Read(t, filepath.Join(release, "postgres.sql")))
			got := testkit.Run(restore)
			require.Zero(t, got.Exit, got.Stderr)
			check(t, "BERTH_STORE="+url)
		})
	}
}

// What fades with time is asked of the core, on the day on which the store was frozen.
func TestReleasedDataThatFadesOpensWhole(t *testing.T) {
	read := func(name string) []byte { return testkit.Read(t, "testdata/release-0.2.0/outputs/_resources/"+name) }
	var world core.World
	world.Now = 1798302900
	world.Servers, world.Past, world.Manifest = read("servers.json"), read("past.json"), read("store.json")
	world.Notices, world.Queue = read("notices.json"), read("queue.json")
	world.Snapshots = map[string]blob.Bytes{"atlas": read("snapshots/atlas.json"), "desk": read("snapshots/desk.json")}
	world.Use = map[string]blob.Bytes{"2026-12-26/atlas": read("use/2026-12-26/atlas")}
	entries := read("allocations.jsonl")

	past, err := core.History.Answer(world, entries, core.HistoryRequest{User: "nightly"})
	require.NoError(t, err)
	assert.Contains(t, string(past.Result.Allocations[0].Line()), `"peak_mem_gb": 48.8`)

	status, err := core.Status.Answer(world, entries, placement.StatusRequest{})
	require.NoError(t, err)
	require.Len(t, status.Result.Reservations, 1)
	assert.Equal(t, "R3", status.Result.Reservations[0].Exp)

	causes, err := core.Notices.Answer(world, entries, placement.NoticesRequest{})
	require.NoError(t, err)
	require.NotEmpty(t, causes.Result.Notices)
	unsent, err := core.NoticesClaim.Answer(world, entries, causes.Result)
	require.NoError(t, err)
	assert.Empty(t, unsent.Result.Notices)
}

func TestReleasedJobsWindowsAndRevocationsOpenWhole(t *testing.T) {
	read := func(name string) []byte { return testkit.Read(t, "testdata/release-0.3.0/outputs/_resources/"+name) }
	var world core.World
	world.Now, world.User = 1798698010, "sweeps"
	world.Servers, world.Policy, world.Manifest = read("servers.json"), read("policy.json"), read("store.json")
	entries := read("allocations.jsonl")

	for id, outcome := range map[string]string{"j-be602a491a12": "RUN_HALTED", "j-cec895ebc6aa": "RUN_FAILED"} {
		job, err := core.JobFind.Answer(world, entries, placement.JobRequest{Job: id})
		require.NoError(t, err)
		assert.Equal(t, outcome, job.Result.Outcome, id)
	}

	status, err := core.Status.Answer(world, entries, placement.StatusRequest{})
	require.NoError(t, err)
	require.Len(t, status.Result.Reservations, 1, "a window outlasts its first job")
	assert.Equal(t, []string{"agent"}, status.Result.Reservations[0].With)

	all, err := core.Revocations.Answer(world, entries, core.Nothing{})
	require.NoError(t, err)
	require.Len(t, all.Result.Revoked, 1)
	assert.Equal(t, "intern", all.Result.Revoked[0].User)
}
