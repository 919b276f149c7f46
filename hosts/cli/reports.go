package cli

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func ledgerFilters(more ...cli.Flag) []cli.Flag {
	return slices.Concat(option.Period(), []cli.Flag{
		option.String("server", "only the server with this `NAME`"),
		option.String("pkg", "only the package with this `NAME`"),
		option.String("user", "only the user with this `NAME`"),
	}, more)
}

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: summary(core.History.Info),
		Description: "berth history --server atlas --from 2026-09-01\nberth history --pkg retrieval --limit 20",
		Flags: ledgerFilters(option.String("limit", "at most `N` allocations (default: 1000)"),
			option.String("before", "go on from the `NEXT` of the page before")),
		Action: action(func(in *invocation) error {
			page, err := do(in, core.History, core.HistoryRequest{
				Server: in.String("server"),
				Pkg:    in.String("pkg"),
				User:   in.String("user"),
				Period: in.Period(),
				Limit:  option.OrZero(in.Whole("limit")),
				Before: option.OrZero(in.Whole("before")),
			})
			if err != nil {
				return err
			}
			if page.Next != nil {
				defer in.Note("%d older allocations match too; go on with --before %d",
					page.Total-len(page.Allocations), *page.Next)
			}
			return show(in, page, view.History)
		}),
	}
}

func usageCommand() *cli.Command {
	return &cli.Command{
		Name: "usage", Usage: summary(core.Usage.Info),
		Description: `The period is this month unless you give one. --format also takes csv.

berth usage --month 2026-09 --by pkg,server
berth usage --from 2026-01-01 --by month,gpu_type --format csv`,
		Flags: ledgerFilters(option.List("by",
			"group by these `KEYS`: pkg, user, server, gpu_type, and one of day, week, month (default: pkg)")),
		Action: action(func(in *invocation) error {
			usage, err := do(in, core.Usage, cost.UsageRequest{
				Period: in.Period(),
				By:     in.List("by"),
				Pkg:    in.String("pkg"),
				User:   in.String("user"),
				Server: in.String("server"),
			})
			switch {
			case err != nil:
				return err
			case in.format == "csv":
				return emitText(usage.CSV())
			}
			return show(in, usage, view.Usage)
		}, "csv"),
	}
}

func costCommand() *cli.Command {
	return &cli.Command{
		Name: "cost", Usage: "show who and what cost how much over a period",
		Description: `The period is this month unless you give one. --format also takes csv, and focus for FOCUS 1.0.
A report uses today's registry and consumers, so keep a closed month by saving its export.

berth cost --month 2026-09
berth cost --month 2026-09 --by reef
berth cost --month 2027-01 --forecast
berth cost --month 2026-09 --format focus > 2026-09.csv`,
		Flags: append(option.Period(),
			option.List("by",
				"group by these `KEYS`: resource, consumer, reef, owner, provider (default: resource,consumer)"),
			option.String("resource", "only the resource with this `ID`"), option.String("consumer",
				"only the consumer with this `NAME`"), option.String("reef", "only the reef with this `ID`"),
			option.String("owner", "only the owner with this `NAME`"),
			option.String("provider", "only the provider with this `NAME`"),
			option.Bool("forecast", "run past now, add proposed and ordered resources, and list renewals"),
		),
		Action: action(func(in *invocation) error {
			report, err := do(in, core.Cost, cost.Request{
				Period: in.Period(), By: in.List("by"), Forecast: in.Bool("forecast"), Focus: in.format == "focus",
				Keys: cost.Keys{
					ResourceID: in.String("resource"),
					Consumer:   in.String("consumer"),
					Reef:       in.String("reef"),
					Owner:      in.String("owner"),
					Provider:   in.String("provider"),
				},
			})
			if err != nil {
				return err
			}
			if in.format != "csv" && in.format != "focus" {
				return show(in, report, view.Cost)
			}
			for _, u := range report.Unknown {
				in.Note("warning: the cost of %s%s is unknown, and not in this export: %s", u.ResourceID,
					u.Server, u.Reason)
			}
			return emitText(cmp.Or(report.Focus, report.CSV()))
		}, "csv", "focus"),
	}
}
