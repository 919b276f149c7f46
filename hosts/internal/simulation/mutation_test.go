package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

// Each case takes one mend out of the source, builds the simulation on that, and expects it to fail.
func TestTheSimulationFindsAMendThatIsTakenOut(t *testing.T) {
	for _, c := range []struct {
		name, file, mend, without, finding string
		// isRare is set where finding it takes a minute, and so is left to `make soak`.
		isRare bool
	}{
		{
			name:    "an interrupted wait releases whatever its request id names",
			file:    "core/internal/ops/withdraw.go",
			mend:    "if unshared && !slices.ContainsFunc(parts, isLinked) {",
			without: "if unshared || slices.Contains(parts, a) {",
			finding: "live work was released",
		},
		{
			name: "the move of a reservation is not written",
			file: "core/internal/ops/reservations.go",
			mend: "if r.HasMoved() && !isUsedUp {", without: "if isUsedUp && false {",
			finding: "a reserved GPU is given out", isRare: true,
		},
		{
			name: "a claim may be of any length",
			file: "core/internal/ops/claim.go",
			mend: "if r.demand.For > left &&", without: "if false &&",
			finding: "a claim outlasts its reservation", isRare: true,
		},
		{
			name: "part of a group is left after a crash",
			file: "core/internal/ops/draft.go",
			mend: "d.state, halves = d.state.Whole()", without: "",
			finding: "a group is half granted", isRare: true,
		},
		{
			name: "an append is not synced",
			file: "hosts/internal/store/files/commit.go",
			mend: "\tif err == nil {\n\t\terr = c.Disk.Sync(c.file)\n\t}\n", without: "",
			finding: "an acknowledged entry is lost",
		},
	} {
		source := string(testkit.Read(t, testkit.Root(c.file)))
		require.Equal(t, 1, strings.Count(source, c.mend), "the mend has moved: %s", c.name)
		if c.isRare && os.Getenv("BERTH_SOAK") == "" {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			testkit.Write(t, mutant, strings.Replace(source, c.mend, c.without, 1))
			replacements, err := json.Marshal(map[string]any{
				"Replace": map[string]string{testkit.Root(c.file): mutant},
			})
			require.NoError(t, err)
			testkit.Write(t, overlay, string(replacements))

			cmd := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-run", "TestSimulation$", ".")
			cmd.Env = testkit.Env("BERTH_FAULTS=100000") // it stops at its first finding
			got := testkit.Run(cmd)
			assert.Equal(t, 1, got.Exit)
			assert.Contains(t, got.Stdout, c.finding, got.Stderr)
		})
	}
}
