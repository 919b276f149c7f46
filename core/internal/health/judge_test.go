package health

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

const now = 1_800_000_000.0

// labWith has one allocation, of GPU 0 of two since an hour ago, and the links and later entries that are given.
func labWith(t *testing.T, snapshotGPUs string, lines ...string) (*cluster.Lab, *ledger.Allocation) {
	entries := fmt.Sprintf(`{"op": "allocate", "alloc_id": "x", "server": "a", "user": "owner", "pkg": "p", `+
		`"gpu_ids": ["0"], "t": %.0f}`+"\n%s\n", now-3600, strings.Join(lines, "\n"))
	sources := cluster.Sources{
		Registry: []byte(`[{"name": "a", "kind": "ssh", "gpus": [{"type": "t", "count": 2}]}]`),
		Ledger:   ledger.State{}.Feed([]byte(entries)),
	}
	if snapshotGPUs != "" {
		sources.Snapshots = map[string]blob.Bytes{"a": fmt.Appendf(nil,
			`{"server": "a", "t": %.0f, "accounts": ["owner"], "gpus": [%s]}`, now-5, snapshotGPUs)}
	}
	lab, err := new(cluster.Cache).Open(sources)
	require.NoError(t, err)
	return lab, lab.Allocation("x")
}

func link(fields string) string { return `{"op": "link", "alloc_id": "x", "t": 1, ` + fields + `}` }

var (
	linkedProcess = link(`"pid": 7, "process": {"host": "h", "boot_id": "b", "pid_namespace": "n", "start_time": "1"}`)
	here          = ledger.Process{Host: "h", BootID: "b", Namespace: "n", Start: "1"}
	gone, alive   = evidence.Sighting{PID: 7, Gone: true}, evidence.Sighting{PID: 7, Seen: &here}
)

func seenFrom(observer ledger.Process, s evidence.Sighting, left ...evidence.Remnant) evidence.Plan {
	return evidence.Plan{Observer: &observer, Processes: []evidence.Sighting{s}, Remnants: left}
}

func runStatus(content string) evidence.Plan {
	return evidence.Plan{Files: []evidence.RunFile{{Path: "p/runs/r/status.json", Content: []byte(content)}}}
}

func sacct(state string) evidence.Plan {
	return evidence.Plan{Clusters: []evidence.Cluster{{Server: "a", Output: []byte("JobID|State\n9|" + state + "\n")}}}
}

func TestWhatProvesAnEnd(t *testing.T) {
	elsewhere, container, restarted, later := here, here, here, here
	elsewhere.Host, container.Namespace, restarted.BootID, later.Start = "other", "other", "other", "2"
	run, job := link(`"run_id": "r"`), link(`"job_id": "9"`)
	type plans = []evidence.Plan
	for name, c := range map[string]struct {
		links    []string
		evidence plans
		// want is the outcome, "alive" for an end that life outweighs, or "" for no proof.
		want string
	}{
		"nothing is linked":   {nil, plans{seenFrom(here, gone)}, ""},
		"the process is gone": {[]string{linkedProcess}, plans{seenFrom(here, gone)}, "ENDED"},
		"the process runs":    {[]string{linkedProcess}, plans{seenFrom(here, alive)}, ""},
		"another has its pid": {[]string{linkedProcess},
			plans{seenFrom(here, evidence.Sighting{PID: 7, Seen: &later})}, "ENDED"},
		"the machine has restarted": {[]string{linkedProcess}, plans{seenFrom(restarted, alive)}, "ENDED"},
		"another machine lacks it":  {[]string{linkedProcess}, plans{seenFrom(elsewhere, gone)}, ""},
		"a container lacks it":      {[]string{linkedProcess}, plans{seenFrom(container, gone)}, ""},
		"a second observer sees all": {[]string{linkedProcess}, plans{seenFrom(elsewhere, alive), seenFrom(here, gone)},
			"ENDED"},
		"only the second sees a worker": {[]string{linkedProcess}, plans{
			seenFrom(container, gone, evidence.Remnant{AllocID: "x"}),
			seenFrom(here, gone, evidence.Remnant{AllocID: "x", Survivor: 8}),
		}, "alive"},
		"the wrapper has noted the outcome": {[]string{linkedProcess},
			plans{seenFrom(here, gone, evidence.Remnant{AllocID: "x", Outcome: "RUN_FAILED"})}, "RUN_FAILED"},

		"the run has failed":        {[]string{run}, plans{runStatus(`{"status": "FAILED"}`)}, "RUN_FAILED"},
		"the run goes on":           {[]string{run}, plans{runStatus(`{"status": "RUNNING"}`)}, ""},
		"the run ended before this": {[]string{run}, plans{runStatus(`{"status": "COMPLETED", "ended_at": 5}`)}, ""},
		"the job was cancelled":     {[]string{job}, plans{sacct("CANCELLED by 0")}, "RUN_HALTED"},
		"the job is pending":        {[]string{job}, plans{sacct("PENDING")}, ""},
		"only one of two has ended": {[]string{run, job}, plans{sacct("COMPLETED")}, ""},
		"the worse of two counts": {
			[]string{run, job}, plans{sacct("COMPLETED"), runStatus(`{"status": "FAILED"}`)}, "RUN_FAILED"},
	} {
		lab, a := labWith(t, "", c.links...)
		got := ""
		if end, life := NewJudge(lab, placement.Observed{Observations: c.evidence}, now).Ended(a); life != "" {
			got = "alive"
		} else if end != nil {
			got = end.Outcome
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestWhatStandsAgainstARelease(t *testing.T) {
	caller := alive
	caller.Ancestor = true
	for want, plan := range map[string]evidence.Plan{
		"its process 7 is running":                              seenFrom(here, alive),
		"nothing here proves that its process 7 on h has ended": {},
		"": seenFrom(here, caller),
	} {
		lab, a := labWith(t, "", linkedProcess)
		assert.Equal(t, want, NewJudge(lab, placement.Observed{Evidence: plan}, now).AgainstRelease(a))
	}
}

func TestWhatNeedsAttention(t *testing.T) {
	const idle, busy = `{"index": 0, "free": true}`, `{"index": 0, "free": false}`
	const intruded = `{"index": 0, "free": false, "processes": [{"pid": 5, "name": "python", "user": "other"}]}`
	overdue := link(`"expected_end": 2`)
	second := func(fields string) string {
		return `{"op": "allocate", "alloc_id": "y", "server": "a", "t": 9e9, ` + fields + `}`
	}
	for name, c := range map[string]struct {
		gpus    string
		entries []string
		want    string
	}{
		"work on its own GPU":           {busy, nil, ""},
		"an idle GPU":                   {idle, nil, "idle:owner"},
		"another user's process":        {intruded, nil, "intrusion:owner"},
		"work on a GPU that no one has": {`{"index": 1, "free": false}`, nil, "stray:"},
		"a hold by count may be that":   {`{"index": 1, "free": false}`, []string{second(`"gpu_count": 1`)}, ""},
		"a faulty card":                 {`{"index": 0, "free": false, "fault": "lost"}`, nil, "faulty:owner"},
		"one GPU held twice":            {"", []string{second(`"user": "other", "gpu_ids": ["0"]`)}, "conflict:other"},
		"the gravest comes first":       {intruded, []string{overdue}, "intrusion:owner overdue:owner"},
		"a leak is only a leak":         {idle, []string{overdue, linkedProcess}, "leak:owner"},
	} {
		lab, a := labWith(t, c.gpus, c.entries...)
		judge := NewJudge(lab, placement.Observed{Evidence: seenFrom(here, gone)}, now)
		survey := Survey{Judge: judge, MaxAge: 600, IdleAfter: 1800}
		var got []string
		for _, item := range List(append(survey.OfAllocation(a), survey.OfServer(lab.ServerAt(0))...)) {
			assert.NotEmpty(t, item.Remedy, name)
			got = append(got, string(item.Kind)+":"+item.Owner)
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}
