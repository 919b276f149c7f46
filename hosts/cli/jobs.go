package cli

import (
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

func stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Usage: summary(core.Stop.Info), ArgsUsage: "JOB",
		Description: `JOB is an id from berth-run --detach or berth status --mine, or the start of only one.

berth stop j-5c01be77d2f0`,
		Action: action(func(in *invocation) error { return run(in, core.Stop, jobRequest(in), view.Job) }),
	}
}

func jobRequest(in *invocation) placement.JobRequest {
	if in.NArg() != 1 {
		in.Complain("give the id of one job")
	}
	return placement.JobRequest{Job: in.Args().First()}
}

func logsCommand() *cli.Command {
	return &cli.Command{
		Name: "logs", Usage: "print the log of a detached job, or say where it is", ArgsUsage: "JOB",
		Description: "berth logs j-5c01be77d2f0 --follow",
		Flags:       []cli.Flag{option.Bool("follow", "go on printing until the job has ended", "f")},
		Action:      action(printLog),
	}
}

func printLog(in *invocation) error {
	job, err := do(in, core.JobFind, jobRequest(in))
	if err != nil {
		return err
	}
	log := openLog(job)
	if log == nil {
		in.Note("%s", view.WhereLogsAre(job))
		return errReported
	}
	defer log.Close() //nolint:errcheck // it is only read

	// A wrapper writes its last lines just after its job has ended, so two looks must both find that.
	for looksLeft := 2; ; time.Sleep(followEvery) {
		_, err := io.Copy(os.Stdout, log)
		if err != nil || !in.Bool("follow") || looksLeft == 0 {
			return err
		}
		a, err := service.Do(in.Context.Context, in.service, in.caller, core.JobFind, placement.JobRequest{Job: job.ID})
		if reason.Of(err) != nil {
			return err
		}
		if a.Result.State == placement.JobEnded || a.Result.State == placement.JobLost {
			looksLeft--
		}
	}
}

const followEvery = 300 * time.Millisecond

// openLog looks only among the user's own logs, whatever path the store has. It is nil if none is the job's.
func openLog(job placement.Job) *os.File {
	ids := []string{job.ID}
	if job.Sweep != nil {
		for _, member := range job.Sweep.Members {
			ids = append(ids, member.ID)
		}
	}
	for _, id := range ids {
		path, _ := machine.LogPath(id)
		if log, err := os.Open(path); err == nil {
			return log
		}
	}
	return nil
}
