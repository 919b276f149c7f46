package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: summary(core.Status.Info),
		Description: "berth status\nberth status --check --mine    # before you stop work",
		Flags: []cli.Flag{
			boolFlag("mine", "only your allocations"),
			stringFlag("user", "only the allocations of the user with this `NAME`"),
			boolFlag("check", "exit 1 on a leak, a conflict or a missing store"),
			stringFlag("idle-after", "list allocations on idle GPUs once held for this `DURATION` (default: 30m)"),
		},
		Action: action(func(in *invocation) (err error) {
			req := placement.StatusRequest{
				Mine:      in.Bool("mine"),
				User:      in.String("user"),
				MaxAge:    in.seconds("max-age"),
				IdleAfter: in.seconds("idle-after"),
			}
			if err := in.connect(); err != nil {
				return err
			}
			a, err := in.service.Status(in.Context.Context, in.caller, req)
			status := printWarnings(in, a)
			if err == nil {
				err = show(in, status, view.Status)
			}
			if err == nil && in.Bool("check") && len(status.Problems) > 0 {
				in.note("REJECTED: %s", reason.Refusal(status.Problems))
				return errReported
			}
			return err
		}),
	}
}

func reconcileCommand() *cli.Command {
	return &cli.Command{
		Name: "reconcile", Usage: "release the allocations whose work is proved to be over",
		Description: `The proof is a run's final status, a final state in sacct, or a linked process that is gone.
Time and silence prove nothing.

berth reconcile
berth reconcile --mine --apply
ssh hpc "$(berth reconcile --server hpc --print-command)" |
  berth reconcile --server hpc --from-sacct - --apply`,
		Flags: []cli.Flag{
			boolFlag("apply", "write the releases"),
			boolFlag("mine", "only your allocations"),
			stringFlag("server", "only the server with this `NAME`"),
			stringFlag("from-sacct", "read that server's sacct output from `FILE`, or - for stdin"),
			boolFlag("print-command", "print the line to run on that server, whose output --from-sacct takes"),
		},
		Action: action(func(in *invocation) (err error) {
			if in.Bool("print-command") {
				return printSacct(in)
			}
			req := placement.ReconcileRequest{
				Mine: in.Bool("mine"), Server: in.String("server"), Apply: in.Bool("apply"),
			}
			var sacct []byte
			if in.IsSet("from-sacct") {
				in.required("server")
				sacct, _, err = in.input(in.String("from-sacct"), capture.MaxBytes)
				if err != nil {
					return err
				}
			}
			if err := in.connect(); err != nil {
				return err
			}
			a, err := in.service.Reconcile(in.Context.Context, in.caller, req, sacct)
			if err != nil {
				return writeError{err}
			}
			return show(in, printWarnings(in, a), view.Reconciled)
		}),
	}
}

// printSacct prints a line that does nothing for a server with no linked job.
func printSacct(in *invocation) error {
	if in.IsSet("apply") || in.IsSet("from-sacct") {
		in.complain("--print-command goes with --server alone")
	}
	plan, err := do(in, core.EvidencePlan, placement.PlanRequest{Server: in.required("server")})
	if err != nil {
		return err
	}
	if len(plan.Clusters) == 0 || len(plan.Clusters[0].Queries) == 0 {
		return emitText("true\n")
	}
	return emitText(capture.Query{Commands: plan.Clusters[0].Queries[0]}.String() + "\n")
}
