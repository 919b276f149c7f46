package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

// slurmLab runs a one-node cluster on loopback, whose four GPUs are null devices.
func slurmLab(t *testing.T) *testkit.Lab {
	controller, daemon := testkit.Need(t, "slurmctld"), testkit.Need(t, "slurmd")
	if os.Getuid() != 0 {
		testkit.Missing(t, "root, to run Slurm")
	}
	dir := testkit.OpenDir(t)
	gres := ""
	for i, kind := range []string{"h100", "h100", "a100", "a100"} {
		device := filepath.Join(dir, fmt.Sprint("gpu", i))
		require.NoError(t, syscall.Mknod(device, syscall.S_IFCHR|0o666, 1<<8|3))
		gres += "Name=gpu Type=" + kind + " File=" + device + "\n"
	}
	testkit.Write(t, filepath.Join(dir, "gres.conf"), gres)
	testkit.Write(t, filepath.Join(dir, "slurm.conf"), strings.ReplaceAll(
		strings.Join(strings.Fields(`ClusterName=test SlurmctldHost=localhost(127.0.0.1) SlurmUser=root
		CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthType=auth/none CredType=cred/none
		ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none
		SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides
		GresTypes=gpu JobCompType=jobcomp/filetxt JobCompLoc=DIR/completed
		SchedulerParameters=batch_sched_delay=0,sched_interval=1 StateSaveLocation=DIR/state SlurmdSpoolDir=DIR/spool
		SlurmctldPidFile=DIR/c.pid SlurmdPidFile=DIR/d.pid
		SlurmctldLogFile=DIR/c.log SlurmdLogFile=DIR/d.log SlurmctldPort=`+testkit.FreePort(t)+` SlurmdPort=`+
			testkit.FreePort(t)), "\n"), "DIR", dir)+`
NodeName=n1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=8 Gres=gpu:h100:2,gpu:a100:2
PartitionName=gpu Nodes=n1 Default=YES
PartitionName=long Nodes=n1
`)
	lab := testkit.NewLab(t).With("SLURM_CONF=" + filepath.Join(dir, "slurm.conf"))
	for _, cmd := range []*exec.Cmd{exec.Command(controller, "-D"), exec.Command(daemon, "-D", "-N", "n1")} {
		cmd.Env = testkit.Env(lab.Env...)
		testkit.Start(t, cmd)
	}
	testkit.Until(t, "the node to be idle", func() bool {
		return lab.Shell("sh", "sinfo -h -p gpu -o %T").Stdout == "idle\n"
	})
	t.Cleanup(func() { lab.Shell("sh", "scancel -u root; while squeue -h | grep -q .; do sleep 0.2; done") })
	return lab
}

func TestAgainstARealSlurm(t *testing.T) {
	lab := slurmLab(t)
	lab.Register(`{"name": "hpc", "kind": "slurm", "gpus": [{"type": "H100", "count": 2}, {"type": "a100", "count": 2}],
		"slurm": {"queues": true, "partitions": {"H100": {"partition": "long"}}}}`)
	probe := func() []placement.Pool {
		return testkit.JSON[placement.Stored](lab, "snapshot", "--server", "hpc", "--probe").Pools
	}
	require.Equal(t, []placement.Pool{
		{Type: new("h100"), Total: 2, Free: new(2)}, {Type: new("a100"), Total: 2, Free: new(2)},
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
