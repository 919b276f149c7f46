package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/client"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/internal/testkit"
)

// A host calls an operation, with its request's fields, in its own way.
// It gives the result's JSON, or else the text of the refusal.
type host func(op string, request map[string]any) (answer string, ok bool)

// argumentOf is how the command line takes a field of a request.
func argumentOf(op, field string, value any) string {
	switch {
	case op == "unreserve":
		return fmt.Sprint(value)
	case field == "reservation_id":
		return fmt.Sprint("--reservation=", value)
	case field == "for":
		return fmt.Sprint("--for=", value, "s")
	}
	return fmt.Sprintf("--%s=%v", strings.ReplaceAll(field, "_", "-"), value)
}

func commandLine(lab *testkit.Lab) host {
	return func(op string, request map[string]any) (string, bool) {
		args := []string{op}
		for name, value := range request {
			args = append(args, argumentOf(op, name, value))
		}
		got := lab.Run(args...)
		if got.Exit != 0 {
			return got.Stderr, false
		}
		return got.Stdout, true
	}
}

func agent(t *testing.T, lab *testkit.Lab) host {
	session, _ := connect(t, lab, "mcp")
	return func(op string, request map[string]any) (string, bool) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: op, Arguments: request})
		require.NoError(t, err)
		return result.Content[0].(*mcp.TextContent).Text, !result.IsError
	}
}

// spelledOut has what a program must say itself of its machine and its processes.
func spelledOut(request map[string]any) map[string]any {
	request = maps.Clone(request)
	if pid, isGiven := request["pid"].(int); isGiven {
		request["process"] = machine.Sight(pid).Seen
	}
	if request["here"] != nil {
		request["here"] = machine.This()
	}
	return request
}

func goClient(t *testing.T, place, token string) host {
	c, err := client.Open(place, client.Options{User: "tester", Token: token})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return func(op string, request map[string]any) (string, bool) {
		all := core.Operations()
		at := slices.IndexFunc(all, func(one core.Untyped) bool { return one.Name == op })
		a, err := client.Call(t.Context(), c, all[at], core.Tree(spelledOut(request)))
		if err != nil {
			return err.Error(), false
		}
		return string(a.Result), true
	}
}

// plainHTTP is how the dashboard calls. It brings no evidence, and cannot probe.
func plainHTTP(t *testing.T, s testkit.Server) host {
	return func(op string, request map[string]any) (string, bool) {
		body, err := json.Marshal(spelledOut(request))
		require.NoError(t, err)
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/"+op, bytes.NewReader(body))
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer "+s.Token)
		res, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		answer, err := io.ReadAll(res.Body)
		require.NoError(t, errors.Join(err, res.Body.Close()))
		return string(answer), res.StatusCode == http.StatusOK
	}
}

var hosts = []struct {
	name string
	open func(*testing.T, *testkit.Lab) host
}{
	{"command line", func(_ *testing.T, lab *testkit.Lab) host { return commandLine(lab) }},
	{"command line with --url", func(_ *testing.T, lab *testkit.Lab) host { return commandLine(throughServer(lab)) }},
	{"MCP", agent},
	{"MCP with --url", func(t *testing.T, lab *testkit.Lab) host { return agent(t, throughServer(lab)) }},
	{"Go client", func(t *testing.T, lab *testkit.Lab) host {
		return goClient(t, filepath.Join(lab.Dir, "outputs"), "")
	}},
	{"Go client of a server", func(t *testing.T, lab *testkit.Lab) host {
		s := lab.Serve()
		return goClient(t, s.URL, s.Token)
	}},
	{"plain HTTP", func(t *testing.T, lab *testkit.Lab) host { return plainHTTP(t, lab.Serve()) }},
}

// throughServer is a client that has no way to the store's folder.
func throughServer(lab *testkit.Lab) *testkit.Lab {
	s := lab.Serve()
	return lab.With("BERTH_URL="+s.URL, "BERTH_TOKEN="+s.Token, "BERTH_OUTPUTS_ROOT=elsewhere")
}

// A scenario is one host's use of a machine with eight idle GPUs.
type scenario struct {
	*testing.T
	rig  testkit.Rig
	call host
}

func (s scenario) must(op string, request map[string]any) string {
	s.Helper()
	answer, ok := s.call(op, request)
	require.True(s, ok, "%s: %s", op, answer)
	return answer
}

func (s scenario) refused(op string, request map[string]any, why string) {
	s.Helper()
	answer, ok := s.call(op, request)
	require.False(s, ok, "%s: %s", op, answer)
	assert.Contains(s, answer, why)
}

func (s scenario) book(exp string, more map[string]any) string {
	request := map[string]any{"pkg": "p", "exp": exp}
	maps.Copy(request, more)
	return ledger.ParseEntry(s.must("allocate", request)).AllocID
}

// startWork links a real process to a new allocation.
func (s scenario) startWork(exp string, more map[string]any) (allocID string, work *exec.Cmd) {
	allocID, work = s.book(exp, more), exec.Command("sleep", "600")
	testkit.Start(s, work)
	s.must("link", map[string]any{"alloc": allocID, "pid": work.Process.Pid})
	return allocID, work
}

func (s scenario) attention() (kinds []placement.AttentionKind) {
	var status placement.Status
	require.NoError(s, json.Unmarshal([]byte(s.must("status", map[string]any{})), &status))
	for _, item := range status.Attention {
		kinds = append(kinds, item.Kind)
	}
	return kinds
}

func (s scenario) aRunCrashes() {
	id := s.book("crashes", nil)
	s.must("link", map[string]any{"alloc": id, "run_id": "r1"})
	testkit.Write(s, filepath.Join(s.rig.Dir, "outputs", "p", "runs", "r1", "status.json"), `{"status": "FAILED"}`)
	assert.Equal(s, ledger.RunFailed, ledger.ParseEntry(s.must("release", map[string]any{"alloc": id})).Outcome)
}

func (s scenario) aProcessIsKilled() {
	id, work := s.startWork("killed", map[string]any{"gpu_count": 8})
	assert.Empty(s, s.attention())
	s.refused("release", map[string]any{"alloc": id}, "is running")

	testkit.Kill(work)
	assert.Equal(s, []placement.AttentionKind{placement.KindLeak}, s.attention())
	s.refused("allocate", map[string]any{"pkg": "p", "exp": "blocked"}, "leak: "+id)
	assert.Contains(s, s.must("reconcile", map[string]any{"apply": true}), id)
}

func (s scenario) runningWorkIsForcedOff() {
	id, _ := s.startWork("forced", nil)
	s.must("release", map[string]any{"alloc": id, "force": true, "reason": "it hangs"})
}

func (s scenario) aCardIsShared() {
	first, second := s.book("half", map[string]any{"share_gb": 40}), s.book("quarter", map[string]any{"share_gb": 20})
	s.refused("allocate", map[string]any{"pkg": "p", "exp": "all", "gpu_count": 8}, "7")
	s.refused("allocate", map[string]any{"pkg": "p", "exp": "too large", "share_gb": 100}, "100")
	s.must("release", map[string]any{"alloc": first})
	s.must("release", map[string]any{"alloc": second})
}

func (s scenario) aReservationIsDrawnOnTwice() {
	request := map[string]any{"pkg": "p", "exp": "deadline", "gpu_count": 8, "at": "next", "for": 7200.0}
	window := ledger.ParseEntry(s.must("reserve", request)).ReservationID
	for _, exp := range []string{"typo", "mended"} {
		s.must("release", map[string]any{"alloc": s.book(exp, map[string]any{"reservation_id": window})})
	}
	s.must("unreserve", map[string]any{"reservation_id": window})
}

// aStrayAppears expects the first GPU to be passed over, which only a probe can show to be busy.
func (s scenario) aStrayAppears(canProbe bool) {
	s.rig.Shows("Abcdefgh")
	if !canProbe {
		testkit.JSON[any](s.rig.Lab, "snapshot", "--server", "rig", "--probe")
	}
	s.book("beside a stray", map[string]any{"here": true})
	assert.Equal(s, []placement.AttentionKind{placement.KindStray}, s.attention())
}

// comparableLedger leaves out what differs from one run to the next.
func comparableLedger(t *testing.T, lab *testkit.Lab) (entries []string) {
	varying := strings.Fields(`alloc_id reservation_id t at claim_by starts_at expected_end pid process
		request_id request_hash link_request_id`)
	numbers := regexp.MustCompile(`process \d+`)
	for line := range strings.Lines(string(testkit.Read(t, lab.Resource("allocations.jsonl")))) {
		var entry map[string]any
		require.NoError(t, json.Unmarshal([]byte(numbers.ReplaceAllString(line, "process N")), &entry))
		for _, key := range varying {
			delete(entry, key)
		}
		entries = append(entries, fmt.Sprint(entry))
	}
	return entries
}

func TestEveryHostWritesTheSameLedger(t *testing.T) {
	var first []string
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) {
			rig := testkit.NewRig(t)
			rig.Lab = rig.With("BERTH_HERE=rig")
			rig.Install("abcdefgh")
			// The Go client runs in this process.
			t.Chdir(rig.Dir)
			for _, variable := range rig.Env {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}

			s := scenario{t, rig, h.open(t, rig.Lab)}
			s.aRunCrashes()
			s.aProcessIsKilled()
			s.runningWorkIsForcedOff()
			s.aCardIsShared()
			s.aReservationIsDrawnOnTwice()
			s.aStrayAppears(h.name != "plain HTTP")

			entries := comparableLedger(t, rig.Lab)
			require.Len(t, entries, 20)
			assert.Contains(t, entries[19], "gpu_ids:[1]")
			if first == nil {
				first = entries
			}
			assert.Equal(t, first, entries)
		})
	}
}
