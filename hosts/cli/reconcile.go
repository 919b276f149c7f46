package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
)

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
			option.Bool("apply", "write the releases"),
			option.Bool("mine", "only your allocations"),
			option.String("server", "only the server with this `NAME`"),
			option.String("from-sacct", "read that server's sacct output from `FILE`, or - for stdin"),
			option.Bool("print-command", "print the line to run on that server, whose output --from-sacct takes"),
		},
		Action: action(func(in *invocation) error {
			if in.Bool("print-command") {
				return printSacct(in)
			}
			req := placement.ReconcileRequest{
				Mine: in.Bool("mine"), Server: in.String("server"), Apply: in.Bool("apply"),
			}
			if in.IsSet("from-sacct") {
				output, _, err := in.input(in.String("from-sacct"), capture.MaxBytes)
				if err != nil {
					return err
				}
				req.Evidence = machine.Sacct(in.Required("server"), output)
			}
			return run(in, core.Reconcile, req, view.Reconciled)
		}),
	}
}

// printSacct prints a line that does nothing for a server with no linked job.
func printSacct(in *invocation) error {
	if in.IsSet("apply") || in.IsSet("from-sacct") {
		in.Complain("--print-command goes with --server alone")
	}
	plan, err := do(in, core.EvidencePlan, placement.PlanRequest{Server: in.Required("server")})
	if err != nil {
		return err
	}
	if len(plan.Clusters) == 0 || len(plan.Clusters[0].Queries) == 0 {
		return emitText("true\n")
	}
	return emitText(capture.Query{Commands: plan.Clusters[0].Queries[0]}.String() + "\n")
}
