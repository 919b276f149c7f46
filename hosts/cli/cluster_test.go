package cli_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

// A cluster is two nodes of four GPUs, with slurmdbd, registered as hpc.
type cluster struct {
	*testkit.Lab
	t *testing.T
}

func (c cluster) sh(script string) string {
	c.t.Helper()
	got := c.Shell("sh", script)
	require.Zero(c.t, got.Exit, "%s: %s", script, got.Stderr)
	return strings.TrimSpace(got.Stdout)
}

func (c cluster) until(script, want string) {
	c.t.Helper()
	testkit.Until(c.t, script+" to give "+want, func() bool {
		return strings.Join(strings.Fields(c.Shell("sh", script).Stdout), " ") == want
	})
}

func (c cluster) queued(want string) { c.until("squeue -a -h -r -o %t | sort", want) }

func (c cluster) accounted(job, want string) {
	c.until("sacct -X -D -n -P -o State -j "+job+" | cut -d' ' -f1 | sort", want)
}

// clear cancels every job, and releases every allocation.
func (c cluster) clear() {
	c.sh("scancel -u root")
	c.queued("")
	for _, e := range testkit.JSON[placement.Status](c.Lab, "status").Open {
		testkit.JSON[any](c.Lab, "release", "--alloc", e.AllocID, "--outcome", "ENDED")
	}
}

func (c cluster) best(gpus string) placement.Candidate {
	testkit.JSON[any](c.Lab, "snapshot", "--server", "hpc", "--probe")
	return testkit.JSON[placement.Recommendation](c.Lab, "recommend", "--gpu-count", gpus).Candidates[0]
}

// submit books, submits and links as the manual says to.
func (c cluster) submit(pkg, gpus, flags, script string) (job string) {
	return c.sh(fmt.Sprintf(`eval "$(berth allocate --server hpc --pkg %s --exp e --gpu-count %s --format env)" &&
		said=$(sbatch $BERTH_SBATCH %s --wrap '%s') &&
		berth link --alloc "$BERTH_ALLOC" --job-id "$said" >/dev/null && echo "${said##* }"`, pkg, gpus, flags, script))
}

// released counts what reconcile would release, by each way of giving it evidence.
func (c cluster) released() (counts []string) {
	for _, way := range []string{
		"berth reconcile",
		`sh -c "$(berth reconcile --server hpc --print-command)" | berth reconcile --server hpc --from-sacct -`,
		"SLURM_TIME_FORMAT=%s sacct -X -P -o JobID,State,Start,End -S now-7days | " +
			"berth reconcile --server hpc --from-sacct -",
	} {
		counts = append(counts, strconv.Itoa(strings.Count(c.sh("export SQUEUE_STATES=R; "+way), `"alloc_id"`)))
	}
	return counts
}

// chargesWhatRan holds usage to sacct's own sum over every attempt.
func (c cluster) chargesWhatRan(pkg, job string, gpus float64) {
	c.t.Helper()
	require.Len(c.t, testkit.JSON[placement.Reconciled](c.Lab, "reconcile", "--apply").Releases, 1)
	sum := c.sh("sacct -X -D -n -o ElapsedRaw -j " + job + " | awk '{s += $1} END {print s}'")
	seconds, err := strconv.ParseFloat(sum, 64)
	require.NoError(c.t, err)
	require.Positive(c.t, seconds)
	usage := testkit.JSON[cost.Usage](c.Lab, "usage", "--pkg", pkg, "--from", "2020-01-01")
	assert.InDelta(c.t, gpus*seconds, usage.GPUHours*3600, 0.01)
}

func TestAClusterOfTwoNodes(t *testing.T) {
	t.Parallel()
	lab := testkit.Slurm{
		Nodes: map[string]string{"n1": "gpu:H100:4", "n2": "gpu:H100:4"}, Accounting: true,
		Settings: `PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
EnforcePartLimits=ALL
PartitionName=gpu Nodes=n1,n2 Default=YES MaxTime=2-0
PartitionName=urgent Nodes=n1,n2 PriorityTier=10 Hidden=YES`,
	}.Start(t)
	server := testkit.JSON[placement.Server](lab, "register", "--probe", "--kind", "slurm", "--name", "hpc")
	require.Equal(t, "8 × h100", server.Summary())
	testkit.JSON[any](lab, "edit", "--server", "hpc", "--set", "slurm.queues=true")
	for _, part := range []func(cluster){
		everyLineIsAccepted, freeIsWhatAJobCanHave, aHeldArrayStaysOpen, aRequeuedJobStaysOpen, anotherClustersJob,
	} {
		c := cluster{lab, t}
		part(c)
		c.clear()
	}
}

func everyLineIsAccepted(c cluster) {
	for _, flags := range []string{
		"--gpu-count 1", "--gpu-count 4 --for 48h", "--gpu-count 5", "--gpu-count 8 --for 90m",
	} {
		entry := testkit.JSON[ledger.Entry](c.Lab, allocate(strings.Fields("--server hpc "+flags)...)...)
		c.sh(placement.Submission{Sbatch: entry.Sbatch}.SbatchLine() + " --test-only --wrap true")
	}
	assert.Contains(c.t, c.Run(allocate("--server", "hpc", "--for", "49h")...).Stderr, "max_hours")
}

func freeIsWhatAJobCanHave(c cluster) {
	c.sh("for n in n1 n2; do sbatch -w $n --gres=gpu:2 --wrap 'sleep 600'; done")
	c.queued("R R")
	assert.Equal(c.t, placement.BusyNow, c.best("4").Availability)
	assert.Equal(c.t, placement.ConfirmedFree, c.best("2").Availability)
	assert.Equal(c.t, 4, *cluster{c.With("SINFO_PARTITION=none"), c.t}.best("1").FreeSeen)

	// Root sees a hidden partition anyway.
	asNobody := `setpriv --reuid 65534 sh -c "$(berth snapshot --server hpc --print-command)"`
	assert.Contains(c.t, c.sh(asNobody), "n2|urgent|up")

	for _, change := range [][2]string{
		{"update partition=gpu state=down", "update partition=gpu state=up"},
		{"update partition=gpu state=drain", "update partition=gpu state=up"},
		{
			"create reservation=r starttime=now duration=10 users=nobody nodes=ALL flags=ignore_jobs",
			"delete reservation=r",
		},
	} {
		c.sh("scontrol " + change[0])
		assert.Zero(c.t, *c.best("1").FreeSeen, change[0])
		c.sh("scontrol " + change[1])
	}
}

func aHeldArrayStaysOpen(c cluster) {
	job := c.submit("array", "2", "--array=0-2 --hold", "sleep 2")
	c.sh("scontrol release " + job + "_0")
	c.accounted(job, "COMPLETED PENDING")
	assert.Equal(c.t, []string{"0", "0", "0"}, c.released())

	task := testkit.JSON[ledger.Entry](c.Lab, allocate("--server", "hpc")...)
	testkit.JSON[any](c.Lab, "link", "--alloc", task.AllocID, "--job-id", job+"_1")
	c.sh("scontrol release " + job + "_1")
	c.accounted(job, "COMPLETED COMPLETED PENDING")
	raw := c.sh("sacct -X -n -P -o JobIDRaw -j " + job + "_1")
	testkit.JSON[any](c.Lab, "link", "--alloc", task.AllocID, "--job-id", raw)
	c.queued("PD")
	releases := testkit.JSON[placement.Reconciled](c.Lab, "reconcile", "--apply").Releases
	require.Len(c.t, releases, 1, "a task is found by its raw id too")
	assert.Equal(c.t, task.AllocID, releases[0].AllocID)

	c.sh("scontrol release " + job + "_2")
	c.accounted(job, "COMPLETED COMPLETED COMPLETED")
	c.queued("")
	assert.Equal(c.t, []string{"1", "1", "1"}, c.released())
	c.chargesWhatRan("array", job, 2)
}

func aRequeuedJobStaysOpen(c cluster) {
	job := c.submit("requeued", "4", "-w n1", "sleep 2; touch ran; sleep 600")
	runsAWhile := func() {
		c.until("ls ran", "ran")
		c.sh("rm ran")
	}
	runsAWhile()
	c.sh("sbatch -p urgent -w n1 --gres=gpu:4 --wrap true")
	c.until("sacct -X -D -n -P -o State -j "+job+" | grep -cv -e RUNNING -e PENDING", "1")
	assert.Equal(c.t, []string{"0", "0", "0"}, c.released(), "it was preempted")

	c.queued("PD")
	c.sh("scontrol update job=" + job + " starttime=now")
	runsAWhile()
	c.sh("scontrol update node=n1 state=down reason=test")
	c.until("sacct -X -D -n -P -o State -j "+job+" | grep -c NODE_FAIL", "1")
	assert.Equal(c.t, []string{"0", "0", "0"}, c.released(), "it lost its node")

	c.sh("scontrol update node=n1 state=resume; scancel " + job)
	c.queued("")
	c.until("sacct -X -D -n -P -o State -j "+job+" | grep -c CANCELLED", "1")
	c.chargesWhatRan("requeued", job, 4)
}

func anotherClustersJob(c cluster) {
	var allocs []string
	for range 2 {
		allocs = append(allocs, testkit.JSON[ledger.Entry](c.Lab, allocate("--server", "hpc")...).AllocID)
	}
	job := c.sh("sbatch --parsable --wrap true")
	testkit.JSON[any](c.Lab, "link", "--alloc", allocs[0], "--job-id", job+";test")
	testkit.JSON[any](c.Lab, "link", "--alloc", allocs[1], "--job-id", job+";other")
	c.accounted(job, "COMPLETED")
	c.queued("")
	releases := testkit.JSON[placement.Reconciled](c.Lab, "reconcile").Releases
	require.Len(c.t, releases, 1)
	assert.Equal(c.t, allocs[0], releases[0].AllocID)
}
