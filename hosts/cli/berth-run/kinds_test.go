//go:build linux

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

func TestTheLinesOfASweepShareACard(t *testing.T) {
	b := newBox(t, 2)
	testkit.Write(t, b.path("up"), "")
	const line = "echo $CUDA_VISIBLE_DEVICES $BERTH_SHARE_GB $XLA_PYTHON_CLIENT_MEM_FRACTION >>seen; " +
		"while [ -e up ]; do sleep 0.02; done\n"
	testkit.Write(t, b.path("sweep"), strings.Repeat(line, 3))
	sweep := b.run.Background("--share-gb", "20", "--each", "sweep")
	sweep.Says("line 3 started")

	assert.Equal(t, "1\n", b.run.Run("--no-wait", "printenv", "CUDA_VISIBLE_DEVICES").Stdout)
	b.endLingering()
	assert.Zero(t, sweep.Result().Exit)
	assert.Equal(t, strings.Repeat("0 20 0.2500\n", 3), b.read("seen"))
}

func TestEachMachineRunsItsOwnPartOfAGroup(t *testing.T) {
	lab := testkit.NewLab(t)
	lab.Register(`[{"name": "a", "kind": "ssh", "gpus": [{"type": "h100", "count": 2}]},
		{"name": "b", "kind": "ssh", "gpus": [{"type": "h100", "count": 2}]},
		{"name": "c", "kind": "ssh", "gpus": [{"type": "a100", "count": 2}]}]`)
	group := testkit.JSON[ledger.Entry](lab, "allocate", "--nodes", "2", "--gpus", "2", "--pkg", "p", "--exp", "e")
	require.Len(t, group.Parts, 2)
	runOn := func(server string) testkit.Result {
		const script = "echo $PET_NNODES $PET_NODE_RANK $PET_NPROC_PER_NODE $PET_MASTER_ADDR:$PET_MASTER_PORT"
		return lab.Wrapper().With("BERTH_HERE="+server).Run("--alloc", group.GroupID, "--no-probe", "sh", "-c", script)
	}

	assert.Equal(t, 125, runOn("c").Exit)
	master := fmt.Sprintf("a:%d\n", group.Parts[0].MasterPort)
	assert.Equal(t, "2 1 2 "+master, runOn("b").Stdout)
	open := box{Rig: testkit.Rig{Lab: lab}}.status().Open
	require.Len(t, open, 1, "a part is released on its own proof")
	assert.Equal(t, "a", open[0].Server)
	assert.Equal(t, "2 0 2 "+master, runOn("a").Stdout)
}

func TestAReservationOutlivesATypoAndServesASweep(t *testing.T) {
	b := newBox(t, 2)
	window := testkit.JSON[ledger.Entry](b.Lab, "reserve", "--gpus", "2", "--at", "next", "--for", "2h",
		"--with", "other", "--pkg", "p", "--exp", "deadline").ReservationID
	testkit.Write(t, b.path("sweep"), "true\ntrue\ntrue\n")

	assert.Equal(t, 2, b.run.Run("--reservation", window, "sh", "-c", "exit 2").Exit)
	assert.Equal(t, 125, b.run.With("BERTH_USER=stranger").Run("--no-wait", "true").Exit)
	assert.Equal(t, 125, b.run.With("BERTH_USER=stranger").Run("--reservation", window, "true").Exit)
	assert.Zero(t, b.run.With("BERTH_USER=other").Run("--reservation", window, "--each", "sweep").Exit)
	assert.Equal(t, []string{ledger.RunFailed, ledger.Completed, ledger.Completed, ledger.Completed}, b.outcomes())
}
