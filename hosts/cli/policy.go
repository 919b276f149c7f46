package cli

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func policyCommand() *cli.Command {
	return &cli.Command{
		Name: "policy", Usage: "set or show how the GPUs are shared",
		Description: "berth policy show",
		Subcommands: []*cli.Command{{
			Name: "set", Usage: summary(core.PolicySet.Info),
			Description: `Every field is optional. The order is arrival, fair or shortest.

echo '{"order": "fair", "backfill": true, "max_for": "72h",
       "limits": [{"user": "*", "gpus": 4}, {"pkg": "vision", "gpus": 8}],
       "first": [{"user": "ci", "until": "2027-01-29"}]}' | berth policy set`,
			Flags: []cli.Flag{option.String("file", "read JSON from `FILE` in place of stdin")},
			Action: action(func(in *invocation) error {
				data, _, err := in.input(cmp.Or(in.String("file"), "-"), placement.MaxRegistryBytes)
				if err != nil {
					return err
				}
				return run(in, core.PolicySet, placement.PolicyRequest{Policy: data}, view.Policy)
			}),
		}, {
			Name: "show", Usage: summary(core.PolicyShow.Info), Description: "berth policy show",
			Action: action(func(in *invocation) error { return run(in, core.PolicyShow, core.Nothing{}, view.Policy) }),
		}},
	}
}

func simulateCommand() *cli.Command {
	return &cli.Command{
		Name: "simulate", Usage: summary(core.Simulate.Info),
		Description: `It goes by the store's registry and policy, and writes nothing. The default demand is this month.
A trace is CSV: submit, duration and gpus, and optionally estimate, user, pkg, gpu_type, nodes, share_gb
and preemptible. Times are in seconds.

berth simulate --month 2026-09 --order shortest
berth simulate --trace jobs.csv --add new-server.json --rent 2.50

An added server whose resource_id has a priced record is set against its cost, and against renting.`,
		Flags: append(option.Period(),
			option.String("trace", "read the demand from `FILE`, or - for stdin"),
			option.String("order", "what if the `ORDER` were arrival, fair or shortest"),
			option.Bool("no-backfill", "what if no one could pass a waiter"),
			option.Bool("ignore-estimates", "what if no one gave --for"),
			option.Bool("no-preemption", "what if no job gave way"),
			option.String("restart-cost", "the `DURATION` of work that a stopped job loses (default: 10m)"),
			option.String("add", "what if there were also the servers in `FILE`"),
			option.List("without", "what if there were not the server with this `NAME`"),
			option.String("rent", "the `PRICE` of a rented GPU-hour, to set the added servers against"),
			option.Bool("schedule", "also list where and when each job ran"),
		),
		Action: action(simulate),
	}
}

func simulate(in *invocation) (err error) {
	req := placement.SimulateRequest{Period: in.Period(), Schedule: in.Bool("schedule"), WhatIf: placement.WhatIf{
		Order: in.String("order"), NoBackfill: in.Bool("no-backfill"), IgnoreEstimates: in.Bool("ignore-estimates"),
		NoPreemption: in.Bool("no-preemption"), Without: in.List("without"),
	}}
	req.Rent, req.RestartCost = in.String("rent"), in.Seconds("restart-cost")
	req.Trace, err = in.optionalInput("trace", placement.MaxTraceBytes)
	if err == nil {
		req.Add, err = in.optionalInput("add", placement.MaxRegistryBytes)
	}
	if err == nil {
		err = in.connect()
	}
	if err != nil {
		return err
	}
	in.service.Deciding = view.LongProgress(os.Stderr, "simulating")
	in.refuseOwnData()
	return run(in, core.Simulate, req, view.Simulation)
}
