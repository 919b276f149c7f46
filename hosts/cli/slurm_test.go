package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func TestSlurmWithNoAccountingDaemon(t *testing.T) {
	t.Parallel()
	lab := testkit.Slurm{
		Nodes:    map[string]string{"n1": "gpu:h100:2,gpu:a100:2"},
		Settings: "PartitionName=gpu Nodes=n1 Default=YES\nPartitionName=long Nodes=n1",
	}.Start(t)
	lab.Register(`{"name": "hpc", "kind": "slurm", "gpus": [{"type": "H100", "count": 2}, {"type": "a100", "count": 2}],
		"slurm": {"queues": true, "partitions": {"H100": {"partition": "long"}}}}`)
	probe := func() []placement.Pool {
		return testkit.JSON[placement.Stored](lab, "snapshot", "--server", "hpc", "--probe").Pools
	}
	require.Equal(t, []placement.Pool{
		{Type: new("h100"), Total: 2, Free: new(2), NodeGPUs: 2, FreeOnOneNode: new(2)},
		{Type: new("a100"), Total: 2, Free: new(2), NodeGPUs: 2, FreeOnOneNode: new(2)},
	}, probe())
	assert.Equal(t, placement.ConfirmedFree, testkit.JSON[placement.Recommendation](lab, "recommend", "--gpu-type",
		"h100", "--gpu-count", "2").Candidates[0].Availability)

	// A job ends when its file appears, with the status that the file holds.
	submit := func(name, gpuType, gpus, flags string) (alloc, job string) {
		entry := testkit.JSON[ledger.Entry](lab,
			allocate("--server", "hpc", "--gpu-type", gpuType, "--gpu-count", gpus)...)
		got := lab.Shell("sh", "sbatch --parsable "+flags+" "+strings.Join(entry.Sbatch, " ")+` --wrap 'f=`+name+
			`$SLURM_ARRAY_TASK_ID; until [ -s $f ]; do sleep 0.1; done; exit $(cat $f)'`)
		require.Zero(t, got.Exit, got.Stderr)
		testkit.JSON[any](lab, "link", "--alloc", entry.AllocID, "--job-id", strings.TrimSpace(got.Stdout))
		return entry.AllocID, strings.TrimSpace(got.Stdout)
	}
	queued := func(want string) {
		testkit.Until(t, "the queue to be "+want, func() bool {
			return strings.Join(strings.Fields(lab.Shell("sh", "squeue -h -r -o %t | sort").Stdout), " ") == want
		})
	}
	reconcile := func() map[string]string {
		outcomes := map[string]string{}
		for _, release := range testkit.JSON[placement.Reconciled](lab, "reconcile", "--apply").Releases {
			outcomes[release.AllocID] = release.Outcome
			assert.NotZero(t, release.EndedAt)
		}
		return outcomes
	}
	end := func(name, status string) { testkit.Write(t, filepath.Join(lab.Dir, name), status) }

	completes, _ := submit("a", "h100", "2", "")
	fails, _ := submit("b", "h100", "2", "")
	cancelled, job := submit("c", "h100", "2", "")
	array, _ := submit("d", "a100", "1", "--array=0-1")
	queued("PD PD R R R")
	assert.Empty(t, reconcile())
	assert.Zero(t, *probe()[0].Free)

	end("a", "0")
	end("d1", "0")
	queued("PD R R")
	assert.Equal(t, map[string]string{completes: ledger.Completed}, reconcile(),
		"the array's own id has ended, but not its other task")

	require.Zero(t, lab.Shell("sh", "scancel "+job).Exit)
	end("b", "7")
	end("d0", "0")
	queued("")
	assert.Equal(t,
		map[string]string{fails: ledger.RunFailed, cancelled: ledger.RunHalted, array: ledger.Completed}, reconcile())
}

func TestSlurmGivesAJobOverSeveralNodesWhatWasBooked(t *testing.T) {
	lab := testkit.Slurm{
		Nodes:    map[string]string{"n1": "gpu:h100:2", "n2": "gpu:h100:2"},
		Settings: "PartitionName=gpu Nodes=n1,n2 Default=YES",
	}.Start(t)
	lab.Register(`{"name": "hpc", "kind": "slurm", "gpus": [{"type": "h100", "count": 4}]}`)
	testkit.JSON[any](lab, "snapshot", "--server", "hpc", "--probe")
	entry := testkit.JSON[ledger.Entry](lab, allocate("--nodes", "2", "--gpus", "2")...)

	job := lab.Shell("sh", "sbatch --parsable "+strings.Join(entry.Sbatch, " ")+" --wrap 'sleep 600'")
	require.Zero(t, job.Exit, job.Stderr)
	t.Cleanup(func() { lab.Shell("sh", "scancel "+job.Stdout) })
	testkit.Until(t, "the job to run on both nodes", func() bool {
		return lab.Shell("sh", "squeue -h -o '%t %N'").Stdout == "R n[1-2]\n"
	})
	pools := testkit.JSON[placement.Stored](lab, "snapshot", "--server", "hpc", "--probe").Pools
	assert.Equal(t, new(0), pools[0].Free)
}
