package http_test

import (
	"bufio"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

type listener struct {
	t     *testing.T
	lines *bufio.Scanner
}

type event struct {
	name, id string
	Reset    bool
	Set      map[string]json.RawMessage
	Drop     []string
	Detail   string
}

func (s site) listen(on testkit.Server, lastID string) listener {
	req, err := http.NewRequest(http.MethodGet, on.URL+"/v1/events", nil)
	require.NoError(s.t, err)
	req.Header.Set("Authorization", "Bearer "+s.tokens["viewer"])
	req.Header.Set("Last-Event-ID", lastID)
	res, err := (&http.Client{Timeout: 2 * time.Minute}).Do(req)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = res.Body.Close() })
	require.Equal(s.t, "text/event-stream", res.Header.Get("Content-Type"))
	return listener{s.t, bufio.NewScanner(res.Body)}
}

// next gives an event with no name once the stream has ended.
func (l listener) next() (e event) {
	for l.lines.Scan() {
		switch field, value, _ := strings.Cut(l.lines.Text(), ": "); field {
		case "event":
			e.name = value
		case "id":
			e.id = value
		case "data":
			require.NoError(l.t, json.Unmarshal([]byte(value), &e))
			return e
		}
	}
	return event{}
}

func (l listener) await(name string) event {
	for {
		e := l.next()
		require.NotEmpty(l.t, e.name, "the stream ended with no %s", name)
		if e.name == name {
			return e
		}
	}
}

func TestEventsTellOnlyWhatChangedOnEveryReplica(t *testing.T) {
	database := testkit.StartPostgres(t)
	for name, store := range map[string]string{"files": "", "postgres": database.Database()} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if store != "" {
				s.run("berth store copy --to " + store)
				s.Lab = s.With("BERTH_STORE=" + store)
			}
			one, other := s.Serve("--tokens", "tokens.json"), s.Berthd("--tokens", "tokens.json")
			first, second := s.listen(one, ""), s.listen(other, "")
			whole := first.next()
			assert.True(t, whole.Reset)
			assert.Contains(t, whole.Set, "servers/hpc")
			assert.Equal(t, whole.id, second.next().id)

			entry := testkit.JSON[ledger.Entry](s.Lab, "allocate", "--server", "desk", "--pkg", "p", "--exp", "e")
			change := first.await("patch")
			assert.Equal(t, []string{"open/" + entry.AllocID, "servers/desk"}, slices.Sorted(maps.Keys(change.Set)))
			assert.Equal(t, change.id, second.await("patch").id)

			resumed := s.listen(other, whole.id).next()
			assert.False(t, resumed.Reset)
			assert.Len(t, resumed.Set, 2)
			assert.Equal(t, "beat", s.listen(other, change.id).next().name, "nothing was missed")
			assert.True(t, s.listen(other, "unknown").next().Reset)

			s.run("berth release --mine")
			assert.Equal(t, []string{"open/" + entry.AllocID}, second.await("patch").Drop)
		})
	}
}

func TestAStreamTellsOfFaultsAndEndsWithItsTokenOrItsServer(t *testing.T) {
	s := newSite(t)
	stream := s.listen(s.Server, "")
	stream.await("beat")
	registry := testkit.Read(t, s.Resource("servers.json"))
	testkit.Write(t, s.Resource("servers.json"), "[{")
	assert.Contains(t, stream.await("fault").Detail, "servers.json")
	testkit.Write(t, s.Resource("servers.json"), string(registry))
	stream.await("beat")

	s.run("berth token revoke --tokens tokens.json --user viewer")
	beats := 0
	for stream.next().name != "" {
		beats++
	}
	assert.LessOrEqual(t, beats, 1)

	s.tokens["viewer"] = s.tokens["user"]
	s.listen(s.Server, "").await("beat")
	require.NoError(t, s.Cmd.Process.Signal(os.Interrupt))
	assert.NoError(t, s.Cmd.Wait(), "an open stream does not hold up the server's end")
}
