package cli_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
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
	"github.com/berth/berth/hosts/internal/tokens"
	"github.com/berth/berth/internal/testkit"
)

// A served lab has a server with TLS, and an admin who has logged in to it.
type served struct {
	*testkit.Lab
	t          *testing.T
	url, token string
}

// home is someone with a home folder of their own, and no variable that names a store or a token.
func (s served) home(name string) *testkit.Lab {
	return s.With("XDG_CONFIG_HOME="+filepath.Join(s.Dir, "home", name), "BERTH_USER=")
}

// machine is a rig whose config is in a folder of its own, as /etc/berth would be.
func (s served) machine(cards string) testkit.Rig {
	rig := testkit.NewRig(s.t)
	rig.Shows(cards)
	rig.Lab = rig.With("SSL_CERT_FILE="+filepath.Join(s.Dir, "cert.pem"),
		"BERTH_CONFIG="+filepath.Join(rig.Dir, "etc/config.json"))
	return rig
}

// pageCommands are those of the admin's page that set a lab up, by the word that follows berth.
func pageCommands(t *testing.T) (commands map[string][]string) {
	page := string(testkit.Read(t, testkit.Root("docs", "admin.md")))
	page, _, _ = strings.Cut(page, "\n## Set the rules")
	commands = map[string][]string{}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			line, _, _ = strings.Cut(strings.TrimPrefix(line, "sudo "), "#")
			words := strings.Fields(line)
			commands[words[1]] = append(commands[words[1]], strings.Join(words, " "))
		}
	}
	return commands
}

func newServed(t *testing.T) served {
	s := served{Lab: testkit.NewLab(t), t: t}
	testkit.WriteCertificate(t, s.Dir)
	s.Lab = s.With("SSL_CERT_FILE=" + filepath.Join(s.Dir, "cert.pem"))
	line := strings.NewReplacer(":8470", "127.0.0.1:0", "/srv/berth", "outputs", "NAME", "admin").
		Replace(pageCommands(t)["serve"][0])
	server := s.Serve(strings.Fields(line)[2:]...)
	s.url, s.token = server.URL, server.Token
	require.Zero(t, s.Pipe(server.Link, "login", s.url).Exit)
	return s
}

func (s served) newToken(flags ...string) string {
	return testkit.JSON[tokens.Issued](s.Lab, append([]string{"token", "create"}, flags...)...).Token
}

func TestTheAdminsPageSetsALabUp(t *testing.T) {
	s, page := newServed(t), pageCommands(t)
	require.Len(t, slices.Concat(slices.Collect(maps.Values(page))...), 6, "for the server, a person and a machine")
	run := func(lab *testkit.Lab, stdin, line, name string) string {
		line = strings.NewReplacer("https://berth.lab.example:8470", s.url, "NAME", name).Replace(line)
		got := lab.Pipe(stdin, strings.Fields(line)[1:]...)
		require.Zero(t, got.Exit, "%s: %s", line, got.Stderr)
		return got.Stdout
	}

	atlas := s.machine("ab")
	printed := run(atlas.Lab, run(s.Lab, "", page["token"][1], "atlas"), page["join"][0], "")
	assert.Equal(t, page["enable"][0]+"\n", printed)
	probe := atlas.With(strings.Fields(strings.ReplaceAll(string(testkit.Read(t, atlas.Dir+"/etc/probe.env")), `"`,
		""))...)
	unit := regexp.MustCompile(`ExecStart=berth (.*)`).FindSubmatch(testkit.Read(t,
		testkit.Root("packaging/berth-probe.service")))
	probe.Background(strings.Fields(strings.Replace(string(unit[1]), "${BERTH_HERE}", "atlas", 1))...)
	testkit.Until(t, "the probe", func() bool { return atlas.Probes() > 1 })

	run(atlas.Lab, run(s.Lab, "", page["token"][0], "student"), "berth login", "")
	assert.Equal(t, "atlas\n", atlas.Wrapper().Run("printenv", "BERTH_SERVER").Stdout)
	assert.Equal(t, "student", testkit.JSON[ledger.History](s.Lab, "history").Allocations[0].User)
	for _, secret := range []string{"etc/probe.env", "config/berth/login.json"} {
		info, err := os.Stat(filepath.Join(atlas.Dir, secret))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode(), secret)
	}
}

func TestAMachineJoinsAgainAndFollowsItsRename(t *testing.T) {
	s := newServed(t)
	atlas, token := s.machine("ab"), s.newToken("--server", "atlas")
	require.Zero(t, atlas.Pipe(token, "join", s.url).Exit)
	testkit.JSON[any](s.Lab, "edit", "--server", "atlas", "--set", "notes=kept")
	testkit.JSON[any](s.Lab, "rename", "--server", "atlas", "--to", "titan")
	probe := atlas.With("BERTH_TOKEN="+token, "BERTH_HERE=atlas")
	assert.Equal(t, "titan", testkit.JSON[placement.Stored](probe, "snapshot", "--server", "atlas", "--probe",
		"--reconcile").Server)

	other := s.machine("cd")
	require.Zero(t, other.Pipe(s.newToken("--server", "atlas"), "join", s.url).Exit)
	assert.Contains(t, atlas.Pipe(token, "join", s.url).Stdout, "systemctl restart")
	assert.Contains(t, atlas.Pipe(s.newToken("--server", "third"), "join", s.url).Stderr,
		"are those of titan, and the token is for third")
	assert.Contains(t, probe.Run("register", "--probe", "--name", "third").Stderr, "registers no other")
	assert.Contains(t, atlas.Pipe(s.token, "join", s.url).Stderr, "not a machine's")

	servers := testkit.JSON[[]placement.Server](s.Lab, "list")
	require.Len(t, servers, 2)
	assert.Equal(t, "titan kept", servers[0].Name+" "+servers[0].Notes)
}

func TestAnotherMachinesTokenDoesNotReplaceItsCards(t *testing.T) {
	s := newServed(t)
	token := s.newToken("--server", "atlas")
	require.Zero(t, s.machine("ab").Pipe(token, "join", "--host", "atlas.lab.example", s.url).Exit)

	other := s.machine("cde")
	assert.Contains(t, other.Pipe(token, "join", s.url).Stderr, "neither its name nor its cards")
	assert.NoFileExists(t, filepath.Join(other.Dir, "etc/probe.env"))
	assert.NotContains(t, s.Run("list").Stdout, "GPU-c")

	hostname, err := os.Hostname()
	require.NoError(t, err)
	testkit.JSON[any](s.Lab, "edit", "--server", "atlas", "--set", "control.host="+hostname)
	require.Zero(t, other.Pipe(token, "join", s.url).Exit, "it takes the place of the first")
	assert.Contains(t, s.Run("list").Stdout, "GPU-c")
}

func TestAServersReportsAreNotTakenForThoseOfTheFolderHere(t *testing.T) {
	s := newServed(t)
	assert.Contains(t, s.Run("cost", "--month", "2026-09").Stderr, "that is the server's")

	for _, write := range []string{"inventory new box", "budget set g --gpu-hours 1 --per month --consumer a"} {
		got := s.Run(strings.Fields("--data mine " + write)...)
		assert.Zero(t, got.Exit, write)
		assert.Contains(t, got.Stderr, "has its own data folder", write)
	}
	assert.Contains(t, s.Run("--data", "mine", "inventory", "list").Stdout, `"box"`)

	bill := testkit.Root("examples", "bill.csv")
	for _, report := range [][]string{
		{"cost"}, {"budget"}, {"cost", "statement", "--budget", "g"}, {"cost", "bill", bill}, {"simulate"},
	} {
		got := s.Run(append([]string{"--data", "mine"}, report...)...)
		assert.Equal(t, 2, got.Exit, report)
		assert.Contains(t, got.Stderr, "leave --data out", report)
	}
}

func TestASavedTokenGoesOnlyToItsOwnServer(t *testing.T) {
	s := newServed(t)
	var heard atomic.Value
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		heard.Store(r.Header.Get("Authorization"))
	}))
	defer other.Close()
	s.Run("--url", other.URL, "list")
	assert.Equal(t, "Bearer", heard.Load())
	assert.Equal(t, 1, s.With("BERTH_TOKEN=berth_other").Run("list").Exit, "the variable wins")

	stranger := s.home("stranger")
	assert.Contains(t, stranger.Run("--url", s.url, "list").Stderr, "not logged in; run `berth login`")
	assert.Contains(t, stranger.Pipe("berth_"+strings.Repeat("A", 26), "login", s.url).Stderr, "does not know")
	for _, command := range []string{"login", "join"} {
		got := s.machine("a").With("BERTH_CONFIG="+map[string]string{"login": os.DevNull,
			"join": "etc/config.json"}[command]).
			Pipe(s.token, command, "http://berth.invalid")
		assert.Contains(t, got.Stderr, "--trust-network", command)
	}
	assert.NoDirExists(t, filepath.Join(s.Dir, "home"))

	assert.Zero(t, s.Run("logout").Exit)
	assert.Equal(t, 1, s.Run("--url", s.url, "list").Exit)
}

func TestATokenIsNotShownAsItIsTyped(t *testing.T) {
	s := newServed(t)
	term := s.home("typist").Terminal()
	term.Type("berth login " + s.url + "\n")
	term.Shows("Token: ")
	term.Type(s.token + "\r")
	assert.NotContains(t, term.Shows("as admin, with the role admin"), s.token)
}

func TestARevocationReachesAServerWithItsOwnTokensFile(t *testing.T) {
	s := newServed(t)
	testkit.JSON[any](s.Lab, "register", "--file", testkit.Root("examples", "servers.json"))
	leaked, kept := s.newToken("--user", "student"), s.newToken("--user", "student")
	testkit.Write(t, filepath.Join(s.Dir, "copy.json"), string(testkit.Read(t, filepath.Join(s.Dir, "tokens.json"))))
	replica := s.Serve("--tokens", "copy.json").URL
	at := func(token string) *testkit.Lab { return s.With("BERTH_URL="+replica, "BERTH_TOKEN="+token) }
	held := testkit.JSON[ledger.Entry](at(leaked), allocate("--server", "atlas", "--gpus", "4")...)
	testkit.JSON[any](at(leaked), "reserve", "--pkg", "p", "--exp", "e", "--server", "desk", "--at", "+2h", "--for",
		"1h")
	waiter := at(kept).Background(allocate("--server", "atlas", "--wait")...)
	waiter.Says("waiting")
	assert.Equal(t, 1, at(kept).Run("token", "list").Exit)

	assert.Len(t, testkit.JSON[[]tokens.Grant](s.Lab, "token", "revoke", leaked), 1)
	assert.Contains(t, at(leaked).Run("list").Stderr, "revoked")
	assert.Equal(t, 1, s.home("thief").Pipe(leaked, "login", replica).Exit)
	assert.Len(t, testkit.JSON[[]tokens.Grant](at(s.token), "token", "list"), 2)
	assert.Len(t, status(at(kept)).Reservations, 1)

	left := testkit.JSON[tokens.Revoked](s.Lab, "token", "revoke", "--user", "student", "--leaving")
	assert.Equal(t, []int{1, 1, 1}, []int{len(left.Grants), len(left.Waiters), len(left.Reservations)})
	assert.Equal(t, held.AllocID, left.StillHeld[0].AllocID)
	assert.Equal(t, 1, waiter.Result().Exit)
	assert.Empty(t, status(s.Lab).Reservations)
	assert.Zero(t, s.With("BERTH_TOKEN="+s.newToken("--user", "student")).Run("list").Exit, "they may come back")
}

func TestAnAdminCopiesTheStoreThroughItsServer(t *testing.T) {
	s := newServed(t)
	require.Zero(t, s.machine("ab").Pipe(s.newToken("--server", "atlas"), "join", s.url).Exit)
	testkit.JSON[any](s.Lab, allocate()...)
	assert.Equal(t, 1, s.With("BERTH_TOKEN="+s.newToken("--user", "student")).Run("store", "copy", "--to", "no").Exit)

	testkit.JSON[any](s.Lab, "store", "copy", "--to", "backup")
	for _, name := range []string{"servers.json", "allocations.jsonl", "snapshots/atlas.json"} {
		assert.Equal(t, testkit.Read(t, s.Resource(name)),
			testkit.Read(t, filepath.Join(s.Dir, "backup/_resources", name)))
	}
}
