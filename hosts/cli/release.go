package cli

import (
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

func linkCommand() *cli.Command {
	return &cli.Command{
		Name: "link", Usage: summary(core.Link.Info),
		Description: `Once everything linked is known to be over, status lists a leak, and reconcile can release it.

berth link --alloc "$BERTH_ALLOC" --pid $$
berth link --alloc a-5c01be77d2f0 --job-id "$(sbatch --parsable train.sh)"`,
		Flags: []cli.Flag{
			option.String("alloc", "the allocation's `ID`"),
			option.String("run-id", "a run's `ID`"),
			option.String("runs-root", "the outputs `DIR` that the run writes to, if not the store's"),
			option.String("job-id", "a Slurm job's `ID`"),
			option.String("pid", "the `PID` of a process on this machine"),
			option.Bool("force", "link another user's allocation"),
		},
		Action: action(func(in *invocation) (err error) {
			req := placement.LinkRequest{
				Alloc: in.Required("alloc"),
				RunID: in.String("run-id"),
				JobID: in.String("job-id"),
				PID:   option.OrZero(in.Whole("pid")),
				Force: in.Bool("force"),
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
		Name: "release", Usage: summary(core.Release.Info), ArgsUsage: "[ID]",
		Description: `ID is that of an allocation or of a group, or the start of only one.

berth release 5c01
berth release --mine
berth release --alloc "$BERTH_ALLOC" --outcome COMPLETED
berth release a-5c01be77d2f0 --force --reason "its owner has left"`,
		Flags: []cli.Flag{
			option.String("alloc", "the allocation's whole `ID`"),
			option.Bool("mine", "release all of your own"),
			option.String("outcome", "the `WORD` COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED "+
				"(default: what the evidence says, or else ENDED)"),
			option.Bool("force", "release another user's allocation, or work that may still run; needs --reason"),
			option.String("reason", "the `TEXT` that the ledger records"),
			option.String("ended-at", "the `TIME` at which the work really ended, for usage and cost"),
		},
		Action: action(release),
	}
}

func release(in *invocation) error {
	req := placement.ReleaseRequest{
		Outcome: in.String("outcome"), Force: in.Bool("force"),
		Reason: in.String("reason"), EndedAt: in.Instant("ended-at"),
	}
	ids, err := toRelease(in)
	if err != nil {
		return err
	}
	released := []ledger.Entry{}
	var running reason.Refusal
	for _, req.Alloc = range ids {
		a, err := service.Do(in.Context.Context, in.service, in.caller, core.Release, req)
		switch {
		case err == nil:
			released = append(released, printWarnings(in, a))
		case in.Bool("mine") && reason.Of(err).Has(placement.CodeNotOpen):
			// Its own wrapper has just released it.
		case in.Bool("mine") && reason.Of(err).Has(placement.CodeStillRunning):
			running = append(running, reason.Of(err)...)
		case len(released) > 0:
			_ = show(in, released, view.Released)
			return fmt.Errorf("%s and any after it stay open: %s", req.Alloc, err.Error())
		default:
			return writeError{err}
		}
	}
	switch {
	case !in.Bool("mine"):
		return show(in, released[0], view.Entry)
	case running == nil:
		return show(in, released, view.Released)
	case len(released) > 0:
		_ = show(in, released, view.Released)
	}
	return listedError{running}
}

func toRelease(in *invocation) (ids []string, err error) {
	ways := in.NArg()
	for _, given := range []bool{in.IsSet("alloc"), in.Bool("mine")} {
		if given {
			ways++
		}
	}
	if ways != 1 {
		in.Complain("give one of an id, --alloc and --mine")
	}
	if in.IsSet("alloc") {
		return []string{in.String("alloc")}, in.connect()
	}
	found, err := do(in, core.Find, placement.FindRequest{ID: in.Args().First(), Mine: in.Bool("mine")})
	for _, e := range found {
		ids = append(ids, e.AllocID)
	}
	return ids, err
}
