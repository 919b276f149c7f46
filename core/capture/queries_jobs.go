package capture

import (
	"slices"
	"strings"
)

// Sacct returns the ways to ask how jobs stand, best first. Each is commands whose outputs are joined.
func Sacct(jobs []string) [][]Command {
	return [][]Command{SacctOn("", jobs), {plainSacct(strings.Join(jobs, ","))}, completions()}
}

// SacctOn asks a cluster, or with "" this machine's own. The queue is asked last, so that it has any job
// which the accounts show ended, but which has been requeued.
func SacctOn(cluster string, jobs []string) []Command {
	return []Command{sacct(cluster, strings.Join(jobs, ",")), squeue(cluster)}
}

// Squeue lists the jobs that this machine's cluster has yet to finish.
func Squeue() Command { return squeue("") }

var unixTimes = []string{"SLURM_TIME_FORMAT=%s"}

func onCluster(cluster string, c Command) Command {
	if cluster != "" {
		c.Args = slices.Concat([]string{"-M", cluster}, c.Args)
	}
	return c
}

// sacct shows every attempt, with -D.
func sacct(cluster, jobs string) Command {
	c := onCluster(cluster, command("sacct -X -D -P -o JobID,JobIDRaw,Cluster,State,Start,End -j").with(jobs))
	c.Env = unixTimes
	return c
}

func plainSacct(jobs string) Command {
	c := command("sacct -X -P -o JobID,State,Start,End -j").with(jobs)
	c.Env = unixTimes
	return c
}

// squeue lists every job, since it fails when asked for one that has left the queue.
func squeue(cluster string) Command {
	c := onCluster(cluster, command("squeue -a -o %i|%A|%T")).optional()
	for _, filter := range strings.Fields("ACCOUNT LICENSES NAMES PARTITION QOS STATES USERS") {
		c.Unset = append(c.Unset, "SQUEUE_"+filter)
	}
	return c
}

// completions is for a cluster with no accounting daemon. Its completion file lacks the tasks and
// the requeued jobs that have yet to end, so the controller is asked for those.
func completions() []Command {
	commands := []Command{command("sacct -c -P -o JobID,State,Start,End"), command("scontrol -o show job")}
	commands[0].Env, commands[1].Env = unixTimes, unixTimes
	return commands
}
