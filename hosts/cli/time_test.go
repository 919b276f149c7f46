package cli_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func TestTimeOnEveryStore(t *testing.T) {
	t.Parallel()
	for name, reach := range map[string]func(*testing.T, *testkit.Lab) *testkit.Lab{
		"files": func(_ *testing.T, lab *testkit.Lab) *testkit.Lab { return lab },
		"WASM":  func(_ *testing.T, lab *testkit.Lab) *testkit.Lab { return lab.With("BERTH_ENGINE=wasm") },
		"PostgreSQL": func(t *testing.T, lab *testkit.Lab) *testkit.Lab {
			return lab.With("BERTH_STORE=" + testkit.StartPostgres(t).Database())
		},
		"a server": func(_ *testing.T, lab *testkit.Lab) *testkit.Lab {
			server := lab.Serve()
			return lab.With("BERTH_URL="+server.URL, "BERTH_TOKEN="+server.Token)
		},
	} {
		t.Run(name, func(t *testing.T) {
			lab := reach(t, testkit.NewLab(t)).With("TZ=UTC", "BERTH_HERE=box")
			lab.Register(`{"name": "box", "kind": "local", "gpus": [{"type": "a100", "count": 4}]}`)
			planAhead(t, lab)
		})
	}
}

func planAhead(t *testing.T, lab *testkit.Lab) {
	require.Zero(t, lab.Pipe(`{"limits": [{"pkg": "small", "gpus": 1}]}`, "policy", "set").Exit)
	assert.Len(t, testkit.JSON[placement.Policy](lab, "policy", "show").Limits, 1)
	assert.Contains(t, lab.Run(allocate("--pkg", "small", "--gpus", "2")...).Stderr, "limit of 1 GPU")

	held := testkit.JSON[ledger.Entry](lab, allocate("--gpus", "3", "--for", "1h")...)
	waiter := lab.Background(allocate("--gpus", "4", "--for", "1h", "--wait")...)
	waiter.Says("start about " + time.Unix(int64(held.ExpectedEnd), 0).UTC().Format("15:04 UTC"))
	assert.Contains(t, lab.Run(allocate()...).Stderr, "expected_start is 20")
	short := testkit.JSON[ledger.Entry](lab, allocate("--for", "10m")...)
	assert.Contains(t, lab.Run("extend", held.AllocID, "--for", "2h").Stderr, "delays")
	for _, e := range []ledger.Entry{short, held} {
		testkit.JSON[any](lab, "release", e.AllocID)
	}
	granted := ledger.ParseEntry(waiter.Result().Stdout)
	assert.Positive(t, granted.Waited)

	later := testkit.JSON[ledger.Entry](lab, "reserve", "--pkg", "p", "--exp", "e", "--at", "next", "--for", "1h")
	assert.Equal(t, granted.ExpectedEnd, later.StartsAt)
	assert.Contains(t, lab.Run("calendar", "--format", "ics").Stdout, "UID:"+later.ReservationID)
	testkit.JSON[any](lab, "unreserve", later.ReservationID)
	testkit.JSON[any](lab, "release", "--mine")

	soon := testkit.JSON[ledger.Entry](lab,
		"reserve", "--pkg", "v", "--exp", "e", "--gpu-ids", "2,3", "--server", "box", "--at", "+1s", "--for", "1h")
	got := lab.Wrapper().Run("--reservation", soon.ReservationID, "sh", "-c", "echo $CUDA_VISIBLE_DEVICES")
	assert.Equal(t, "2,3\n", got.Stdout, got.Stderr)
	assert.Equal(t, 4, testkit.JSON[placement.Simulation](lab, "simulate", "--from", "2020-01-01").Jobs)
}

func TestACopyKeepsThePolicyAndTheReservations(t *testing.T) {
	lab := labWith(t, 2)
	require.Zero(t, lab.Pipe(`{"order": "fair"}`, "policy", "set").Exit)
	held := testkit.JSON[ledger.Entry](lab, allocate()...)
	end := testkit.JSON[ledger.Entry](lab, "extend", held.AllocID, "--for", "1h").ExpectedEnd
	testkit.JSON[any](lab, "reserve", "--pkg", "p", "--exp", "e", "--gpus", "2", "--at", "+2h", "--for", "1h")

	testkit.JSON[any](lab, "store", "copy", "--to", "copy")
	copied := lab.With("BERTH_OUTPUTS_ROOT=copy")
	assert.Equal(t, "fair", testkit.JSON[placement.Policy](copied, "policy", "show").Order)
	assert.Len(t, status(copied).Reservations, 1)
	assert.Equal(t, end, status(copied).Open[0].ExpectedEnd)
}

func TestASimulationNamesTheRowAtFaultAndWritesNothing(t *testing.T) {
	lab := labWith(t, 2)
	before := testkit.Tree(t, filepath.Join(lab.Dir, "outputs"))
	got := lab.Pipe("submit,duration,gpus\n0,10,2\n\n1,soon,1\n", "simulate", "--trace", "-")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, `row 2 of the trace: duration must be a number`)
	assert.Contains(t, lab.Pipe("", "simulate", "--trace", "-").Stderr, "is empty")
	got = lab.Pipe("submit,duration,gpus\n0,60,2\n0,60,2\n", "simulate", "--trace", "-", "--without", "box",
		"--format", "table")
	assert.Contains(t, strings.Join(strings.Fields(got.Stdout), " "), "today 2 0 30s 1m 1m 0.1 what if 2 2")
	assert.Equal(t, before, testkit.Tree(t, filepath.Join(lab.Dir, "outputs")))
}
