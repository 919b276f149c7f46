package http_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/engines"
	"github.com/berth/berth/schemas"
)

type site struct {
	*testkit.Lab
	testkit.Server
	t      *testing.T
	tokens map[string]string
}

func newSite(t *testing.T, flags ...string) site {
	s := site{Lab: testkit.NewLab(t), t: t, tokens: map[string]string{}}
	s.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	testkit.CopyTree(t, testkit.Root("examples", "data"), filepath.Join(s.Dir, "data"))
	for name, role := range map[string]string{
		"viewer": "viewer", "user": "user", "other": "user", "admin": "admin", "revoked": "admin",
	} {
		s.tokens[name] = s.Lab.Token(name, role)
	}
	s.tokens["machine"] = s.MachineToken("desk")
	s.Server = s.Serve(append(flags, "--tokens", "tokens.json")...)
	return s
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (s site) ask(who, request, body string, headers ...string) reply {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	require.NoError(s.t, err)
	if who != "" {
		req.Header.Set("Authorization", "Bearer "+s.tokens[who])
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	res, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	var data []byte
	if res.Header.Get("Content-Type") != "text/event-stream" {
		data, err = io.ReadAll(res.Body)
	}
	require.NoError(s.t, errors.Join(err, res.Body.Close()))
	return reply{res.StatusCode, res.Header, string(data)}
}

func TestEveryRouteWithEveryKindOfToken(t *testing.T) {
	s := newSite(t)
	require.Equal(t, 200, s.ask("revoked", "GET /v1/status", "").status)
	testkit.JSON[any](s.Lab, "token", "revoke", "--tokens", "tokens.json", "--user", "revoked")
	var spec struct{ Paths map[string]map[string]any }
	require.NoError(t, json.Unmarshal([]byte(schemas.OpenAPI), &spec))
	require.Greater(t, len(spec.Paths), 30)
	admins := strings.Fields("register discover edit rename remove disable enable repair policy_set " +
		"notices_claim notices_settle revoke tokens tokens/revoke store")
	users := strings.Fields("snapshot allocate wait leave withdraw check_in link release reconcile extend " +
		"reserve unreserve job_begin job_poll job_end stop")
	for path, methods := range spec.Paths {
		name := strings.TrimPrefix(path, "/v1/")
		for method := range methods {
			for who, want := range map[string]int{
				"": 401, "revoked": 401, "viewer": 0, "user": 0, "admin": 0, "machine": 0,
			} {
				onlyReads := !slices.Contains(admins, name) && !slices.Contains(users, name)
				isForMachines := onlyReads || name == "reconcile" || name == "discover"
				if path == "/healthz" {
					want = 0
				} else if slices.Contains(admins, name) && (who == "viewer" || who == "user") ||
					slices.Contains(users, name) && who == "viewer" || who == "machine" && !isForMachines {
					want = 403
				}
				got := s.ask(who, strings.ToUpper(method)+" "+path, "")
				if want == 0 {
					assert.Contains(t, []int{200, 400, 404, 422}, got.status, "%s %s as %s: %s", method, path,
						who, got.body)
					assert.NotContains(t, got.body, "unknown_route")
				} else {
					assert.Equal(t, want, got.status, "%s %s as %s", method, path, who)
					assert.Equal(t, "application/problem+json", got.header.Get("Content-Type"))
				}
			}
		}
	}
	for _, token := range s.tokens {
		assert.NotContains(t,
			string(testkit.Read(t, s.Log))+string(testkit.Read(t, filepath.Join(s.Dir, "tokens.json"))), token)
	}
}

func TestTheEngineRouteConformsAndTouchesNoStore(t *testing.T) {
	s := newSite(t)
	before := testkit.Tree(t, s.Dir)
	engines.Conform(t, engines.Func(func(call []byte) ([]byte, error) {
		return []byte(s.ask("viewer", "POST /v1/engine", string(call)).body), nil
	}))
	assert.Equal(t, before, testkit.Tree(t, s.Dir))
}

func TestTheTokenNamesTheUser(t *testing.T) {
	s := newSite(t)
	const request = `{"pkg": "p", "exp": "e", "server": "desk"`
	first := s.ask("user", "POST /v1/allocate", request+`}`, "Idempotency-Key", "k")
	entry := ledger.ParseEntry(first.body)
	require.Equal(t, "user", entry.User)
	assert.Equal(t, first.body, s.ask("user", "POST /v1/allocate", request+`}`, "Idempotency-Key", "k").body)
	assert.Equal(t, 422, s.ask("user", "POST /v1/allocate", request+`, "gpu_count": 0}`, "Idempotency-Key", "k").status)
	assert.Equal(t, 409, s.ask("user", "POST /v1/allocate", request+`, "gpu_count": 2}`).status)
	assert.Equal(t, 400, s.ask("user", "POST /v1/allocate", request+`, "user": "admin"}`).status)
	assert.Equal(t, 403, s.ask("user", "POST /v1/allocate", request+`, "skip_queue": true}`).status)
	release := `{"alloc": "` + entry.AllocID + `", "outcome": "ENDED", "force": true, "reason": "r"}`
	assert.Equal(t, 403, s.ask("other", "POST /v1/release", release).status)
	assert.Equal(t, 200, s.ask("admin", "POST /v1/release", release).status)
	assert.Regexp(t, `"forced": ?true`, s.ask("viewer", "GET /v1/history?limit=1&user=user", "").body)
	assert.Contains(t, s.ask("viewer", "GET /v1/recommend?gpu_count=3&tags=imagenet", "").body,
		`"blocked":[{"server":"desk"`)
	assert.Contains(t, s.ask("viewer", "GET /metrics", "").body, `berth_gpus{server="atlas"} 4`)
	assert.Equal(t, 405, s.ask("admin", "GET /v1/allocate", "").status)
	assert.Equal(t, 413,
		s.ask("user", "POST /v1/snapshot", `{"server": "desk", "capture": `+strings.Repeat("[", 1e6)).status)
}

func TestOtherOriginsCanDoNothing(t *testing.T) {
	s := newSite(t)
	cookie := s.ask("admin", "POST /v1/session", "").header.Get("Set-Cookie")
	assert.Regexp(t, "HttpOnly.*SameSite=Strict", cookie)
	cookie, _, _ = strings.Cut(cookie, ";")
	ask := func(headers ...string) int {
		return s.ask("", "POST /v1/disable", `{"server": "desk"}`,
			append([]string{"Cookie", cookie, "Content-Type", "application/json"}, headers...)...).status
	}
	assert.Equal(t, 403, ask("Origin", "http://127.0.0.1:1"))
	assert.Equal(t, 403, ask("Origin", "null"))
	assert.Equal(t, 403, ask("Sec-Fetch-Site", "same-site"))
	assert.Equal(t, 403, ask("Content-Type", "text/plain"))
	assert.Equal(t, 200, ask("Origin", s.URL))
}

func TestTheServerReadsNoPathOfTheCallers(t *testing.T) {
	s := newSite(t)
	for _, root := range []string{"outputs", "elsewhere"} {
		testkit.Write(t, filepath.Join(s.Dir, root, "_live", "runs.jsonl"),
			`{"op": "terminal", "run_id": "`+root+`", "final_status": "COMPLETED", "ended_at": 9e9}`)
	}
	for run, root := range map[string]string{"outputs": "", "elsewhere": filepath.Join(s.Dir, "elsewhere")} {
		entry := ledger.ParseEntry(s.ask("user", "POST /v1/allocate", `{"pkg": "p", "exp": "e"}`).body)
		require.Equal(t, 200, s.ask("user", "POST /v1/link",
			`{"alloc": "`+entry.AllocID+`", "run_id": "`+run+`", "runs_root": "`+root+`"}`).status)
	}
	var status placement.Status
	require.NoError(t, json.Unmarshal([]byte(s.ask("viewer", "GET /v1/status", "").body), &status))
	require.Len(t, status.Leaks, 1)
	assert.Equal(t, "outputs", status.Leaks[0].RunID)
}

func TestTheRateIsLimited(t *testing.T) {
	s := newSite(t, "--rate", "1")
	testkit.Until(t, "a 429", func() bool { return s.ask("user", "GET /v1/list", "").status == 429 })
	assert.Equal(t, 200, s.ask("other", "GET /v1/list", "").status)
}

func TestTheCommandLineIsTheSameThroughAServer(t *testing.T) {
	s := newSite(t)
	remote := testkit.NewLab(t).With("BERTH_URL="+s.URL, "BERTH_TOKEN="+s.tokens["admin"])
	require.Zero(t, remote.Run("allocate", "--pkg", "p", "--exp", "e", "--server", "atlas").Exit)
	for _, command := range []string{
		"list", "recommend --gpu-count 4 --format table", "history", "verify", "cost --month 2026-01",
		"usage --month 2026-01 --format csv", "inventory show host-01 --month 2026-01",
		"inventory list", "inventory validate", "inventory export",
		"allocate --pkg p --exp e --server atlas --gpu-count 4 --format env",
		"disable --server atlas",
	} {
		assert.Equal(t, s.Run(strings.Fields(command)...), remote.Run(strings.Fields(command)...), command)
	}
	assert.Contains(t, remote.Run("release", "x").Stderr, "in the store "+s.URL)
	require.NoError(t, s.Cmd.Process.Signal(os.Interrupt))
	require.NoError(t, s.Cmd.Wait())
	got := remote.Run("allocate", "--pkg", "p", "--exp", "e")
	assert.Equal(t, 3, got.Exit)
	assert.Contains(t, got.Stderr, "nothing was written")
}

func TestARetryCannotAllocateTwice(t *testing.T) {
	s := newSite(t)
	target, _ := url.Parse(s.URL)
	var answers atomic.Int64
	// Two answers in three are lost, after the server has acted.
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers.Add(1)%3 != 0 {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer lossy.Close()
	remote := s.With("BERTH_URL="+lossy.URL, "BERTH_TOKEN="+s.tokens["user"])
	entry := testkit.JSON[ledger.Entry](remote, "allocate", "--pkg", "p", "--exp", "e")
	testkit.JSON[any](remote, "link", "--alloc", entry.AllocID, "--run-id", "r")
	testkit.JSON[any](remote, "release", "--alloc", entry.AllocID, "--outcome", "COMPLETED")
	assert.Equal(t, 3, strings.Count(string(testkit.Read(t, s.Resource("allocations.jsonl"))), "\n"))
}

func TestTLSAndARepeatedProbe(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteCertificate(t, dir)
	certificate := filepath.Join(dir, "cert.pem")
	s := newSite(t, "--tls-cert", certificate, "--tls-key", filepath.Join(dir, "key.pem"))
	remote := testkit.NewLab(t).With("BERTH_URL="+s.URL, "BERTH_TOKEN="+s.tokens["user"], "BERTH_HERE=desk")
	assert.Contains(t, remote.Run("list").Stderr, "certificate")

	require.NoError(t,
		os.WriteFile(filepath.Join(remote.Dir, "nvidia-smi"),
			[]byte("#!/bin/sh\necho 0, 0, 24564, 0; echo 1, 0, 24564, 0\n"), 0o755))
	probe := remote.With("SSL_CERT_FILE="+certificate, "PATH="+remote.Dir).
		Command("snapshot", "--server", "desk", "--probe", "--every", "1s")
	testkit.Start(t, probe)
	seen := map[string]bool{}
	testkit.Until(t, "two snapshots", func() bool {
		if data, err := os.ReadFile(s.Resource("snapshots", "desk.json")); err == nil {
			seen[string(data)] = true
		}
		return len(seen) == 2
	})
	require.NoError(t, probe.Process.Signal(os.Interrupt))
	assert.NoError(t, probe.Wait())
}

func TestRequestTimesAreAHistogramWithItsBucketsInOrder(t *testing.T) {
	s := newSite(t)
	require.Equal(t, 200, s.ask("viewer", "GET /v1/list", "").status)
	var scraped string
	testkit.Until(t, "the request to be counted", func() bool {
		scraped = s.ask("viewer", "GET /metrics", "").body
		return strings.Contains(scraped, `_count{route="GET /v1/list",status="200"} 1`)
	})
	bucket := regexp.MustCompile(`_bucket\{route="GET /v1/list",status="200",le="(.*)"\}`)
	var bounds []string
	for _, match := range bucket.FindAllStringSubmatch(scraped, -1) {
		bounds = append(bounds, match[1])
	}
	assert.Equal(t, strings.Fields("0.001 0.004 0.016 0.064 0.256 1.024 4.096 16.384 +Inf"), bounds)
	assert.Contains(t, scraped, "\nprocess_resident_memory_bytes ")
}
