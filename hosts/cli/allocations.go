package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

func requirementFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		stringFlag("pkg", "the `NAME` of the package or project that uses the GPUs"),
		stringFlag("exp", "the experiment's `ID`"),
		stringFlag("gpu-count", "ask for `N` GPUs; 0 asks for none (default: 1)"),
		stringFlag("gpu-type", "only GPUs of this `TYPE`, or of any in a list such as a100,h100"),
		stringFlag("vendor", "only GPUs of this `VENDOR`: nvidia or amd"),
		stringFlag("min-mem-gb", "at least this many `GB` on each GPU"),
		stringFlag("min-hours", "the job must be allowed this many `HOURS`"),
		listFlag("tag", "the server must have this `TAG`"),
		boolFlag("here", "consider only this machine"),
	}, more...)
}

func (in *invocation) requirement() placement.Requirement {
	r := placement.Requirement{
		Pkg: in.String("pkg"), Exp: in.String("exp"), GPUCount: in.whole("gpu-count"), GPUType: in.String("gpu-type"),
		Vendor:   in.String("vendor"),
		MinMemGB: in.number("min-mem-gb"),
		MinHours: in.number("min-hours"),
		Tags:     in.StringSlice("tag"),
		MaxAge:   in.seconds("max-age"),
	}
	if in.Bool("here") {
		r.Here = machine.This()
	}
	return r
}

func recommendCommand() *cli.Command {
	return &cli.Command{
		Name: "recommend", Usage: summary(core.Recommend.Info),
		Description: "berth recommend --gpu-count 2 --min-mem-gb 40 --tag imagenet",
		Flags:       requirementFlags(),
		Action: action(func(in *invocation) error {
			return run(in, core.Recommend, in.requirement(), view.Recommendation)
		}),
	}
}

func allocateCommand() *cli.Command {
	return &cli.Command{
		Name: "allocate", Usage: "book GPUs",
		Description: `Without --server, takes the best candidate that is not busy.
--format env prints lines for a shell, and without --server implies --here.
With --format env, --here or --wait, it probes this machine first.

berth allocate --server atlas --pkg retrieval --exp E3 --gpu-count 2 --reason ablation
eval "$(berth allocate --pkg retrieval --exp E3 --gpu-count 2 --format env)" || exit
berth allocate --pkg retrieval --exp E4 --gpu-count 4 --wait --wait-timeout 2h`,
		Flags: requirementFlags(
			stringFlag("server", "the server's `NAME`"),
			listFlag("gpu-ids", "exactly the GPUs with these `IDS`, such as 0,1"),
			stringFlag("reason", "the `TEXT` that the ledger records"),
			stringFlag("request-id", "a repeat with the same `ID` returns the same allocation"),
			stringFlag("for", "the expected `DURATION`, past which status lists it as overdue"),
			boolFlag("wait", "wait for the GPUs, first come first served"),
			stringFlag("wait-timeout", "wait, but give up after this `DURATION`"),
			boolFlag("skip-queue", "go ahead of those who wait; the ledger records it"),
			boolFlag("no-probe", "go by the stored snapshot, and do not probe this machine first"),
		),
		Action: action(allocate, "env"),
	}
}

func allocate(in *invocation) (err error) {
	in.required("pkg")
	in.required("exp")
	req := placement.AllocateRequest{
		Requirement: in.requirement(),
		Server:      in.String("server"),
		GPUIDs:      in.list("gpu-ids"),
		Reason:      in.String("reason"),
		RequestID:   in.String("request-id"),
		For:         orZero(in.seconds("for")),
		SkipQueue:   in.Bool("skip-queue"),
		NeedIDs:     in.format == "env",
	}
	if in.IsSet("server") && req.Server == "" {
		in.complain("--server is empty; leave it out to let berth choose")
	}
	if in.format == "env" && req.Server == "" {
		req.Here = machine.This()
	}
	if in.format == "env" {
		req.Inherited = machine.VisibleDevices()
	}
	waits := in.Bool("wait") || in.IsSet("wait-timeout")
	// A signal must not end the process in silence:
	// eval would take no output for success, and a waiter has a place to give up.
	ctx, stop := interruptible(in.Context.Context)
	defer stop()
	in.Context.Context = ctx
	timeout := in.duration("wait-timeout")
	if err := in.connect(); err != nil {
		return err
	}
	in.caller.Probes = (waits || in.format == "env" || in.Bool("here")) && !in.Bool("no-probe")
	var answer service.Answer[ledger.Entry]
	if waits {
		answer, err = wait(in, req, timeout)
	} else {
		answer, err = in.service.Allocate(ctx, in.caller, req)
	}
	entry := printWarnings(in, answer)
	if err != nil {
		return writeError{err}
	}
	if in.format != "env" {
		return show(in, entry, view.Entry)
	}
	in.Context.Context = context.WithoutCancel(ctx)
	environment, err := do(in, core.Environment, placement.EnvironmentRequest{Entry: entry})
	if err != nil {
		return fmt.Errorf("%s is booked, but %w", entry.AllocID, err)
	}
	return emitText(environment.Script)
}

func wait(in *invocation, req placement.AllocateRequest, timeout time.Duration) (service.Answer[ledger.Entry], error) {
	ctx := in.Context.Context
	if in.IsSet("wait-timeout") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var last service.Progress
	return in.service.Wait(ctx, in.caller, req, func(now service.Progress) {
		switch turn := now.Turn; {
		case now.Failure != nil && last.Failure == nil && ctx.Err() == nil:
			in.note("warning: %s; still trying", now.Failure)
		case now.Failure == nil && (turn.Place != last.Turn.Place || last.Failure != nil):
			reasons := turn.Reasons[:min(3, len(turn.Reasons))]
			in.note("waiting, place %d in the queue: %s", turn.Place, strings.Join(reasons, "; "))
		}
		last = now
	})
}

func linkCommand() *cli.Command {
	return &cli.Command{
		Name: "link", Usage: summary(core.Link.Info),
		Description: `Once everything linked is known to be over, status lists a leak, and reconcile can release it.

berth link --alloc "$BERTH_ALLOC" --pid $$
berth link --alloc a-5c01be77d2f0 --job-id "$(sbatch --parsable train.sh)"`,
		Flags: []cli.Flag{
			stringFlag("alloc", "the allocation's `ID`"),
			stringFlag("run-id", "a run's `ID`"),
			stringFlag("runs-root", "the outputs `DIR` that the run writes to, if not the store's"),
			stringFlag("job-id", "a Slurm job's `ID`"), stringFlag("pid", "the `PID` of a process on this machine"),
		},
		Action: action(func(in *invocation) (err error) {
			req := placement.LinkRequest{
				Alloc: in.required("alloc"),
				RunID: in.String("run-id"),
				JobID: in.String("job-id"),
				PID:   orZero(in.whole("pid")),
			}
			req.Process = machine.Sight(req.PID).Seen
			if root := in.String("runs-root"); root != "" {
				req.RunsRoot, err = filepath.Abs(root)
				if err != nil {
					return err
				}
			}
			return run(in, core.Link, req, view.Entry)
		}),
	}
}

func releaseCommand() *cli.Command {
	return &cli.Command{
		Name: "release", Usage: summary(core.Release.Info),
		Description: `berth release --alloc "$BERTH_ALLOC" --outcome COMPLETED
berth release --alloc a-5c01be77d2f0 --outcome ENDED --force --reason "its owner has left"`,
		Flags: []cli.Flag{
			stringFlag("alloc", "the allocation's `ID`"),
			stringFlag("outcome", "the `WORD` COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED"),
			boolFlag("force", "release another user's allocation; needs --reason"),
			stringFlag("reason", "the `TEXT` that the ledger records"),
			stringFlag("ended-at", "the `TIME` at which the work really ended, for usage and cost"),
		},
		Action: action(func(in *invocation) error {
			return run(in, core.Release, placement.ReleaseRequest{
				Alloc:   in.required("alloc"),
				Outcome: in.required("outcome"),
				Force:   in.Bool("force"),
				Reason:  in.String("reason"),
				EndedAt: in.instant("ended-at"),
			}, view.Entry)
		}),
	}
}
