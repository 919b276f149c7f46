package http_test

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func asJSON(t *testing.T, value any) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

// each joins n copies of a format, which takes the copy's number.
func each(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func TestLongNamesAndEvidenceCannotDamageTheLedger(t *testing.T) {
	s := newSite(t)
	// Each of these characters takes six bytes in the ledger.
	long := strings.Repeat("\x01", 8000)
	entry := ledger.ParseEntry(s.ask("user", "POST /v1/allocate", `{"pkg": "p", "exp": "e", "server": "hpc"}`).body)
	link := asJSON(t, placement.LinkRequest{Alloc: entry.AllocID, JobID: "7"})
	require.Equal(t, 200, s.ask("user", "POST /v1/link", link).status)
	other := ledger.ParseEntry(
		s.ask("user", "POST /v1/allocate", `{"pkg": "`+strings.Repeat(`\u0001`, 8000)+`", "exp": "e"}`).body)
	var files []evidence.RunFile
	var log string
	for i := range 12 {
		run := long + strconv.Itoa(i) + long[:100]
		link := asJSON(t, placement.LinkRequest{Alloc: other.AllocID, RunID: run})
		require.Equal(t, 200, s.ask("user", "POST /v1/link", link).status)
		path := long + "/runs/" + run + "/status.json"
		files = append(files, evidence.RunFile{Path: path, Content: []byte(`{"status": "COMPLETED"}`)})
		log += asJSON(t, map[string]string{"op": "terminal", "run_id": run, "final_status": "COMPLETED"}) + "\n"
	}
	for _, plan := range []evidence.Plan{
		{Files: files},
		{Files: []evidence.RunFile{{Path: "_live/runs.jsonl", Content: []byte(log)}}},
		{Clusters: []evidence.Cluster{{Server: "hpc", Output: []byte("JobID|State\n7|CANCELLED\n")}}},
	} {
		got := s.ask("user", "POST /v1/reconcile", asJSON(t, placement.ReconcileRequest{
			Apply: true, Observed: placement.Observed{Evidence: plan},
		}))
		require.Equal(t, 200, got.status, "%.200s", got.body)
		verdict := testkit.JSON[placement.Verdict](s.Lab, "verify")
		require.True(t, verdict.OK)
	}
	assert.Zero(t, testkit.JSON[placement.Verdict](s.Lab, "verify").Open, "the evidence still counts")
}

func TestNoSmallRequestCostsTheServerMuch(t *testing.T) {
	s := newSite(t)
	const booked = `{"op": "allocate", "alloc_id": "%d", "server": "desk", "pkg": "%[1]d", "gpu_count": 1, "t": 1}`
	testkit.Write(t, s.Resource("allocations.jsonl"), each(300, booked, "\n")+"\n")
	const entry = `{"op":"allocate","alloc_id":"a","server":"s%d","gpu_count":1,"t":0}` + "\n" +
		`{"op":"release","alloc_id":"a","t":9e9}`
	fold := `{"state": {"meter": {"cuts": [` + each(6000, "%d", ",") + `]}}, "data": ` +
		asJSON(t, each(2000, entry, "\n")) + `}`
	engine := func(op, world string) string {
		return `{"version": 1, "op": "` + op + `", "request": {}, "world": {"now": 1, ` +
			`"ledger": {"folded": true}, ` + world + `}}`
	}
	server := func(gpuType string) string {
		return `"servers": [{"name": "s", "kind": "ssh", "gpus": [{"type": "` + gpuType + `", "count": 65536}]}]`
	}
	waiters := `"queue": [` + each(2000, `{"ticket": "%d", "gpu_count": 1, "expires": 9}`, ",") + `]`
	manyIDs := each(3000,
		`{"name": "s%d", "kind": "ssh", "gpus": [{"type": "t", "count": 65536, "out_of_service": {}}]}`, ",")

	for _, c := range []struct{ name, route, body string }{
		{"cuts times servers", "fold", fold},
		{"the same through the engine", "engine", `{"version": 1, "op": "fold", "request": ` + fold + `}`},
		{"a long text for each GPU", "engine", engine("status", server(strings.Repeat("T", 100_000)))},
		{"days times bookings", "usage", `{"from": "1970-01-01", "by": ["day", "pkg"]}`},
		{"servers times GPUs", "check", `{"files": [{"path": "s.json", "content": [` + manyIDs + `]}]}`},
	} {
		require.Less(t, len(c.body), 350_000)
		got := s.ask("viewer", "POST /v1/"+c.route, c.body)
		assert.Contains(t, got.body, "too_large", "%s: %.200s", c.name, got.body)
		assert.Equal(t, 200, s.ask("viewer", "POST /v1/fold", `{"data": "\n"}`).status, "the next call works")
	}
	behindAll := s.ask("viewer", "POST /v1/engine", engine("recommend", server("t")+", "+waiters))
	assert.Regexp(t, "queued_ahead|too_large", behindAll.body, "waiters times GPUs")
	peakKiB, err := strconv.Atoi(testkit.ProcessFact(t, s.Cmd.Process.Pid, "VmHWM"))
	require.NoError(t, err)
	assert.Less(t, peakKiB, 200_000)
}

func TestOneUserCannotMakeTheQueueTooLargeToRead(t *testing.T) {
	s := newSite(t)
	require.Equal(t, 200,
		s.ask("user", "POST /v1/allocate", `{"pkg": "p", "exp": "e", "server": "desk", "gpu_count": 2}`).status)
	long := strings.Repeat(`\u0001`, 8000)
	status := 200
	for ticket := 0; status == 200 && ticket < 40; ticket++ {
		body := fmt.Sprintf(`{"ticket": "%d", "pkg": "%s", "exp": "%[2]s", "server": "desk"}`, ticket, long)
		status = s.ask("user", "POST /v1/wait", body).status
	}
	assert.Equal(t, 413, status)
	assert.Equal(t, 200,
		s.ask("other", "POST /v1/wait", `{"ticket": "t", "pkg": "p", "exp": "e", "server": "desk"}`).status)
}

func TestStalledUploadsHoldNoOtherLargeBodyUp(t *testing.T) {
	s := newSite(t)
	for range 8 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /v1/snapshot HTTP/1.1\r\nHost: berth\r\nAuthorization: Bearer %s\r\n"+
			"Content-Length: 20000000\r\n\r\n%s", s.tokens["user"], strings.Repeat(" ", 8_000_000))
		require.NoError(t, err)
	}
	large := `{"server": "desk", "capture": "0, 0, 24564, 0\n1, 0, 24564, 0\n"` + strings.Repeat(" ", 1_000_000) + `}`
	assert.Equal(t, 200, s.ask("user", "POST /v1/snapshot", large, "Berth-Timeout", "30").status)
}

func TestAnIdempotencyKeyStandsForOneRequest(t *testing.T) {
	s := newSite(t)
	id := ledger.ParseEntry(s.ask("user", "POST /v1/allocate", `{"pkg": "p", "exp": "e"}`).body).AllocID
	post := func(op, key, fields string) reply {
		return s.ask("user", "POST /v1/"+op, `{"alloc": "`+id+`", `+fields+`}`, "Idempotency-Key", key)
	}
	first := post("link", "a", `"run_id": "one"`)
	require.Equal(t, 200, post("link", "b", `"run_id": "two"`).status)
	assert.Equal(t, first.body, post("link", "a", `"run_id": "one"`).body)
	assert.Equal(t, 422, post("link", "a", `"run_id": "three"`).status)
	require.Equal(t, 200, post("release", "c", `"outcome": "COMPLETED"`).status)
	assert.Equal(t, 422, post("release", "c", `"outcome": "RUN_FAILED"`).status)
	assert.Equal(t, 4, testkit.JSON[placement.Verdict](s.Lab, "verify").Lines)
}

func TestLogsAndAnswersSpellOutWhatCouldSteerATerminal(t *testing.T) {
	s := newSite(t)
	const odd = "a\u202eb\u009bc\x7f"
	s.tokens[odd] = s.Lab.Token(odd, "user")
	got := s.ask(odd, "POST /v1/allocate", `{"pkg": "p", "exp": "e"}`)
	assert.Equal(t, odd, ledger.ParseEntry(got.body).User)
	testkit.Until(t, "the log line", func() bool {
		return strings.Contains(string(testkit.Read(t, s.Log)), "allocate")
	})
	assert.NotRegexp(t, "[\u202e\u009b\x7f]", got.body+string(testkit.Read(t, s.Log)))
}

func TestTheServerSaysWhatEvidenceItCouldNotRead(t *testing.T) {
	s := newSite(t)
	id := ledger.ParseEntry(s.ask("user", "POST /v1/allocate", `{"pkg": "p", "exp": "e"}`).body).AllocID
	require.Equal(t, 200, s.ask("user", "POST /v1/link", `{"alloc": "`+id+`", "run_id": "r"}`).status)
	testkit.Write(t, filepath.Join(s.Dir, "outputs", "_live", "runs.jsonl", "is a folder"), "")
	assert.Contains(t, s.ask("viewer", "GET /v1/status", "").header.Get("Berth-Warning"), "evidence_unread")
}
